"""`index.html`: the whole run in one file that needs no network."""

from collections import Counter
from typing import Any, NamedTuple

from corpus.finding import SEVERITIES, Finding
from corpus.report import Report
from reports import differences, overview, wording
from reports.conclusion import Conclusion
from reports.drawing import draw
from reports.issue import facts
from reports.operator_table import is_on, rows
from reports.rendering import printable, render

_CHART_WIDTH, _CHART_HEIGHT = 420, 96


class _Curve(NamedTuple):
    """The number of distinct findings over time. `late` counts those found in the run's second half."""

    path: str
    seconds: float
    late: int


def _curve(report: Report) -> _Curve:
    times = sorted(entry.seconds for entry in report.findings)
    end = max(report.seconds, *times, 0.1)
    steps = (
        f"H{_CHART_WIDTH * time / end:.1f}V{_CHART_HEIGHT * (1 - count / len(times)):.1f}"
        for count, time in enumerate(times, 1)
    )
    path = f"M0 {_CHART_HEIGHT}{''.join(steps)}H{_CHART_WIDTH}"
    return _Curve(path, end, sum(time > end / 2 for time in times))


def _new_by_severity(report: Report) -> dict[str, Counter[str]]:
    new = [entry for entry in report.findings if entry.is_new]
    return {label: Counter(each.severity for each in new if is_on(each, label)) for label in report.backends}


def _details(finding: Finding) -> dict[str, Any]:
    failure, actual = finding.failure, finding.failure.actual
    if finding.is_program:
        texts = {"message": failure.message[:3000], "expected": "What eager mode gives.", "inputs": ""}
        return {**texts, "listing": wording.graph_text(finding), "grids": None, "facts": list(facts(finding))}
    expected = finding.case.expected[failure.input_set]
    return {
        "drawing": draw(finding),
        "listing": wording.graph_text(finding),
        "grids": None if actual is None else differences.grids(expected[failure.output], actual),
        "message": failure.message[:3000],
        "inputs": wording.inputs_text(finding),
        "expected": wording.expected_text(finding) if actual is None else "",
        "facts": list(facts(finding)),
    }


def page(report: Report, conclusion: Conclusion, items: list[overview.Item]) -> bytes:
    text = render(
        "page/index.html",
        report=report,
        conclusion=conclusion,
        overview=overview,
        wording=wording,
        counts={**report.statuses(), "fixed": len(report.fixed)},
        items=[(item, item.finding and _details(item.finding)) for item in items],
        curve=_curve(report),
        chart=(_CHART_WIDTH, _CHART_HEIGHT),
        severities=SEVERITIES,
        new=_new_by_severity(report),
        tables={label: table for label in report.backends if (table := rows(report, label))},
        operators=sorted({op for entry in report.findings for op in entry.ops}, key=str.lower),
        backends=sorted({label for entry in report.findings for label in entry.seen_on or [entry.backend]}),
    )
    return printable(text).encode()
