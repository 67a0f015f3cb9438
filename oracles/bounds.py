"""Error bounds for each class of operation: data movement, smooth functions, sums, products and steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from corpus.dtypes import BOOL, FLOAT8S, FLOAT64, HALVES, INT4, UINT4, DType, is_float, limits
from corpus.graph import Array
from oracles.value import Value, format_of, rounded, same_type, whole

# The spec sets no accuracy. Math libraries stay within 4 ulps, and the polynomials that compilers use on
# purpose within about 35 (IREE's Atan).
KERNEL_ULPS = 64
# A kernel for a half type computes in float32 or better, so little more than the last rounding is left.
_HALF_ULPS = 2

Contraction = Callable[[Array, Array], Any]


def moved(move: Callable[..., Any], *operands: Value) -> Value:
    """Applies a function that only moves, copies or drops the elements of its operands, or adds zeros."""
    dtype = same_type(*operands)
    latent = None
    if any(x.latent is not None for x in operands):
        latent = move(*(np.zeros(x.shape) if x.latent is None else x.latent for x in operands))
    return Value(move(*(x.data for x in operands)), move(*(x.err for x in operands)), dtype, latent)


def kernel_ulps(dtype: DType, ulps: float = KERNEL_ULPS) -> float:
    return min(ulps, _HALF_ULPS) if dtype in HALVES else ulps


def smooth(
    function: Callable[[Array], Any],
    x: Value,
    *,
    ulps: float = KERNEL_ULPS,
    floor: float = 0,
    slope: Callable[[Array, Array], Any] | None = None,
    reduces: bool = False,
    poles: bool = False,
) -> Value:
    """Applies an elementwise function that is monotonic, or whose slope is at most `slope(low, high)`.

    `floor` is an absolute error, in ulps of 1, for kernels that promise no relative one. `reduces` allows
    for a kernel that first scales its argument, and so rounds it. `poles` says that an infinite result
    from a finite argument is exact, not an overflow.
    """
    ulp = format_of(x.dtype).ulp
    data = np.asarray(function(x.data), FLOAT64)
    finite = np.isfinite(x.data)
    spread = x.err + np.where(finite, 2 * ulp * np.abs(x.data), 0) if reduces else x.err
    err: Any = 0.0
    if spread.any():
        low, high = x.data - spread, x.data + spread
        if slope:
            err = slope(low, high) * spread
        else:
            err = np.maximum(np.abs(function(low) - data), np.abs(function(high) - data))
        err = np.where(x.undecided, np.inf, np.where(spread == 0, 0, err))
    return rounded(
        x.dtype,
        data,
        err + kernel_ulps(x.dtype, floor) * ulp,
        ulps=kernel_ulps(x.dtype, ulps),
        settled=lambda: (x.err == 0) & (poles | ~finite | np.isnan(data)),
    )


def summed(add_up: Callable[[Array], Any], x: Value, terms: int) -> Value:
    """Applies a function whose every result adds up at most `terms` elements of `x`, in any order."""
    if not x.is_float:
        return _integer_sums(add_up, x)
    finite = np.isfinite(x.data)
    scale = add_up(np.where(finite, np.abs(x.data), 0))
    err = add_up(x.err)
    _, tiny, largest, _ = format_of(x.dtype)
    exact = add_up((~whole(x)).astype(FLOAT64)) == 0
    return rounded(
        x.dtype,
        add_up(x.data),
        err + np.where(exact, 0, terms * tiny),
        ulps=_summation_ulps(x.dtype, terms),
        scale=scale,
        exact=exact,
        settled=lambda: scale + err < largest / 2,
    )


def products(contract: Contraction, a: Value, b: Value, terms: int) -> Value:
    """Applies a function whose every result adds up at most `terms` products of elements of `a` and `b`.

    A NaN or an infinity leaves every result that it touches undecided: kernels may multiply it by
    padding, or skip a factor of zero. So does a factor so large that a scale moved across the sum
    could overflow.
    """
    dtype = same_type(a, b)
    if not a.is_float:
        return _integer_sums(contract, a, b)
    usable = [(np.abs(x.data) <= format_of(a.dtype).max ** 0.5) & ~x.undecided for x in (a, b)]
    clean = all(each.all() for each in usable)
    if not clean:
        a, b = a.map(lambda v: np.where(usable[0], v, 0)), b.map(lambda v: np.where(usable[1], v, 0))
    size_a, size_b = np.abs(a.data), np.abs(b.data)
    err: Any = 0.0
    if a.err.any():
        err = err + contract(a.err, size_b + b.err)
    if b.err.any():
        err = err + contract(size_a, b.err)
    exact = bool(whole(a).all() and whole(b).all())
    if not exact:
        err = err + terms * format_of(a.dtype).tiny
    ulps, scale = _summation_ulps(dtype, terms + 1), contract(size_a, size_b)
    result = rounded(dtype, contract(a.data, b.data), err, ulps=ulps, scale=scale, exact=exact or None)
    return result if clean else result.unless(_touched(contract, ~usable[0], ~usable[1]))


def _summation_ulps(dtype: DType, terms: int) -> float:
    """Allows half an ulp for each addition, compounded, and one more ulp for a scale that is fused in."""
    ulp = format_of(dtype).ulp
    return float(np.expm1(min(terms * ulp / 2, 50)) / ulp) + 1


def _touched(function: Callable[..., Any], *masks: Array) -> Array:
    """Marks each result that depends on a marked element of any operand."""
    ones = [np.ones(mask.shape) for mask in masks]
    counts = (function(*ones[:i], mask.astype(FLOAT64), *ones[i + 1 :]) for i, mask in enumerate(masks))
    return np.asarray(sum(counts) > 0)


def _integer_sums(function: Callable[..., Any], *operands: Value) -> Value:
    """An integer sum is exact, but it is undecided where some order of summation overflows."""
    dtype = operands[0].dtype
    scale = np.asarray(function(*(np.abs(x.data.astype(FLOAT64)) for x in operands)))
    data = np.asarray(function(*(x.data.astype(np.int64) for x in operands))).astype(dtype)
    undecided = scale > limits(dtype).max * (1 if dtype.itemsize < 8 else 1 - 1e-9)
    if any(x.err.any() for x in operands):
        undecided = undecided | _touched(function, *(x.undecided for x in operands))
    return Value(data, np.where(undecided, np.inf, 0), dtype)


def stepped(function: Callable[[Array], Any], x: Value, dtype: DType | None = None) -> Value:
    """Applies a monotonic step function. The result is exact unless the error interval straddles a step."""
    result = Value(function(x.data), 0, dtype or x.dtype)
    if not x.err.any():
        return result
    return result.unless(x.undecided | ((x.err > 0) & (function(x.low) != function(x.high))))


def compared(relation: Callable[[Array, Array], Any], a: Value, b: Value) -> Value:
    """Applies a comparison. It is undecided where the error intervals overlap, unless both are exact."""
    same_type(a, b)
    err = a.err + b.err
    undecided = err == np.inf
    if a.is_float:
        undecided = undecided | ((err > 0) & (np.abs(a.data - b.data) <= err))
    return Value(relation(a.data, b.data), np.where(undecided, np.inf, 0), BOOL)


def select(condition: Value, a: Value, b: Value) -> Value:
    return moved(lambda p, q: np.where(condition.data, p, q), a, b).unless(condition.undecided)


def nan_where(certain: Any, x: Value) -> Value:
    """Makes the marked elements NaN. They are results that a NaN reaches whatever the other operands are."""
    return Value(np.where(certain, np.nan, x.data), np.where(certain, 0, x.err), x.dtype, x.latent)


def extremum(pick: Callable[..., Any], *operands: Value) -> Value:
    """Takes a maximum or minimum, elementwise or over windows. A NaN leaves its result undecided."""
    dtype = same_type(*operands)
    data = np.asarray(pick(*(x.data for x in operands)))
    if not is_float(dtype) and not any(x.err.any() for x in operands):
        return Value(data, 0, dtype)
    # `pick` may be a maximum or a minimum, so the mask of possible NaNs goes through it with each sign.
    marks = [x.unordered.astype(FLOAT64) for x in operands]
    undecided = (pick(*marks) == 1) | (pick(*(-mark for mark in marks)) == -1)
    err: Any = 0.0
    if is_float(dtype):
        low, high = pick(*(x.low for x in operands)), pick(*(x.high for x in operands))
        err = np.where(low == high, 0, np.maximum(high - data, data - low))
    return Value(data, np.where(undecided | np.isnan(err), np.inf, err), dtype)


def cast(x: Value, dtype: DType) -> Value:
    if dtype == x.dtype:
        return x
    if dtype in FLOAT8S:
        return to_float8(x, dtype)
    if dtype in (INT4, UINT4):  # the spec does not say how these round, and is unclear on their overflow
        info = limits(dtype)
        fits = (x.err == 0) & (x.data % 1 == 0) & (x.data >= info.min) & (x.data <= info.max)
        return Value(np.where(fits, x.data, 0).astype(np.int8), 0, dtype).unless(~fits)
    if x.dtype in (INT4, UINT4):
        return cast(Value(x.data, x.err, np.dtype(np.int8)), dtype)
    if dtype == BOOL:
        return compared(np.not_equal, x, x.constant(0))
    if is_float(dtype):
        return _to_float(x, dtype)
    if not x.is_float:
        return Value(x.data.astype(dtype), x.err, dtype)  # the spec says to drop the high bits
    info = limits(dtype)
    # For an unsigned type, -0.5 is out of range too: kernels differ on it.
    fits = (x.low >= info.min) & (x.high < float(info.max + 1))
    result = stepped(np.trunc, x)
    return Value(np.where(fits, result.data, 0).astype(dtype), result.err, dtype).unless(~fits)


def to_float8(x: Value, dtype: DType, saturate: int = 1) -> Value:
    """The spec fixes the rounding, to the nearest even. Its versions differ on what an infinity becomes."""
    largest = float(limits(dtype).max)

    def nearest(data: Array) -> Array:
        data = np.asarray(data, FLOAT64)
        return (
            np.asarray(np.clip(data, -largest, largest) if saturate else data).astype(dtype).astype(FLOAT64)
        )

    # A kernel may go through float32, and so round twice.
    x = cast(x, np.dtype(np.float32))
    nan = np.isnan(nearest(x.low)) & np.isnan(nearest(x.high)) & ~x.undecided
    return nan_where(nan, stepped(nearest, x, dtype)).unless(np.isinf(x.data))


def _to_float(x: Value, dtype: DType) -> Value:
    """Widens the bound without rounding the value, since a compiler may keep the extra digits."""
    data = x.data.astype(FLOAT64)
    if x.is_float and dtype.itemsize > x.dtype.itemsize:
        return Value(data, x.err, dtype, x.latent)
    normal = (data == 0) | (np.abs(data) >= format_of(dtype).tiny)
    kept = (x.err == 0) & (((data.astype(dtype) == data) & normal) | np.isnan(data))
    if not x.is_float:
        kept &= np.abs(data) < 2.0**53
    return Value(data, np.where(kept, 0, rounded(dtype, data, x.err).err), dtype)
