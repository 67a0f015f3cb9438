"""ONNX Runtime's CPU provider: with graph optimization off and on, on threads, and with external data."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from backends.compilers.onnxruntime.calls import calls
from backends.occasions import has_weights, has_work_to_share
from backends.processor import lacks_vnni
from backends.protocol import FURTHER_TYPES, Backend, Unsupported
from corpus.case import Case
from corpus.graph import TensorType
from corpus.microsoft import MICROSOFT

_REFUSALS = (
    r"NOT_IMPLEMENTED",
    r"Unsupported model IR version",
    r"only \*guarantees\* support for models stamped with official released",
    r"(?i:not (yet |currently )?(supported|implemented)|unsupported|only supports?|does not support)",
    # An older release lacks one of its own operators, or an input, attribute or type of it.
    r"is not a registered function/op|Unrecognized attribute|has input size \d+ not in range",
    r"com\.microsoft.* Required attribute '\w+' is missing|Only 4b quantization is supported",
    r"Type Error: Type 'tensor\(\w+\)' of input parameter",
    # Limits that a kernel states in other words.
    r"is only used for cast to|Pad should be smaller than kernel|in the Resize operator|can be set to 1 when",
    r"Only 4-D or 5-D tensor is supported|Input X must be 4D|scale must be greater than 0 if specified",
    r"attn_mask must be 2D or 3D or 4D|zero point must be a scalar|scale must be a scalar",
    r"Pad reflect: (pre|post)-pad \(\d+\) exceeds maximum allowed",
    r"zero point of per-channel filter must be same|block_size must not exceed",
    r"size_ % 2 == 1 was false|LRN.*NumDimensions\(\) == 4 was false",
    r"with zero effective input extent",
    # CenterCropPad has no kernel, and ONNX's function body for it does not fit a shape of int32.
    r"Optype \(Max\) bound to different types \(tensor\(int64\) and tensor\(int32\)",
)
# ONNX Runtime wraps one cause differently when it folds a node, builds its kernel, or runs it. The C++
# function that raised the error also differs between the kernels that share a check.
_NOISE = (
    r"^.*(Status Message:|Exception during initialization:)(?= *\S)"
    r"|\S+\.(cc|h):\d+ [^()]*onnxruntime::[^()]*\((?:[^()]|\([^()]*\))*\)( const)?|&\w+"
)
_NO_SPINNING = {"session.intra_op.allow_spinning": 0}  # or idle threads would take the other workers' cores
# The positions of the inputs that get multiplied. A convolution pads with its input's zero point.
_FACTORS = {
    "MatMulInteger": (0, 1),
    "ConvInteger": (0, 1, 2),
    "QLinearMatMul": (0, 3),
    "QLinearConv": (0, 2, 3),
    "QGemm": (0, 3),
    **dict.fromkeys(("MatMulIntegerToFloat", "DynamicQuantizeMatMul", "QAttention"), (0, 1)),
}


def _screen_values(case: Case, types: Mapping[str, TensorType]) -> None:
    """ONNX Runtime's guide says to keep int8 weights to 7 bits, as its x86 kernels may saturate otherwise."""
    if not lacks_vnni():
        return
    graph = case.graph
    producers = {name: node for node in graph.walk() for name in node.outputs}
    known = {**case.inputs[0], **graph.constants}
    for node in graph.walk():  # `types` has nothing from within subgraphs
        known.update(item for body in node.subgraphs for item in body.constants.items())
        if node.op == "Constant" and "value" in node.attrs:
            known[node.outputs[0]] = node.attrs["value"]

    def wide(name: str) -> bool:
        if name in known:
            return known[name].dtype == np.int8 and bool((np.abs(known[name].astype(int)) > 64).any())
        return name not in types or types[name].dtype == np.int8

    for node in graph.walk():
        factors = [name for i, name in enumerate(node.inputs) if name and i in _FACTORS.get(node.op, ())]
        if node.op in ("MatMul", "Gemm", "Conv"):
            parents = [producers.get(name) for name in node.inputs[:2]]
            parts = slice(0, 3 if node.op == "Conv" else 1, 2)
            dequantized = [each for each in parents if each and each.op == "DequantizeLinear"]
            factors = [name for each in dequantized for name in each.inputs[parts] if name]
        if any(map(wide, factors)):
            raise Unsupported("without VNNI, products with an int8 factor of more than 7 bits may saturate")


BACKEND = Backend(
    name="onnxruntime",
    package="onnxruntime",
    runner=Path(__file__).with_name("runner.py"),
    calls=calls,
    tools=Path(__file__).with_name("tools.py"),
    configs={
        "unoptimized": {"level": "ORT_DISABLE_ALL"},
        "optimized": {"level": "ORT_ENABLE_ALL"},
        "threads": {"level": "ORT_ENABLE_ALL", "threads": 3, "options": _NO_SPINNING},
        "external-data": {"level": "ORT_ENABLE_ALL", "external_data": True},
    },
    occasional={"threads": has_work_to_share, "external-data": has_weights},
    lossy={
        "session.qdq_matmulnbits_accuracy_level": "rounds to int8 what 4-bit weights multiply",
        "session.disable_double_qdq_remover": "merges two quantizations into one",
        "WeightBiasQuantization": "quantizes the float weights and biases between quantized tensors",
    },
    defaults={"level": "ORT_ENABLE_ALL", "threads": 0},
    domains=(MICROSOFT,),
    types=FURTHER_TYPES,
    large_every=32,
    differs_by_passes=True,
    refusals="|".join(_REFUSALS),
    noise=_NOISE,
    environment={"ORT_DISABLE_TELEMETRY": "1"},
    screen_values=_screen_values,
    issue_template="onnxruntime",
    home="https://github.com/microsoft/onnxruntime",
)
