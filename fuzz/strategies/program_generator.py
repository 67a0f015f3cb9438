"""Programs as a pure function of seed, index, options and the release of PyTorch."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import shake_128
from pathlib import Path
from typing import Any, NamedTuple, Self

from corpus.errors import UserError, unknown
from corpus.program import Program
from fuzz import programs
from fuzz.programs.lineage import generation
from fuzz.programs.session import ProgramSession
from fuzz.programs.syntax import SYNTAX
from fuzz.strategies.options import MAX_NODES

BYTES = 16
_ATTEMPTS = 60
_NOTHING = "nothing to generate: the chosen operators make no program with these dtypes"


@dataclass(frozen=True)
class ProgramOptions:
    """Operators go by their last name, as `relu` for `torch.nn.functional.relu`. None allows all."""

    ops: tuple[str, ...] | None = None
    excluded: tuple[str, ...] = ()
    dtypes: tuple[str, ...] | None = None
    statements: int = MAX_NODES

    @classmethod
    def of(
        cls, ops: Iterable[str] | None, excluded: Iterable[str], dtypes: Iterable[str] | None, statements: int
    ) -> Self:
        def last(names: Iterable[str]) -> tuple[str, ...]:
            return tuple(sorted({each.rpartition(".")[2] for each in names}))

        return cls(None if ops is None else last(ops), last(excluded), last(dtypes or ()) or None, statements)

    def check(self, session: ProgramSession, others: Iterable[str] = ()) -> None:
        """Raise for a name that no program can hold, unless it is among the `others`."""
        known = {name.rpartition(".")[2] for name in json.loads(session.catalog.read_bytes())} | SYNTAX
        # The forms call some functions and layers that the database lacks.
        for file in Path(programs.__file__).parent.glob("hosted/generator/*.py"):
            known.update(re.findall(r"\w+", file.read_text("utf-8")))
        for name in sorted({*(self.ops or ()), *self.excluded} - set(others)):
            if not {name, name.removesuffix("_"), re.sub(r"[123]d$", "", name)} & known:
                raise unknown("PyTorch operator", name, known)


class Drawn(NamedTuple):
    """`depth` is 0 for the screen, 1 for a dry run and 2 for a full compile. `operators` has their types."""

    program: Program
    config: str
    depth: int
    operators: Mapping[str, Sequence[str]]


class ProgramGenerator:
    def __init__(self, session: ProgramSession, options: ProgramOptions, seed: int = 0) -> None:
        assert session.backend.programs
        self._session, self._seed = session, seed
        self._limits = {**vars(options), "portable": not session.backend.programs.effects}

    def draw(self, data: bytes) -> Drawn | None:
        """None if the bytes make no program, as when eager mode itself crashes on a statement."""
        return self._generate(data=data.hex())

    def _generate(self, **choices: Any) -> Drawn | None:
        found = self._session.ask(
            "generate", limits=self._limits, catalog=str(self._session.catalog), **choices
        )
        if found.failure and found.failure.kind == "error":
            raise RuntimeError(f"the generator of programs failed: {found.failure.message}")
        return Drawn(Program(found.result.pop("source")), **found.result) if found.result else None

    def __getitem__(self, index: int) -> Drawn:
        for attempt in range(_ATTEMPTS):
            if drawn := self.draw(shake_128(f"{self._seed} {index} {attempt}".encode()).digest(BYTES)):
                return drawn
        raise UserError(_NOTHING)

    def descendant(self, parent: Sequence[int], index: int) -> tuple[Drawn, list[int]]:
        """As for graphs: a mutation of the program with the lineage `parent`, and its own lineage."""
        for attempt in range(_ATTEMPTS):
            generations = [*parent, generation(index, attempt)]
            if drawn := self._generate(lineage=[self._seed, generations]):
                return drawn, generations
        raise UserError(_NOTHING)
