"""What the coordinator and its workers say to each other. Workers touch no shared disk."""

import copyreg
import errno
import traceback
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from backends.host.process import Stopped
from backends.host.targets import Target
from backends.protocol import Backend
from backends.registry import find
from corpus.errors import UserError
from corpus.finding import Finding
from corpus.program import ONNX, PYTORCH
from corpus.report import Tally
from fuzz.graphs.cut import Draft
from fuzz.grouping.bugs import Bug
from fuzz.known.review import Replay
from fuzz.strategies.generator import BLOCK
from fuzz.strategies.options import Options
from fuzz.strategies.program_generator import ProgramOptions
from fuzz.strategies.skeleton import Skeleton

# A backend travels as its name: it may hold lambdas, and the paths of its files differ between machines.
copyreg.pickle(Backend, lambda backend: (find, (backend.name,)))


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
    #: For each backend's label, the languages of its cases. One that is not listed gets graphs.
    languages: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    program_options: ProgramOptions = field(default_factory=ProgramOptions)
    #: The models of `--like`.
    like: tuple[Skeleton, ...] = ()
    #: The pass of `--aim`.
    aim: str = ""

    def options_for(self, label: str) -> Options:
        """A case that passes through a rewriter has only what the rewriter declares."""
        target = self.via or next(each for each in self.targets if each.label == label)
        return self.options.on(target.backend, target.supports)

    def language(self, label: str, index: int) -> str:
        """If a backend gets both, one block in 24 has graphs, since they find far fewer bugs there."""
        languages = self.languages.get(label, (ONNX,))
        return languages[0] if len(languages) == 1 else ONNX if index // BLOCK % 24 == 1 else PYTORCH


@dataclass(frozen=True)
class Task:
    """Cases for one backend, or one to replay. `news` has the bugs that this worker has not yet been told of.

    After `seconds`, no case is started. Minimizing may go on for most of `grace`, and all else ends with it.
    """

    label: str
    indices: range
    news: tuple[tuple[str, Bug, Draft | None], ...]
    seconds: float
    grace: float
    replay: Replay | None = None
    #: In an aimed run, the lineage of the case that each index mutates. It is empty for a new case.
    parents: Mapping[int, Sequence[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Started:
    label: str
    version: str


@dataclass(frozen=True)
class Found:
    """A finding or a gap. The baseline may share it, and it may come from a saved case."""

    label: str
    finding: Finding
    in_baseline: bool = False
    replayed: bool = False


@dataclass(frozen=True)
class Replayed:
    """The case of a known bug or of a saved finding passes. It failed on the version `found_in`."""

    label: str
    id: str
    backend: str
    found_in: str


@dataclass
class Done:
    """Ends a task. `left` are the indices that time did not allow, and `hits` counts cases by finding."""

    label: str
    left: range
    tallies: dict[str, Tally] = field(default_factory=dict)
    hits: Counter[tuple[str, str]] = field(default_factory=Counter)  # by label and ID
    fired: list[list[int]] = field(default_factory=list)  # the lineages of the cases that hit the aim
    generated: int = 0
    decided: float = 0.0
    operators: dict[str, set[str]] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def tally(self, label: str) -> Tally:
        return self.tallies.setdefault(label, Tally())

    def add(self, other: "Done") -> None:
        for label, tally in other.tallies.items():
            self.tally(label).add(tally)
        for op, dtypes in other.operators.items():
            self.operators.setdefault(op, set()).update(dtypes)
        self.hits.update(other.hits)
        self.fired += other.fired
        self.generated += other.generated
        self.decided += other.decided
        self.errors += other.errors
        self.warnings += other.warnings

    @contextmanager
    def logging_faults(self, subject: str) -> Iterator[None]:
        """A fault of the fuzzer's own on one case is logged, and the run goes on. A full disk ends it."""
        try:
            yield
        except (Stopped, UserError):
            raise
        except Exception as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise
            self.errors.append(f"{subject}\n{traceback.format_exc()}")


@dataclass(frozen=True)
class Broken:
    """Ends a task and the run: a backend cannot start, or there is nothing to generate."""

    message: str


@dataclass(frozen=True)
class Lost:
    """Ends a task: its worker died."""


Event = Started | Found | Replayed | Done | Broken | Lost
