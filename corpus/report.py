"""The books of a run, which `report.json` stores field for field."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import msgspec

from corpus.files import read_json, reading, to_json
from corpus.finding import Finding

STATUSES = ("passed", "failed", "unsupported", "undecided")


@dataclass
class Tally:
    """What came of the cases on one backend. `operators` counts cases by operator and status."""

    version: str = "unknown"
    passed: int = 0
    failed: int = 0
    unsupported: int = 0
    undecided: int = 0
    seconds: float = 0.0
    operators: dict[str, dict[str, int]] = field(default_factory=dict)

    @property
    def cases(self) -> int:
        return self.passed + self.failed + self.unsupported + self.undecided

    def count(self, status: str) -> None:
        setattr(self, status, getattr(self, status) + 1)

    def count_operator(self, op: str, status: str, times: int = 1) -> None:
        counts = self.operators.setdefault(op, {})
        counts[status] = counts.get(status, 0) + times

    def add(self, other: "Tally") -> None:
        for name in (*STATUSES, "seconds"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for op, counts in other.operators.items():
            for status, times in counts.items():
                self.count_operator(op, status, times)


@dataclass
class Entry:
    """One finding or gap. `seconds` is when it was found, and `seen_on` the builds that showed it."""

    id: str
    backend: str
    title: str
    kind: str
    stage: str
    ops: list[str]
    nodes: int
    path: str
    count: int = 0
    minimized: bool = False
    known: bool = False
    flaky: bool = False
    doubtful: bool = False
    regression: bool = False
    seconds: float = 0.0
    seen_on: list[str] = field(default_factory=list)
    #: From its entry among the known bugs.
    reason: str = ""
    link: str = ""
    #: The IDs of findings that may have the same cause, and of earlier ones that this one covers.
    related: list[str] = field(default_factory=list)
    repeats: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, finding: Finding, title: str) -> Self:
        ops, failure = finding.case.graph.operators(), finding.failure
        return cls(
            finding.id,
            finding.pattern.backend,
            title,
            failure.kind,
            failure.stage,
            sorted(set(ops)),
            len(ops),
            f"{'gaps' if finding.gap else 'findings'}/{finding.id}",
            minimized=finding.minimized,
            flaky=finding.flaky,
            doubtful=finding.doubtful,
        )

    def add(self, other: "Entry") -> None:
        """Take in another finding of the same bug."""
        self.count += other.count
        self.seconds = min(self.seconds, other.seconds)
        self.seen_on = list(dict.fromkeys(self.seen_on + other.seen_on))
        self.regression |= other.regression
        self.known = (self.known or other.known) and not self.regression
        self.reason, self.link = self.reason or other.reason, self.link or other.link

    @property
    def status(self) -> str:
        return "known" if self.known else "doubtful" if self.doubtful else "flaky" if self.flaky else "new"

    @property
    def is_new(self) -> bool:
        return self.status == "new"


@dataclass
class Fixed:
    """A known bug or a saved case that now passes."""

    id: str
    backend: str
    version: str
    reason: str = ""
    label: str = ""


class SavedSchedule(msgspec.Struct):
    """How many blocks of cases were handed out, and the ranges of indices among them that did not finish."""

    blocks: int
    left: list[tuple[int, int]]


class Progress(msgspec.Struct):
    """What `--resume` and merging need to know about a run."""

    #: The options that choose the cases, by flag. A resumed run must keep them.
    run: dict[str, Any] = {}
    #: All options of `fuzz run`, by the name of their parameter. Other commands leave this empty.
    flags: dict[str, Any] = {}
    schedules: dict[str, SavedSchedule] = {}  # by backend label
    inherited: list[str] = []  # the findings that were in the folder before the run
    baseline: list[str] = []  # the findings that the baseline shares
    fixed_before: list[Fixed] = msgspec.field(default=[], name="fixed before")  # by the folder's last run
    finished: bool = True


@dataclass
class Report:
    """`decided` is the share of output elements that were compared, in the average generated case.

    `internal_errors` counts cases on which the fuzzer itself failed,
    and `lost` those that were given up because their workers died.
    """

    seed: int | None = None
    cases: int = 0
    seconds: float = 0.0
    decided: float = 1.0
    interrupted: bool = False
    internal_errors: int = 0
    lost: int = 0
    operators: dict[str, list[str]] = field(default_factory=dict)
    backends: dict[str, Tally] = field(default_factory=dict)
    findings: list[Entry] = field(default_factory=list)
    gaps: list[Entry] = field(default_factory=list)
    fixed: list[Fixed] = field(default_factory=list)
    progress: Progress = field(default_factory=Progress)

    def add_generated(self, cases: int, decided: float, operators: dict[str, Any]) -> None:
        """`decided` is the mean share over these cases, and `operators` their dtypes by operator."""
        if cases:
            self.decided = (self.decided * self.cases + decided * cases) / (self.cases + cases)
        self.cases += cases
        for op, dtypes in operators.items():
            self.operators[op] = sorted({*self.operators.get(op, ()), *dtypes})

    def statuses(self) -> Counter[str]:
        return Counter(entry.status for entry in self.findings)

    def to_json(self) -> bytes:
        return to_json({**msgspec.to_builtins(self), "operators": dict(sorted(self.operators.items()))})

    @classmethod
    def read(cls, path: Path) -> Self:
        with reading(path):
            return msgspec.convert(read_json(path), cls)
