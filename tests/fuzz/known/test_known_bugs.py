import json
import shutil
import sys
from dataclasses import replace

import pytest
import yaml
from commands import fuzz, report

from corpus.errors import UserError
from corpus.files import read_finding
from corpus.pattern import Condition
from corpus.report import Entry, Fixed, Report, Tally
from fuzz.known.accepting import KnownFile
from fuzz.known.entries import read_known
from fuzz.known.review import Review

RUN = ("run", "--ops", "CumSum", "--dtypes", "float32", "--max-nodes", 2, "--jobs", 1)
BY_HAND = "{backend: onnxruntime, graph: Pad}"


@pytest.fixture(scope="module")
def accepted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("accepted")
    assert fuzz(*RUN, "--cases", 32, "--seed", 1, cwd=folder, faults="reverse_ignored").returncode == 1
    assert fuzz("accept", "fuzz-out", "--known", "list/known.yaml", cwd=folder).returncode == 0
    return folder


@pytest.fixture
def finding(accepted):
    (folder,) = accepted.glob("fuzz-out/findings/*")
    return read_finding(folder)


@pytest.fixture
def project(accepted, tmp_path):
    """Nothing but the known bugs, in another place."""
    return shutil.copytree(accepted / "list", tmp_path / "project")


def test_a_second_bug_in_a_known_operator_is_the_only_new_one(project, finding):
    faults = "reverse_ignored,exclusive_ignored"
    done = fuzz(*RUN, "--cases", 48, "--seed", 2, "--known", "known.yaml", cwd=project, faults=faults)
    new, known = sorted(report(project / "fuzz-out")["findings"], key=lambda each: each["known"])
    assert done.returncode == 1
    assert (known["id"], known["known"], new["known"]) == (finding.id, True, False)
    assert known["count"] > 1
    assert read_finding(project / "fuzz-out" / new["path"]).pattern.conditions == {
        Condition("exclusive", "1", "CumSum")
    }


def test_a_known_bug_keeps_the_trigger_in_its_title(project):
    (path,) = project.glob("known-cases/*/finding.json")
    path.write_text(json.dumps({**json.loads(path.read_text()), "triggers": ["on equal values"]}))
    fuzz(*RUN, "--cases", 1, "--known", "known.yaml", cwd=project, faults="reverse_ignored")
    (entry,) = report(project / "fuzz-out")["findings"]
    assert entry["known"]
    assert "on equal values" in entry["title"]


def test_a_fixed_bug_is_listed_and_is_new_when_it_returns(project, finding):
    run = (*RUN, "--cases", 1, "--seed", 1, "--known", "known.yaml")
    assert fuzz(*run, "--out", "fixed", cwd=project).returncode == 0
    assert [each["id"] for each in report(project / "fixed")["fixed"]] == [finding.id]
    fuzz("accept", "fixed", "--known", "known.yaml", cwd=project)
    assert fuzz(*run, "--out", "back", cwd=project, faults="reverse_ignored").returncode == 1
    (entry,) = report(project / "back")["findings"]
    assert (entry["id"], entry["regression"], entry["known"]) == (finding.id, True, False)
    fuzz("accept", "back", "--known", "known.yaml", cwd=project)
    assert standing(read_known(project / "known.yaml"), finding, finding.setup.version) == "known"


def test_only_what_the_baseline_gets_right_is_new(tmp_path):
    config = {"spec": f"onnxruntime@{sys.executable}", "environment": {"PLANTED": "reverse_ignored"}}
    (tmp_path / "fuzz.yaml").write_text(json.dumps({"baseline": config}))
    faults = "reverse_ignored,exclusive_ignored"
    done = fuzz(*RUN, "--cases", 32, "--seed", 1, "--config", "fuzz.yaml", cwd=tmp_path, faults=faults)
    out = tmp_path / "fuzz-out"
    known = {
        min(read_finding(out / each["path"]).pattern.conditions).key: each["known"]
        for each in report(out)["findings"]
    }
    assert (done.returncode, known) == (1, {"CumSum.reverse": True, "CumSum.exclusive": False})


def test_a_saved_case_that_fails_is_new_and_is_not_counted_as_generated(project, finding):
    (project / "known-cases" / finding.id / "finding.json").unlink()
    run = ("run", "--ops", "Abs", "--cases", 2, "--jobs", 1, "--corpus", "known-cases")
    assert fuzz(*run, cwd=project, faults="reverse_ignored").returncode == 1
    data = report(project / "fuzz-out")
    assert (data["cases"], [each["id"] for each in data["findings"]]) == (2, [finding.id])


