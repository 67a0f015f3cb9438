"""summary.md, junit.xml, and the parts that index.html is made of."""

from itertools import combinations
from xml.etree import ElementTree

import numpy as np
from findings import HOSTILE, X, finding, mixed_run, run_of
from markdown_it import MarkdownIt

from corpus.case import Expected
from corpus.report import Progress, Report, Tally
from reports.differences import grids
from reports.drawing import draw
from reports.folder import summary_files


def test_junit_has_a_test_for_each_finding_and_fails_only_the_new(tmp_path):
    suite = ElementTree.fromstring(summary_files(mixed_run(tmp_path), tmp_path)["junit.xml"])[0]
    results = {test.get("name"): test[0].tag for test in suite.iter("testcase")}
    assert results == {
        "wrong": "failure",
        "hostile": "failure",
        "flaky": "skipped",
        "known": "skipped",
        "mended": "system-out",
    }
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["5", "2", "2"]
    failure = suite.find("*[@name='wrong']/failure")
    assert failure.text.startswith(failure.get("message"))  # GitLab shows only the body
    text = suite.find("*[@name='hostile']/failure").text
    assert "]]>" in text and "\\x00" in text and "\\ud800" in text


def test_the_job_summary_keeps_its_tables_whatever_the_text(tmp_path):
    text = summary_files(mixed_run(tmp_path), tmp_path)["summary.md"].decode()
    html = MarkdownIt().enable("table").render(text)
    assert text.startswith("## fuzz: 2 new findings") and "### 1 fixed" in text
    assert html.count("<tr>") == 3 + 2 + 3 + 2 and "<img" not in html and "<a " not in html
    assert "<td>hostile</td>" in html


def test_the_job_summary_fits_githubs_limit(tmp_path):
    report = run_of(tmp_path, {"one": finding()})
    report.findings[0].title, report.findings[0].path = HOSTILE * 50, "findings/none"
    report.findings *= 1000
    text = summary_files(report, tmp_path)["summary.md"]
    assert len(text) < 2**20 and b"And 950 more" in text


def test_a_run_that_tested_nothing_does_not_look_like_a_pass(tmp_path):
    report = Report(cases=5, backends={"tvm": Tally(unsupported=5)}, progress=Progress(flags={"cases": 5}))
    files = summary_files(report, tmp_path)
    assert all(b"Nothing was tested" in data for data in files.values())


def test_a_damaged_folder_does_not_cost_the_report(tmp_path):
    report = mixed_run(tmp_path)
    (tmp_path / "findings/wrong/model.onnx").write_bytes(b"\xff")
    page = summary_files(report, tmp_path)["index.html"]
    assert b"wrong has no readable folder" in page and b"Copy repro" in page


def test_the_page_shows_the_forms_that_a_finding_stands_for(tmp_path):
    other = finding("(float[3] x) => (float[3] y) { y = Softsign(x) }", [{"x": X}])
    report = run_of(tmp_path, {"one": finding(), "other": other})
    del report.findings[1]
    assert b"Softsign(x)" not in summary_files(report, tmp_path)["index.html"]
    report.findings[0].repeats = ["other", "elsewhere", "../findings/other"]
    page = summary_files(report, tmp_path)["index.html"].decode()
    assert page.count("Softsign(x)") == 1 and 'href="./findings/other/"' in page
    assert "elsewhere, whose folder is in the run that found it" in page


def test_the_first_wrong_element_of_a_large_tensor_is_in_view():
    value, bound = np.zeros((4, 50, 70), np.float32), np.zeros((4, 50, 70))
    actual = value.copy()
    actual[2, 30, 68:], bound[2, 30, 69] = 5, np.inf
    expected, shown = grids(Expected(value, bound), actual)
    assert [cell.text for _, cells in shown.rows for cell in cells if cell.state] == ["5.0"]
    assert [cell.state for cell in dict(expected.rows)["2,30,64"]][-2:] == ["wrong", "undecided"]
    assert shown.partial


def test_a_large_graph_is_drawn_around_its_culprit_without_overlap():
    body = " ".join(f"t{i + 1} = Max(t{i}, t{i // 2})" for i in range(100))
    found = finding(f"(float[3] t0) => (float[3] t100) {{ {body} }}", [{"t0": X}])
    for found.culprit in (0, 50, 99):
        drawing = draw(found)
        assert [box.role for box in drawing.boxes].count("culprit") == 1 and drawing.omitted == 84
        for a, b in combinations(drawing.boxes, 2):
            assert abs(a.x - b.x) >= (a.width + b.width) / 2 or a.y + a.height < b.y
