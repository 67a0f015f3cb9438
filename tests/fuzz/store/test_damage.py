"""Whatever a run folder loses, each command that reads it keeps every finding or names the damaged file."""

import shutil
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from commands import environment, fuzz, report
from findings import finding, run_of
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from corpus.calls import Calls
from corpus.errors import UserError
from fuzz.cli.app import app
from fuzz.store.runs import load_listed
from fuzz.store.saved import load

FAULTS = "reverse_ignored,exclusive_ignored"
COMMANDS = {
    "report": ["report", "run", "--out", "out"],
    "replay": ["replay", "run", "--out", "out"],
    "accept": ["accept", "run", "--known", "known.yaml"],
    "resume": ["run", "--resume", "--out", "run"],
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A run with two findings and a gap."""
    folder = tmp_path_factory.mktemp("whole")
    arguments = [
        "--ops",
        "CumSum",
        "--dtypes",
        "float32,uint32",
        "--max-nodes",
        1,
        "--cases",
        48,
        "--seed",
        1,
    ]
    fuzz("run", *arguments, "--jobs", 1, cwd=folder, faults=FAULTS)
    data = report(folder / "fuzz-out")
    assert len(data["findings"]) == 2 and data["gaps"]
    return folder / "fuzz-out"


def damage(path, kept):
    """`kept` is the share of a file or folder that remains. None deletes it."""
    if path.is_file():
        data = path.read_bytes()
        path.unlink() if kept is None else path.write_bytes(data[: int(len(data) * kept)])
    elif kept is None:
        shutil.rmtree(path)
    else:
        children = sorted(path.iterdir())
        for child in children[int(len(children) * kept) :]:
            damage(child, None)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def findings_after(command):
    if command == "accept":
        return {
            each["id"]: Path(each["case"]) for each in yaml.safe_load(Path("known.yaml").read_text())["bugs"]
        }
    out = Path("run" if command == "resume" else "out")
    return {each["id"]: out / each["path"] for each in report(out)["findings"]}


@pytest.mark.parametrize("command", COMMANDS)
@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(data=st.data(), kept=st.sampled_from([None, 0]) | st.floats(0.01, 0.99))
def test_a_damaged_run_loses_no_finding_in_silence(whole, tmp_path_factory, monkeypatch, command, data, kept):
    for name in ("PYTHONPATH", "PLANTED"):
        monkeypatch.setenv(name, environment(FAULTS)[name])
    folder = tmp_path_factory.mktemp("damaged")
    run = shutil.copytree(whole, folder / "run")
    top, below = sorted(run.glob("[!.]*")), sorted(run.glob("findings/**/*"))
    path = data.draw(
        st.sampled_from(top) | st.sampled_from(below) | st.sampled_from(sorted(run.glob("gaps/*/*")))
    )
    damage(path, kept)
    left = contents(run)
    with chdir(folder):
        try:
            status = app(COMMANDS[command], standalone_mode=False)
        except UserError as error:
            assert str(path.relative_to(folder)) in str(error)
            assert contents(run) == left
            return
        assert (status or 0) == (0 if command == "accept" else 1)
        findings = findings_after(command)
        assert findings.keys() == {each.name for each in whole.glob("findings/*")}
        for id, kept_folder in findings.items():
            assert load(kept_folder).finding.id == id


def test_the_file_of_long_arrays_is_needed_only_if_the_stored_repro_loads_it(tmp_path):
    x = np.random.default_rng(0).random(300, np.float32)
    long = finding("(float[300] x) => (float[300] y) { y = Abs(x) }", [{"x": x}], actual=x + 1)
    long.setup = replace(long.setup, calls=Calls("", "", "y = x", ["x"], ["y"]))
    (entry,) = run_of(tmp_path, {"long": long}).findings
    (tmp_path / entry.path / "large.npz").unlink()
    with pytest.raises(UserError, match=r"large\.npz"):
        load_listed(tmp_path, entry)
    (tmp_path / entry.path / "repro.py").write_text(f"x = {x.tolist()}\n")  # as an earlier release wrote it
    assert load_listed(tmp_path, entry).case.inputs[0]["x"].shape == (300,)
