"""The conditions that are on one node, such as an attribute's value or a parameter that is not constant."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from onnx import helper

from corpus.dtypes import FLOAT32
from corpus.finding import Finding
from corpus.graph import Array, Node
from corpus.operators import MIRRORED_VALUES, NEUTRAL_ENTRIES, TYPE_ATTRIBUTES
from corpus.pattern import Condition
from fuzz.graphs.cut import Draft, cut, declared
from fuzz.graphs.editing import (
    as_constants,
    as_inputs,
    is_flag,
    knobs,
    leaves,
    map_data,
    mapped,
    trimmed,
    turn_all,
    turned,
    with_node,
    without_attribute,
)
from fuzz.graphs.queries import HUGE
from fuzz.grouping.case_conditions import retypings, type_class
from fuzz.grouping.conditions import ConditionKind, NodeInCase


def without_setting(draft: Draft, at: NodeInCase, name: str) -> Draft:
    """Without an attribute or an optional input of the node."""
    node = at.node
    if name in node.attrs:
        return with_node(draft, node, without_attribute(node, name))
    inputs = tuple("" if at.spec.input_name(i) == name else each for i, each in enumerate(node.inputs))
    # A last input that was already named "" is a condition of its own, and stays.
    return with_node(draft, node, replace(node, inputs=trimmed(inputs) if all(node.inputs[-1:]) else inputs))


class Setting(ConditionKind):
    """An optional input or attribute is given. A word or a flag keeps its value, and all else is "set"."""

    def found(self, at: NodeInCase) -> Iterator[tuple[str, str]]:
        yield from ((each.formal, "set") for each in at.inputs if each.position in at.spec.optional)
        for name, value in at.attributes.items():
            if name in TYPE_ATTRIBUTES:
                if value and (dtype := helper.tensor_dtype_to_np_dtype(value)) != FLOAT32:
                    yield name, type_class(dtype)
            elif isinstance(value, str) and name != "equation":
                yield name, MIRRORED_VALUES.get(value, value)
            elif is_flag(at.spec, name, value):
                yield name, str(value)
            elif name not in at.spec.required:
                yield name, "set"

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        name = condition.name
        if name in TYPE_ATTRIBUTES:
            yield from retypings(at.trace, condition.value)
        yield (plain := without_setting(_for_every_axis(at) if name == "axes" else at.draft, at, name))
        if name == "axis" and name in at.node.attrs.keys() & at.spec.defaults.keys():
            yield map_data(plain, partial(_moved, at))
        if name == "allowzero":  # without it, a size of 0 must be inferred
            yield turn_all(plain, lambda knob: [each or -1 for each in knob.values])

    def words(self, condition: Condition, finding: Finding) -> str:
        name, value, _ = condition
        return f"with {name} set" if value == "set" else f"with {name}={value}"


def _moved(at: NodeInCase, array: Array) -> Array:
    """The node's axis takes the place of the default one, so that the node works on the same numbers."""
    rank, axes = at.inputs[0].values[0].rank, (at.node.attrs["axis"], at.spec.defaults["axis"])
    fits = array.ndim == rank and all(-rank <= each < rank for each in axes)
    return np.moveaxis(array, *axes) if fits else array


def _numbers(at: NodeInCase) -> Iterator[tuple[str, list[Any]]]:
    """The node's parameters and integer attributes, by name."""
    yield from ((each.formal, each.values[0].data.ravel().tolist()) for each in at.parameters)
    for name, value in at.attributes.items():
        numbers = value if isinstance(value, list) else [value]
        if all(isinstance(each, int) for each in numbers):
            yield name, numbers


