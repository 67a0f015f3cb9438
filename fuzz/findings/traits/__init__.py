"""Traits of a small case that may trigger its failure.

A condition is proved for every failure while it is minimized, and tells bugs apart. A trait is tried once,
on a finding. Most cases have several, such as a zero among the inputs, and need none of them.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

from corpus.operators import IDLE, is_quantizing
from corpus.pattern import Condition
from fuzz.findings.traits import (
    of_bodies,
    of_broadcasts,
    of_graphs,
    of_layers,
    of_nodes,
    of_operators,
    of_values,
)
from fuzz.findings.traits.trait import Trait
from fuzz.graphs.equations import UPPER_CASE
from fuzz.grouping.conditions import NodeInCase, nodes_in
from fuzz.grouping.patterns import conditions_of
from oracles.evaluate import Trace

_EXTREMES = {Condition("values", "huge"), Condition("shape", "empty")}
LONGEST_CHAIN = 3  # nodes; a longer pattern is taken for a fusion
_Groups = Iterator[Iterable[Trait]]


def busy_nodes(trace: Trace) -> list[NodeInCase]:
    """The nodes other than idle ones and Shape, which only make a failure show."""
    return [at for node, at in nodes_in(trace).items() if node.op not in (*IDLE, "Shape")]


def _is_extreme(trace: Trace) -> bool:
    """A cure might also remove an extreme value or an empty tensor, and then pass for that reason."""
    return not _EXTREMES.isdisjoint(conditions_of(trace))


def _of_one_node(at: NodeInCase, has_wrong_values: bool) -> _Groups:
    if has_wrong_values:
        yield chain(of_values.odd_zero_point(at), of_values.below_zero_point(at))
    yield from (
        of_nodes.repeated_operands(at),
        of_nodes.defaults(at),
        of_nodes.inferred_attributes(at),
        of_nodes.left_out(at),
        of_nodes.empty_parameters(at),
        of_nodes.one_element_parameters(at),
        of_nodes.flattened(at),
        of_nodes.parities(at),
        of_nodes.index_types(at),
        of_operators.lone_sums(at),
        of_operators.exponent_type(at),
    )
    if _is_extreme(at.trace):
        return
    # With given scales, any edit of a value changes what is rounded.
    if is_quantizing(at.node.op) and len(at.inputs) > 1:
        yield of_nodes.vectors(at) if not has_wrong_values else ()
        return
    yield chain(
        of_broadcasts.broadcasts(at),
        of_values.thresholds(at),
        of_operators.outer_axes(at),
        of_operators.fractional_sizes(at),
        of_operators.partial_indices(at),
        of_operators.activations(at),
        of_operators.overflowing_cast(at),
        of_values.values(at),
        of_values.uniform_data(at),
        of_values.overflow(at),
        of_nodes.vectors(at),
    )


def _of_a_chain(trace: Trace, nodes: list[NodeInCase], has_wrong_values: bool) -> _Groups:
    is_pair, is_fusion, is_ordinary = len(nodes) == 2, len(nodes) > LONGEST_CHAIN, not _is_extreme(trace)
    if not any(is_quantizing(at.node.op) for at in nodes):
        if is_pair and is_ordinary and has_wrong_values:
            yield chain(*map(of_values.values, reversed(nodes)))
        yield chain(of_graphs.unrelated_inputs(trace), of_graphs.unrelated_numerator(trace))
    if not is_fusion:
        yield of_graphs.mistyped_intermediate(trace)
    yield chain(*(of_nodes.left_out(at) for at in nodes if of_nodes.has_zero_points(at)))
    if not is_ordinary:
        return
    if is_pair and "MatMul" in nodes[-1].node.op:
        yield of_nodes.vectors(nodes[-1])
    # A short chain may be right by luck on the few values that a smaller operand leaves.
    if is_fusion or not has_wrong_values:
        yield chain(*map(of_broadcasts.enlarging_operand, reversed(nodes)))
    if is_fusion:
        yield of_graphs.run_time_scalars(trace)
        yield of_graphs.inner_axes(trace)
        inexact = of_graphs.inexact_constants(trace) if has_wrong_values else ()
        yield chain(inexact, *map(of_nodes.swapped_operands, nodes), *map(of_nodes.exponents, nodes))


def traits(trace: Trace, has_wrong_values: bool = False) -> _Groups:
    """In groups. One trait of a group is enough, since the others would say the same in other words."""
    nodes = busy_nodes(trace)
    yield of_graphs.unnamed_read(trace)
    yield chain(of_graphs.constant_inputs(trace), of_graphs.shared_output(trace))
    sharing = map(of_nodes.shared_operands, nodes if len(nodes) <= 2 else ())
    not_constant = (*map(of_nodes.run_time_operands, nodes), *map(of_nodes.beside_a_shape, nodes))
    yield chain(*sharing, *not_constant, of_layers.run_time_weights(nodes))
    yield from (chain(*map(find, nodes)) for find in of_layers.LAYER_TRAITS)
    spellings = [trait for at in nodes for trait in of_operators.equations(at)]
    yield [each for each in spellings if each.cause != UPPER_CASE]
    yield [each for each in spellings if each.cause == UPPER_CASE]
    yield (trait for find in of_bodies.BODY_TRAITS for at in nodes for trait in find(at))
    yield chain(*map(of_operators.single_part, nodes))
    if len(nodes) == 1:
        yield from _of_one_node(nodes[0], has_wrong_values)
    elif nodes:
        yield from _of_a_chain(trace, nodes, has_wrong_values)


def last_resort(trace: Trace) -> Iterator[Trait]:
    """For a chain of which nothing else is known: how each of its nodes is written, the last one first.

    Such an edit may also keep a fusion from matching, so these traits say less than any other trigger.
    """
    nodes = busy_nodes(trace)
    finders = [of_nodes.left_out, of_nodes.inferred_attributes, of_nodes.index_types]
    finders += [] if _is_extreme(trace) else [of_broadcasts.broadcasts, of_nodes.vectors]
    if len(nodes) > 1:
        yield from (each for find in (*finders, of_nodes.defaults) for at in nodes[::-1] for each in find(at))
