"""What the coordinator and its workers say to each other. Workers touch no shared disk."""

from collections import Counter
from dataclasses import dataclass, field

from backends.targets import Target
from corpus.finding import Finding
from corpus.report import Tally
from fuzz.identity import Bug
from fuzz.strategies.options import Options


@dataclass(frozen=True)
class Plan:
    """The same for every worker, for the whole run."""

    options: Options
    seed: int
    targets: tuple[Target, ...]
    timeout: float
    via: Target | None = None
    baseline: Target | None = None
    pack: bool = True


@dataclass(frozen=True)
class Task:
    """Cases for one backend. `news` has the bugs that this worker has not yet been told of.

    After `seconds` no case is started. Minimizing may go on for half of `grace` more, and all else ends
    with it.
    """

    label: str
    indices: range
    news: tuple[Bug, ...]
    seconds: float
    grace: float


@dataclass(frozen=True)
class Started:
    label: str
    version: str


@dataclass(frozen=True)
class Found:
    """A finding or a gap. `known` says that the baseline does not get it right either."""

    label: str
    finding: Finding
    known: bool = False


@dataclass
class Done:
    """Ends a task. `left` are the indices that time did not allow, and `hits` counts cases by finding."""

    label: str
    left: range
    tallies: dict[str, Tally] = field(default_factory=dict)
    hits: Counter[tuple[str, str]] = field(default_factory=Counter)  # by label and ID
    generated: int = 0
    decided: float = 0.0
    operators: dict[str, set[str]] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Broken:
    """Ends a task and the run: a backend cannot start, or there is nothing to generate."""

    message: str


@dataclass(frozen=True)
class Lost:
    """Ends a task: its worker died."""


Event = Started | Found | Done | Broken | Lost
