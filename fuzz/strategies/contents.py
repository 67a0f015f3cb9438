"""Tensor contents. They come from NumPy, because each Hypothesis draw is slow."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from corpus.cycles import PERIODS
from corpus.dtypes import BOOL, LOW_BIT, DType, is_float, is_unsigned, kind_of, limits
from corpus.graph import Array

# A style is repeated to weight it. Small whole numbers make arithmetic exact and ties testable.
STYLES = (
    *("small",) * 5,
    *("ordinary",) * 5,
    *("special",) * 2,
    *("positive", "negative", "halves", "wide", "offset", "uniform"),
)


@cache
def _specials(dtype: DType) -> Array:
    if is_float(dtype):
        info = limits(dtype)
        edges = [0.0, -0.0, 1, -1, 0.5, -0.5, 2.5, 100, -100, 256, np.inf, -np.inf, np.inf, -np.inf, np.nan]
        return np.array([*edges, info.max, info.min, info.tiny, 0.5 - float(info.epsneg) / 2], dtype)
    low, high = limits(dtype).min, limits(dtype).max
    past_narrower = [sign * (2**bits + 1) for bits in (7, 8, 15, 16, 24, 31, 32, 53) for sign in (1, -1)]
    edges = [0, 1, -1, -1, -1, 2, low, low, low, high, high, low + 1, high - 1, *past_narrower]
    return np.array([edge for edge in edges if low <= edge <= high], dtype)


def contents(rng: np.random.Generator, dtype: DType, shape: tuple[int, ...], style: str) -> Array:
    """Returns random values in this style. None is subnormal, since kernels may flush those to zero."""
    if style == "uniform":
        return np.full(shape, rng.choice([0, 1, 1, 2] if kind_of(dtype) in "ub" else [0, 1, 1, 2, -1]), dtype)
    if dtype == BOOL:
        return np.asarray(rng.random(shape) < 0.5)
    if style == "special":
        plain = contents(rng, dtype, shape, "small")
        return np.where(rng.random(shape) < 0.6, rng.choice(_specials(dtype), shape), plain)
    if not is_float(dtype):
        return _integers(rng, dtype, shape, style)
    if style in ("small", "halves"):
        return np.asarray(rng.integers(-4, 5, shape) / (2 if style == "halves" else 1), dtype)
    data = rng.standard_normal(shape) * 1.5
    if style == "wide":
        data = data * 10.0 ** (rng.uniform(-1, 1, shape) * (1.5 if dtype.itemsize == 2 else 6))
    elif style == "offset":
        data = np.rint(data * 2) + (40 if dtype.itemsize == 2 else rng.choice([100, 3000, 30000]))
    elif style != "ordinary":
        data = (np.abs(data) + 0.125) * (1 if style == "positive" else -1)
    return np.asarray(np.where(np.abs(data) < limits(dtype).tiny, 0, data), dtype)


def _integers(rng: np.random.Generator, dtype: DType, shape: tuple[int, ...], style: str) -> Array:
    info = limits(dtype)
    low, high = {
        "ordinary": (-11, 11) if dtype.itemsize == 1 else (-50, 50),
        "positive": (1, 9),
        "negative": (-9, -1),
        "wide": (info.min // 2, info.max // 2),
        "offset": (100, 105),
    }.get(style, (-4, 4))
    if is_unsigned(dtype):
        low, high = max(low, 0), max(high, -low)
    return np.asarray(rng.integers(low, high, shape, dtype, endpoint=True))


def sparse(rng: np.random.Generator, dtype: DType, shape: tuple[int, ...], density: float) -> Array:
    """Returns zeros, with this share of small whole numbers. With few enough, even a long sum is exact."""
    return np.asarray(rng.choice([-2, -1, 1, 2], shape) * (rng.random(shape) < density), dtype)


def between(rng: np.random.Generator, dtype: DType, shape: tuple[int, ...], low: float, high: float) -> Array:
    """Returns uniform random values from `low` to `high`, both included."""
    if is_float(dtype):
        data = rng.uniform(low, high, shape)
        return np.asarray(np.where(np.abs(data) < limits(dtype).tiny, 0, data), dtype)
    drawn = np.dtype(np.int8) if dtype in LOW_BIT else dtype
    return np.asarray(rng.integers(int(low), int(high), shape, drawn, endpoint=True), dtype)


def cyclic(rng: np.random.Generator, dtype: DType, shape: Sequence[int], values: Sequence[float]) -> Array:
    """Repeats a short random run of the values."""
    return np.resize(rng.choice(values, rng.choice(PERIODS)).astype(dtype), shape)