def standing(known, finding, version, before=()):
    review, entry = Review(known), Entry.of(finding, "")
    review.fixed_before = before
    review.match(entry, finding)
    review.judge(entry, "ort", Report(backends={"ort": Tally(version)}))
    return "regression" if entry.regression else "known" if entry.known else "new"


def written(tmp_path, text):
    (tmp_path / "known.yaml").write_bytes(text.encode())
    return tmp_path / "known.yaml"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("graph: CumSum", "known"),
        ("graph: CumSum, when: {CumSum.reverse: 1}", "known"),
        ("graph: CumSum, when: {CumSum.exclusive: 1}", "new"),
        ("graph: CumSum, symptom: crash", "new"),
        ("graph: CumSum -> Abs", "new"),
        ("graph: CumSum, versions: 1.20", "known"),
        ("graph: CumSum, versions: '<1.20'", "regression"),
        ("graph: CumSum, fixed: 1.21", "known"),
        ("graph: CumSum, fixed: 1.20", "regression"),
    ],
)
def test_an_entry_written_by_hand(tmp_path, finding, fields, expected):
    known = read_known(written(tmp_path, f"- {{backend: onnxruntime, {fields}}}"))
    assert standing(known, finding, "1.20.0") == expected


def test_the_last_run_in_the_folder_tells_a_regression(project, finding):
    known, before = (
        read_known(project / "known.yaml"),
        [Fixed(finding.id, "onnxruntime", "1.30", label="ort")],
    )
    assert [standing(known, finding, each, before) for each in ("1.29", "1.30")] == ["known", "regression"]


def test_a_release_from_before_the_bug_has_not_fixed_it():
    books = Report(backends={"old": Tally("1.20.1"), "new": Tally("1.33")})
    for label in books.backends:
        Review().passed(label, "bug", "onnxruntime", "1.32", books)
    assert [each.label for each in books.fixed] == ["new"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# mine",
        "---\n# mine\n",
        "format: 1  # mine",
        "bugs:  # mine\nformat: 1\n",
        "format: 1\nbugs: []  # mine\n",
        f"bugs: [{BY_HAND},]  # mine\n",
        f"bugs:\n- {BY_HAND}\n\n# mine\nformat: 1\n",
        f"---\nbugs:\n    - {BY_HAND}  # mine\n...\n",
        f"\ufeff- {BY_HAND}\r\n# mine\r\n",
        f"bugs:\r  - {BY_HAND}\r",
        "bugs:\n  -\n    backend: onnxruntime\n    graph: Pad\n    reason: |\n      # mine: é\n      b\n",
        '{"bugs": [{"backend": "onnxruntime", "graph": "Pad", "reason": "# mine"}]}',
    ],
)
def test_accept_keeps_what_people_wrote(tmp_path, finding, text):
    path = written(tmp_path, text)
    before, file = read_known(path), KnownFile(path)
    file.add(finding, "a: 'b' # c\nd", "https://example.com/1", "<2")
    for known in before:
        assert file.mark_fixed(Fixed(known.id, "onnxruntime", "1.30"))
    file.save()
    *kept, added = read_known(path)
    after = path.read_bytes().decode()
    assert kept == [replace(known, fixed="1.30") for known in before]
    assert (added.bug.pattern, added.reason) == (finding.pattern, "a: 'b' # c\nd")
    assert read_finding(added.case).id == finding.id
    characters = iter(after)
    assert all(each in characters for each in text.replace(" []", ""))
    assert "\r\n" not in text or after.count("\r\n") == after.count("\n")


def test_accepting_again_changes_nothing(accepted, project):
    before = (project / "known.yaml").read_text()
    fuzz("accept", accepted / "fuzz-out", "--known", "known.yaml", cwd=project)
    assert (project / "known.yaml").read_text() == before
    assert yaml.safe_load(before)["format"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bugs:\n- backend: tvm\n  grpah: Pad", "line 3: unknown key 'grpah'; the nearest is 'graph'"),
        ("- backend: tvm", "line 1: this entry has no graph"),
        ("- {backend: tvm, graph: Maxpool}", "the nearest is 'MaxPool'"),
        ("- {backend: tvm, graph: Pad, when: {dtpye: bool}}", "the nearest is 'dtype'"),
        ("- {backend: tvm, graph: Pad, when: {Abs.X: set}}", "a node that the graph does not have"),
        ("- {backend: tvm, graph: Pad, versions: old}", "versions takes a range"),
        ("- {backend: tvm, graph: Pad, id: ../up}", "an id has only"),
        ("format: 2\nfindings: []", "has format 2"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read_known(written(tmp_path, text))
