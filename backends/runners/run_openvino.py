import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import openvino as ov

core = ov.Core()
LAYERS = (
    r"(?m)While validating ONNX node '.*?': |(Exception from|Check 'false' failed|FrontEnd API failed|"
    r"Model wasn't fully|While validating node|Shape inference input shapes).*\n"
)


@contextmanager
def cause_first() -> Iterator[None]:
    """Keep the first node's error, without the lines that only say which layers it passed through."""
    try:
        yield
    except RuntimeError as error:
        text = re.sub(LAYERS, "", str(error))
        first = re.search(r"(?s)-- \S+ with a message.*?(?=\n-- |\nSummary:)", text)
        error.args = (first[0].strip() if first else text,)
        raise


def import_model(model: bytes) -> ov.Model:
    return core.read_model(model)


def compile_model(model: ov.Model, disabled: Sequence[str]) -> ov.CompiledModel:
    config = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    if "Snippets" in disabled:
        config["SNIPPETS_MODE"] = "DISABLE"
    return core.compile_model(model, "CPU", config)


@cause_first()
def build(model: bytes, disabled: Sequence[str] = ()) -> Callable:
    request = compile_model(import_model(model), disabled).create_infer_request()

    @cause_first()
    def run(inputs: list[np.ndarray]) -> list[np.ndarray]:
        request.infer(inputs)
        return [tensor.data.copy() for tensor in request.output_tensors]

    return run
