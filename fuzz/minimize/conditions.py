"""Candidates that do without one condition. If all of them pass, the failure needs it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from onnx import helper

from corpus.graph import Array, DType, Graph, Node
from corpus.pattern import Condition
from corpus.schema import schema
from fuzz.cut import Draft, cut, declared, draft_of, with_leaves
from fuzz.identity import labelled
from fuzz.minimize.editing import (
    Knob,
    data_leaves,
    knobs,
    leaves,
    map_data,
    mapped,
    only_set,
    trimmed,
    turn_all,
    turned,
    with_node,
    without_attribute,
)
from fuzz.strategies.dynamic import resized
from fuzz.traits import HUGE, TYPE_ATTRIBUTES, is_huge, type_class
from oracles.evaluate import Trace

# A bug in several classes of type is filed under the first. Within a class, any member may stand for it.
CLASSES = ("float32", "float64", "integer", "float16", "bool")
_STAND_INS = tuple(map(np.dtype, ("float32", "float64", "int32", "int64", "uint8", "float16")))


def without(source: Trace, condition: Condition) -> Iterator[Draft]:
    key, value = condition
    draft = draft_of(source)
    label, _, name = key.rpartition(".")
    if key == "dtype" or name in TYPE_ATTRIBUTES:
        yield from _retypings(source, value)
    if label:
        node = next(node for node, each in labelled(source.graph).items() if each == label)
        yield from _without_on_node(source, node, name, value)
    elif key == "values":
        changes = [_finite] if value == "non-finite" else [partial(_modest, 3), partial(_modest, 3.3)]
        yield from (map_data(draft, change) for change in changes)
    elif value == "constant output":
        yield cut(source, [])
    elif value == "unnamed output":
        yield Draft(
            replace(draft.graph, nodes=tuple(map(_with_named_outputs, draft.graph.nodes))), draft.feeds
        )
    elif value == "dynamic":
        yield from (only_set(draft, index) for index in range(len(draft.feeds)))
    elif value == "unnamed":
        nodes = tuple(replace(node, inputs=trimmed(node.inputs)) for node in draft.graph.nodes)
        yield Draft(replace(draft.graph, nodes=nodes), draft.feeds)
    elif value == "scalar":
        firsts = {node.inputs[0] for node in draft.graph.nodes if node.inputs} & data_leaves(draft).keys()
        yield mapped(draft, dict.fromkeys(sorted(firsts), np.atleast_1d))
    elif value == "empty":
        filled = [index for index, feed in enumerate(draft.feeds) if all(a.size for a in feed.values())]
        if 1 < len(filled) < len(draft.feeds):
            yield Draft(draft.graph, [draft.feeds[index] for index in filled])
        for size in (2, 1):
            grown = map_data(draft, partial(resize_all, {0: size}))
            yield grown
            yield turn_all(
                grown, lambda knob: [each or 1 for each in knob.values] if _is_size(knob) else knob.values
            )


def _with_named_outputs(node: Node) -> Node:
    stem = max(node.outputs)
    return replace(node, outputs=tuple(name or f"{stem}_{i}" for i, name in enumerate(node.outputs)))


def _is_size(knob: Knob) -> bool:
    return knob.name in ("shape", "repeats", "split", "sizes", "input", "K")


def _without_on_node(source: Trace, node: Node, name: str, value: str) -> Iterator[Draft]:
    draft, graph = draft_of(source), source.graph
    spec = schema(node.op, graph.opset)
    assert spec
    tensors = [each for index, each in enumerate(node.inputs) if each and spec.input_name(index) == name]
    if name == "outputs":
        yield from _fewer_outputs(source, node, spec.min_outputs)
    elif name == "Constant":
        yield cut(source, [n for n in graph.nodes if n.op == "Constant" and n.outputs[0] in node.inputs])
    elif value == "unchanged":
        factors = [each for each in node.inputs[2:] if each in leaves(draft)]
        yield mapped(draft, dict.fromkeys(factors, partial(_tripled, "axes" in node.attrs)))
    elif name == "operand":
        data = [each for index, each in enumerate(node.inputs) if index not in spec.parameters]
        yield as_inputs(draft, [each for each in data if each in graph.constants])
    elif value == "not constant":
        if tensors[0] in graph.inputs:
            yield with_leaves(draft, {tensors[0]: [feed[tensors[0]] for feed in draft.feeds]}, tensors)
        else:
            yield cut(source, [graph.producers()[tensors[0]]], constants=True)
    elif value in ("negative", "huge"):
        shape = source.values[0][next(filter(None, node.inputs))].shape
        for knob in knobs(draft):
            if graph.nodes[knob.node] is node and knob.name == name:
                yield from (turned(draft, knob, each) for each in _ordinary(knob.values, value, shape))
    elif value == "zero":
        yield with_node(draft, node, replace(node, attrs={**node.attrs, name: 0.75}))
    elif name in node.attrs:
        yield with_node(draft, node, without_attribute(node, name))
    else:
        inputs = tuple("" if spec.input_name(i) == name else each for i, each in enumerate(node.inputs))
        yield with_node(draft, node, replace(node, inputs=trimmed(inputs)))


def _tripled(only_resized: bool, factors: Array) -> Array:
    """Resize's scales or sizes. Most kernels leave the batch and the channels alone."""
    kept = 0 if only_resized or factors.size < 3 else 2
    return np.concatenate([factors[:kept], factors[kept:] * 3])


def as_inputs(draft: Draft, names: list[str]) -> Draft:
    return with_leaves(draft, {name: [draft.graph.constants[name]] * len(draft.feeds) for name in names}, ())


