"""`fuzz run` from end to end, on the real ONNX Runtime with faults planted around it."""

import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from commands import FUZZ, environment, fuzz, processes_with, report, repro_fails

THREE = "slice_not_reversed,argmax_of_expand,computed_pads_reversed"
# Real bugs of ONNX Runtime are found too. The planted ones are those whose repros pass without the faults.
PLANTED = {
    "slice_not_reversed": {"graph": "Slice", "when": {"Slice.steps": "negative"}},
    "argmax_of_expand": {"graph": "Expand -> ArgMax", "when": {}},
    "computed_pads_reversed": {"graph": "Pad", "when": {"Pad.pads": "not constant"}},
}


@pytest.mark.parametrize("seed", [1, 2])
def test_each_planted_fault_gives_one_small_finding_whatever_the_seed(tmp_path, seed):
    ops = "Slice,Pad,Expand,ArgMax,Add,Concat"
    done = fuzz("run", "--ops", ops, "--cases", 400, "--seed", seed, "--jobs", 2, cwd=tmp_path, faults=THREE)
    assert done.returncode == 1
    out, planted = tmp_path / "fuzz-out", []
    for entry in report(out)["findings"]:
        folder = out / entry["path"]
        assert repro_fails(folder, tmp_path, THREE)
        assert done.stdout.count(f"{entry['id']}/issue.md") == 1
        if not repro_fails(folder, tmp_path):
            assert entry["nodes"] <= 2 and entry["minimized"] and entry["count"] > 1
            assert sum(array.size for array in np.load(folder / "inputs.npz").values()) <= 24
            planted.append(json.loads((folder / "finding.json").read_text())["pattern"])
    expected = [{"backend": "onnxruntime", **each} for each in PLANTED.values()]
    assert sorted(planted, key=str) == sorted(expected, key=str)


def test_a_compiler_that_dies_or_hangs_is_a_finding_and_the_run_goes_on(tmp_path):
    faults = "floor_segfaults,sin_aborts,sqrt_hangs,exp_hoards_memory"
    arguments = ["--ops", "Floor,Sin,Sqrt,Exp,Neg", "--dtypes", "float32", "--opset", 17, "--max-nodes", 1]
    done = fuzz(
        "run",
        *arguments,
        "--cases",
        32,
        "--seed",
        1,
        "--jobs",
        1,
        "--timeout",
        "3s",
        cwd=tmp_path,
        faults=faults,
    )
    data = report(tmp_path / "fuzz-out")
    kinds = {(*entry["ops"], entry["kind"]) for entry in data["findings"] if not entry["flaky"]}
    assert kinds == {("Floor", "crash"), ("Sin", "crash"), ("Sqrt", "timeout"), ("Exp", "error")}
    assert (done.returncode, data["cases"]) == (1, 32)
    assert data["backends"]["onnxruntime"]["passed"] > 0


def test_the_same_cases_at_any_number_of_jobs_and_from_a_folder_with_clashing_names(tmp_path):
    for name in ("backends", "corpus", "reports", "oracles", "fuzz"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('the wrong package')")
    results = []
    for jobs in (1, 3):
        arguments = ["--ops", "Add,Tanh,Transpose", "--dtypes", "float32,int64", "--cases", 70, "--seed", 5]
        done = fuzz("run", *arguments, "--jobs", jobs, "--out", jobs, cwd=tmp_path)
        assert done.returncode == 0 and "seed 5" in done.stdout and "\x1b" not in done.stdout
        data = report(tmp_path / str(jobs))
        results.append((data["cases"], data["operators"], data["backends"]["onnxruntime"]["operators"]))
    assert results[0] == results[1] and results[0][0] == 70


@pytest.mark.skipif(not Path("/proc").exists(), reason="looks for processes in /proc")
def test_ctrl_c_keeps_the_findings_and_leaves_no_process(tmp_path):
    command = [FUZZ, "run", "--ops", "Expand,ArgMax", "--time", "1h", "--jobs", "2"]
    env = {**environment("argmax_of_expand"), "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True) as run:
        next(line for line in run.stdout if "issue.md" in line)
        assert len(processes_with(tmp_path, but="resource_tracker")) > 3
        run.send_signal(signal.SIGINT)
        assert "Interrupted" in run.stdout.read()
    assert run.returncode == 130
    findings = report(tmp_path / "fuzz-out")["findings"]
    assert findings and all((tmp_path / "fuzz-out" / each["path"] / "repro.py").exists() for each in findings)
    # Python's own resource tracker ends only once the command has.
    assert processes_with(tmp_path, but="resource_tracker") == []
    assert [path.name for path in tmp_path.glob("fuzz-*")] == ["fuzz-out"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--backend", "onnxruntim"], "the nearest is 'onnxruntime'"),
        (["--backend", "onnxruntime@no/such/python"], "there is no program"),
        (["--ops", "matmull"], "the nearest is 'MatMul'"),
        (["--dtypes", "flot32"], "the nearest is 'float"),
        (["--ops", "Add", "--exclude-ops", "Add"], "nothing to generate"),
        (["--time", "soon"], "--time takes a duration"),
        (["--out", "a-file/below"], "cannot write to a-file/below"),
    ],
)
def test_bad_input_is_refused_before_any_work(tmp_path, arguments, words):
    (tmp_path / "a-file").touch()
    done = fuzz("run", *arguments, cwd=tmp_path)
    assert done.returncode == 2 and words in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a-file"]


def test_a_broken_install_is_an_error_with_its_remedy(tmp_path):
    done = fuzz("run", "--cases", 5, "--jobs", 1, cwd=tmp_path, faults="no_such_fault")
    assert done.returncode == 2 and "cannot start" in done.stderr and "To fix it:" in done.stderr


def test_a_backend_that_supports_nothing_is_an_error(tmp_path):
    done = fuzz(
        "run", "--backend", "onnxruntime==1.20.1", "--opset", 25, "--cases", 5, "--jobs", 1, cwd=tmp_path
    )
    assert done.returncode == 2 and "supported none" in done.stderr


def test_generated_cases_and_findings_replay(tmp_path):
    arguments = ["--ops", "Expand,ArgMax", "--dtypes", "float32", "--opset", 17, "--cases", 12, "--seed", 2]
    assert fuzz("generate", *arguments, "--out", "cases", cwd=tmp_path).returncode == 0
    folders = sorted((tmp_path / "cases").iterdir())
    assert len(folders) == 12
    assert all(
        {"model.onnx", "inputs.npz", "expected.npz"} <= {p.name for p in each.iterdir()} for each in folders
    )
    assert fuzz("replay", "cases", "--out", "before", cwd=tmp_path, faults="argmax_of_expand").returncode == 1
    (finding,) = report(tmp_path / "before")["findings"]
    done = fuzz("replay", "before", "--out", "after", cwd=tmp_path)
    assert done.returncode == 0 and f"fixed       {finding['id']}" in done.stdout
    assert [each["id"] for each in report(tmp_path / "after")["fixed"]] == [finding["id"]]


def test_an_old_release_gets_the_cases_of_newer_opsets_at_its_own(tmp_path):
    arguments = ["--backend", "onnxruntime==1.20.1", "--ops", "Neg", "--dtypes", "float32", "--max-nodes", 1]
    fuzz("run", *arguments, "--cases", 320, "--seed", 1, "--jobs", 1, cwd=tmp_path)
    report = json.loads((tmp_path / "fuzz-out/report.json").read_text())
    assert any("opset" in each["id"] for each in report["gaps"])
    assert report["backends"]["onnxruntime"]["unsupported"] == 0
