"""Sequences of tensors, which exporters write for `split` and for lists that a loop appends to."""

import numpy as np

from corpus.dtypes import INT64
from oracles.bounds import moved
from oracles.registry import axis_of, dtype_of, meaning, scalar
from oracles.value import Listed, Value, defined, require


def _items(sequence: Value) -> list[Value]:
    require(isinstance(sequence, Listed), "a tensor stands for a sequence")
    return list(getattr(sequence, "items", ()))


def _position(position: Value | None, items: list[Value], spare: int = 0) -> int:
    """The default is the last one. `spare` is 1 where the position may lie past the last item."""
    index = len(items) - 1 + spare if position is None else scalar(position)
    require(-len(items) <= index < len(items) + spare, "the position is out of range")
    return int(index + len(items) * (index < 0))


@meaning("SequenceEmpty")
def sequence_empty(dtype: int = 1) -> Value:
    return Listed([], dtype_of(dtype))


@meaning("SequenceConstruct")
def sequence_construct(*items: Value) -> Value:
    return Listed(items, items[0].dtype)


@meaning("SequenceLength")
def sequence_length(sequence: Value) -> Value:
    return Value(len(_items(sequence)), 0, INT64)


@meaning("SequenceAt")
def sequence_at(sequence: Value, position: Value) -> Value:
    items = _items(sequence)
    return items[_position(position, items)]


@meaning("SequenceInsert")
def sequence_insert(sequence: Value, tensor: Value, position: Value | None = None) -> Value:
    items = _items(sequence)
    items.insert(_position(position, items, spare=1), tensor)
    return Listed(items, sequence.dtype)


@meaning("SequenceErase")
def sequence_erase(sequence: Value, position: Value | None = None) -> Value:
    items = _items(sequence)
    del items[_position(position, items)]
    return Listed(items, sequence.dtype)


@meaning("SplitToSequence")
def split_to_sequence(x: Value, split: Value | None = None, axis: int = 0, keepdims: int = 1) -> Value:
    axis = axis_of(axis, x.rank)
    length, sizes = x.shape[axis], np.array(1) if split is None else split.exact()
    defined(length, "the number of parts of an empty axis")
    require(
        sizes.ndim < 2 and (sizes >= (not sizes.ndim)).all(), "split is a positive scalar, or has lengths"
    )
    require(not sizes.ndim or sizes.sum() == length, "the lengths do not add up")
    ends = np.cumsum(sizes) if sizes.ndim else [*range(int(sizes), length, int(sizes)), length]
    parts = [x[(*[slice(None)] * axis, slice(start, end))] for start, end in zip([0, *ends], ends)]
    drops = split is None and not keepdims
    return Listed([each.map(lambda a: a.squeeze(axis)) for each in parts] if drops else parts, x.dtype)


@meaning("ConcatFromSequence")
def concat_from_sequence(sequence: Value, *, axis: int, new_axis: int = 0) -> Value:
    items = _items(sequence)
    defined(items, "an empty sequence has no shape")
    require(new_axis in (0, 1), "new_axis is 0 or 1")
    join, axis = np.stack if new_axis else np.concatenate, axis_of(axis, items[0].rank + new_axis)
    return moved(lambda *arrays: join(arrays, axis), *items)
