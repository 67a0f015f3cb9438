"""A small case with what went wrong, and all that its repro and its issue text need."""

from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from corpus.calls import Calls
from corpus.case import Case
from corpus.failure import Failure
from corpus.front_ends import FrontEnd, front_end_of
from corpus.graph import TensorType
from corpus.pattern import Pattern
from corpus.program import Program

CaseT = TypeVar("CaseT", Case, Program)

RATE = "rate"  # the topic of the note on a failure that does not always show
NEWER = "newer"  # the topic of the note on a release that was not tried
SEVERITIES = HIGH, MEDIUM, LOW = ("high", "medium", "low")


@dataclass(frozen=True)
class Setup:
    """How the compiler was called. `runner` is the text of the code that did it.

    For a program, that is the end of its repro, and holds the comparison too.
    """

    spec: str
    versions: dict[str, str]
    version: str
    platform: str
    runner: str
    settings: dict[str, Any]
    environment: dict[str, str]
    timeout: float
    rewriter: bool = False
    source: str | None = None  # the case as Python, for a compiler that does not read ONNX
    issue_template: str = "generic"
    home: str = ""
    system: str = ""  # the name and release of the operating system
    #: With these, the repro calls the compiler directly. Without, it holds the whole runner.
    calls: Calls | None = None

    @property
    def front_end(self) -> FrontEnd:
        return front_end_of(self.source)


@dataclass
class Finding(Generic[CaseT]):
    """`culprit` is the index of a node or statement. `configs` has each configuration's status."""

    id: str
    pattern: Pattern
    case: CaseT
    types: dict[str, TensorType]
    failure: Failure
    culprit: int
    setup: Setup
    configs: dict[str, str]
    minimized: bool = False
    flaky: bool = False
    doubtful: bool = False
    gap: bool = False
    #: Whether the spec leaves the result open, so that the expected one is only NumPy's ordinary answer.
    ordinary: bool = False
    #: What other backends did with the case: agrees, same, differs, fails or unsupported.
    opinions: dict[str, str] = field(default_factory=dict)
    explanation: str | None = None
    #: The pass without which the failure goes away, and the settings that were seen to avoid it.
    blame: str | None = None
    workaround: dict[str, Any] | None = None
    #: The pass at fault, if the compiler has no switch for it. It has no part in telling bugs apart.
    within: str | None = None
    #: Further sentences for the issue text, by topic: which types fail, which release broke it.
    notes: dict[str, str] = field(default_factory=dict)
    #: For the title: what the failure was shown to need besides its conditions, such as "with broadcasting".
    triggers: list[str] = field(default_factory=list)
    #: Those of the triggers that few real models have.
    rare_triggers: list[str] = field(default_factory=list)
    #: The settings that are conditions only because the case fails earlier without them.
    prerequisites: list[str] = field(default_factory=list)
    #: What it may share with failures that have other symptoms. `fuzz/grouping/causes.py` explains it.
    cause: str = ""
    #: The compiler's own IR, by file name.
    attachments: dict[str, str] = field(default_factory=dict)
    #: One of `SEVERITIES`, and the reason for it in a line.
    severity: str = ""
    severity_reason: str = ""
    #: The minimal form, if this one is worse: it has another symptom, or does without a condition.
    smallest: "Finding[Any] | None" = None

    @property
    def identity(self) -> "Finding[Any]":
        """The form by which the bug is known again."""
        return replace(self.smallest, cause=self.cause or self.smallest.cause) if self.smallest else self

    @property
    def is_program(self) -> bool:
        return isinstance(self.case, Program)

    @property
    def fills_memory(self) -> bool:
        """Whether its repro fills memory with a pattern, as the failure depends on what was there before."""
        return "memory" in self.notes
