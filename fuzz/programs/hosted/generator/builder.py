"""A program under construction: its variables with their values, and the choices that forms make."""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import torch

from ...outline import Input, Outline
from ...syntax import assigns, tuple_source
from ..observing import plain_control_flow
from ..watch import Watch
from . import inputs

T = TypeVar("T")
_MOST_ELEMENTS, _LARGEST = 80_000, 1e7
# An operand or a weight may have two long axes, although the result has one. The oracle copies it many times.
_MOST_IN_OPERAND = 1_200_000
_ODD_FLOATS = (0.1, 0.25, -0.5, 1e-3, 3.7, 100, -7)


class Skip(Exception):
    """The statement is not valid, or not wanted. The program goes on without it."""


@dataclass(frozen=True)
class Theme:
    """What one sort of program is made of. `forms` has weights by group, and the floats are odds."""

    weight: float
    forms: Mapping[str, int]
    types: Sequence[str]
    sizes: Sequence[int] = (2, 3, 3, 4, 4, 5, 6, 7, 8)
    statements: tuple[int, int] = (4, 10)
    configs: Sequence[str] = ("default",)
    #: That the program is compiled in full, and that it gets a dry run. Otherwise it is only screened.
    compiled: float = 0.08
    dry: float = 0.25
    whole: float = 0.5
    strided: float = 0.3
    aliased: float = 0.05
    gradient: float = 0.0
    varying: float = 0.0
    #: That a number among an operator's arguments becomes an input, which changes between calls.
    scalars: float = 0.0
    non_finite: float = 0.03


@dataclass(frozen=True, eq=False)
class Var:
    name: str
    value: Any = field(repr=False)

    def __str__(self) -> str:
        return self.name

    @property
    def shape(self) -> list[int]:
        return list(self.value.shape)

    @property
    def rank(self) -> int:
        return int(self.value.ndim)

    @property
    def dtype(self) -> str:
        return str(self.value.dtype).removeprefix("torch.")

    @property
    def is_float(self) -> bool:
        return bool(self.value.is_floating_point())


