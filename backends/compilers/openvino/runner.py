import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import onnx
import openvino as ov

core = ov.Core()
# By default, these trade accuracy for speed on purpose.
EXACT = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0}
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


def compile_model(
    model: ov.Model, disabled: Sequence[str], properties: Mapping | None = None, lossy: Sequence[str] = ()
) -> ov.CompiledModel:
    config = {name: value for name, value in EXACT.items() if name not in lossy}
    config |= {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False, **(properties or {})}
    if "Snippets" in disabled:
        config["SNIPPETS_MODE"] = "DISABLE"
    return core.compile_model(model, "CPU", config)


def to_tensor(array: np.ndarray) -> ov.Tensor | np.ndarray:
    """OpenVINO keeps bfloat16 in arrays that claim to be float16."""
    if array.dtype.name != "bfloat16":
        return array
    tensor = ov.Tensor(ov.Type.bf16, array.shape)
    tensor.data[...] = array.view(np.float16)
    return tensor


def to_array(tensor: ov.Tensor) -> np.ndarray:
    return tensor.data.copy().view("bfloat16") if tensor.element_type == ov.Type.bf16 else tensor.data.copy()


def build(
    model: bytes, disabled: Sequence[str] = (), properties: Mapping | None = None, lossy: Sequence[str] = ()
) -> Callable:
    with cause_first(model):
        request = compile_model(import_model(model), disabled, properties, lossy).create_infer_request()

    @cause_first(model)
    def run(inputs: list[np.ndarray]) -> list[np.ndarray]:
        request.infer(list(map(to_tensor, inputs)))
        return list(map(to_array, request.output_tensors))

    return run
