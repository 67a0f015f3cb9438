"""The manual's own example of a backend in another package, installed and run."""

import re
import subprocess
import sys
from pathlib import Path

from commands import fuzz, report
from uv import find_uv_bin

MANUAL = Path(__file__).parents[2] / "docs" / "contributing.md"


def test_the_example_in_the_manual_installs_and_finds_a_bug(tmp_path, monkeypatch):
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", MANUAL.read_text(), re.DOTALL):
        path = tmp_path / "source" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    install = [find_uv_bin(), "pip", "install", "--python", sys.executable, "--target", "site", "./source"]
    subprocess.run(install, cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    options = ["--ops", "Expand,ArgMax", "--dtypes", "float32", "--opset", 17, "--cases", 32, "--seed", 1]
    done = fuzz(
        "run", "--backend", "ort-basic", *options, "--jobs", 1, cwd=tmp_path, faults="argmax_of_expand"
    )
    assert done.returncode == 1
    findings = report(tmp_path / "fuzz-out")["findings"]
    assert ("ort-basic", ["ArgMax", "Expand"]) in [(each["backend"], each["ops"]) for each in findings]
