"""A command exits with 0 only if it tested something and lost nothing."""

import json
import shutil
import subprocess
import sys

import hypothesis
import onnx
import pytest
from commands import ended, environment, fuzz, report
from real_compilers import model, session_of

from corpus.report import MERELY_SLOW, OWN_FAULT

CUMSUM = ("run", "--ops", "CumSum", "--dtypes", "float32", "--max-nodes", 1, "--jobs", 1, "--seed", 1)
FAULT = "reverse_ignored"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    done = fuzz(*CUMSUM, "--cases", 16, "--out", "run", cwd=folder, faults=FAULT)
    ended(done, folder / "run", 1, "1 new finding")
    return folder / "run"


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def plant_in_build(folder, faults):
    """A config whose backend has the faults, which the baseline then lacks."""
    variables = {name: environment(faults)[name] for name in ("PYTHONPATH", "PLANTED")}
    (folder / "fuzz.yaml").write_text(
        json.dumps({"backend": [{"spec": "onnxruntime", "environment": variables}]})
    )
    return "--config", "fuzz.yaml"


def test_a_baseline_that_cannot_load_the_opset_is_asked_at_an_older_one(tmp_path):
    arguments = [*CUMSUM, "--cases", 16, "--opset", 25, "--baseline", "onnxruntime==1.20.1"]
    done = fuzz(*arguments, *plant_in_build(tmp_path, FAULT), cwd=tmp_path)
    (entry,) = ended(done, tmp_path / "fuzz-out", 1, "1 new finding")["findings"]
    assert not entry["baseline"]
    shared = fuzz(*arguments, "--out", "shared", cwd=tmp_path, faults=FAULT)
    assert [each["known"] for each in ended(shared, tmp_path / "shared", 0, "No new")["findings"]] == [True]


def test_a_finding_that_the_baseline_cannot_be_asked_about_is_new_and_says_so(tmp_path):
    arguments = [
        "--ops",
        "Swish",
        "--dtypes",
        "float32",
        "--opset",
        24,
        "--seed",
        1,
        "--max-nodes",
        1,
        "--cases",
        4,
        "--jobs",
        1,
    ]
    done = fuzz("run", *arguments, "--baseline", "onnxruntime==1.20.1", cwd=tmp_path, faults="swish_aborts")
    (entry,) = ended(done, tmp_path / "fuzz-out", 1, "1 new finding")["findings"]
    for text in (entry["baseline"], done.stdout, (tmp_path / "fuzz-out/summary.md").read_text()):
        assert "could not be asked" in text


def test_a_hang_is_a_finding_with_the_default_time_and_timeout(tmp_path):
    done = fuzz(
        "run",
        "--ops",
        "Sqrt,Neg",
        "--dtypes",
        "float32",
        "--jobs",
        1,
        "--seed",
        1,
        cwd=tmp_path,
        faults="sqrt_hangs",
    )
    data = ended(done, tmp_path / "fuzz-out", 1, "1 new finding")
    assert [each["kind"] for each in data["findings"]] == ["timeout"]


def test_a_failure_without_a_finding_has_its_reason(tmp_path):
    arguments = [
        "--ops",
        "Abs",
        "--dtypes",
        "float32",
        "--opset",
        17,
        "--max-nodes",
        1,
        "--cases",
        1,
        "--seed",
        1,
    ]
    done = fuzz("run", *arguments, "--timeout", "1s", "--jobs", 1, cwd=tmp_path, faults="abs_is_slow")
    tally = ended(done, tmp_path / "fuzz-out", 0, "No new findings")["backends"]["onnxruntime"]
    assert (tally["failed"], tally["unfiled"]) == (1, {MERELY_SLOW: 1}) and MERELY_SLOW in done.stdout


def test_a_failure_that_the_fuzzer_cannot_examine_is_not_green(tmp_path):
    script = "import fuzz.campaign.triage as t, fuzz.cli; t.Triage.explain = None\n"
    (tmp_path / "broken.py").write_text(script + "if __name__ == '__main__': fuzz.cli.main()")
    command = [sys.executable, "broken.py", *map(str, CUMSUM), "--cases", "16"]
    done = subprocess.run(command, cwd=tmp_path, env=environment(FAULT), capture_output=True, text=True)
    tally = ended(done, tmp_path / "fuzz-out", 2, "Incomplete")["backends"]["onnxruntime"]
    assert tally["unfiled"] == {OWN_FAULT: tally["failed"]}


def test_a_run_whose_replays_take_all_its_time_has_tested_nothing(run, tmp_path):
    done = fuzz("run", "--corpus", run, "--time", "0.3s", "--jobs", 1, cwd=tmp_path)
    assert ended(done, tmp_path / "fuzz-out", 2, "Nothing was tested")["cases"] == 0
    assert "% of" not in done.stdout and "No generated case" in done.stderr


