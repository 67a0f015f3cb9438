"""What users stored with a released version must open whole.

`format-1.zip` holds files as commit 5f1fd0e wrote them with onnxruntime 1.32.0 and torch 2.13.0:

    fuzz run --config fuzz.yaml --out run
    fuzz replay corpus/bugs/torch-onnx/torch-onnx-add-c0866a --out exported
    fuzz accept run exported --known known.yaml --link URL

The last entry of `known.yaml` was then added by hand. Never make the archive anew with a later version.
"""

import json
import shutil
from pathlib import Path

import onnxruntime
import pytest
from commands import fuzz, report

ARCHIVE = Path(__file__).with_name("format-1.zip")
same_release = pytest.mark.skipif(onnxruntime.__version__ != "1.32.0", reason="the bugs are those of 1.32.0")


@pytest.fixture
def project(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    return tmp_path


def stored(project, *runs, key="findings"):
    reports = [json.loads((project / run / "report.json").read_text()) for run in runs]
    return {entry["id"]: entry for each in reports for entry in each[key]}


def test_run_folders_merge_with_every_finding_gap_and_file(project):
    assert fuzz("report", "run", "exported", "--out", "merged", cwd=project).returncode == 1
    for key in ("findings", "gaps"):
        before, after = stored(project, "run", "exported", key=key), stored(project, "merged", key=key)
        assert before and after.keys() == before.keys()
        assert all(
            after[id][field] == value for id, entry in before.items() for field, value in entry.items()
        )
    for path in project.glob("run/*/*/*"):
        assert (project / "merged" / path.relative_to(project / "run")).read_bytes() == path.read_bytes()
    assert report(project / "merged")["cases"] == 1600


def test_the_known_bugs_cover_the_findings_that_they_were_made_from(project):
    known = (project / "known.yaml").read_bytes()
    assert fuzz("report", "run", "exported", "--known", "known.yaml", cwd=project).returncode == 0
    assert (
        "Added 0 findings" in fuzz("accept", "run", "exported", "--known", "known.yaml", cwd=project).stdout
    )
    assert (project / "known.yaml").read_bytes() == known


@same_release
def test_the_known_bugs_cover_a_new_run_of_the_same_cases(project):
    fuzz("run", "--config", "fuzz.yaml", "--known", "known.yaml", "--cases", 800, cwd=project)
    findings = stored(project, "fuzz-out")
    assert {id for id, entry in findings.items() if entry["known"]} == stored(project, "run").keys()
    # These cases also meet other bugs, which the stored run did not report.
    old = [(entry["ops"], entry["kind"]) for entry in stored(project, "run").values()]
    assert not [
        each for each in findings.values() if not each["known"] and (each["ops"], each["kind"]) in old
    ]
    assert findings["onnxruntime-slice-9eb485"]["count"] > 10


@same_release
def test_a_run_resumes_with_its_config_and_findings(project):
    before = stored(project, "run")
    done = fuzz("run", "--resume", "--config", "fuzz.yaml", "--cases", 1760, "--out", "run", cwd=project)
    data = report(project / "run")
    assert (done.returncode, data["cases"], list(data["backends"])) == (1, 1760, ["ort"])
    after = stored(project, "run")
    assert all(after[id]["count"] >= entry["count"] for id, entry in before.items())


@same_release
def test_findings_replay_under_their_ids(project):
    assert fuzz("replay", "run", "--config", "fuzz.yaml", cwd=project).returncode == 1
    assert stored(project, "fuzz-out").keys() == stored(project, "run").keys()
