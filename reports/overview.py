"""What the page, the job summary and the JUnit file all say about a run."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from corpus.errors import UserError
from corpus.files import read_finding
from corpus.finding import Finding
from corpus.report import Entry, Report
from reports.rendering import duration
from reports.wording import counted


@dataclass
class Item:
    """An entry of the report, with access to its folder. A known bug may have no folder."""

    entry: Entry
    out: Path

    @property
    def label(self) -> str:
        return "regression" if self.entry.is_new and self.entry.regression else self.entry.status

    @cached_property
    def finding(self) -> Finding | None:
        """None for a damaged folder, so that the other findings are still reported."""
        try:
            return read_finding(self.out / self.entry.checked().path) if self.entry.path else None
        except UserError:
            return None

    @property
    def other_forms(self) -> list["Item"]:
        """The findings that this one stands for. Only the ID and the path of their entries are their own."""
        return [
            Item(replace(self.entry, id=id, path=f"findings/{id}"), self.out) for id in self.entry.repeats
        ]

    def text(self, name: str) -> str:
        path = self.out / self.entry.path / name
        return path.read_text("utf-8", errors="replace") if path.is_file() else ""


def items(report: Report, out: Path) -> list[Item]:
    """The findings by severity, and after them the known ones by severity."""
    ranked = sorted(report.findings, key=lambda entry: (entry.known, entry.rank))
    return [Item(entry, out) for entry in ranked]


def extent(report: Report) -> str:
    """How much was tested, if any cases were generated."""
    if not report.cases:
        return ""
    seed = "" if report.seed is None else f" with seed {report.seed}"
    operators = counted(report.operator_count, "operator")
    return (
        f"{counted(report.cases, 'case')} of {operators} in "
        f"{duration(report.seconds)}{seed}. {report.decided:.1%} of output elements were decided."
    )
