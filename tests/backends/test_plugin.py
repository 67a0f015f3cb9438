"""The manual's own example of a backend in another package, installed and run."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from commands import fuzz, report
from uv import find_uv_bin

MANUAL = Path(__file__).parents[2] / "docs" / "contributing.md"


@pytest.fixture
def runner(tmp_path, monkeypatch):
    """Installs the example, and gives the path of its runner."""
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", MANUAL.read_text(), re.DOTALL):
        path = tmp_path / "source" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    install = [find_uv_bin(), "pip", "install", "--python", sys.executable, "--target", "site", "./source"]
    # Tests edit the runner, which must not be a link into uv's cache.
    subprocess.run([*install, "--link-mode", "copy"], cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    return tmp_path / "site" / "my_backend" / "runner.py"


def test_the_example_in_the_manual_installs_and_finds_a_bug(tmp_path, runner):
    options = ["--ops", "Expand,ArgMax", "--dtypes", "float32", "--opset", 17, "--cases", 32, "--seed", 1]
    done = fuzz(
        "run", "--backend", "ort-basic", *options, "--jobs", 1, cwd=tmp_path, faults="argmax_of_expand"
    )
    assert done.returncode == 1
    findings = report(tmp_path / "fuzz-out")["findings"]
    assert ("ort-basic", ["ArgMax", "Expand"]) in [(each["backend"], each["ops"]) for each in findings]


def fail_if(runner, condition):
    """Makes the compiler raise an error whose words are not among the backend's `refusals`."""
    guard = f"    m = __import__('onnx').load_from_string(model)\n    assert not ({condition}), 'no luck'\n"
    runner.write_text(runner.read_text().replace("    options = ", guard + "    options = "))


def run_at(opset, folder):
    options = f"--ops Add --dtypes float32 --opset {opset} --cases 4 --seed 1 --jobs 1".split()
    done = fuzz("run", "--backend", "ort-basic", *options, cwd=folder)
    return done.returncode, report(folder / "fuzz-out")


@pytest.mark.parametrize("opset", [11, 21])
def test_an_opset_that_is_refused_in_any_words_is_a_gap(tmp_path, runner, opset):
    fail_if(runner, "m.opset_import[0].version != 13")
    status, data = run_at(opset, tmp_path)
    assert status == 2 and data["gaps"] and not data["findings"]


def test_an_opset_that_onnx_runtime_refuses_gives_no_verdict(tmp_path, runner):
    text = '<ir_version: 8, opset_import: ["": 99]> g (float[1] x) => (float[1] y) { y = Neg(x) }'
    (tmp_path / "m.onnxtxt").write_text(text)
    assert fuzz("check", "m.onnxtxt", "--backend", "ort-basic", cwd=tmp_path).returncode == 3


def test_a_refused_ir_version_gives_no_verdict_on_a_model(tmp_path, runner):
    fail_if(runner, "m.ir_version > 8")
    text = '<ir_version: 9, opset_import: ["": 13]> g (float[1] x) => (float[1] y) { y = Neg(x) }'
    (tmp_path / "m.onnxtxt").write_text(text)
    assert fuzz("check", "m.onnxtxt", "--backend", "ort-basic", cwd=tmp_path).returncode == 3


def test_one_operator_that_fails_at_an_opset_is_still_a_finding(tmp_path, runner):
    fail_if(runner, "m.opset_import[0].version == 17 and 'Add' in [n.op_type for n in m.graph.node]")
    status, data = run_at(17, tmp_path)
    assert status == 1 and [each["ops"] for each in data["findings"]] == [["Add"]]
