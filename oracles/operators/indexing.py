"""Operators that read or write elements by index or by mask."""

from functools import partial
from typing import Any

import numpy as np
from onnx import helper

from corpus.dtypes import BOOL, INT64, is_signed, limits
from corpus.graph import Array
from oracles.bounds import cast, extremum, moved, select, summed
from oracles.operators.reductions import multiplied
from oracles.registry import axis_of, meaning, scalar
from oracles.value import Value, defined, require

Index = tuple[Array, ...]
_REDUCTIONS_SINCE = {"none": 1, "add": 16, "mul": 16, "max": 18, "min": 18, "mean": 29}


def _positions(indices: Value, sizes: Any) -> Array:
    """Checks the indices' range and makes them non-negative. `sizes` broadcasts with the indices."""
    require(is_signed(indices.dtype), "indices are signed integers")
    index, sizes = indices.exact().astype(INT64), np.asarray(sizes, INT64)
    require(((-sizes <= index) & (index < sizes)).all(), "an index is out of range")
    return np.where(index < 0, index + sizes, index)


@meaning("Gather")
def gather(x: Value, indices: Value, axis: int = 0) -> Value:
    axis = axis_of(axis, x.rank)
    index = _positions(indices, x.shape[axis])
    return x.map(lambda a: a.take(index, axis))


def _elements(x: Value, indices: Value, axis: int) -> Index:
    """The NumPy index of GatherElements and ScatterElements."""
    axis = axis_of(axis, x.rank)
    require(indices.rank == x.rank, "the indices have the rank of the data")
    require(all(indices.shape[i] <= x.shape[i] for i in range(x.rank) if i != axis), "too many indices")
    index = list(np.indices(indices.shape, sparse=True))
    index[axis] = _positions(indices, x.shape[axis])
    return tuple(index)


def _slices(x: Value, indices: Value, batch_dims: int = 0) -> Index:
    """The NumPy index of GatherND and ScatterND."""
    require(0 <= batch_dims < min(x.rank, indices.rank), "batch_dims is below both ranks")
    require(x.shape[:batch_dims] == indices.shape[:batch_dims], "the batch dimensions differ")
    depth = indices.shape[-1]
    require(1 <= depth <= x.rank - batch_dims, "an index tuple is empty or too long")
    index = _positions(indices, x.shape[batch_dims : batch_dims + depth])
    return (*np.indices(indices.shape[:-1], sparse=True)[:batch_dims], *np.moveaxis(index, -1, 0))


meaning("GatherElements")(lambda x, indices, axis=0: x[_elements(x, indices, axis)])
meaning("GatherND")(lambda x, indices, batch_dims=0: x[_slices(x, indices, batch_dims)])


