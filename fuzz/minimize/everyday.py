"""The reverse of shrinking: edits that make a minimal case look like a part of a real model."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from corpus.dtypes import BOOL, is_float
from corpus.graph import MAX_ELEMENTS, Array, Node
from corpus.operators import NEUTRAL_ENTRIES, SIZE_PARAMETERS, names_axes
from fuzz.graphs.cut import Draft, declared, draft_of
from fuzz.graphs.editing import (
    Knob,
    data_leaves,
    knobs,
    leaves,
    map_data,
    map_nodes,
    mapped,
    resize_all,
    resized,
    turn_all,
    turned,
    with_values,
)
from fuzz.graphs.queries import is_huge
from fuzz.graphs.resizing import refitted, with_sizes
from fuzz.minimize.varying import varied, with_readers
from oracles.evaluate import Trace

# Optimizers fold a Shape only if something reads it.
_READERS = (("Shape",), ("Shape", "Neg"), ("Neg",))
_ALL_AXES = 99
MOST_ELEMENTS = 96  # in a tensor that has grown, so that the example can still be read
_ONE_LINE = 12  # elements
_ENOUGH = 4  # elements, for a tensor not to look like a toy


def is_toy(trace: Trace) -> bool:
    """Whether a tensor is empty, or no operand has several different elements."""
    arrays = data_leaves(draft_of(trace)).values()
    looks_real = any(each.size >= _ENOUGH and len(np.unique(each)) > 1 for each in arrays)
    return not looks_real or any(not value.size for value in trace.values[0].values())


def _counted(start: int, array: Array) -> Array:
    steps = start + np.arange(array.size).reshape(array.shape)
    fresh = steps + 1 if is_float(array.dtype) else steps % 2 if array.dtype == BOOL else steps % 5 + 1
    return np.where(is_huge(array, array.dtype), array, fresh.astype(array.dtype))


def with_plain_values(draft: Draft) -> Iterator[Draft]:
    """Operands count up: all of them, then only the inputs, then only the floats, and then none.

    Lone numbers, long tensors, indices and extreme values stay.
    """
    indices = {knob.tensor for knob in knobs(draft)}
    arrays = {
        name: each
        for name, each in data_leaves(draft).items()
        if name not in indices and 1 < each.size <= MOST_ELEMENTS
    }
    inputs = [name for name in arrays if name in draft.graph.inputs]
    for names in (arrays, inputs, [name for name in arrays if is_float(arrays[name].dtype)], ()):
        yield mapped(draft, {name: partial(_counted, start) for start, name in enumerate(names)})


def _grown(axes: range, array: Array) -> Array:
    """These axes, which count from the end, get at least two elements, and the last one gets three."""
    small = [axis for axis in axes if -axis <= array.ndim and array.shape[axis] < 2]
    return resized(array, {array.ndim + axis: 3 if axis == -1 else 2 for axis in small})


def _sizes(draft: Draft) -> set[int]:
    return {size for array in data_leaves(draft).values() for size in array.shape}


def _larger(draft: Draft) -> Iterator[Draft]:
    """A size of 1 may be what the failure needs, so fewer and fewer axes grow."""
    arrays = data_leaves(draft)
    rank = max((each.ndim for each in arrays.values()), default=0)
    first = sorted(arrays, key=lambda name: -arrays[name].ndim)[:1]
    for axes in (range(-min(rank, 4), 0), *(range(axis, axis + 1) for axis in range(-1, -rank - 1, -1))):
        yield map_data(draft, partial(_grown, axes))
        if len(axes) > 1:
            yield mapped(
                draft, {name: partial(_grown, axes) for name in arrays if name in draft.graph.inputs}
            )
            yield map_data(draft, partial(resize_all, {0: 2, 1: 2}))
            yield with_sizes(draft, {0: 2, 1: 2})
        yield mapped(draft, dict.fromkeys(first, partial(_grown, axes)))
    yield map_data(draft, partial(resize_all, {0: 2}))
    yield from (with_sizes(draft, {size: size + 4}) for size in sorted(_sizes(draft) - {0, 1}))
    yield draft


def everyday_sizes(draft: Draft) -> Iterator[Draft]:
    """With a few more elements, and with plain values if the failure allows."""
    for each in map(refitted, _larger(draft)):
        yield from with_plain_values(each)


def repeating_loops(draft: Draft) -> Iterator[Draft]:
    """A Loop runs at least twice."""
    for node in (each for each in draft.graph.nodes if each.op == "Loop"):
        given = [(name, least) for name, least in zip(node.inputs, (2, True)) if name in leaves(draft)]
        yield mapped(draft, {name: partial(np.maximum, least) for name, least in given})


def working_parameters(draft: Draft) -> Iterator[Draft]:
    """A parameter that is all zeros, such as a padding, gets something to do."""
    for knob in knobs(draft):
        is_idle = knob.values and not any(knob.values)
        if is_idle and (knob.name in SIZE_PARAMETERS or "pad" in knob.name):
            yield turned(draft, knob, [1] * len(knob.values))


def without_edge_cases(trace: Trace) -> Iterator[Draft]:
    """An Expand gets the whole shape of its result, and a Slice and each part of a Split get an element."""
    draft, scope = draft_of(trace), trace.values[0]
    for node in draft.graph.nodes:
        if node.op == "Expand" and node.inputs[1] in leaves(draft):
            whole = np.array(scope[node.outputs[0]].shape, np.int64)
            yield with_values(draft, {node.inputs[1]: whole})
        if node.op == "Split" and len(node.inputs) > 1 and leaves(draft).keys() >= {*node.inputs}:
            data, split = node.inputs
            if not scope[split].data.all():
                parts, axis = scope[split].array() + 1, node.attrs.get("axis", 0) % scope[data].rank
                longer = mapped(draft, {data: partial(resized, sizes={axis: int(parts.sum())})})
                yield from with_plain_values(with_values(longer, {split: parts}))
        if node.op == "Slice" and leaves(draft).keys() >= {*node.inputs[1:3]}:
            starts, ends = (scope[name].array() for name in node.inputs[1:3])
            steps = scope[node.inputs[4]].array() if any(node.inputs[4:]) else 1
            bounds = np.where((starts == ends) & (steps > 0), [[0], [1]], [starts, ends])
            yield with_values(draft, dict(zip(node.inputs[1:], bounds)))


def without_zeros(draft: Draft) -> Iterator[Draft]:
    """A zero among the floats may meet a second bug, which then hides the trigger of this one."""
    names = [name for name, each in data_leaves(draft).items() if is_float(each.dtype) and not each.all()]
    if names:
        yield mapped(draft, dict.fromkeys(names, lambda x: np.where(x, x, x + 1)))


def _up_to_two(start: int, array: Array) -> Array:
    steps = start + 1 + np.arange(array.size).reshape(array.shape)
    return (steps / 2 ** math.ceil(math.log2(steps.max() / 2))).astype(array.dtype)


def with_small_values(draft: Draft) -> Draft:
    """Floats count up to 2, so that a softmax or an activation does not saturate. Lone numbers stay."""
    names = [name for name, each in data_leaves(draft).items() if is_float(each.dtype) and each.size > 1]
    return mapped(draft, {name: partial(_up_to_two, start) for start, name in enumerate(names)})


def without_long_lists(draft: Draft) -> Iterator[Draft]:
    """A script has a short expression only for numbers that are equal or that count up."""
    floats = (each.astype(np.float64) for each in data_leaves(draft).values() if is_float(each.dtype))
    if any(_ONE_LINE < each.size <= MOST_ELEMENTS and np.diff(each.ravel(), 2).any() for each in floats):
        yield with_small_values(draft)


def with_other_data(draft: Draft) -> Iterator[Draft]:
    """The case with other values and larger sizes, for a fault that the removal of an operand has hidden."""
    for each in (draft, *map(refitted, _larger(draft))):
        yield from (with_small_values(each), next(with_plain_values(each)))


def rescaled(draft: Draft) -> Iterator[Draft]:
    """A constant that is slightly off, such as an epsilon, shows in full on smaller or larger inputs."""
    floats = [name for name, each in data_leaves(draft).items() if is_float(each.dtype)]
    for factor in (1e-3, 100):
        for name in floats[:2]:
            yield mapped(draft, {name: partial(_times, factor)})
    yield with_small_values(draft)


def _times(factor: float, array: Array) -> Array:
    """With six digits, so that 0.1 becomes 0.0001 and not 0.000100000005."""
    return np.char.mod("%.6g", array.astype(np.float64) * factor).astype(np.float64).astype(array.dtype)


def _equal(axes: int, size: int, array: Array) -> Array:
    return resized(array, dict.fromkeys(range(min(axes, array.ndim)), size))


def _with_batch(trace: Trace) -> Draft:
    """The operands of the highest rank get a leading axis, as they would have in a model."""

    def spelled_out(node: Node) -> Node:
        if node.operator != "Transpose" or "perm" in node.attrs:
            return node
        return replace(node, attrs={"perm": list(range(trace.values[0][node.inputs[0]].rank))[::-1]})

    def shifted(knob: Knob) -> list[int]:
        values = [each + (each >= 0) for each in knob.values] if names_axes(knob.name) else knob.values
        return [0] * (knob.name == "perm") + values

    draft = turn_all(map_nodes(draft_of(trace), spelled_out), shifted)
    rank = max((each.ndim for each in data_leaves(draft).values()), default=0)
    return map_data(draft, lambda array: array[None] if array.ndim == rank else array)


def _on_all_axes(trace: Trace) -> Iterator[Draft]:
    """A list of axes names them all, backwards, and the lists that go with it get an entry for each."""
    draft = draft_of(trace)
    for axes in (knob for knob in knobs(draft) if knob.name == "axes" and knob.values):
        rank = trace.values[0][draft.graph.nodes[axes.node].inputs[0]].rank
        changed = turned(draft, axes, list(range(rank))[::-1])
        for knob in knobs(changed):
            if knob.node == axes.node and knob.name in NEUTRAL_ENTRIES:
                rows = np.reshape(knob.values, (-1, len(axes.values)))[:, :1]
                changed = turned(changed, knob, (rows + np.arange(rank) % 2).ravel().tolist())
        yield changed


def silent_forms(trace: Trace) -> Iterator[Draft]:
    """Where two counts are equal, one that is mixed up still fits. A reader turns a size into a value."""
    draft = draft_of(trace)
    for axes in (2, _ALL_AXES):
        yield from with_plain_values(refitted(map_data(draft, partial(_equal, axes, 2))))
    for each in filter(None, (_with_batch(trace).traced(), trace)):
        yield from _on_all_axes(each)
    read = {name for node in draft.graph.nodes for name in node.reads}
    ends = [name for node in draft.graph.nodes for name in node.outputs if name and name not in read]
    alone = [Draft(replace(draft.graph, outputs=declared(trace, [name])), draft.feeds) for name in ends[::-1]]
    for readers in _READERS:
        yield from (reduce(with_readers, readers, each) for each in alone)
    rng = np.random.default_rng(0)
    yield from (varied(draft, rng) for _ in range(12))


def at_other_sizes(draft: Draft) -> Iterator[list[Draft]]:
    """For a few larger sizes, the ways in which the case might take them."""
    sizes = sorted(_sizes(draft) - {0, 1}) or [1]
    shapes: list[tuple[int, ...]] = [each.shape for each in data_leaves(draft).values()]
    for new in (16, 64):
        # Sizes keep their differences and their remainders, since those may be what the failure needs.
        changes = [{size: new + size for size in sizes}, *({size: new + size} for size in sizes)]
        yield [
            each
            for change in changes
            if all(math.prod(change.get(n, n) for n in shape) <= MAX_ELEMENTS for shape in shapes)
            for each in (refitted(map_data(draft, partial(resize_all, change))), with_sizes(draft, change))
        ]