class Builder:
    """`limits` has the user's `types`, and `allows`, which says whether an operator may be used.

    A `portable` program has what an exporter can keep: plain inputs that stay as they are, and no gradient.
    """

    def __init__(self, rng: random.Random, theme: Theme, limits: Any, catalog: Mapping[str, Any]) -> None:
        self.random, self.theme, self.limits, self.catalog = rng, theme, limits, catalog
        self.portable: bool = limits.portable
        self.outline = Outline((), (), ())
        self.pool: list[Var] = []
        self.numbers: list[str] = []  # the variables that hold Python numbers and are returned
        self.scope: dict[str, Any] = {
            "torch": torch,
            "F": torch.nn.functional,
            "math": math,
            "self": torch.nn.Module().eval(),
        }
        self.differentiates = not self.portable and self.chance(theme.gradient)
        self.whole = self.chance(theme.whole)
        self.types = [each for each in theme.types if each in limits.types] or list(limits.types)
        self.dtype = self.pick(
            [e for e in self.types if "float" in e or not self.differentiates] or self.types
        )
        self.sizes = [self.pick(theme.sizes) for _ in range(3)]
        #: The size that changes between calls, which `build` takes as `n`.
        self.n = self.sizes[0] if not self.portable and self.chance(theme.varying) else None
        self.parameters: dict[str, Any] = {"n": self.n} if self.n else {}
        self.frozen = False  # whether the compiler is promised that parameters and buffers do not change
        self._count = 0
        self._subject: Var | None = None

    # Choices

    def pick(self, items: Sequence[T]) -> T:
        if not items:
            raise Skip
        return items[self.random.randrange(len(items))]

    def chance(self, odds: float) -> bool:
        return self.random.random() < odds

    def integer(self, low: int, high: int) -> int:
        return self.pick(range(low, high + 1))

    def maybe(self, odds: float = 0.5, **choices: Sequence[object]) -> str:
        """Some of the keywords, each with one of its values, to go at the end of a call's arguments."""
        return "".join(f", {key}={self.pick(values)}" for key, values in choices.items() if self.chance(odds))

    def axis(self, x: Var) -> int:
        return self.integer(-x.rank, x.rank - 1)

    def size(self) -> int:
        return 1 if self.chance(0.06) else self.pick(self.sizes)

    def shape(self, rank: int | None = None) -> list[int]:
        shape = [self.size() for _ in range(self.pick((1, 2, 2, 2, 3, 3, 4)) if rank is None else rank)]
        while math.prod(shape) > _MOST_ELEMENTS // 6:
            shape[self.integer(0, len(shape) - 1)] = self.integer(1, 4)
        return shape

    def extent(self, x: Var, axis: int) -> str:
        """The length of an axis, as an expression that holds in every call."""
        return f"{x}.size({axis})" if x.shape[axis] == self.n else str(x.shape[axis])

    def extents(self, x: Var) -> str:
        return f"{x}.shape" if self.n in x.shape else tuple_source(x.shape)

    def number(self, x: Var) -> str:
        """A Python number that the type of `x` can hold. The neutral ones are what optimizers look for."""
        if "k" in self.parameters and self.chance(0.5):
            return "k"
        if x.dtype == "bool":
            return self.pick(("True", "False"))
        if self.chance(0.12):
            return repr(self.pick(_ODD_FLOATS if x.is_float else (0.5, 2.0, *inputs.span_of(x.dtype))))
        numbers: list[float] = [0, 1, 1, 2, 2, 3, 5, *(-1, -2, -3) * (x.dtype != "uint8")]
        return repr(self.pick(numbers + [0.0, 1.0, 2.0, 0.5, -1.5] * x.is_float))

    def other_type(self) -> str:
        return self.pick(self.types if self.chance(0.5) else self.limits.types)

    # Operands

    def about(self, x: Var, *groups: str) -> Var:
        """Add a form of one of the groups, with `x` as its first operand if that fits.

        The result is the form's, or `x` if it has none.
        """
        self._subject = x
        try:
            result = self.pick(FORMS[self.pick(groups)])(self)
        finally:
            self._subject = None
        return result if isinstance(result, Var) else x

    def subject(self, fits: Callable[[Var], object]) -> Var | None:
        """The operand that `about` asks for. It is given only once."""
        x, self._subject = self._subject, None
        return x if x and fits(x) else None

    def tensor(self, fits: Callable[[Var], object] = lambda x: True, rank: int | None = None) -> Var:
        """Usually a recent variable, so that statements form chains, and otherwise a new input."""
        if given := self.subject(lambda x: rank in (None, x.rank) and fits(x)):
            return given
        fitting = [each for each in self.pool if rank in (None, each.rank) and fits(each)]
        if fitting and self.chance(0.88):
            return self.pick(fitting[-2:] if self.chance(0.55) else fitting)
        if not fits(made := self.input(self.shape(rank))):
            raise Skip
        return made

    def array(self, least: int = 1) -> Var:
        return self.tensor(lambda x: x.rank >= least and x.value.numel())

    def floats(self, rank: int | None = None) -> Var:
        def fits(x: Var) -> bool:
            return bool(x.is_float and x.value.numel() and x.rank == (rank or max(x.rank, 1)))

        if given := self.subject(fits):
            return given
        fitting = list(filter(fits, self.pool))
        if fitting and self.chance(0.7):
            return self.pick(fitting[-2:])
        return self.input(self.shape(rank), self.float_type())

    def float_type(self) -> str:
        return (
            self.dtype if "float" in self.dtype else self.pick([e for e in self.limits.types if "float" in e])
        )

    def exactly(self, shape: Sequence[int], dtype: str) -> Var:
        fitting = [each for each in self.pool if each.shape == list(shape) and each.dtype == dtype]
        return self.pick(fitting) if fitting and self.chance(0.6) else self.input(shape, dtype)

    def input(
        self,
        shape: Sequence[int],
        dtype: str | None = None,
        span: tuple[float, float] | None = None,
        strided: bool | None = None,
    ) -> Var:
        if math.prod(shape) > _MOST_IN_OPERAND:
            raise Skip
        dtype = dtype or (self.pick(self.types) if self.chance(0.1) else self.dtype)
        sizes: list[Any] = ["n" if each == self.n else each for each in shape]
        strided = self.chance(self.theme.strided) if strided is None else strided
        made, view = inputs.layout(self, sizes) if shape and strided and not self.portable else (sizes, "")
        source = inputs.values(self, made, dtype, span, self.theme.non_finite) + view
        wanted = self.differentiates and "float" in dtype and self.chance(0.85)
        return self.passed(source + ".requires_grad_()" * wanted)

    def passed(self, source: str) -> Var:
        """A new input with this source."""
        seed = len(self.outline.inputs)
        torch.manual_seed(seed)
        name = f"x{seed or ''}"
        try:
            self.scope[name] = eval(source, {**self.scope, **self.parameters})
        except Exception as error:
            raise Skip from error
        self.outline = replace(self.outline, inputs=(*self.outline.inputs, Input(name, source, seed)))
        self.pool.append(made := Var(name, self.scope[name]))
        return made

    def scalar_input(self, value: float) -> None:
        self.parameters["k"] = self.scope["k"] = value
        self.outline = replace(self.outline, inputs=(*self.outline.inputs, Input("k", "k")))

    # Statements

    def name(self, stem: str = "t") -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def _run(self, text: str, run: Callable[[str, dict[str, Any]], T]) -> T:
        if len(self.outline.body) >= self.limits.statements:
            raise Skip
        try:
            if not all(map(self.limits.allows, self.outline.operators([text]))):
                raise Skip
            kept = [each.value for each in self.pool if self.portable and each.name.startswith("x")]
            state = torch.get_rng_state()
            with torch.set_grad_enabled(self.differentiates), plain_control_flow(), Watch(untouched=kept):
                result = run(text, self.scope)
        except Exception as error:
            raise Skip from error
        if not torch.equal(state, torch.get_rng_state()):
            raise Skip
        return result

    def _wanted(self, value: Any) -> bool:
        if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
            return False
        if (
            value.numel() > _MOST_ELEMENTS
            or value.ndim > 5
            or Var("", value).dtype not in self.limits.results
        ):
            return False
        if not value.numel() or not value.is_floating_point():
            return bool(value.numel()) or (self.chance(0.1) and not self.portable)
        ordinary = (value.detach().double().abs() < _LARGEST).double().mean()
        return bool(ordinary == 1 or (ordinary >= 0.5 and not (self.portable or self.differentiates)))

    def let(self, expression: str) -> Var:
        """Add `t1 = expression`. Several results each get a name, and the first is returned."""
        result = self._run(expression, eval)
        several = isinstance(result, tuple | list)
        values = list(result) if several else [result]
        if not 0 < len(values) <= 4 or not all(map(self._wanted, values)):
            raise Skip
        made = [Var(self.name(), each) for each in values]
        self.scope.update({each.name: each.value for each in made})
        self.pool += reversed(made)
        self._add(f"{', '.join(map(str, made))}{',' * (several and len(made) == 1)} = {expression}")
        return made[0]

    def do(self, statement: str) -> None:
        """Add any statement. The tensors that it assigns become variables."""
        self._run(statement, exec)
        names = [each for each in assigns(statement) if each not in map(str, self.pool)]
        self.pool += [Var(each, self.scope[each]) for each in names if self._wanted(self.scope.get(each))]
        self._add(statement)

    def _add(self, statement: str) -> None:
        self.outline = replace(self.outline, body=(*self.outline.body, statement))

    def layer(self, source: str, *setup: str) -> str:
        """A member of the module. Each line of `setup` follows its name."""
        name = f"self.{self.name('m')}"
        lines = [f"{name} = {source}", *(name + each for each in setup)]
        try:
            exec("\n".join(lines), self.scope)
        except Exception as error:
            raise Skip from error
        if any(each.numel() > _MOST_IN_OPERAND for each in self.scope["self"].parameters()):
            delattr(self.scope["self"], name.removeprefix("self."))
            raise Skip
        self.scope["self"].eval()
        self.outline = replace(self.outline, members=(*self.outline.members, *lines))
        return name

    def define(self, source: str) -> None:
        exec(source, self.scope)
        self.outline = replace(self.outline, definitions=(*self.outline.definitions, source))


Form = Callable[[Builder], object]
FORMS: dict[str, list[Form]] = {}


def form(group: str, weight: int = 2) -> Callable[[Callable[[Builder], T]], Callable[[Builder], T]]:
    """Register a function that adds one or a few statements to a program."""

    def register(function: Callable[[Builder], T]) -> Callable[[Builder], T]:
        FORMS.setdefault(group, []).extend([function] * weight)
        return function

    return register
