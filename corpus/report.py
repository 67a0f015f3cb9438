"""The books of a run, which `report.json` stores field for field."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import msgspec

from corpus.errors import UserError
from corpus.files import read_json, reading, to_json
from corpus.finding import SEVERITIES, Finding

STATUSES = ("passed", "failed", "unsupported", "undecided")
# The reasons why a failed case of a run may have no finding.
MERELY_SLOW = "it passed the time limit, but finished when it was minimized and given longer"
NO_TIME = "the run ended before the failure could be repeated"
OWN_FAULT = "the fuzzer itself failed on it"


@dataclass
class Tally:
    """What came of the cases on one backend. `operators` counts cases by operator and status.

    A failed case counts towards a finding, or else under its reason in `unfiled`. `passes` counts the cases
    that each pass changed, of the `watched` ones.
    """

    version: str = "unknown"
    passed: int = 0
    failed: int = 0
    unsupported: int = 0
    undecided: int = 0
    seconds: float = 0.0
    operators: dict[str, dict[str, int]] = field(default_factory=dict)
    unfiled: dict[str, int] = field(default_factory=dict)
    watched: int = 0
    passes: dict[str, int] = field(default_factory=dict)
    #: By operator and type, the nodes that were "right", "wrong" or "refused".
    conformance: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)

    @property
    def tested(self) -> int:
        return self.passed + self.failed

    @property
    def cases(self) -> int:
        return self.passed + self.failed + self.unsupported + self.undecided

    def count(self, status: str) -> None:
        setattr(self, status, getattr(self, status) + 1)

    def count_operator(self, op: str, status: str, times: int = 1) -> None:
        counts = self.operators.setdefault(op, {})
        counts[status] = counts.get(status, 0) + times

    def count_typed(self, nodes: Iterable[tuple[str, str]], outcome: str, times: int = 1) -> None:
        """`nodes` are operators with their types."""
        for op, dtype in nodes:
            if dtype and op != "Constant":
                counts = self.conformance.setdefault(op, {}).setdefault(dtype, {})
                counts[outcome] = counts.get(outcome, 0) + times

    def count_unfiled(self, reason: str, times: int = 1) -> None:
        self.unfiled[reason] = self.unfiled.get(reason, 0) + times

    def count_passes(self, changed: Mapping[str, int], cases: int = 1) -> None:
        self.watched += cases if changed else 0
        for name, times in changed.items():
            self.passes[name] = self.passes.get(name, 0) + times

    @property
    def idle_passes(self) -> list[str]:
        return sorted((name for name, cases in self.passes.items() if not cases), key=str.lower)

    def add(self, other: "Tally") -> None:
        self.count_passes(other.passes, other.watched)
        for reason, times in other.unfiled.items():
            self.count_unfiled(reason, times)
        for name in (*STATUSES, "seconds"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for op, counts in other.operators.items():
            for status, times in counts.items():
                self.count_operator(op, status, times)
        for op, types in other.conformance.items():
            for dtype, counts in types.items():
                for outcome, times in counts.items():
                    self.count_typed([(op, dtype)], outcome, times)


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
    #: Why the baseline does not make it known, unless the baseline simply gets the case right.
    baseline: str = ""
    #: The IDs of findings that may have the same cause, and of earlier ones that this one covers.
    related: list[str] = field(default_factory=list)
    repeats: list[str] = field(default_factory=list)
    #: A gap has none.
    severity: str = ""
    severity_reason: str = ""

    @classmethod
    def of(cls, finding: Finding, title: str) -> Self:
        case, failure = finding.case, finding.failure
        ops = finding.pattern.ops if finding.is_program else case.graph.operators()
        return cls(
            finding.id,
            finding.pattern.backend,
            title,
            failure.kind,
            failure.stage,
            sorted(set(ops)),
            len(case.statements if finding.is_program else ops),
            f"{'gaps' if finding.gap else 'findings'}/{finding.id}",
            minimized=finding.minimized,
            flaky=finding.flaky,
            doubtful=finding.doubtful,
            baseline=finding.notes.get("baseline", ""),
            severity=finding.severity,
            severity_reason=finding.severity_reason,
        )

    def checked(self) -> Self:
        """An ID becomes a folder's name, and may come from a file that somebody sent."""
        folders = f"findings/{self.id}", f"gaps/{self.id}"
        if not re.fullmatch(r"\w[\w.-]*", self.id) or self.path not in folders:
            raise UserError(f"{self.id!r} at {self.path!r} cannot be a finding's ID and folder")
        return self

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

    @property
    def rank(self) -> tuple[int, bool, bool, bool, int]:
        """A sort key that puts the worst first."""
        return (
            (*SEVERITIES, self.severity).index(self.severity),
            not self.is_new,
            not self.regression,
            not self.minimized,
            -self.count,
        )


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
    block_size: int = 16