def test_the_second_shard_of_a_few_cases_gets_its_half(tmp_path):
    done = fuzz(*CUMSUM, "--cases", 16, "--shard", "2/2", cwd=tmp_path)
    assert ended(done, tmp_path / "fuzz-out", 0, "No new findings")["cases"] == 8


@pytest.mark.parametrize("command", [("report", "run"), ("run", "--resume", "--out", "run")])
def test_deleted_findings_are_an_error_and_stay_listed(run, tmp_path, command):
    before = (run / "report.json").read_bytes()
    shutil.rmtree(run / "findings")
    done = fuzz(*command, cwd=tmp_path)
    assert done.returncode == 2 and f"{report(run)['findings'][0]['path']} is missing" in done.stderr
    assert (run / "report.json").read_bytes() == before


@pytest.mark.parametrize("path", ["run", "run/findings"])
@pytest.mark.parametrize("command", [("replay",), ("accept", "--known", "known.yaml")])
def test_a_finding_without_its_model_is_an_error(run, tmp_path, command, path):
    next(run.glob("findings/*/model.onnx")).unlink()
    done = fuzz(*command, path, cwd=tmp_path)
    assert done.returncode == 2 and "model.onnx" in done.stderr


@pytest.fixture
def erf(tmp_path):
    onnx.save(model("(float[8] x) => (float[8] y) { y = Erf(x) }"), tmp_path / "erf.onnx")
    return "erf.onnx"


@pytest.mark.parametrize("command", ["check", "reduce"])
def test_every_file_of_a_check_agrees_with_its_status(tmp_path, erf, command):
    ended(fuzz(command, erf, cwd=tmp_path, faults="erf_off"), tmp_path / "fuzz-out", 1, "1 new finding")
    ended(fuzz(command, erf, cwd=tmp_path), tmp_path / "fuzz-out", 0, "Passed")


def test_a_check_that_fails_without_a_finding_fails_in_every_file(tmp_path):
    (tmp_path / "net.py").write_text(
        "import torch\n"
        "class Net(torch.nn.Module):\n"
        "    def forward(self, x): return x + torch.compiler.is_compiling()\n"
        "def build(): return Net(), (torch.ones(3),)\n"
    )
    session_of("torch-onnx").close()
    ended(
        fuzz("check", "net.py:build", "--backend", "torch-onnx", cwd=tmp_path),
        tmp_path / "fuzz-out",
        1,
        "1 new finding",
    )


def test_other_commands_leave_a_run_in_their_folder_whole(run, tmp_path, erf):
    before = (run / "report.json").read_bytes()
    ended(fuzz("replay", "run", "--out", "run", cwd=tmp_path), run / "replay", 0, "No new findings")
    ended(fuzz("check", erf, "--out", "run", cwd=tmp_path), run / "check", 0, "Passed")
    assert (run / "report.json").read_bytes() == before
    ended(fuzz("report", "run", cwd=tmp_path), tmp_path / "fuzz-out", 1, "1 new finding")
    done = fuzz("run", "--resume", "--cases", 32, "--out", "run", cwd=tmp_path, faults=FAULT)
    assert ended(done, run, 1, "1 new finding")["cases"] == 32


def test_another_release_of_hypothesis_is_noticed(run, original, tmp_path):
    data = report(run)
    assert data["generated_with"]["hypothesis"] == hypothesis.__version__
    data["generated_with"]["hypothesis"] = "6.0.0"
    (run / "report.json").write_text(json.dumps(data))
    assert "with 6.0.0" in fuzz("report", run, original, cwd=tmp_path).stdout
    assert "hypothesis 6.0.0" in fuzz("run", "--resume", "--out", "run", cwd=tmp_path).stdout


@pytest.mark.parametrize(("fault", "fixed"), [("", ["kept"]), ("abs_raises", [])])
def test_a_kept_graph_that_passes_is_listed_as_fixed(fault, fixed, tmp_path):
    bug = {"id": "kept", "signature": "", "pattern": {"backend": "onnxruntime", "graph": "Abs"}}
    inputs = {"x": {"dtype": "float32", "shape": [2], "data": [-1, 2]}}
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept/case.json").write_text(json.dumps({"format": 1, "bug": bug, "inputs": inputs}))
    (tmp_path / "kept/model.onnxtxt").write_text(
        '<ir_version: 8, opset_import: ["": 18]> g (float[2] x) => (float[2] y) { y = Abs(x) }'
    )
    fuzz("replay", "kept", "--out", "out", cwd=tmp_path, faults=fault)
    assert [each["id"] for each in report(tmp_path / "out")["fixed"]] == fixed