def _fewer_outputs(source: Trace, node: Node, count: int) -> Iterator[Draft]:
    draft, dropped, first = draft_of(source), set(node.outputs[count:]), node.outputs[0]
    if first and all(dropped.isdisjoint(each.reads) for each in draft.graph.nodes):
        graph = with_node(draft, node, replace(node, outputs=node.outputs[:count])).graph
        outputs = {name: kind for name, kind in graph.outputs.items() if name not in dropped}
        yield Draft(replace(graph, outputs=outputs or declared(source, [first])), draft.feeds)


def _ordinary(values: list[int], trait: str, shape: tuple[int, ...]) -> Iterator[list[int]]:
    """First the numbers that may mean the same: an axis plus the rank, an index plus the size."""
    if trait == "huge":
        for size in (max(shape, default=0) + 1, 1):
            yield [each if abs(each) < HUGE else size if each > 0 else -size for each in values]
        return
    for shift in dict.fromkeys((len(shape), *shape, len(shape) + 1)):
        yield [each if each >= 0 else max(each + shift, 0) for each in values]
    yield [each if each >= 0 else min(-each, 3) for each in values]
    yield [max(each, 0) for each in values]


def _finite(array: Array) -> Array:
    if array.dtype.kind != "f":
        return array
    return np.nan_to_num(array, nan=1, posinf=60000, neginf=-60000)


def _modest(size: float, array: Array) -> Array:
    return np.where(is_huge(array, array.dtype), np.where(array < 0, -size, size).astype(array.dtype), array)


def _retypings(source: Trace, name: str) -> Iterator[Draft]:
    olds = dict.fromkeys(
        value.dtype for value in source.values[0].values() if type_class(value.dtype) == name
    )
    for new in _STAND_INS:
        if name in CLASSES and CLASSES.index(type_class(new)) < CLASSES.index(name):
            yield from (retyped(draft_of(source), old, new) for old in olds)


def retyped(draft: Draft, old: DType, new: DType) -> Draft:
    """Every leaf of one type in another, unless a node that reads it cannot take that, as with indices."""
    graph, stuck = draft.graph, set()
    for node in graph.walk():
        if (spec := schema(node.op, graph.opset)) and node.inputs:
            allowed = [
                spec.input_types[min(index, len(spec.inputs) - 1)] for index in range(len(node.inputs))
            ]
            stuck |= {name for name, types in zip(node.inputs, allowed) if new not in types}
    pool = leaves(draft) if any(node.op == "Range" for node in graph.nodes) else data_leaves(draft)
    names = [name for name, array in pool.items() if array.dtype == old and name not in stuck]
    graph, feeds = mapped(draft, dict.fromkeys(names, partial(_converted, new)))
    return Draft(_with_types(graph, old, new), feeds)


def _with_types(graph: Graph, old: DType, new: DType) -> Graph:
    codes = helper.np_dtype_to_tensor_dtype(old), helper.np_dtype_to_tensor_dtype(new)

    def attribute(node: Node, name: str) -> object:
        value = node.attrs[name]
        if name in TYPE_ATTRIBUTES and value == codes[0]:
            return codes[1]
        if node.op == "ConstantOfShape" and value.dtype == old:
            return _converted(new, value)
        return value

    nodes = (
        replace(node, attrs={name: attribute(node, name) for name in node.attrs}) for node in graph.nodes
    )
    return replace(graph, nodes=tuple(nodes))


def _converted(new: DType, array: Array) -> Array:
    """The limits of one integer type become those of the other."""
    with np.errstate(all="ignore"):
        if new.kind not in "iu":
            return array.astype(new)
        info = np.iinfo(new)
        data = np.nan_to_num(array.astype(np.float64), nan=1)
        result = np.clip(np.ceil(np.abs(data)) * (np.sign(data) if info.min else 1), info.min, info.max // 2)
        result = np.asarray(result).astype(new)
        if array.dtype.kind in "iu":
            result[array == np.iinfo(array.dtype).max] = info.max
            result[(array == np.iinfo(array.dtype).min) & (array != 0)] = info.min
        return result


def resize_all(sizes: dict[int, int], array: Array) -> Array:
    return resized(array, {axis: sizes[size] for axis, size in enumerate(array.shape) if size in sizes})


def shaken(draft: Draft, rng: np.random.Generator) -> Draft:
    """With other sizes, parameters and values, to make up for an edit that was invalid or unlucky."""
    present = sorted({size for array in data_leaves(draft).values() for size in array.shape if size})
    form = rng.integers(4)
    if form and len(draft.feeds) == 1:
        equal = int(rng.integers(1, 5))
        sizes = {
            size: equal if form == 1 else int(rng.integers(1 if size == 1 else 2, 6)) for size in present
        }
        draft = map_data(draft, partial(resize_all, sizes))

    def nearby(knob: Knob) -> list[int]:
        if "ax" in knob.name or knob.name == "perm" or rng.random() < 0.5:
            return knob.values
        return [
            v if abs(v) >= HUGE else -int(rng.integers(1, 4)) if v < 0 else int(rng.integers(4))
            for v in knob.values
        ]

    def refilled(array: Array) -> Array:
        if array.size == 1 or (
            array.dtype.kind != "f" and array.min(initial=0) >= 0 and array.max(initial=0) < 2
        ):
            return array
        fresh = rng.integers(1, 10, array.shape) * (
            rng.choice([1, -1], array.shape) if array.dtype.kind != "u" else 1
        )
        return np.where(is_huge(array, array.dtype), array, fresh.astype(array.dtype))

    draft = turn_all(draft, nearby)
    indices = {knob.tensor for knob in knobs(draft)}
    names = [name for name in data_leaves(draft) if name not in indices]
    return mapped(draft, dict.fromkeys(names, refilled)) if rng.random() < 0.7 else draft
