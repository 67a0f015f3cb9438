"""The GitHub workflows: actionlint's view of them, and the nightly one's own commands."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from backends.registry import find

WORKFLOWS = Path(__file__).parent.parent / ".github" / "workflows"
JOBS = yaml.safe_load((WORKFLOWS / "nightly.yml").read_text())["jobs"]
MANUAL = (WORKFLOWS.parents[1] / "docs" / "ci.md").read_text()
# The first release of each action whose action.yml says node24.
NODE_24 = {"checkout": 5, "setup-python": 6, "cache": 5, "upload-artifact": 6, "download-artifact": 7}


def step(job, id, folder, **variables):
    """Runs a step as GitHub does, and returns its exit status."""
    script = next(each["run"] for each in JOBS[job]["steps"] if each.get("id") == id)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, **variables}
    return subprocess.run(["bash", "-e", "-c", script], cwd=folder, env=environment).returncode


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint_passes():
    done = subprocess.run(["actionlint", *WORKFLOWS.glob("*.yml")], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_every_action_runs_on_node_24():
    texts = [MANUAL, *(path.read_text() for path in WORKFLOWS.glob("*.yml"))]
    used = re.findall(r"uses: actions/([\w-]+)\S*@v(\d+)", "".join(texts))
    assert used and not [(name, major) for name, major in used if int(major) < NODE_24[name]]


def test_pytorch_is_cached_only_as_its_cpu_build():
    steps = JOBS["fuzz"]["steps"]
    restore, save = (each for each in steps if each.get("uses", "").startswith("actions/cache/"))
    assert "vars.TORCH_CPU_INDEX" in restore["with"]["key"]
    assert "(env.USES_TORCH != 'true' || vars.TORCH_CPU_INDEX)" in restore["if"]
    for name in JOBS["fuzz"]["strategy"]["matrix"]["backend"]:
        is_marked = "torch" in name or f"'{name}'" in JOBS["fuzz"]["env"]["USES_TORCH"]
        assert is_marked == ("torch" in (find(name).package, *find(name).requirements)), name
    assert f"steps.{restore['id']}.outcome == 'success'" in save["if"]


def test_the_manual_states_the_runner_minutes_of_a_night():
    matrix, (minutes,) = (
        JOBS["fuzz"]["strategy"]["matrix"],
        re.findall(r"(\d+)m", JOBS["fuzz"]["env"]["TIME"]),
    )
    total = len(matrix["backend"]) * len(matrix["shard"]) * int(minutes)
    assert f"over {total} runner minutes" in " ".join(MANUAL.split())


def test_the_nightly_commands_give_a_merged_report(tmp_path):
    assert step("plan", "date", tmp_path, SEED="7", GITHUB_OUTPUT="outputs") == 0
    seed = dict(line.split("=") for line in (tmp_path / "outputs").read_text().split())["seed"]
    (tmp_path / "shards").mkdir()
    for index, shard in enumerate(JOBS["fuzz"]["strategy"]["matrix"]["shard"]):
        assert step("fuzz", "run", tmp_path, BACKEND="onnxruntime", SHARD=shard, SEED=seed, TIME="8s") == 0
        (tmp_path / "fuzz-out").rename(tmp_path / "shards" / f"shard-{index}")
    status = step("report", "merge", tmp_path)
    assert step("report", "summary", tmp_path, GITHUB_STEP_SUMMARY="summary") == 0

    shards = [json.loads(path.read_text()) for path in tmp_path.glob("shards/*/report.json")]
    merged = json.loads((tmp_path / "report" / "report.json").read_text())
    assert len(shards) == 2 and merged["seed"] == 7
    assert merged["cases"] == sum(each["cases"] for each in shards)
    assert status == any(not (each["flaky"] or each["doubtful"]) for each in merged["findings"])
    assert (tmp_path / "summary").read_text().startswith("## fuzz: ")


def test_a_shard_that_cannot_start_fails_its_job(tmp_path):
    assert step("fuzz", "run", tmp_path, BACKEND="no-such-compiler", SHARD="1/2", SEED="7", TIME="1s") != 0
