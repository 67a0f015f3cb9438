"""What is out of the ordinary about a node. The traits that a failure needs are its bug's conditions.

The ordinary node works on float32 inputs of a few finite elements, has constant parameters from zero up,
and has no optional attribute, input or output. Traits are coarse on purpose: one bug must have the same
ones whichever case found it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import helper

from corpus.graph import DType, Graph, Node
from corpus.pattern import Condition
from corpus.schema import Schema, schema
from oracles.evaluate import Trace
from oracles.value import FLOAT32, Value

HUGE = 2**15 - 1
TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype")
# Pairs of settings that one piece of code serves.
_MIRRORED = {"SAME_UPPER": "SAME", "SAME_LOWER": "SAME", "not_larger": "set", "not_smaller": "set"}
# Conditions with these keys hold if any node of the pattern has them.
SHARED = ("dtype", "values", "shape", "inputs", "graph")


def type_class(dtype: DType) -> str:
    return "integer" if dtype.kind in "iu" else dtype.name


def constant_names(graph: Graph) -> set[str]:
    return {*graph.constants, *(node.outputs[0] for node in graph.nodes if node.op == "Constant")}


def main_input(node: Node, spec: Schema) -> str:
    """The input that sets the node's type: the second for Where, since its first is always bool."""
    given = [i for i, name in enumerate(node.inputs[: len(spec.inputs)]) if name]
    index = next((i for i in given if len(spec.input_types[i]) > 1), None)
    return node.outputs[0] if index is None else node.inputs[index]


def traits(source: Trace, node: Node, constants: set[str], values: bool = True) -> frozenset[Condition]:
    """`constants` are the graph's `constant_names`. Without `values`, no data is scanned."""
    spec = schema(node.op, source.graph.opset)
    if spec is None or node.op == "Constant":
        return frozenset()
    found = {trait for name, value in node.attrs.items() for trait in _of_attribute(spec, name, value)}
    for index, name in enumerate(node.inputs):
        formal = spec.input_name(index)
        if not name:
            if not any(node.inputs[index:]):
                found.add(("inputs", "unnamed"))
            continue
        if index in spec.optional:
            found.add((formal, "set"))
        if name in constants and name not in source.graph.constants:
            forms = source.graph.producers()[name].attrs
            found.update(("Constant", form.removesuffix("s")) for form in forms if form != "value")
        runs = [scope[name] for scope in source.values]
        if index in spec.parameters:
            found.update((formal, tag) for tag in _of_numbers(runs[0].data))
            if name not in constants:
                found.add((formal, "not constant"))
            continue
        if name in constants:
            found.add(("operand", "constant"))
        if formal == "indices" and (runs[0].data < 0).any():
            found.add((formal, "negative"))
        if not runs[0].rank and index == 0:
            found.add(("shape", "scalar"))
        if any(not value.size for value in runs):
            found.add(("shape", "empty"))
        if any(value.shape != runs[0].shape for value in runs):
            found.add(("inputs", "dynamic"))
        if values:
            found.update(("values", tag) for value in runs for tag in _of_data(value))
    main = source.values[0].get(main_input(node, spec))
    if main is not None and main.dtype != FLOAT32:
        found.add(("dtype", type_class(main.dtype)))
    if any(not scope[name].size for scope in source.values for name in node.outputs if name):
        found.add(("shape", "empty"))
    if node.op == "Resize" and main and _keeps_a_size(main.shape, source.values[0][node.outputs[0]].shape):
        found.add(("size", "unchanged"))
    if len(node.outputs) > spec.min_outputs:
        found.add(("outputs", "several"))
    if "" in node.outputs:
        found.add(("graph", "unnamed output"))
    if not constants.isdisjoint(source.graph.outputs):  # as rewriters leave them
        found.add(("graph", "constant output"))
    return frozenset(found)


def _keeps_a_size(before: tuple[int, ...], after: tuple[int, ...]) -> bool:
    """The batch and the channels do not count, nor an axis of 1 beside one that changes."""
    pairs = list(zip(before, after))[2 if len(before) > 2 else 0 :]
    return before == after or any(old == new > 1 for old, new in pairs)


def _of_attribute(spec: Schema, name: str, value: Any) -> Iterator[Condition]:
    if isinstance(value, Graph | np.ndarray) or value == spec.defaults.get(name):
        return
    if name in TYPE_ATTRIBUTES:
        if value and (dtype := helper.tensor_dtype_to_np_dtype(value)) != FLOAT32:
            yield name, type_class(dtype)
    elif isinstance(value, str) and name != "equation":
        yield name, _MIRRORED.get(value, value)
    elif isinstance(value, int) and "axis" not in name and {value, spec.defaults.get(name)} == {0, 1}:
        yield name, str(value)
    else:
        if name not in spec.required:
            yield name, "set"
        if isinstance(value, float) and not value:
            yield name, "zero"
        if np.asarray(value).dtype.kind == "i":
            yield from ((name, tag) for tag in _of_numbers(np.asarray(value)))


def _of_numbers(data: np.ndarray) -> Iterator[str]:
    numbers = data.ravel().tolist()
    if any(number < 0 for number in numbers):
        yield "negative"
    if any(abs(number) >= HUGE for number in numbers):
        yield "huge"


def is_huge(data: np.ndarray, dtype: DType) -> np.ndarray:
    """Large, not finite, or at the limit of a narrow type."""
    limit = min(HUGE, np.iinfo(dtype).max) if dtype.kind in "iu" else HUGE
    return np.asarray(~(np.abs(data.astype(np.float64)) < limit))


def _of_data(value: Value) -> Iterator[str]:
    if is_huge(value.data, value.dtype).any():
        yield "huge"
        if not np.isfinite(value.data).all():
            yield "non-finite"
