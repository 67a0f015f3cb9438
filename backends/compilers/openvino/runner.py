import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import onnx
import openvino as ov

core = ov.Core()
LAYERS = (
    r"(?m)While validating ONNX node '.*?': |(Exception from|Check 'false' failed|FrontEnd API failed|"
    r"Model wasn't fully|While validating node|Shape inference input shapes).*\n"
)


@contextmanager
def cause_first(model: bytes) -> Iterator[None]:
    """Keep the first operator's error, without the lines that only say which layers it passed through."""
    try:
        yield
    except RuntimeError as error:
        text = re.sub(LAYERS, "", str(error))
        failed = r"(?s)-- ({0}-\d+ with a message.*?(?=\n-- |\nSummary:)|No conversion rule[^\n]*\b{0}-\d+)"
        ops = [node.op_type for node in onnx.load_from_string(model).graph.node]
        first = next(filter(None, (re.search(failed.format(op), text) for op in [*ops, r"\w+"])), None)
        error.args = (first[0].strip() if first else text,)
        raise


def import_model(model: bytes) -> ov.Model:
    return core.read_model(model)


def compile_model(model: ov.Model, disabled: Sequence[str]) -> ov.CompiledModel:
    config = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    if "Snippets" in disabled:
        config["SNIPPETS_MODE"] = "DISABLE"
    return core.compile_model(model, "CPU", config)


def build(model: bytes, disabled: Sequence[str] = ()) -> Callable:
    with cause_first(model):
        request = compile_model(import_model(model), disabled).create_infer_request()

    @cause_first(model)
    def run(inputs: list[np.ndarray]) -> list[np.ndarray]:
        request.infer(inputs)
        return [tensor.data.copy() for tensor in request.output_tensors]

    return run
