"""Judge the model that a rewriter or an exporter returns."""

import onnx

from corpus.case import Case, Expected
from corpus.errors import UserError
from corpus.failure import Failure
from corpus.proto import from_model, invalidity
from oracles.compare import compare
from oracles.evaluate import evaluate
from oracles.value import Invalid, NoReference


def judge_rewrite(case: Case, rewritten: bytes) -> Failure | None:
    """It must be valid, keep its inputs and outputs, and compute the same on our reference.

    Raises a `NoVerdict` if the reference cannot evaluate it.
    """
    model = onnx.load_from_string(rewritten)
    if reason := invalidity(model):
        return Failure("invalid-model", "rewrite", reason)
    try:
        graph = from_model(model)
    except UserError as error:
        raise NoReference(str(error)) from error
    if not set(graph.inputs) <= set(case.graph.inputs) or list(graph.outputs) != list(case.graph.outputs):
        message = f"its inputs and outputs became {list(graph.inputs)} and {list(graph.outputs)}"
        return Failure("invalid-model", "rewrite", message)
    for index, (feed, expected) in enumerate(zip(case.inputs, case.expected)):
        try:
            values = evaluate(graph, feed)
        except Invalid as error:
            return Failure("invalid-model", "rewrite", str(error), input_set=index)
        theirs = {name: values[name].expected() for name in expected}
        widened = {
            name: Expected(
                value, bound + theirs[name].bound if value.shape == theirs[name].value.shape else bound
            )
            for name, (value, bound) in expected.items()
        }
        if wrong := compare(widened, [each.value for each in theirs.values()]):
            return Failure(wrong.kind, "rewrite", wrong.message, "", index, wrong.output, wrong.actual)
    return None
