"""The traits of a whole graph."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations, permutations, product

import numpy as np
from onnx import helper

from corpus.dtypes import FLOAT32, is_float
from corpus.graph import Node
from corpus.operators import BROADCASTING, IDLE, LAYER_CONSTANTS, OFTEN_FOLDED, REDUCTIONS
from corpus.pattern import Condition
from fuzz.findings.traits.trait import Trait
from fuzz.graphs.cut import Draft, draft_of, with_leaves
from fuzz.graphs.editing import as_constants, as_inputs, data_leaves, knobs, mapped, turn_all, with_node
from fuzz.graphs.queries import working_nodes
from fuzz.grouping.causes import CONSTANT_INPUTS, DIFFERENT_INPUTS, READS_UNNAMED, SHARED_OUTPUT, TYPE_OF
from fuzz.grouping.conditions import nodes_in
from fuzz.grouping.patterns import without
from oracles.evaluate import Trace
from oracles.value import is_internal

_UNNAMED_OUTPUT = Condition("graph", "unnamed output")
_NEARLY = 0.15  # the relative difference up to which a number may be meant as another


def constant_inputs(trace: Trace) -> Iterator[Trait]:
    draft = draft_of(trace)
    if not trace.graph.inputs and (first := list(data_leaves(draft))[:1]):
        cures = [as_inputs(draft, first)]
        unless = "not all inputs are constants"
        # A constant that is only passed on may be misread in many ways, which need not have one cause.
        cause = CONSTANT_INPUTS * (trace.graph.operators() != ["Identity"])
        is_rare = not OFTEN_FOLDED.issuperset(node.operator for node in trace.graph.nodes)
        yield Trait(
            "with only constant inputs", unless, cures, cause=cause, is_spelling=True, is_rare=is_rare
        )


def shared_output(trace: Trace) -> Iterator[Trait]:
    graph = trace.graph
    read = {name for node in graph.nodes for name in node.reads}
    if read & graph.outputs.keys() and (ends := {k: v for k, v in graph.outputs.items() if k not in read}):
        cures = [Draft(replace(graph, outputs=ends), trace.case.inputs)]
        phrase = "with an intermediate that is also an output"
        yield Trait(phrase, "no intermediate is an output", cures, cause=SHARED_OUTPUT, is_spelling=True)


def unnamed_read(trace: Trace) -> Iterator[Trait]:
    """An importer may take an output named "" for the tensor that another node's absent input stands for."""
    for writer, other in permutations(nodes_in(trace), 2):
        is_apart = {*writer.outputs}.isdisjoint(other.reads) and {*other.outputs}.isdisjoint(writer.reads)
        if "" in writer.outputs and ("" in other.inputs or (is_apart and other.op not in IDLE)):
            phrase = 'with an output named ""' + ' and an input named ""' * ("" in other.inputs)
            cures = list(without(trace, _UNNAMED_OUTPUT))
            yield Trait(phrase, "every output has a name", cures, cause=READS_UNNAMED, is_spelling=True)
            return


def run_time_scalars(trace: Trace) -> Iterator[Trait]:
    """A fusion may take the numbers in its pattern for constants."""
    draft = draft_of(trace)
    scalars = [name for name in trace.graph.inputs if not draft.feeds[0][name].ndim]
    if 0 < len(scalars) < len(trace.graph.inputs):
        cures = [as_constants(draft, scalars)]
        phrase, unless = "with non-constant scalars", "its scalars are constants"
        yield Trait(phrase, unless, cures, cause="run-time scalars", is_rare=True)


def inexact_constants(trace: Trace) -> Iterator[Trait]:
    """A fusion may compare the numbers in its pattern with too wide a tolerance."""
    constants = trace.graph.constants.items()
    numbers = {name: each.flat[0] for name, each in constants if each.size == 1 and is_float(each.dtype)}
    for (name, number), usual in product(numbers.items(), LAYER_CONSTANTS):
        if number != (exact := type(number)(usual)) and abs(float(number) - usual) < _NEARLY * usual:
            cures = [mapped(draft_of(trace), {name: partial(np.full_like, fill_value=exact)})]
            phrase, unless = f"with {number!s} in place of {exact!s}", f"{name} is {exact!s}"
            yield Trait(phrase, unless, cures, cause="inexact constant", is_rare=True)