def _for_every_axis(at: NodeInCase) -> Draft:
    """The lists that have an entry for each of `axes` get one for each axis, which changes nothing."""
    axes, shape = dict(_numbers(at)).get("axes", []), at.inputs[0].values[0].shape

    def spread(neutral: int | None, array: Array) -> Array:
        rows = np.full(
            (array.size // len(axes), len(shape)), shape if neutral is None else neutral, array.dtype
        )
        rows[:, axes] = array.reshape(len(rows), len(axes))
        return rows.ravel()

    lists = [
        e for e in at.parameters if axes and e.formal in NEUTRAL_ENTRIES and e.tensor in leaves(at.draft)
    ]
    return mapped(at.draft, {each.tensor: partial(spread, NEUTRAL_ENTRIES[each.formal]) for each in lists})


def _with_numbers(at: NodeInCase, name: str, change: Callable[[int], int]) -> Iterator[Draft]:
    for knob in knobs(at.draft):
        if at.graph.nodes[knob.node] is at.node and knob.name == name:
            yield turned(at.draft, knob, list(map(change, knob.values)))


class NegativeNumber(ConditionKind):
    value, phrase = "negative", "with negative {name}"

    def found(self, at: NodeInCase) -> Iterable[tuple[str, str]]:
        names = [name for name, numbers in _numbers(at) if any(each < 0 for each in numbers)]
        names += [e.formal for e in at.operands if e.formal == "indices" and (e.values[0].data < 0).any()]
        return [(name, self.value) for name in names]

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        """First come the numbers that may mean the same: an axis plus the rank, or an index plus the size."""

        def shifted(shift: int, number: int) -> int:
            return number if number >= 0 else max(number + shift, 0)

        shape = at.inputs[0].values[0].shape
        for shift in dict.fromkeys((len(shape), *shape, len(shape) + 1)):
            yield from _with_numbers(at, condition.name, partial(shifted, shift))
        yield from _with_numbers(at, condition.name, lambda number: max(number, min(-number, 3)))
        yield from _with_numbers(at, condition.name, partial(shifted, 0))


class HugeNumber(ConditionKind):
    value, phrase = "huge", "with extreme {name}"

    def found(self, at: NodeInCase) -> Iterable[tuple[str, str]]:
        return [(name, self.value) for name, numbers in _numbers(at) if any(abs(n) >= HUGE for n in numbers)]

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        def clamped(size: int, number: int) -> int:
            return number if abs(number) < HUGE else size if number > 0 else -size

        for size in (max(at.inputs[0].values[0].shape, default=0) + 1, 1):
            yield from _with_numbers(at, condition.name, partial(clamped, size))


class ZeroAttribute(ConditionKind):
    """Importers tend to take a float attribute of zero for one that is absent."""

    value, phrase, feature = "zero", "with {name}=0", "zero attribute"

    def found(self, at: NodeInCase) -> Iterable[tuple[str, str]]:
        return [(name, self.value) for name, v in at.attributes.items() if isinstance(v, float) and not v]

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        yield at.edited(attrs={**at.node.attrs, condition.name: 0.75})


class RunTimeParameter(ConditionKind):
    value, phrase = "not constant", "with non-constant {name}"

    def found(self, at: NodeInCase) -> Iterable[tuple[str, str]]:
        return [(each.formal, self.value) for each in at.parameters if each.tensor not in at.constants]

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        name = next(each.tensor for each in at.parameters if each.formal == condition.name)
        if name in at.graph.inputs:
            yield as_constants(at.draft, [name])
        else:
            yield cut(at.trace, [at.graph.producers()[name]], constants=True)


class ConstantOperand(ConditionKind):
    name, value, phrase = "operand", "constant", "with a constant operand"

    def holds(self, at: NodeInCase) -> bool:
        return any(each.tensor in at.constants for each in at.operands)

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        yield as_inputs(at.draft, [each.tensor for each in at.operands if each.tensor in at.graph.constants])


class ConstantSpelling(ConditionKind):
    """An input comes from a Constant node with an attribute other than `value`."""

    name, phrase, feature = "Constant", "with a Constant from {value}(s)", "constant spelling"

    def found(self, at: NodeInCase) -> Iterable[tuple[str, str]]:
        keys = (key for node in self._constants(at) for key in node.attrs if key != "value")
        return [(self.name, key.removesuffix("s")) for key in keys]

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        yield cut(at.trace, self._constants(at))

    def _constants(self, at: NodeInCase) -> list[Node]:
        return [
            node
            for node in at.graph.nodes
            if node.operator == "Constant" and node.outputs[0] in at.node.inputs
        ]


class SeveralOutputs(ConditionKind):
    name, value, phrase = "outputs", "several", "with several outputs"

    def holds(self, at: NodeInCase) -> bool:
        return len(at.node.outputs) > at.spec.min_outputs

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        kept, dropped = at.node.outputs[: at.spec.min_outputs], set(at.node.outputs[at.spec.min_outputs :])
        if at.node.outputs[0] and all(dropped.isdisjoint(node.reads) for node in at.graph.nodes):
            graph, feeds = at.edited(outputs=kept)
            outputs = {name: kind for name, kind in graph.outputs.items() if name not in dropped}
            yield Draft(replace(graph, outputs=outputs or declared(at.trace, at.node.outputs[:1])), feeds)


class UnchangedSize(ConditionKind):
    """A Resize leaves the size of an axis as it is, which kernels take as a reason to skip the work."""

    name, value, phrase = "size", "unchanged", "with an unchanged size"

    def holds(self, at: NodeInCase) -> bool:
        """The batch and the channels count only if `axes` names them.

        Nor does an axis of 1 count beside one that changes.
        """
        if at.node.operator != "Resize":
            return False
        before, after = (at.trace.values[0][name].shape for name in (at.node.inputs[0], at.node.outputs[0]))
        axes = (*range(2 if len(before) > 2 else 0, len(before)), *at.node.attrs.get("axes", ()))
        return before == after or any(before[axis] == after[axis] > 1 for axis in axes)

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        def tripled(factors: Array) -> Array:
            kept = 0 if "axes" in at.node.attrs or factors.size < 3 else 2
            return np.concatenate([factors[:kept], factors[kept:] * 3])

        yield mapped(at.draft, {name: tripled for name in at.node.inputs[2:] if name in leaves(at.draft)})
