"""The same graph in another element type, or at another opset."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from onnx import helper

from corpus.dtypes import DType, is_integer, limits
from corpus.graph import Array, Graph, Node, TensorType
from corpus.operators import TYPE_ATTRIBUTES, TYPED_BY_PARAMETERS
from corpus.schema import schema
from fuzz.graphs.cut import Draft
from fuzz.graphs.editing import data_leaves, leaves, mapped


def retyped(draft: Draft, old: DType, new: DType) -> Draft:
    """Every leaf of one type in another, unless a node that reads it cannot take that, as with indices."""
    graph, stuck = draft.graph, set()
    for node in graph.walk():
        if (spec := schema(node.operator, graph.opset)) and node.inputs:
            allowed = [
                spec.input_types[min(index, len(spec.inputs) - 1)] for index in range(len(node.inputs))
            ]
            stuck |= {name for name, types in zip(node.inputs, allowed) if new not in types}
    with_parameters = not is_integer(old) or any(node.operator in TYPED_BY_PARAMETERS for node in graph.nodes)
    pool = leaves(draft) if with_parameters else data_leaves(draft)
    names = [name for name, array in pool.items() if array.dtype == old and name not in stuck]
    graph, feeds = mapped(draft, dict.fromkeys(names, partial(_converted, new)))
    return Draft(_with_types(graph, old, new), feeds)


def _with_types(graph: Graph, old: DType, new: DType) -> Graph:
    codes = helper.np_dtype_to_tensor_dtype(old), helper.np_dtype_to_tensor_dtype(new)

    def attribute(node: Node, name: str) -> object:
        value = node.attrs[name]
        if name in TYPE_ATTRIBUTES and value == codes[0]:
            return codes[1]
        if node.operator == "ConstantOfShape" and value.dtype == old:
            return _converted(new, value)
        return body(value) if isinstance(value, Graph) else value

    def declared(kinds: Mapping[str, TensorType]) -> dict[str, TensorType]:
        return {name: kind._replace(dtype=new) if kind.dtype == old else kind for name, kind in kinds.items()}

    def body(inner: Graph) -> Graph:
        constants = {k: _converted(new, v) if v.dtype == old else v for k, v in inner.constants.items()}
        inner = _with_types(inner, old, new)
        return replace(
            inner, inputs=declared(inner.inputs), constants=constants, outputs=declared(inner.outputs)
        )

    nodes = (
        replace(node, attrs={name: attribute(node, name) for name in node.attrs}) for node in graph.nodes
    )
    return replace(graph, nodes=tuple(nodes))


def _converted(new: DType, array: Array) -> Array:
    """The limits of one integer type become those of the other."""
    with np.errstate(all="ignore"):
        if not is_integer(new):
            return array.astype(new)
        info = limits(new)
        data = np.nan_to_num(array.astype(np.float64), nan=1)
        result = np.clip(np.ceil(np.abs(data)) * (np.sign(data) if info.min else 1), info.min, info.max // 2)
        result = np.asarray(result).astype(new)
        if is_integer(array.dtype):
            result[array == limits(array.dtype).max] = info.max
            result[(array == limits(array.dtype).min) & (array != 0)] = info.min
        return result


def at_opset(draft: Draft, opset: int) -> Draft:
    """Lists move between attribute and constant input where the two opsets differ in that."""
    return Draft(_graph_at(opset, draft.graph), draft.feeds)


def _graph_at(opset: int, graph: Graph) -> Graph:
    """Its bodies too, since the reference evaluates each at the opset that it has."""
    nodes, constants = [], dict(graph.constants)
    for node in graph.nodes:
        old, new = schema(node.operator, graph.opset), schema(node.operator, opset)
        attrs = {k: _graph_at(opset, v) if isinstance(v, Graph) else v for k, v in node.attrs.items()}
        if not old or not new or new.variadic:
            nodes.append(replace(node, attrs=attrs) if node.subgraphs else node)
            continue
        inputs = dict(enumerate(node.inputs))
        for name in attrs.keys() & new.inputs:
            inputs[new.inputs.index(name)] = tensor = f"{node.outputs[0]}_{name}"
            constants[tensor] = np.array(attrs.pop(name))
        for index, tensor in enumerate(node.inputs):
            if old.input_name(index) in new.attributes and tensor in graph.constants:
                attrs[old.input_name(index)] = graph.constants[inputs.pop(index)].tolist()
        names = tuple(inputs.get(index, "") for index in range(max(inputs, default=-1) + 1))
        nodes.append(replace(node, inputs=names, attrs=attrs))
    return replace(graph, nodes=tuple(nodes), constants=constants, opset=opset)
