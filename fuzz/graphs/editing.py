"""Small edits of a draft. They know no operator's rules, so the reference must check the result."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from corpus.dtypes import is_signed
from corpus.graph import Array, Graph, Node, TensorType
from corpus.operators import TYPE_ATTRIBUTES
from corpus.schema import Schema, schema
from fuzz.graphs.cut import Draft, with_leaves
from fuzz.graphs.queries import parameters


def map_nodes(draft: Draft, change: Callable[[Node], Node]) -> Draft:
    return Draft(replace(draft.graph, nodes=tuple(map(change, draft.graph.nodes))), draft.feeds)


def with_node(draft: Draft, old: Node, new: Node) -> Draft:
    return map_nodes(draft, lambda node: new if node is old else node)


def without_attribute(node: Node, name: str) -> Node:
    return replace(node, attrs={key: value for key, value in node.attrs.items() if key != name})


def bypassed(graph: Graph, node: Node, operand: str) -> Graph:
    """Without the node. Whatever read its first output reads this operand instead."""
    rest = replace(graph, nodes=tuple(each for each in graph.nodes if each is not node))
    return rest.renamed(lambda name: operand if name == node.outputs[0] else name)


def trimmed(names: tuple[str, ...]) -> tuple[str, ...]:
    while names and not names[-1]:
        names = names[:-1]
    return names


def leaves(draft: Draft) -> dict[str, Array]:
    """Constants, and the inputs of the first input set."""
    return {**{name: draft.feeds[0][name] for name in draft.graph.inputs}, **draft.graph.constants}


def data_leaves(draft: Draft) -> dict[str, Array]:
    fixed = parameters(draft.graph)
    return {name: array for name, array in leaves(draft).items() if name not in fixed}


def mapped(draft: Draft, changes: Mapping[str, Callable[[Array], Any]]) -> Draft:
    """Change some inputs and constants, in every input set."""
    constants = draft.graph.constants
    with np.errstate(all="ignore"):
        values = {
            name: [
                np.array(change(constants[name] if name in constants else feed[name])) for feed in draft.feeds
            ]
            for name, change in changes.items()
        }
    return with_leaves(draft, values, constants)


def with_values(draft: Draft, values: Mapping[str, Array]) -> Draft:
    """Some inputs and constants get new values in every input set, and keep their types."""

    def replaced(new: Array, old: Array) -> Array:
        return new.astype(old.dtype)

    return mapped(draft, {name: partial(replaced, new) for name, new in values.items()})


def map_data(draft: Draft, change: Callable[[Array], Any]) -> Draft:
    return mapped(draft, dict.fromkeys(data_leaves(draft), change))


def only_set(draft: Draft, index: int) -> Draft:
    """One input set, with every dimension fixed."""
    feed = draft.feeds[index]
    inputs = {name: TensorType.of(feed[name]) for name in draft.graph.inputs}
    return Draft(replace(draft.graph, inputs=inputs), [feed])


class Knob(NamedTuple):
    """Integers that configure a node: an attribute, or an input or constant that is a parameter."""

    node: int
    name: str
    tensor: str | None
    values: list[int]


def is_flag(spec: Schema, name: str, value: Any) -> bool:
    """Whether the attribute is an integer that stands for true or false."""
    return (
        isinstance(value, int)
        and "axis" not in name
        and value in (0, 1)
        and spec.defaults.get(name) in (0, 1)
    )


def knobs(draft: Draft) -> list[Knob]:
    found, arrays = [], leaves(draft)
    for index, node in enumerate(draft.graph.nodes):
        spec = schema(node.operator, draft.graph.opset)
        if spec is None or node.operator == "Constant":
            continue
        for name, value in node.attrs.items():
            numbers = value if isinstance(value, list) else [value]
            flag = is_flag(spec, name, value)
            if all(isinstance(each, int) for each in numbers) and name not in TYPE_ATTRIBUTES and not flag:
                found.append(Knob(index, name, None, numbers))
        for position, tensor in enumerate(node.inputs):
            name = spec.input_name(position)
            counts = position in spec.parameters or name in ("indices", "labels", "target")
            if counts and tensor in arrays and is_signed(arrays[tensor].dtype) and arrays[tensor].size <= 64:
                found.append(Knob(index, name, tensor, arrays[tensor].ravel().tolist()))
    return found


def turned(draft: Draft, knob: Knob, values: list[int]) -> Draft:
    if knob.tensor:

        def change(old: Array) -> Array:
            return np.array(values).astype(old.dtype).reshape(old.shape if old.size == len(values) else -1)

        return mapped(draft, {knob.tensor: change})
    node = draft.graph.nodes[knob.node]
    if not values:
        return with_node(draft, node, without_attribute(node, knob.name))
    value = values if isinstance(node.attrs[knob.name], list) else values[0]
    return with_node(draft, node, replace(node, attrs={**node.attrs, knob.name: value}))


def turn_all(draft: Draft, change: Callable[[Knob], list[int]]) -> Draft:
    for knob in knobs(draft):
        if (values := change(knob)) != knob.values:
            draft = turned(draft, knob, values)
    return draft


def as_inputs(draft: Draft, names: list[str]) -> Draft:
    return with_leaves(draft, {name: [draft.graph.constants[name]] * len(draft.feeds) for name in names}, ())


def as_constants(draft: Draft, names: list[str]) -> Draft:
    return with_leaves(draft, {name: [feed[name] for feed in draft.feeds] for name in names}, names)


def with_copies(draft: Draft, node: Node, positions: Collection[int]) -> Draft:
    """The node reads copies of the inputs or constants that it has at these positions."""
    names = {index: f"{node.inputs[index]}_copy{index}" for index in positions}
    inputs = tuple(names.get(index, name) for index, name in enumerate(node.inputs))
    constants = draft.graph.constants
    values = {
        name: [{**feed, **constants}[node.inputs[index]] for feed in draft.feeds]
        for index, name in names.items()
    }
    fixed = [name for index, name in names.items() if node.inputs[index] in constants]
    return with_leaves(with_node(draft, node, replace(node, inputs=inputs)), values, fixed)


def resized(array: Array, sizes: Mapping[int, int]) -> Array:
    """With new sizes for some axes. Elements are repeated or dropped, so they stay within their domain."""
    for axis, size in sizes.items():
        if array.shape[axis]:
            array = np.take(array, np.arange(size), axis, mode="wrap")
        else:
            array = np.ones((*array.shape[:axis], size, *array.shape[axis + 1 :]), array.dtype)
    return array


def resize_all(sizes: dict[int, int], array: Array) -> Array:
    return resized(array, {axis: sizes[size] for axis, size in enumerate(array.shape) if size in sizes})
