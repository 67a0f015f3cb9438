"""A program together with what eager mode made of each of its variables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from fuzz.programs.outline import Outline
from fuzz.programs.session import ProgramSession


@dataclass(frozen=True)
class Described:
    """`variables` has the facts that `hosted/describing.py` lists, and `writes` runs parallel to the body."""

    outline: Outline
    variables: Mapping[str, Mapping[str, Any]]
    writes: Sequence[Sequence[int]]

    @classmethod
    def of(cls, outline: Outline, session: ProgramSession) -> Self | None:
        """None if eager mode cannot run the program."""
        reply = session.ask("describe", source=outline.source)
        return None if reply.failure else cls(outline, **reply.result)

    def tensors(self, names: Sequence[str]) -> dict[str, Mapping[str, Any]]:
        return {name: self.variables[name] for name in names if "shape" in self.variables.get(name, ())}

    @property
    def is_portable(self) -> bool:
        """An exporter needs outputs, and inputs that are contiguous, apart and never written to."""
        storages = [each["storage"] for each in self.inputs.values() if each["plain"]]
        written = {storage for each in self.writes for storage in each}
        return bool(self.outline.outputs) and len(set(storages) - written) == len(self.inputs)

    @property
    def inputs(self) -> dict[str, Mapping[str, Any]]:
        return self.tensors([each.name for each in self.outline.inputs])
