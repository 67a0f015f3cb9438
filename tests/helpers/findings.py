"""Findings and run folders for the tests of reports, made without a compiler."""

from dataclasses import replace

import numpy as np
import onnx

from backends.registry import find
from corpus.failure import Failure
from corpus.files import write_folder
from corpus.finding import Finding, Setup
from corpus.pattern import Pattern
from corpus.proto import from_model
from corpus.report import Entry, Fixed, Report, Tally
from fuzz.findings.severity import rate
from fuzz.findings.titles import title
from oracles.compare import compare
from oracles.evaluate import make_trace
from reports.folder import folder_files

X = np.float32([-1.5, 0.3, 2])
DOUBLE = "(float[3] x) => (float[3] y) { y = Add(x, x) }"
HOSTILE = (
    "a\"b'c\\ ```` \ncoding: utf-16\r\n# x\x00\x1b[31m </script><img src=x onerror=alert(1)> ]]> "
    "| @someone #12 [link](https://example.org) {{ 1 }} \u202e\uffff \u00e9"
)


def parse(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> g {text}')


def finding(graph=DOUBLE, feeds=({"x": X},), failure=None, actual=None, **setup):
    """It gives `actual` for its only output, or else has `failure`."""
    source = make_trace(from_model(parse(graph)) if isinstance(graph, str) else graph, feeds)
    if actual is not None:
        wrong = compare(source.case.expected[0], [actual])
        failure = Failure(wrong.kind, "run", wrong.message, output=wrong.output, actual=actual)
    chain = " -> ".join(dict.fromkeys(source.graph.operators()))
    pattern = Pattern.from_dict({"backend": "onnxruntime", "graph": chain})
    runner = find("onnx-reference").runner.read_text()
    usual = Setup("onnxruntime", {"onnxruntime": "1.0"}, "1.0", "Linux", runner, {}, {}, 20)
    return Finding(
        pattern.id,
        pattern,
        source.case,
        source.types,
        failure or Failure("error", "compile", "it broke"),
        len(source.graph.nodes) - 1,
        replace(usual, **setup),
        {"default": "failed"},
        minimized=True,
    )


def hostile_finding(**options):
    graph = from_model(parse(DOUBLE)).renamed(lambda name: name + HOSTILE.replace("\x00", ""))
    return finding(graph, [dict.fromkeys(graph.inputs, X)], **options)


def run_of(out, findings):
    """The report of a run that wrote these findings, given by ID."""
    tally = Tally("1.0", passed=90, failed=10, operators={"Add": {"passed": 7, "failed": 3}})
    report = Report(1, 100, 60.0, operators={"Add": [], "Tan": []}, backends={"onnxruntime": tally})
    for name, each in findings.items():
        rate(each)
        report.findings.append(Entry.of(replace(each, id=name), title(each)))
        write_folder(out / "findings" / name, folder_files(each, title(each)), out)
    return report


def mixed_run(out):
    """Two new findings, a flaky one, a known one without a folder, a fixed one and a gap."""
    findings = {
        "wrong": finding(actual=np.float32([-3, 0.6, 5])),
        "hostile": hostile_finding(failure=Failure("error", "run", f"{HOSTILE}\ud800")),
        "flaky": replace(finding(), flaky=True),
    }
    report = run_of(out, findings)
    known = replace(report.findings[1], id="known", path="findings/known", known=True, reason=HOSTILE)
    report.findings.append(replace(known, link="javascript:alert(1)"))
    report.fixed.append(Fixed("mended", "onnxruntime", "1.0", HOSTILE))
    report.gaps.append(replace(known, id="gap", path="javascript:alert(1)"))
    return report
