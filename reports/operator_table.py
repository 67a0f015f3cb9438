"""The page's table of what came of each operator on one backend."""

from collections import Counter
from typing import NamedTuple

from corpus.report import Entry, Report


class Row(NamedTuple):
    """`remark` says why an operator has no counts. `gaps` are the IDs of those that have the operator."""

    operator: str
    passed: int
    failed: int
    refused: int
    remark: str
    findings: int
    gaps: list[str]


def is_on(entry: Entry, label: str) -> bool:
    return label in entry.seen_on or (not entry.seen_on and label == entry.backend)


def rows(report: Report, label: str) -> list[Row]:
    """With every operator that the run was allowed to generate, so that those it never did show."""
    counts, allowed = report.backends[label].operators, report.progress.run.get("--ops", ())
    findings = Counter(op for entry in report.findings if is_on(entry, label) for op in entry.ops)
    gaps = [entry for entry in report.gaps if is_on(entry, label)]
    table = []
    for op in sorted({*allowed, *report.operators, *counts} - {"Constant"}, key=str.lower):
        passed, failed, refused = (
            counts.get(op, {}).get(each, 0) for each in ("passed", "failed", "unsupported")
        )
        remark = (
            ""
            if passed or failed or refused
            else "no verdict"
            if op in report.operators
            else "never generated"
        )
        own = [gap.id for gap in gaps if op in gap.ops]
        table.append(Row(op, passed, failed, refused, remark, findings[op], own))
    return table
