"""Traits of a small case that may trigger its failure.

A condition is proved for every failure while it is minimized, and tells bugs apart. A trait is tried once,
on a finding. Most cases have several, such as a zero among the inputs, and need none of them.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

from corpus.operators import IDLE, is_quantizing
from corpus.pattern import Condition
from fuzz.findings.traits import of_bodies, of_graphs, of_nodes, of_operators, of_values
from fuzz.findings.traits.trait import Trait
from fuzz.grouping.conditions import nodes_in
from fuzz.grouping.patterns import conditions_of
from oracles.evaluate import Trace

_EXTREMES = {Condition("values", "huge"), Condition("shape", "empty")}
LONGEST_CHAIN = 3  # nodes; a longer pattern is taken for a fusion


def traits(trace: Trace, has_wrong_values: bool = False) -> Iterator[Iterable[Trait]]:
    """In groups. One trait of a group is enough, since the others would say the same in other words."""
    nodes = [at for node, at in nodes_in(trace).items() if node.op not in (*IDLE, "Shape")]
    yield of_graphs.unnamed_read(trace)
    yield chain(of_graphs.constant_inputs(trace), of_graphs.shared_output(trace))
    sharing = map(of_nodes.shared_operands, nodes if len(nodes) <= 2 else ())
    yield chain(*sharing, *map(of_nodes.run_time_operands, nodes), *map(of_nodes.beside_a_shape, nodes))
    yield chain(*map(of_operators.equations, nodes))
    yield chain(*map(of_bodies.unread_scan_inputs, nodes), *map(of_bodies.uncomputed_results, nodes))
    quantizes = any(is_quantizing(at.node.op) for at in nodes)
    # A cure might also remove an extreme value or an empty tensor, and then pass for that reason.
    is_extreme = not _EXTREMES.isdisjoint(conditions_of(trace))
    if len(nodes) == 2 and has_wrong_values and not is_extreme and not quantizes:
        yield chain(*map(of_values.values, reversed(nodes)))
    if len(nodes) > 1 and not quantizes:
        yield chain(of_graphs.unrelated_inputs(trace), of_graphs.unrelated_numerator(trace))
    if len(nodes) == 2:
        yield of_graphs.mistyped_intermediate(trace)
    if len(nodes) == 2 and "MatMul" in nodes[-1].node.op and not is_extreme:
        yield of_nodes.vectors(nodes[-1])
    if len(nodes) > 1:
        yield chain(*(of_nodes.left_out(at) for at in nodes if of_nodes.has_zero_points(at)))
    if has_wrong_values and len(nodes) == 1:
        yield chain(of_values.odd_zero_point(nodes[0]), of_values.below_zero_point(nodes[0]))
    # A short chain may be right by luck on the few values that a smaller operand leaves.
    if len(nodes) > (LONGEST_CHAIN if has_wrong_values else 1) and not is_extreme:
        yield chain(*map(of_nodes.enlarging_operand, reversed(nodes)))
    if len(nodes) > LONGEST_CHAIN and not is_extreme:
        yield from (
            of_graphs.run_time_scalars(trace),
            of_graphs.inner_axes(trace),
            chain(*map(of_nodes.swapped_operands, nodes), *map(of_nodes.exponents, nodes)),
        )
    if len(nodes) == 1:
        (at,) = nodes
        yield from (
            of_nodes.repeated_operands(at),
            of_nodes.defaults(at),
            of_nodes.left_out(at),
            of_nodes.empty_parameters(at),
            of_nodes.one_element_parameters(at),
            of_nodes.parities(at),
            of_nodes.index_types(at),
            of_operators.lone_sums(at),
        )
        # With given scales, any edit of a value changes what is rounded.
        if not is_extreme and (not quantizes or len(at.inputs) == 1):
            yield chain(
                of_nodes.broadcasts(at),
                of_values.thresholds(at),
                of_operators.outer_axes(at),
                of_operators.fractional_sizes(at),
                of_operators.activations(at),
                of_values.single_element(at),
                of_operators.overflowing_cast(at),
                of_values.values(at),
                of_values.uniform_data(at),
                of_nodes.vectors(at),
            )
