"""The sorts of program, and the making of one."""

import random
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import torch

from ...outline import Outline
from ...syntax import reads
from ..examples import example, load
from ..observing import in_eager_mode
from ..watch import Watch
from . import arithmetic, database, layers, memory, patterns, python  # noqa: F401
from .builder import FORMS, Builder, Skip, Theme

_FLOATS = ("float32",) * 8 + ("float64", "bfloat16", "float16")
_MIXED = ("float32",) * 6 + (
    "int32",
    "int32",
    "int64",
    "int64",
    "uint8",
    "int8",
    "bfloat16",
    "float16",
    "bool",
)
_NARROW = ("float32",) * 5 + (
    "int8",
    "int8",
    "uint8",
    "uint8",
    "int16",
    "int32",
    "int64",
    "bfloat16",
    "float16",
)
# Just short of and just past the vector widths of AVX2 and AVX-512, for types of each size.
_LONG = (2, 3, 7, 8, 9, 12, 15, 16, 17, 20, 31, 33, 34, 37, 48, 65, 70, 130)
_USUAL = ("default",) * 7 + ("dynamic",)
_LOOPS = {"elementwise": 5, "reduction": 4, "movement": 3, "view": 2, "write": 2, "constant": 1}
_MEMORY = {"write": 6, "view": 3, "constant": 3, "elementwise": 3, "reduction": 1}

THEMES = (
    Theme(6, _MEMORY, _MIXED, statements=(3, 8), configs=_USUAL, thorough=0.3, whole=0.9, aliased=0.35),
    Theme(
        3,
        _LOOPS,
        (*_NARROW, "float64", "bool"),
        _LONG,
        (6, 12),
        (*_USUAL, "two-threads"),
        thorough=1,
        strided=0.4,
    ),
    Theme(
        4, {"database": 10, "view": 1, "constant": 1, "write": 1}, _MIXED, statements=(3, 6), configs=_USUAL
    ),
    Theme(
        2,
        {"database": 4, "transform": 2, "elementwise": 1, "view": 1},
        _FLOATS,
        statements=(2, 5),
        gradient=0.8,
    ),
    Theme(
        2,
        {"size": 6, "control": 3, "movement": 1, "view": 1, "write": 1, "reduction": 1},
        _MIXED,
        (4, 5, 6, 7, 9, 12, 17, 26),
        (4, 8),
        ("dynamic", "dynamic", "default"),
        thorough=0.12,
        varying=0.6,
    ),
    Theme(
        4,
        {"pattern": 8, "elementwise": 1, "view": 1},
        (*_FLOATS, "int32"),
        (2, 3, 4, 4, 5, 6, 8, 9, 16, 17),
        (5, 9),
        (*_USUAL, *_USUAL, *["freezing"] * 4, "max-autotune"),
        thorough=0.35,
        whole=0.3,
        strided=0.15,
        gradient=0.15,
    ),
    Theme(
        2,
        {"layer": 8, "elementwise": 1, "view": 1},
        _FLOATS,
        statements=(2, 4),
        configs=(*_USUAL, "freezing"),
        thorough=0.6,
        whole=0.2,
        gradient=0.6,
    ),
)
_EVERY_TYPE = (
    "float32",
    "float64",
    "float16",
    "bfloat16",
    "int64",
    "int32",
    "int16",
    "int8",
    "uint8",
    "bool",
)
_PORTABLE_TYPES = ("float32", "int64", "int32", "bool")


@dataclass(frozen=True)
class Limits:
    """The user's options. Without `ops`, every operator is allowed that is not `excluded`."""

    ops: Collection[str] | None
    excluded: Collection[str]
    dtypes: Sequence[str] | None
    statements: int
    portable: bool

    def allows(self, op: str) -> bool:
        names = {op, op.removesuffix("_")}
        return names.isdisjoint(self.excluded) and (self.ops is None or not names.isdisjoint(self.ops))

    @property
    def types(self) -> Sequence[str]:
        return self.dtypes or (_PORTABLE_TYPES if self.portable else _EVERY_TYPE)

    @property
    def results(self) -> Sequence[str]:
        """Indices and masks come with any choice of types."""
        return [*self.types, "int64", "bool"]


def _grow(g: Builder) -> None:
    length = min(g.integer(*g.theme.statements), g.limits.statements)
    with suppress(Skip):
        if g.chance(g.theme.aliased):
            g.input(g.shape())
            memory.aliased_input(g)
    groups = [group for group, weight in g.theme.forms.items() for _ in range(weight)]
    groups += ["database"] * len(groups) * (g.limits.ops is not None)
    for _ in range(5 * length):
        if len(g.outline.body) >= length:
            break
        count = len(g.pool)
        try:
            g.pick(FORMS[g.pick(groups)])(g)
        except (Skip, IndexError, ValueError):  # a form may ask for an axis that its operand lacks
            used = set(reads("\n".join(g.outline.body)))
            g.pool[count:] = [each for each in g.pool[count:] if each.name in used or each.name[0] == "t"]


def _outputs(g: Builder) -> tuple[str, ...]:
    """Whatever no statement reads, and a few others, since an output is compiled in another way."""
    used = set(reads("\n".join(each for each in g.outline.body if " = " in each and each[0] in "ts")))
    made = [each.name for each in g.pool if each.name.startswith("t")]
    chosen = [name for name in made if name not in used or g.chance(0.12)] or made[-1:]
    return tuple(chosen or [each.name for each in g.pool[:1]])


def _calls(g: Builder, config: str) -> tuple[dict[str, Any], ...]:
    """Other sizes, scalars and modes. Freezing is only for inference."""
    has_modes = g.outline.members or any("training" in each for each in g.outline.body)
    trains = (
        has_modes and not g.portable and config != "freezing" and g.chance(0.5 if g.differentiates else 0.1)
    )
    calls: list[dict[str, Any]] = [{"training": True} if trains else {}]
    if g.n:
        calls += [{**calls[0], "n": g.pick((g.n + 1, g.n - 1, 2 * g.n, g.n + 3, 1, 2))}]
    if "k" in g.parameters:
        calls += [{**calls[0], "k": type(g.parameters["k"])(each)} for each in (g.pick((1, 4, -2)), 5)]
    if has_modes and not g.portable and g.chance(0.2):
        calls += [{}]
    return tuple(calls)


def _is_valid(outline: Outline, effects: bool) -> bool:
    try:
        in_eager_mode(example(load(outline.source)), effects, Watch())
    except Exception:
        return False
    return True


def generate(data: bytes, limits: Limits, catalog: Mapping[str, Any]) -> dict[str, Any]:
    """The program that the bytes stand for, with its configuration. The reply is empty if there is none."""
    rng = random.Random(data)
    (theme,) = rng.choices(THEMES, [each.weight for each in THEMES])
    torch.manual_seed(0)
    g = Builder(rng, theme, limits, catalog)
    config, thorough = g.pick(theme.configs), g.chance(theme.thorough)
    g.differentiates &= config != "freezing"
    _grow(g)
    whole = replace(g.outline, outputs=_outputs(g), parameters=g.parameters, calls=_calls(g, config))
    for calls in (whole.calls, ()) if whole.body else ():
        outline = replace(whole, calls=calls).pruned()
        if _is_valid(outline, not limits.portable):
            types = {each.name: each.dtype for each in g.pool}
            operators: dict[str, list[str]] = {}
            for statement in outline.body:
                for op in outline.operators([statement]):
                    operators.setdefault(op, []).extend(
                        [types[e] for e in reads(statement) if e in types][:1]
                    )
            return {"source": outline.source, "config": config, "thorough": thorough, "operators": operators}
    return {}
