"""A tensor with an error bound for each element, and arithmetic that carries the bound along."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from corpus.case import Expected
from corpus.dtypes import (
    ALL_DTYPES,
    BFLOAT16,
    FLOAT8S,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    HALVES,
    LOW_BIT,
    DType,
    is_float,
    limits,
)
from corpus.graph import Array

_SUPPORTED = frozenset(ALL_DTYPES)
_FLUSHED_TERM = 2.0**24  # the largest number that a flushed coefficient is taken to multiply


class NoVerdict(Exception):
    """The reference cannot say what the model should do, so nothing that it does is a finding."""


class Invalid(NoVerdict):
    """The model or its inputs break the spec."""


class Undefined(NoVerdict):
    """The spec leaves the behaviour open, or an undecided element sets a shape, index or branch."""


class NoReference(NoVerdict):
    """The reference does not implement this operator, this type or this variant of an operator."""


def require(condition: Any, why: str) -> None:
    if not condition:
        raise Invalid(why)


def defined(condition: Any, why: str) -> None:
    if not condition:
        raise Undefined(why)


def same_type(*operands: Value) -> DType:
    require(len({x.dtype for x in operands}) == 1, "the operands differ in type")
    return operands[0].dtype


class Format(NamedTuple):
    ulp: float  # relative
    tiny: float  # the smallest normal
    max: float
    whole: float  # whole numbers up to here stay exact, even if a compiler regroups a few additions


@cache
def format_of(dtype: DType) -> Format:
    info = limits(dtype)
    own_rounding = 2 if dtype == FLOAT64 else 1  # the reference computes in float64 too
    return Format(float(info.eps) * own_rounding, float(info.tiny), float(info.max), 2.0 ** (info.nmant - 1))


class Value:
    """Floats are held in float64, everything else in its own type.

    `err` bounds the distance from `data` of any right result. It is 0 for an exact element (which may
    be NaN or infinite), and infinite for an undecided one, whose `data` means nothing.

    A sum of small whole numbers is exact, unless a compiler folds a fraction into its terms, as it does
    with a scale after a convolution. `latent` is the bound that the sum has in that case.
    """

    __slots__ = ("data", "dtype", "err", "is_float", "latent", "rank", "shape", "size")
    __array_ufunc__ = None  # so that `array * value` reaches __rmul__

    def __init__(self, data: Any, err: Any, dtype: DType, latent: Any = None) -> None:
        self.dtype, self.latent, self.is_float = dtype, latent, is_float(dtype)
        self.data: Array = np.asarray(data, FLOAT64 if self.is_float else dtype)
        self.shape: tuple[int, ...] = self.data.shape
        self.rank, self.size = self.data.ndim, self.data.size
        self.err: Array = np.asarray(err, FLOAT64)
        if self.err.shape != self.data.shape:
            self.err = self.err + np.zeros(self.data.shape)

    @classmethod
    def of(cls, array: Any) -> Value:
        """Wraps an input or a constant. It is exact, except that a subnormal may be flushed to zero."""
        array = np.asarray(array)
        if array.dtype not in _SUPPORTED:
            raise NoReference(f"tensors of {array.dtype}")
        value = cls(array, np.zeros(array.shape), array.dtype)
        if value.is_float and array.dtype not in FLOAT8S:
            size = np.abs(value.data)
            np.copyto(value.err, size, where=size < format_of(array.dtype).tiny)
        return value

    @property
    def undecided(self) -> Array:
        return np.asarray(self.err == np.inf)

    @property
    def unordered(self) -> Array:
        """Elements that may be NaN, and so have no place in a maximum or a sort."""
        return np.asarray(self.undecided | (self.data != self.data))

    @property
    def nan(self) -> Array:
        """Elements that are certainly NaN."""
        return np.asarray(~self.undecided & (self.data != self.data))

    @property
    def low(self) -> Array:
        return self._end(-1)

    @property
    def high(self) -> Array:
        return self._end(1)

    def _end(self, sign: int) -> Array:
        if not self.is_float:
            return self.data
        with np.errstate(all="ignore"):
            return np.asarray(self.data + sign * self.err)

    def array(self) -> Array:
        """Returns the data in the tensor's own element type."""
        with np.errstate(all="ignore"):
            return np.array(self.data, self.dtype, order="C")

    def expected(self) -> Expected:
        array = self.array()
        if not self.is_float:
            return Expected(array, self.err)
        with np.errstate(all="ignore"):
            rounding = np.where(np.isfinite(self.data), np.abs(array - self.data), 0)
        return Expected(array, np.asarray(self.err + rounding))

    def exact(self) -> Array:
        """Returns the data for use as a shape, an index or a branch condition, which must be exact."""
        defined(not self.err.any(), "a value that is not exact sets a shape, an index or a branch")
        return self.data

    def unless(self, undecided: Any) -> Value:
        """Returns a copy in which the elements that the mask selects are undecided."""
        return Value(self.data, np.where(undecided, np.inf, self.err), self.dtype, self.latent)

    def map(self, move: Callable[[Array], Any]) -> Value:
        """Apply a function that only moves, copies or drops elements."""
        latent = None if self.latent is None else move(self.latent)
        return Value(move(self.data), move(self.err), self.dtype, latent)

    def reshape(self, *shape: Any) -> Value:
        return self.map(lambda a: a.reshape(*shape))

    def transpose(self, *perm: Any) -> Value:
        return self.map(lambda a: a.transpose(*perm))

    def __getitem__(self, index: Any) -> Value:
        return self.map(lambda a: a[index])

    def constant(self, number: Any) -> Value:
        """A number from a formula or an attribute, in this value's type.

        Attributes are float32, and so are the constants in the spec's own formulas, so even a float64
        kernel may hold no more digits than that.
        """
        if isinstance(number, Value):
            return number
        if not self.is_float:
            return Value(number, 0, self.dtype)
        data = np.asarray(number, FLOAT64)
        coarse = self.dtype if self.dtype in HALVES else FLOAT32
        short = data.astype(BFLOAT16 if coarse == BFLOAT16 else FLOAT16) == data
        ulp, tiny, largest, _ = format_of(coarse)
        size = np.abs(data)
        err = np.where(short, 0, size * ulp + np.where(size < tiny, size, 0))
        return Value(data, np.where(short | (size <= largest), err, np.inf), self.dtype)

    def __neg__(self) -> Value:
        if not self.is_float:
            return integer(operator.neg, self)
        return Value(-self.data, self.err, self.dtype, self.latent)

    def __abs__(self) -> Value:
        return Value(np.abs(self.data), self.err, self.dtype) if self.is_float else integer(abs, self)

    def __add__(self, other: Any) -> Value:
        b = self.constant(other)
        if not self.is_float:
            return integer(operator.add, self, b)
        err, scale = self.err + b.err, np.abs(self.data) + np.abs(b.data)
        return rounded(
            self.dtype,
            self.data + b.data,
            err,
            ulps=_one_rounding(self, b),
            scale=scale,
            exact=whole(self) & whole(b),
            latent=_latent(self, 1) + _latent(b, 1),
            settled=lambda: (err < np.inf) & ~(np.isfinite(self.data) & np.isfinite(b.data)),
        )

    def __sub__(self, other: Any) -> Value:
        b = self.constant(other)
        return self + -b if self.is_float else integer(operator.sub, self, b)

    def __mul__(self, other: Any) -> Value:
        b = self.constant(other)
        if not self.is_float:
            return integer(operator.mul, self, b)
        size_a, size_b = np.abs(self.data), np.abs(b.data)
        err = size_a * b.err + size_b * self.err + self.err * b.err
        # A compiler may regroup the factors of a chain, and two such large ones would overflow.
        err = np.where(np.maximum(size_a, size_b) > format_of(self.dtype).max ** 0.5, np.inf, err)
        # It may also fold one factor into the constants that made the other, and flush what comes of that.
        if self.dtype != FLOAT16:
            err = err + (err > 0) * (format_of(self.dtype).tiny * _FLUSHED_TERM)
        return rounded(
            self.dtype,
            self.data * b.data,
            err,
            ulps=_one_rounding(self, b),
            exact=whole(self) & whole(b),
            latent=_latent(self, size_b) + _latent(b, size_a),
            settled=lambda: _by_ieee(self, b),
        )

    def __truediv__(self, other: Any) -> Value:
        """Divides floats. The bound allows for `x * (1 / d)`, where the reciprocal may be flushed to zero."""
        b = self.constant(other)
        data, size = self.data / b.data, np.abs(b.data)
        err = (self.err + np.abs(data) * b.err) / (size - b.err)
        usable = (size > b.err) & ((size * format_of(self.dtype).tiny < 1) | (size == np.inf))
        return rounded(
            self.dtype,
            data,
            np.where(usable, err, np.inf),
            ulps=2,
            exact=whole(self) & (b.err == 0) & (np.abs(np.frexp(b.data)[0]) == 0.5) & (size <= 1024),
            latent=_latent(self, 1 / size),
            settled=lambda: _by_ieee(self, b) & (b.data != 0),
        )

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: Any) -> Value:
        return self.constant(other) - self

    def __rtruediv__(self, other: Any) -> Value:
        return self.constant(other) / self


