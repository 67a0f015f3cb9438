"""Candidates with smaller tensors, fewer attributes and plainer numbers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from corpus.cycles import cycle_of
from corpus.dtypes import is_float, is_signed, is_unsigned, kind_of
from corpus.failure import Failure
from corpus.graph import Array, Node, is_large
from corpus.operators import is_quantizing, names_axes
from corpus.schema import schema
from fuzz.graphs.bodies import constants_in, loosened, with_body_constants
from fuzz.graphs.converting import retyped
from fuzz.graphs.cut import Draft, draft_of
from fuzz.graphs.editing import (
    Knob,
    as_inputs,
    data_leaves,
    knobs,
    leaves,
    map_data,
    map_nodes,
    mapped,
    resize_all,
    resized,
    trimmed,
    turn_all,
    turned,
    with_node,
    without_attribute,
)
from fuzz.graphs.queries import HUGE, parameters
from fuzz.graphs.resizing import with_sizes
from oracles.evaluate import Trace

_FEW = 16


def _smaller(size: int) -> list[int]:
    """The sizes to try in its place. An even half is among them, since a head size must often be even."""
    steps = (1, 2, size // 4 * 2 * (size > 8), (size + 1) // 2, size - 1)
    return [each for each in dict.fromkeys(steps) if 0 < each < size]


def _part(array: Array, axes: list[int], size: int, back: bool) -> Array:
    part = slice(-size, None) if back else slice(size)
    return array[tuple(part if axis in axes else slice(None) for axis in range(array.ndim))]


def _all_axes(old: int, new: int, back: bool, array: Array) -> Array:
    return _part(array, [axis for axis, size in enumerate(array.shape) if size == old], new, back)


def _from_right(place: int, old: int, new: int, back: bool, array: Array) -> Array:
    axis = array.ndim - place
    return _part(array, [axis] if axis >= 0 and array.shape[axis] == old else [], new, back)


def _replaced(old: int, new: int, knob: Knob) -> list[int]:
    return knob.values if names_axes(knob.name) else [new if v == old else v for v in knob.values]


def _lowered(step: int, knob: Knob) -> list[int]:
    """A bound of a Slice keeps its distance from the end of its axis, and a Split's longest part shrinks."""
    if knob.name == "split" and knob.values:
        longest = knob.values.index(max(knob.values))
        return [v - step * (index == longest) for index, v in enumerate(knob.values)]
    return [v - step * (knob.name in ("starts", "ends") and step <= v < HUGE) for v in knob.values]


