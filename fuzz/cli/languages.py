"""Which backend gets graphs and which gets programs, and what the flags mean for each language."""

from collections.abc import Sequence
from dataclasses import dataclass

from backends.host.targets import Target, for_programs
from corpus.dtypes import LOW_BIT, dtype_named
from corpus.errors import UserError, spelled, unknown
from corpus.program import LANGUAGES, ONNX, PYTORCH
from fuzz.cli import flags
from fuzz.programs.session import START_LIMIT, ProgramSession
from fuzz.strategies.options import MAX_NODES, Options, operators_named, words
from fuzz.strategies.program_generator import ProgramOptions

_OTHER_NAMES = {"torch": PYTORCH, "programs": PYTORCH, "graphs": ONNX}
_ONLY_GRAPHS = ("uint16", "uint32", "uint64", *map(str, LOW_BIT))
_BFLOAT = ("bfloat16", "bf16")


@dataclass(frozen=True)
class Selection:
    """The flags that say what to generate."""

    language: Sequence[str] | None
    ops: Sequence[str] | None
    exclude_ops: Sequence[str] | None
    dtypes: Sequence[str] | None
    opset: int | None
    max_nodes: int | None
    sizes: Sequence[str] | None = None

    def asked(self) -> set[str]:
        names = {spelled(each, LANGUAGES, _OTHER_NAMES) or each for each in words(self.language or ())}
        if strange := sorted(names - set(LANGUAGES)):
            raise unknown("language", strange[0], LANGUAGES)
        return names

    def languages(self, target: Target, graphs_only: bool = False) -> tuple[str, ...]:
        """Without `--language`, an opset, the operators or the types may show which language is meant."""
        programs = target.backend.programs
        if asked := self.asked():
            if asked == {PYTORCH}:
                for_programs(target)
            return tuple(each for each in LANGUAGES if each in asked and (each == ONNX or programs))
        if graphs_only or self.opset or self.sizes or not (programs and programs.by_default):
            return (ONNX,)
        if self.ops:
            return (PYTORCH,) if _not_onnx(self.ops) else (ONNX,)
        types = words(self.dtypes or ())
        if types and set(types) <= set(_BFLOAT):
            return (PYTORCH,)
        return (ONNX,) if any(str(dtype_named(each)) in _ONLY_GRAPHS for each in types) else LANGUAGES

    def graph_options(self, used: set[str]) -> Options:
        """Beside programs, a name that only they know is no mistake."""
        if ONNX not in used:
            return flags.options(None, None, None, None, self.max_nodes)
        shared = PYTORCH in used
        ops, excluded = (
            names and [each for each in words(names) if not (shared and _not_onnx([each]))]
            for names in (self.ops, self.exclude_ops)
        )
        if self.ops and not ops:
            raise UserError("--ops names no ONNX operator, but some backend is to get graphs")
        dtypes = self.dtypes and [each for each in words(self.dtypes) if not (shared and each in _BFLOAT)]
        return flags.options(
            list(ops or ()) or None,
            list(excluded or ()),
            list(dtypes or ()) or None,
            self.opset,
            self.max_nodes,
            list(self.sizes or ()),
        )

    def program_options(self, targets: Sequence[Target]) -> ProgramOptions:
        """This reads each build's operators now, so that the run's time does not go to that."""
        ops, excluded = self.ops and words(self.ops), words(self.exclude_ops or ())
        dtypes = self.dtypes and [_dtype(each) for each in words(self.dtypes)]
        options = ProgramOptions.of(ops or None, excluded, dtypes, self.max_nodes or MAX_NODES)
        for target in targets:
            with ProgramSession(target, START_LIMIT) as session:
                options.check(session, [each for each in (*(ops or ()), *excluded) if not _not_onnx([each])])
        return options


def _not_onnx(names: Sequence[str]) -> list[str]:
    return [each for each in words(names) if not operators_named(each) or each.endswith("_")]


def _dtype(name: str) -> str:
    name = name.removeprefix("torch.")
    if name.lower() in _BFLOAT:
        return _BFLOAT[0]
    if (dtype := dtype_named(name)) is None or dtype.name in _ONLY_GRAPHS:
        raise UserError(f"programs have no dtype {name!r}; give --language onnx, or another dtype")
    return dtype.name