def inner_axes(trace: Trace) -> Iterator[Trait]:
    """A fused kernel mostly works along the last axis."""
    draft = draft_of(trace)
    last = {-1, *(each.ndim - 1 for each in list(data_leaves(draft).values())[:1])}
    if any(knob.name in ("axis", "axes") and set(knob.values) - last for knob in knobs(draft)):
        cure = turn_all(draft, lambda knob: [-1] if knob.name in ("axis", "axes") else knob.values)
        yield Trait(
            "along another axis than the last", "it works along the last axis", [cure], cause="inner axis"
        )


def unrelated_inputs(trace: Trace) -> Iterator[Trait]:
    """A fusion for x * sigmoid(x) may also match y * sigmoid(x)."""
    draft, graph = draft_of(trace), trace.graph
    reader = {name: node for node in reversed(graph.nodes) for name in node.inputs}
    for one, other in combinations([name for name in reversed(reader) if name in graph.inputs], 2):
        # Where data is only moved, equal inputs would merely hide a wrong order.
        computes = not BROADCASTING.isdisjoint((reader[one].op, reader[other].op))
        if computes and graph.inputs[one] == graph.inputs[other] and reader[one] is not reader[other]:
            nodes = (
                replace(node, inputs=tuple(one if name == other else name for name in node.inputs))
                for node in graph.nodes
            )
            phrase = f"with different inputs to {reader[one].op} and {reader[other].op}"
            # The cure also changes values. So with nearly its values in two tensors, it must still fail.
            nearly = [np.asarray(feed[one] + np.ones((), feed[one].dtype)) for feed in draft.feeds]
            control = with_leaves(draft, {other: nearly}, ())
            cure = Draft(replace(graph, nodes=tuple(nodes)), draft.feeds)
            # A gate is y * sigmoid(x), but no layer takes its statistics from another tensor.
            unless, is_rare = f"{other} is replaced by {one}", not REDUCTIONS.isdisjoint(graph.operators())
            yield Trait(phrase, unless, [cure], [control], cause=DIFFERENT_INPUTS, is_rare=is_rare)


def unrelated_numerator(trace: Trace) -> Iterator[Trait]:
    """A fusion for x / norm(x) may also match y / norm(x)."""
    draft, graph, scope = draft_of(trace), trace.graph, trace.values[0]
    for node in (each for each in graph.nodes if each.op == "Div" and each.inputs[0] in graph.inputs):
        given, divisor = node.inputs
        earlier = graph.ancestors([divisor])
        reduced = [each.inputs[0] for each in earlier if each.op.startswith("Reduce")]
        sources = (each.outputs[0] for each in reversed(graph.nodes) if each in graph.ancestors(reduced))
        alike = [name for name in sources if name and scope[name].shape == scope[given].shape]
        if alike and not any(given in each.inputs for each in earlier):
            cures = [with_node(draft, node, replace(node, inputs=(name, divisor))) for name in alike]
            controls = [mapped(draft, {given: np.ones_like})]
            unless = "the numerator is the tensor that the divisor is computed from"
            phrase = "with an unrelated numerator"
            yield Trait(phrase, unless, cures, controls, cause=DIFFERENT_INPUTS, is_rare=True)


def mistyped_intermediate(trace: Trace) -> Iterator[Trait]:
    """A kernel may give another type than it should, which only its reader notices."""
    graph = trace.graph
    read = {name for node in graph.nodes for name in node.inputs}
    node = next((each for each in working_nodes(graph) if each.outputs[0] in read), None)
    value = trace.values[0].get(node.outputs[0]) if node else None
    if node is None or value is None or is_internal(value) or value.dtype == FLOAT32:
        return

    def followed_by(op: str, **attrs: int) -> list[Draft]:
        pair = replace(node, outputs=("raw", *node.outputs[1:])), Node(op, ("raw",), node.outputs[:1], attrs)
        nodes = (new for each in graph.nodes for new in (pair if each is node else [each]))
        return [Draft(replace(graph, nodes=tuple(nodes)), trace.case.inputs)]

    cures = followed_by("Cast", to=helper.np_dtype_to_tensor_dtype(value.dtype))
    unless = f"the result of {node.op} is cast to its own type"
    yield Trait("", unless, cures, followed_by("Identity"), cause=TYPE_OF + node.op, is_spelling=True)
