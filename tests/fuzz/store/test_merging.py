"""Merge the shards of two real compilers, as a nightly job does."""

import shutil
import signal
import subprocess

import pytest
from commands import FUZZ, ended, fuzz, report, wait_for

RUN = ["run", "--ops", "Neg,Abs", "--dtypes", "float32", "--jobs", "1", "--seed", "1", "--opset", "17"]
BACKENDS = ("onnxruntime", "onnx-reference")


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("night")
    for name in BACKENDS:
        for part in (1, 2):
            fuzz(
                *RUN,
                "--backend",
                name,
                "--cases",
                32,
                "--shard",
                f"{part}/2",
                "--out",
                f"{name}-{part}",
                cwd=folder,
            )
    return folder


@pytest.fixture
def shards(night, tmp_path):
    return shutil.copytree(night, tmp_path / "shards")


def test_whole_shards_are_green(shards, tmp_path):
    data = ended(fuzz("report", shards, cwd=tmp_path), tmp_path / "fuzz-out", 0, "No new findings")
    assert data["cases"] == 32 and [each["passed"] for each in data["backends"].values()] == [32, 32]


@pytest.mark.parametrize("name", BACKENDS)
def test_a_shard_that_only_the_other_compiler_has_is_missing(shards, tmp_path, name):
    shutil.rmtree(shards / f"{name}-2")
    data = ended(fuzz("report", shards, cwd=tmp_path), tmp_path / "fuzz-out", 2, "Incomplete")
    (problem,) = data["conclusion"]["problems"]
    assert problem.startswith(f"Shard 2/2 of {name} is missing")
    # A merge of that merge is no better.
    ended(fuzz("report", "fuzz-out", "--out", "again", cwd=tmp_path), tmp_path / "again", 2, "Incomplete")


@pytest.mark.parametrize(
    ("number", "words"), [(signal.SIGTERM, "was interrupted"), (signal.SIGKILL, "did not finish")]
)
def test_a_shard_that_was_stopped_makes_the_merge_incomplete(shards, tmp_path, number, words):
    out = shards / "onnxruntime-2"
    with subprocess.Popen(
        [FUZZ, "run", "--resume", "--time", "1h", "--out", out], stdout=subprocess.PIPE
    ) as run:
        try:
            wait_for(lambda: report(out)["cases"] > 16)
        finally:
            run.send_signal(number)
        run.communicate()
    data = ended(fuzz("report", "shards", cwd=tmp_path), tmp_path / "fuzz-out", 2, "Incomplete")
    assert data["conclusion"]["problems"] == [f"The run in shards/onnxruntime-2 (shard 2/2) {words}."]


def test_a_new_finding_is_red_although_a_shard_is_missing(shards, tmp_path):
    shutil.rmtree(shards / "onnx-reference-1")
    fuzz(
        "run",
        "--ops",
        "Sin",
        "--cases",
        4,
        "--jobs",
        1,
        "--out",
        "shards/sin",
        cwd=tmp_path,
        faults="sin_aborts",
    )
    ended(fuzz("report", shards, cwd=tmp_path), tmp_path / "fuzz-out", 1, "1 new finding, and incomplete")