def _scatter(x: Value, index: Index, updates: Value, reduction: str = "none", opset: int = 1) -> Value:
    require(_REDUCTIONS_SINCE.get(reduction, np.inf) <= opset, "unknown reduction")
    targets = np.asarray(np.arange(x.size).reshape(x.shape)[index])
    require(targets.shape == updates.shape, "the updates do not fit the indices")
    targets = targets.ravel()
    counts = np.bincount(targets, minlength=x.size).reshape(x.shape)
    both = moved(np.append, x, updates)

    def combine(ufunc: np.ufunc | None, elements: Array) -> Array:
        result = elements[: x.size].copy()
        if ufunc:
            ufunc.at(result, targets, elements[x.size :])
        else:
            result[targets] = elements[x.size :]
        return result.reshape(x.shape)

    terms = int(counts.max(initial=0)) + 1
    if reduction == "none":
        defined(terms <= 2, "two updates of one element")
        return both.map(partial(combine, None))
    defined(x.dtype != BOOL, "arithmetic on booleans")
    if reduction in ("max", "min"):
        result = extremum(partial(combine, np.maximum if reduction == "max" else np.minimum), both)
    elif reduction == "mul":
        result = multiplied(partial(combine, np.multiply), both, terms)
    else:
        result = summed(partial(combine, np.add), both, terms)
    if reduction == "mean" and x.is_float:
        result = result / (counts + 1)
    elif reduction == "mean":
        defined(terms <= limits(x.dtype).max, "the count overflows")
        result = Value(result.data // (counts + 1).astype(x.dtype), result.err, x.dtype)
    return select(Value(counts > 0, 0, BOOL), result, x)


@meaning("ScatterElements")
def scatter_elements(
    x: Value, indices: Value, updates: Value, axis: int = 0, reduction: str = "none", *, opset: int
) -> Value:
    return _scatter(x, _elements(x, indices, axis), updates, reduction, opset)


@meaning("ScatterND")
def scatter_nd(x: Value, indices: Value, updates: Value, reduction: str = "none", *, opset: int) -> Value:
    if indices.shape[-1:] == (0,):
        defined(opset >= 29, "index tuples of no length")
        first = Value(np.zeros((*indices.shape[:-1], 1)), 0, INT64)
        return scatter_nd(x[None], first, updates, reduction, opset=opset)[0]
    index = _slices(x, indices)
    if reduction == "none" and not updates.size:  # slices that are empty may still not repeat
        places = np.ravel_multi_index(index, x.shape[: len(index)]) if indices.size else np.zeros(0)
        defined(np.unique(places).size == places.size, "two updates of one slice")
    return _scatter(x, index, updates, reduction, opset)


@meaning("TensorScatter")
def tensor_scatter(
    cache: Value, update: Value, write_indices: Value | None = None, axis: int = -2, mode: str = "linear"
) -> Value:
    axis = axis_of(axis, cache.rank)
    require(axis and mode in ("linear", "circular"), "the axis is the batch, or the mode is unknown")
    require(update.rank == cache.rank, "the ranks differ")
    length, room = update.shape[axis], cache.shape[axis]
    require(length <= room, "the update is longer than the cache")
    starts = np.zeros(cache.shape[0], INT64) if write_indices is None else write_indices.exact()
    require(starts.shape == cache.shape[:1], "one write index for each sample")
    defined(room and (starts >= 0).all(), "a negative write index, or a cache with no room")
    require(mode == "circular" or (starts <= room - length).all(), "the update runs past the cache")
    index = list(np.indices((*cache.shape[:axis], length), sparse=True))
    index[axis] = (starts[index[0]] % room + index[axis]) % room
    return _scatter(cache, tuple(index), update)


@meaning("Compress")
def compress(x: Value, condition: Value, axis: int | None = None) -> Value:
    require(x.rank and condition.rank == 1, "the data is a scalar, or the condition is not a vector")
    length = x.size if axis is None else x.shape[axis_of(axis, x.rank)]
    defined(condition.size <= length, "a condition that is longer than the data")
    return x.map(lambda a: np.compress(condition.exact(), a, axis))


@meaning("OneHot")
def one_hot(indices: Value, depth: Value, values: Value, axis: int = -1, *, opset: int) -> Value:
    require(depth.shape in ((), (1,)) and values.shape == (2,), "one depth and two values")
    defined(indices.rank, "scalar indices, which shape inference refuses")
    count = scalar(cast(depth, INT64).reshape(()))
    defined(count > 0, "no classes")
    axis = axis_of(axis, indices.rank + 1)
    index = cast(indices, INT64).unless(indices.data >= 2.0**63).map(lambda a: np.expand_dims(a, axis))
    classes = np.arange(count).reshape(-1, *[1] * (indices.rank - axis))
    hot = (index.data == classes) | ((index.data == classes - count) & (opset >= 11))
    return select(Value(hot, index.err, BOOL), values[1], values[0])


@meaning("NonZero")
def non_zero(x: Value) -> Value:
    return Value(np.argwhere(cast(x, BOOL).exact()).T, 0, INT64)


@meaning("ReverseSequence")
def reverse_sequence(x: Value, lengths: Value, batch_axis: int = 1, time_axis: int = 0) -> Value:
    require(x.rank >= 2 and {batch_axis, time_axis} == {0, 1}, "batch and time are the first two axes")
    require(lengths.shape == (x.shape[batch_axis],), "one length for each sequence")
    ends, time = lengths.exact(), np.arange(x.shape[time_axis])[:, None]
    require(((ends >= 0) & (ends <= len(time))).all(), "a length is out of range")
    index = np.where(time < ends, ends - 1 - time, time), np.arange(len(ends))
    return x.map(lambda a: a.swapaxes(0, time_axis)[index].swapaxes(0, time_axis))


def _diagonals(x: Value) -> Array:
    return np.arange(x.shape[-1]) - np.arange(x.shape[-2])[:, None]


@meaning("Trilu")
def trilu(x: Value, k: Value | None = None, upper: int = 1) -> Value:
    require(x.rank >= 2, "Trilu takes matrices")
    offset = 0 if k is None else scalar(k)
    kept = _diagonals(x) >= offset if upper else _diagonals(x) <= offset
    return x.map(lambda a: np.where(kept, a, np.zeros((), a.dtype)))


@meaning("EyeLike")
def eye_like(x: Value, dtype: int | None = None, k: int = 0) -> Value:
    require(x.rank == 2, "EyeLike takes a matrix")
    result = x.dtype if dtype is None else helper.tensor_dtype_to_np_dtype(dtype)
    return Value.of((_diagonals(x) == k).astype(result))
