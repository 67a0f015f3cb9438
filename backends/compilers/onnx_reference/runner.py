from collections.abc import Callable

import numpy as np
from onnx.reference import ReferenceEvaluator


def build(model: bytes) -> Callable:
    evaluator = ReferenceEvaluator(model)

    def run(inputs: list[np.ndarray]) -> object:
        try:
            return evaluator.run(None, dict(zip(evaluator.input_names, inputs)))
        except TypeError as error:
            cause: BaseException = error  # its own message only lists the arguments' types
        while cause.__cause__:
            cause = cause.__cause__
        raise cause

    return run