class Shuffled(Value):
    """A result whose elements may lie in any order along `axis`. `members` has them in ascending order.

    To an operator that reads it, every element is undecided, unless there is only one order.
    """

    __slots__ = ("members",)

    def __init__(self, members: Value, axis: int) -> None:
        super().__init__(members.data, members.unless(members.shape[axis] > 1).err, members.dtype)
        self.members = members


class Listed(Value):
    """A sequence of tensors. Its own data is that of all its `items` in a row."""

    __slots__ = ("items",)

    def __init__(self, items: Sequence[Value], dtype: DType) -> None:
        require(
            all(x.dtype == dtype and not isinstance(x, Listed) for x in items), "the tensors differ in type"
        )
        data, err = ([getattr(x, part).ravel() for x in items] or [[]] for part in ("data", "err"))
        super().__init__(np.concatenate(data), np.concatenate(err), dtype)
        self.items = tuple(items)


def is_internal(x: Value) -> bool:
    """Whether it can be no input or output of a case, since the compilers' interfaces differ on it."""
    return isinstance(x, Listed) or x.dtype in LOW_BIT


def _one_rounding(a: Value, b: Value) -> Any:
    """The ulps for a sum or a product. A whole ulp leaves room to regroup a chain of them.

    The first step of a chain needs no such room. That matters in bfloat16, which kernels round by hand.
    """
    return np.where(a.err + b.err == 0, 0.501, 1) if a.dtype == BFLOAT16 else 1