def sizes(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """Dimensions that are tied by size, then those tied by broadcasting, then each alone."""
    draft = draft_of(trace)
    if len(draft.feeds) > 2:
        yield from (Draft(draft.graph, [draft.feeds[0], feed]) for feed in draft.feeds[1:])
    arrays = data_leaves(draft)
    if any(is_large(each.shape) and cycle_of(each) is not None for each in arrays.values()):
        yield from large_sizes(trace, failure)  # since a slice of a cycle is none
        return
    places = sorted({(size, a.ndim - axis) for a in arrays.values() for axis, size in enumerate(a.shape)})[
        ::-1
    ]
    for old in dict.fromkeys(size for size, _ in places):
        for new in _smaller(old):
            for back in (False, True):
                smaller = map_data(draft, partial(_all_axes, old, new, back))
                yield smaller
                yield turn_all(smaller, partial(_replaced, old, new))
                yield turn_all(smaller, partial(_lowered, old - new))
    for old, place in places:
        for new in _smaller(old):
            for back in (False, True):
                change = partial(_from_right, place, old, new, back)
                yield map_data(draft, change)
                if len(arrays) > 1:
                    yield from (mapped(draft, {name: change}) for name in arrays)


def factors(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """Sizes lose a common factor together, as a head size of 17 and weights of 3 * 17 must."""
    draft = draft_of(trace)
    sizes = _sizes_above_two(draft)
    if not sizes or is_large(sizes[:1]):
        return
    primes = [n for n in range(sizes[0], 1, -1) if all(n % each for each in range(2, n))]
    for prime, new in product(primes, (2, 1)):
        smaller = {size: size // prime * new for size in sizes if not size % prime and new < prime}
        if max(smaller, default=0) > prime:  # otherwise the pass `sizes` has tried it
            yield from (with_sizes(draft, smaller), map_data(draft, partial(resize_all, smaller)))


def _sizes_above_two(draft: Draft) -> list[int]:
    """Of the data's axes, the largest first."""
    found = {size for array in data_leaves(draft).values() for size in array.shape if size > 2}
    return sorted(found, reverse=True)


def halves(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """Each size halved, the largest first. Bisecting `sizes` gets nowhere if a size of 1 passes."""
    draft = draft_of(trace)
    yield from (with_sizes(draft, {size: (size + 1) // 2}) for size in _sizes_above_two(draft))


def _without_run(size: int, run: slice, array: Array) -> Array:
    for axis in (axis for axis, each in enumerate(array.shape) if each == size):
        array = np.delete(array, run, axis)
    return array


def middles(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """Without a part of the longest axis, for a failure that needs elements at both of its ends.

    The part's length is a multiple of eight, so the other elements keep their places in a SIMD register.
    """
    draft = draft_of(trace)
    for size in (each for each in _sizes_above_two(draft)[:1] if _FEW <= each <= 16 * _FEW):
        for length in (each for each in (128, 64, 32, 16, 8) if each < size):
            for start in range(0, size - length + 1, max(length // 4, 4)):
                yield map_data(draft, partial(_without_run, size, slice(start, start + length)))


def large_sizes(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """For a case that is not small. A size that the failure needs goes down to its threshold.

    Taking off powers of two, the largest first, keeps the remainders that tell a kernel's paths apart.
    """
    draft = draft_of(trace)
    if not any(is_large(array.shape) for array in data_leaves(draft).values()):
        return
    sizes = _sizes_above_two(draft)
    for old in sizes:
        yield from (with_sizes(draft, {old: new}) for new in (2, old % 32 + 32) if new < old)
    for old in sizes:
        yield from (
            with_sizes(draft, {old: old - 2**power}) for power in reversed(range((old - 1).bit_length()))
        )


def ranks(trace: Trace, failure: Failure) -> Iterator[Draft]:
    draft = draft_of(trace)
    arrays = data_leaves(draft)
    for rank in sorted({array.ndim for array in arrays.values() if array.ndim > 1}, reverse=True):
        for axis in range(rank):
            for least in dict.fromkeys((rank - axis, rank)):
                smaller = map_data(draft, partial(_without_axis, rank - axis, max(least, 2)))
                yield _renumbered(smaller, axis, rank)
                yield smaller
                if any(node.op == "If" for node in draft.graph.nodes):
                    yield map_nodes(smaller, partial(_branches_without_axis, rank - axis, max(least, 2)))
    for name, array in arrays.items():
        if array.ndim > 1:
            yield mapped(draft, {name: partial(_without_axis, array.ndim, 2)})


def _without_axis(place: int, least: int, array: Array) -> Array:
    return np.take(resized(array, {array.ndim - place: 1}), 0, -place) if array.ndim >= least else array


def _branches_without_axis(place: int, least: int, node: Node) -> Node:
    """The constants of an If lose the axis too, and its results are declared with one axis less."""
    if node.op != "If":
        return node
    names = [name for body in node.subgraphs for name in constants_in(body).keys() - parameters(body)]
    node = with_body_constants(node, partial(_without_axis, place, least), names)
    return replace(node, attrs={key: loosened(body, -1) for key, body in node.attrs.items()})


def _renumbered(draft: Draft, axis: int, rank: int) -> Draft:
    """Adjust the lists that have an entry for each axis, or that name axes, to the loss of one."""
    listed = {knob.node: knob.values for knob in knobs(draft) if knob.name == "axes"}

    def change(knob: Knob) -> list[int]:
        values = knob.values
        if knob.name in ("axes", "axis", "perm"):
            kept = [v for v in values if v % rank != axis or knob.name == "axis"]
            return [v - (v > axis) if v >= 0 else v + (v + rank < axis) for v in kept]
        spans = (
            [[v % rank for v in listed[knob.node]]] if knob.node in listed else [range(rank), range(2, rank)]
        )
        for axes in spans:
            if axes and len(values) == len(axes) * (2 if knob.name == "pads" else 1):
                return [v for i, v in enumerate(values) if axes[i % len(axes)] != axis]
        return values

    def without_entries(array: Array) -> Array:
        return np.delete(array.reshape(-1, rank), axis, 1).ravel() if not array.size % rank else array

    # A Resize also has floats for each axis.
    resizes = (node for node in draft.graph.nodes if node.op == "Resize" and "axes" not in node.attrs)
    lists = leaves(draft).keys() & {name for node in resizes for name in node.inputs[1:3]}
    return mapped(turn_all(draft, change), dict.fromkeys(sorted(lists), without_entries))


def is_unusual(array: Array) -> bool:
    return is_unsigned(array.dtype) or (is_signed(array.dtype) and array.dtype.itemsize < 4)


def settings(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """Fewer attributes, constants and operands; usual integer types; shorter lists; smaller integers."""
    draft = draft_of(trace)
    for dtype in dict.fromkeys(array.dtype for array in data_leaves(draft).values() if is_unusual(array)):
        yield retyped(draft, dtype, np.dtype(np.int32))
    for node in draft.graph.nodes:
        yield from (with_node(draft, node, without_attribute(node, name)) for name in node.attrs)
        spec, count = schema(node.operator, draft.graph.opset), len(node.inputs)
        yield with_node(draft, node, replace(node, inputs=trimmed(node.inputs)))
        for name in node.attrs.keys() & {"value_floats", "value_ints"}:
            yield from (
                with_node(draft, node, replace(node, attrs={name: node.attrs[name][:n]})) for n in (1, 2)
            )
        # Some optional inputs, such as cos_cache and sin_cache, can be removed only as a pair.
        if spec and spec.optional >= {count - 2, count - 1}:
            yield with_node(draft, node, replace(node, inputs=node.inputs[:-2]))
        if spec and spec.variadic and not node.subgraphs:
            # A quantized operand goes together with its scale and its zero point.
            width = 3 if is_quantizing(node.op) else 1
            for index in range(count % width, count, width):
                yield with_node(
                    draft, node, replace(node, inputs=node.inputs[:index] + node.inputs[index + width :])
                )
    yield from (as_inputs(draft, [name]) for name in data_leaves(draft) if name in draft.graph.constants)
    for knob in knobs(draft):
        values = knob.values
        if knob.name in ("axes", "shape", "input") and len(values) > 1:
            yield from (turn_all(draft, partial(_without_entry, knob, index)) for index in range(len(values)))
        for plain in (0, 1):
            yield turned(draft, knob, [plain] * len(values))
        for index, value in enumerate(values[:_FEW]):
            sign = -1 if value < 0 else 1
            for new in (0, *_smaller(abs(value))) if abs(value) < HUGE else (0, 1, 2):
                yield turned(draft, knob, [*values[:index], sign * new, *values[index + 1 :]])


def _without_entry(lead: Knob, index: int, knob: Knob) -> list[int]:
    count = len(lead.values)
    if knob.node != lead.node or len(knob.values) != count * (2 if knob.name == "pads" else 1):
        return knob.values
    return [value for at, value in enumerate(knob.values) if at % count != index]


def counting(array: Array) -> Array:
    return (np.arange(array.size) % 99 + 1).reshape(array.shape).astype(array.dtype)


def _rounded(digits: int, array: Array) -> Array:
    """Adding 0 turns a negative zero into a plain one."""
    return (
        np.where(np.abs(array) < HUGE / 100, np.round(array, digits) + 0, array)
        if is_float(array.dtype)
        else array
    )


def _set(part: slice, value: int, array: Array) -> Array:
    array = array.copy()
    array.reshape(-1)[part] = value
    return array


def float_parameters(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """A parameter such as the scales of a Resize is only rounded, or made 1 along an axis."""
    draft = draft_of(trace)
    data = data_leaves(draft)
    for name, array in leaves(draft).items():
        if name not in data and is_float(array.dtype):
            if awkwardness(array):
                yield from (mapped(draft, {name: partial(_rounded, digits)}) for digits in (0, 1))
            places = range(array.size) if array.ndim == 1 else ()
            yield from (mapped(draft, {name: partial(_set, slice(i, i + 1), 1)}) for i in places)


def values(trace: Trace, failure: Failure) -> Iterator[Draft]:
    draft = draft_of(trace)
    changes: list[Callable[[Array], Array]] = [
        counting,
        lambda a: -counting(a) if kind_of(a.dtype) in "fi" else a,
        partial(_rounded, 0),
        np.ones_like,
        partial(_rounded, 1),
        lambda a: np.full_like(a, 2),
    ]
    # Numbers that are plain already may be what a pattern is made of, such as the 2 in a square. To change
    # them could set off another bug.
    awkward = {name: array for name, array in data_leaves(draft).items() if awkwardness(array)}
    yield from (mapped(draft, dict.fromkeys(awkward, change)) for change in changes[:3])
    yield from float_parameters(trace, failure)
    for name, array in awkward.items():
        yield from (mapped(draft, {name: change}) for change in changes)
        step = max(array.size // 4, 1) if array.size > _FEW else 1
        for start in range(0, array.size, step):
            yield from (mapped(draft, {name: partial(_set, slice(start, start + step), v)}) for v in (1, 0))


def awkwardness(array: Array) -> int:
    """How hard the numbers are to check by eye. Nobody checks a large array so, and it stays a cycle."""
    if is_large(array.shape):
        return 0
    data = array.astype(np.float64)
    with np.errstate(all="ignore"):
        tenths = np.abs(data * 10 - np.rint(data * 10)) < 1e-2
        # A long array is easy to read only if its numbers are equal or consecutive.
        steps = np.diff(data.ravel()) if array.size > 2 * _FEW else np.zeros(1)
        is_long = bool(steps.any() and (steps != 1).any())
        is_arbitrary = array.size == 1 and abs(data.item()) >= 10
        each = 1 * np.signbit(data) + 2 * (data != np.rint(data)) + 4 * ~tenths + 4 * ~(np.abs(data) < 100)
        return is_long + is_arbitrary + int(np.sum(each))
