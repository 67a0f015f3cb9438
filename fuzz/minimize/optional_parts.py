"""Edits for the optional operands that are valid only together, or only with an optional output.

An Attention's past_key needs its past_value, and both need the outputs for the present. The minimizer takes
such parts one by one, so it cannot remove them.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise

from fuzz.graphs.cut import Draft, declared
from fuzz.graphs.editing import trimmed
from fuzz.graphs.resizing import refitted
from fuzz.grouping.conditions import Input, NodeInCase, nodes_in
from oracles.evaluate import Trace


def _groups(at: NodeInCase, kept: Collection[str]) -> list[tuple[Input, ...]]:
    """All optional operands that are not `kept`, then each two neighbours, and then each alone."""
    spare = [each for each in at.operands if each.position in at.spec.optional and each.formal not in kept]
    groups = [tuple(spare), *(pairwise(spare) if len(spare) > 2 else ())]
    return [each for each in groups if len(each) > 1] + [(each,) for each in spare]


def _without(at: NodeInCase, group: Collection[Input]) -> Iterator[Draft]:
    """First without the node's optional outputs too. A lone operand is not removed without them."""
    gone, count = {each.position for each in group}, at.spec.min_outputs
    inputs = trimmed(tuple("" if index in gone else name for index, name in enumerate(at.node.inputs)))
    required, optional = at.node.outputs[:count], at.node.outputs[count:]
    if any(required) and optional:
        graph, feeds = at.edited(inputs=inputs, outputs=required)
        left = [name for name in graph.outputs if name not in optional]
        yield refitted(Draft(replace(graph, outputs=declared(at.trace, left or required[:1])), feeds))
    if len(gone) > 1:
        yield refitted(at.edited(inputs=inputs))


def without_optional_parts(trace: Trace, kept: Collection[str]) -> Iterator[Draft]:
    """`kept` has the names in the spec of the operands that must stay, and "inputs" if a last "" must."""
    for at in nodes_in(trace).values():
        if "inputs" not in kept and not all(at.node.inputs[-1:]) and not at.spec.variadic:
            yield at.edited(inputs=trimmed(at.node.inputs))
        yield from (draft for group in _groups(at, kept) for draft in _without(at, group))
