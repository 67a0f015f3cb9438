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
from . import arithmetic, database, layers, memory, patterns, python, scenes  # noqa: F401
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
# Past the sizes at which a sum is split into chunks, or among threads.
_VERY_LONG = (2, 3, 5, 257, 1030, 4099, 9001)
_USUAL = ("default",) * 7 + ("dynamic",)
_OF_CODE = ("max-autotune", "two-threads")  # these change nothing but the generated code
_LOOPS = {"elementwise": 6, "reduction": 4, "movement": 3, "view": 2, "write": 2, "constant": 1, "scene": 1}
_MEMORY = {"write": 6, "scene": 8, "view": 3, "constant": 2, "elementwise": 2, "reduction": 1}
_DATABASE = {"database": 10, "view": 1, "constant": 1, "write": 1, "layout": 1}

THEMES = (
    Theme(
        10,
        _MEMORY,
        _MIXED,
        statements=(3, 7),
        configs=_USUAL,
        compiled=0.06,
        dry=0.12,
        whole=0.9,
        aliased=0.25,
        gradient=0.1,
    ),
    Theme(
        3,
        _LOOPS,
        (*_NARROW, "float64", "bool"),
        _LONG,
        (5, 8),
        (*_USUAL, *_USUAL, "two-threads"),
        compiled=0.6,
        dry=0.4,
        strided=0.4,
        non_finite=0.15,
    ),
    Theme(0.2, _LOOPS, _NARROW, _VERY_LONG, (4, 6), ("default", "two-threads"), compiled=1, whole=0.8),
    Theme(7, _DATABASE, _MIXED, statements=(2, 5), configs=_USUAL, compiled=0.08, scalars=0.04),
    Theme(2, {"folding": 1}, _MIXED, (3, 4, 5, 6, 9, 17), (4, 8), _USUAL, compiled=0.15, whole=0.9),
    Theme(
        3,
        {"database": 4, "transform": 2, "elementwise": 1, "view": 1},
        _FLOATS,
        statements=(2, 4),
        gradient=0.8,
    ),
    Theme(
        3,
        {"size": 6, "control": 3, "movement": 1, "view": 1, "write": 1, "reduction": 1},
        _MIXED,
        (4, 5, 6, 7, 9, 12, 17, 26),
        (5, 9),
        ("dynamic", "dynamic", "default"),
        compiled=0.05,
        dry=0.15,
        varying=0.6,
    ),
    Theme(
        6,
        {"pattern": 8, "elementwise": 1, "view": 1},
        (*_FLOATS, "int32"),
        (2, 3, 4, 4, 5, 6, 8, 9, 16, 17),
        (3, 7),
        (*_USUAL * 4, *["freezing"] * 8, "max-autotune"),
        compiled=0.04,
        dry=0.6,
        whole=0.3,
        strided=0.15,
        gradient=0.12,
    ),
    Theme(
        2.5,
        {"layer": 8, "elementwise": 1, "view": 1},
        _FLOATS,
        statements=(1, 3),
        configs=(*_USUAL, "freezing"),
        compiled=0.4,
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


def _grow(g: Builder, length: int) -> None:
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
    return (*chosen, *g.numbers) or tuple(each.name for each in g.pool[:1])


def _calls(g: Builder) -> tuple[dict[str, Any], ...]:
    """Other sizes, scalars and modes. Freezing is only for inference."""
    has_modes = g.outline.members or any("training" in each for each in g.outline.body)
    trains = has_modes and not g.portable and not g.frozen and g.chance(0.5 if g.differentiates else 0.1)
    calls: list[dict[str, Any]] = [{"training": True} if trains else {}]
    if g.n:
        calls += [{**calls[0], "n": g.pick((g.n + 1, g.n - 1, 2 * g.n, g.n + 3, 1, 2))}]
    if "k" in g.parameters:
        k = g.parameters["k"]
        others = (k + 1, 2 * k, -k, type(k)(1), k / 2 if isinstance(k, float) else k - 1)
        calls += [{**calls[0], "k": each} for each in g.random.sample(others, 2)]
    if has_modes and not g.portable and g.chance(0.2):
        calls += [{}]
    return tuple(calls)


def _is_valid(outline: Outline, effects: bool) -> bool:
    try:
        in_eager_mode(example(load(outline.source)), effects, Watch())
    except Exception:
        return False
    return True


def generate(rng: random.Random, limits: Limits, catalog: Mapping[str, Any]) -> dict[str, Any]:
    """The program that the choices stand for, with its configuration. The reply is empty if there is none."""
    (theme,) = rng.choices(THEMES, [each.weight for each in THEMES])
    torch.manual_seed(0)
    g = Builder(rng, theme, limits, catalog)
    config, odds = g.pick(theme.configs), (1 - theme.compiled - theme.dry, theme.dry, theme.compiled)
    (depth,) = rng.choices(range(3), [max(each, 0) for each in odds])
    depth = 2 if config in _OF_CODE else depth
    g.frozen = config == "freezing"
    g.differentiates &= not g.frozen
    # The C++ compiler spends much of its time on the headers, so a longer program costs little more.
    _grow(g, min(g.integer(*theme.statements) * (3 if depth == 2 else 2) // 2, limits.statements))
    whole = replace(g.outline, outputs=_outputs(g), parameters=g.parameters, calls=_calls(g))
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
            return {"source": outline.source, "config": config, "depth": depth, "operators": operators}
    return {}