def whole(x: Value) -> Array:
    return np.asarray((x.err == 0) & (x.data == np.rint(x.data)))


def _latent(x: Value, factor: Any) -> Any:
    return 0 if x.latent is None else x.latent * factor


def _by_ieee(a: Value, b: Value) -> Array:
    """Marks the results that IEEE 754 fixes: an operand is NaN or infinite, and both signs are certain."""
    signed = [(x.err == 0) | (np.abs(x.data) > x.err) for x in (a, b)]
    return np.asarray(signed[0] & signed[1] & ~(np.isfinite(a.data) & np.isfinite(b.data)))


def rounded(
    dtype: DType,
    data: Any,
    err: Any,
    *,
    ulps: Any = 1,
    scale: Any = None,
    exact: Any = None,
    latent: Any = 0,
    settled: Callable[[], Any] | None = None,
) -> Value:
    """Builds a float result. Its bound is `err`, from the operands, plus `ulps` of `scale` or of itself.

    Elements in `exact` have no error while they are small. The others also take on their operands'
    `latent` bound. A result that is not finite, or that may overflow, is undecided, except where
    `settled` says that IEEE 754 leaves no choice.
    """
    ulp, tiny, largest, small = format_of(dtype)
    scale = np.abs(data) if scale is None else scale
    total, waived = err + (scale + err) * (ulps * ulp) + (tiny + latent), None
    if exact is not None and (exact := np.asarray(exact & (scale <= small) & (err == 0))).any():
        total, waived = np.where(exact, 0.0, total), np.where(exact, total, np.zeros(np.shape(data)))
    in_range = np.asarray((scale + total <= largest) & np.isfinite(data))
    if not in_range.all():
        certain = settled() & ~np.isfinite(data) if settled else False
        total = np.where(in_range, total, np.where(certain, 0.0, np.inf))
    return Value(data, total, dtype, waived)


def integer(function: Callable[..., Any], *operands: Value) -> Value:
    """Elementwise integer arithmetic in Python's own integers. Overflow wraps, and is undecided."""
    dtype = operands[0].dtype
    result = np.asarray(function(*(x.data.astype(object) for x in operands)), object)
    info = limits(dtype)
    fits = np.asarray((result >= info.min) & (result <= info.max), bool)
    err = sum(x.err for x in operands) + np.where(fits, 0, np.inf)
    return Value(np.asarray(result % 2**64, np.uint64).astype(dtype), err, dtype)
