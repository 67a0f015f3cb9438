"""Judge the model that a rewriter or an exporter returns.

The model runs on our reference, so no runtime's bug is blamed on the rewriter.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import onnx

from corpus.case import AnyOrder, Case, Expected
from corpus.errors import UserError
from corpus.failure import Failure
from corpus.graph import Array, Graph, TensorType
from corpus.operators import SHAPE_READERS
from corpus.proto import declared_type, from_model, invalidity, to_model
from corpus.schema import OLDEST_OPSET
from oracles.compare import compare
from oracles.evaluate import Scope, admits, evaluate
from oracles.value import Invalid, NoReference, NoVerdict, Shuffled, Undefined, Value


def judge_rewrite(case: Case, rewritten: bytes) -> Failure | None:
    """The rewritten model must be valid, keep its outputs, need no new input, and compute the same values.

    Raises a `NoVerdict` if nothing is wrong with it as far as it can be judged, but not all of it can.
    """
    model = onnx.load_from_string(rewritten)
    if reason := invalidity(model):
        if invalidity(to_model(_folded(case))):
            raise Undefined("ONNX's checker refuses this model once its constants are rightly folded")
        return replace(_invalid(reason), output=_first_misdeclared(case, model))
    try:
        graph = from_model(model)
    except UserError as error:
        raise NoReference(str(error)) from error
    if not set(graph.inputs) <= set(case.graph.inputs):
        return _invalid(f"its inputs {list(case.graph.inputs)} became {list(graph.inputs)}")
    if (outputs := [each.name for each in model.graph.output]) != list(case.graph.outputs):
        return _invalid(f"its outputs {list(case.graph.outputs)} became {outputs}")
    graph = replace(graph, nodes=tuple(graph.ancestors(graph.outputs)))
    if graph.nodes and graph.opset < OLDEST_OPSET:
        raise NoReference(f"opset {graph.opset}")
    unjudged = None
    for index, (feed, expected) in enumerate(zip(case.inputs, case.expected)):
        for name, declared in graph.inputs.items():
            if not admits(declared, feed[name]):
                message = f"the input {name!r} became {declared}, and was {case.graph.inputs[name]}"
                return replace(_invalid(message), input_set=index)
        try:
            failure = _difference(graph, evaluate(graph, feed), expected)
        except Invalid as error:
            failure = _invalid(str(error))
        except NoVerdict as error:
            failure, unjudged = None, error
        if failure:
            return replace(failure, input_set=index)
    if unjudged:
        raise unjudged
    return None


def _invalid(message: str) -> Failure:
    return Failure("invalid-model", "rewrite", message)


def _first_misdeclared(case: Case, model: onnx.ModelProto) -> str:
    """The first tensor of the case whose type the model declares wrongly, or "" if there is none."""
    infos = (*model.graph.value_info, *model.graph.output)
    typed = {info.name: info for info in infos if info.type.tensor_type.elem_type}
    for name, value in evaluate(case.graph, case.inputs[0]).items():
        if name in typed and not admits(declared_type(typed[name]), value):
            return name
    return ""


def _difference(graph: Graph, values: Scope, expected: Mapping[str, Expected]) -> Failure | None:
    """Two results agree if their bounds overlap.

    The original's bound covers constants that were folded in their own precision. The rewritten model's
    covers weights that were rounded in a fusion, as it allows for a rounding wherever they are used.
    """
    theirs = {name: _comparable(values[name], each) for name, each in expected.items()}
    widened = {name: _widened(each, theirs[name].bound) for name, each in expected.items()}
    if wrong := compare(widened, [each.value for each in theirs.values()]):
        return Failure(wrong.kind, "rewrite", wrong.message, output=wrong.output, actual=wrong.actual)
    for name, declared in graph.outputs.items():
        if not admits(declared, actual := theirs[name].value):
            message = f"the output {name} is declared as {declared} but is {TensorType.of(actual)}"
            return replace(_invalid(message), output=name)
    if _any_decided(expected) and not _any_decided(widened):
        raise Undefined("no element of the rewritten model's outputs is decided")
    return None


def _comparable(theirs: Value, ours: Expected) -> Expected:
    is_open = isinstance(ours, AnyOrder)
    return (theirs.members if is_open and isinstance(theirs, Shuffled) else theirs).expected()


def _widened(ours: Expected, more: Array) -> Expected:
    if more.shape != ours.value.shape:
        return ours
    if not isinstance(ours, AnyOrder):
        return Expected(ours.value, ours.bound + more)
    widest = more.max(ours.axis, keepdims=True)  # sorting may bring any element to any place
    return AnyOrder.along(ours.axis, Expected(ours.value, ours.bound + widest))


def _any_decided(expected: Mapping[str, Expected]) -> bool:
    return any(np.isfinite(each.bound).any() for each in expected.values())


def _folded(case: Case) -> Graph:
    """Returns the case's graph with its constant expressions folded by the reference.

    Shape inference has errors of its own, and may meet one only when it can read a computed operand.
    """
    graph = case.graph
    scopes = [evaluate(graph, feed) for feed in case.inputs]
    constants, nodes = dict(graph.constants), []
    for node in graph.nodes:
        static = node.operator in SHAPE_READERS and len({s[node.inputs[0]].shape for s in scopes}) == 1
        if static or all(name in constants for name in node.reads):
            constants.update((name, scopes[0][name].array()) for name in node.outputs if name)
        else:
            nodes.append(node)
    return replace(graph, nodes=tuple(nodes), constants=constants)
