from collections.abc import Callable

from onnx.reference import ReferenceEvaluator


def build(model: bytes) -> Callable:
    evaluator = ReferenceEvaluator(model)
    return lambda inputs: evaluator.run(None, dict(zip(evaluator.input_names, inputs)))