class Shard(msgspec.Struct, frozen=True):
    """One backend's part of a run. The parts that split the same cases have the same `campaign`."""

    label: str
    campaign: str
    part: int
    parts: int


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
    #: By backend label, the lineages of the cases that `--aim` keeps to mutate.
    kept: dict[str, list[list[int]]] = {}
    finished: bool = True
    shards: list[Shard] = []  # those that a merged report holds


@dataclass
class Report:
    """`decided` is the share of output elements in which a wrong value would show, in the average case.

    `internal_errors` counts cases on which the fuzzer itself failed,
    and `lost` those that were given up because their workers died.
    """

    seed: int | None = None
    cases: int = 0
    seconds: float = 0.0
    decided: float = 0.0
    interrupted: bool = False
    internal_errors: int = 0
    lost: int = 0
    operators: dict[str, list[str]] = field(default_factory=dict)
    backends: dict[str, Tally] = field(default_factory=dict)
    findings: list[Entry] = field(default_factory=list)
    gaps: list[Entry] = field(default_factory=list)
    fixed: list[Fixed] = field(default_factory=list)
    progress: Progress = field(default_factory=Progress)
    #: The command that wrote the report. Older reports do not say.
    command: str = ""
    #: When the command began, in UTC, as in "2026-03-01 02:30". Older reports do not say.
    date: str = ""
    #: The versions of the libraries that turn a seed into cases.
    generated_with: dict[str, str] = field(default_factory=dict)
    #: The error that stopped the command.
    error: str = ""
    #: The failures of a user's model for which there is no new finding.
    failures: list[str] = field(default_factory=list)
    #: What is wrong with the runs that were merged into this report.
    incomplete: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def is_run(self) -> bool:
        """Whether `--resume` can carry it on."""
        return bool(self.progress.flags)

    @property
    def is_merge(self) -> bool:
        return bool(self.progress.run) and not self.is_run

    @property
    def operator_count(self) -> int:
        return len(self.operators.keys() - {"Constant"})

    def add_generated(self, cases: int, decided: float, operators: dict[str, Any]) -> None:
        """`decided` is the mean share over these cases, and `operators` their dtypes by operator."""
        if cases:
            self.decided = (self.decided * self.cases + decided * cases) / (self.cases + cases)
        self.cases += cases
        for op, dtypes in operators.items():
            self.operators[op] = sorted({*self.operators.get(op, ()), *dtypes})

    def statuses(self) -> Counter[str]:
        return Counter(entry.status for entry in self.findings)

    def to_json(self, conclusion: object) -> bytes:
        ranked = replace(self, findings=sorted(self.findings, key=lambda each: each.rank))
        fields = {"conclusion": msgspec.to_builtins(conclusion), **msgspec.to_builtins(ranked)}
        return to_json({**fields, "operators": dict(sorted(self.operators.items()))})

    @classmethod
    def read(cls, path: Path) -> Self:
        with reading(path):
            return msgspec.convert(read_json(path), cls)
