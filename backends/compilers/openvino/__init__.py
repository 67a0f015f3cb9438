"""OpenVINO's CPU plug-in, at float32 precision."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from onnx import TensorProto

from backends.compilers.openvino.calls import calls
from backends.occasions import has_work_to_share
from backends.processor import lacks_vnni
from backends.protocol import FURTHER_TYPES, Backend, Programs, Unsupported
from backends.pytorch.exporting import DECOMPOSED, EXPORT
from corpus.case import Case
from corpus.dtypes import DType, is_integer, limits
from corpus.graph import Array, TensorType
from corpus.microsoft import MICROSOFT
from corpus.proto import to_model

_LIMIT = "the CPU plug-in computes float64 in float32, and wide integers in int32"
_INT32 = limits(np.int32)
_VALUES = ("value", "value_int", "value_ints")
# Operators whose integer result may pass the range of int32 although no integer operand does.
_GROWING = frozenset(
    "Abs Add BitShift BitwiseNot Cast CastLike CumProd CumSum Div Einsum Gemm If Loop MatMul Mul Neg PRelu "
    "Pow ReduceL1 ReduceL2 ReduceProd ReduceSum ReduceSumSquare Scan ScatterElements ScatterND Shrink Sub "
    "BitCast".split()
)
_REFUSALS = (
    r"No conversion rule found|Unknown activation function|needs to be known \(static\)",
    r"cannot operate with dynamic shapes|rank must be static|Input element type must be \w+, ",
    r"(?i:not (yet |currently )?(supported|implemented)|unsupported|(does not|doesn't) support)",
    # Limits that an operator states in other words.
    r"must have rank of at least 2|must be a 1D input of shape \[2\]|Input must be of rank 4|must be static",
    r"must have equal or intersecting dimensions|Batch size is zero|must be divisible by the block size",
    r"must be evenly divisible by 'num_splits'|Scalar value can't be derived from a node",
    r"`fmod` attribute must be set to 1|REFLECT padding mode requires",
    r"MatMulNBits limitation|must be a multiple of block_size|'quantize_axis' must (differ|be the last)",
    r"Rank of If condition input must be|Col2Im '\w+' attribute must have size",
    r"must be a constant|(must have|requires) (a )?static|Channel count must be at least 1",
    r"(Rank of the input data tensor|tensor's rank) has to be known",
    r"(?i:only supports?|supports only|supported only|\bonly .*\bsupported)",
)
# These errors name constructs that no valid model has. The front end made them, so they are not refusals.
_SELF_MADE = r"NullNode operation|Scalars are not supported as MatMul inputs"


def _wide(dtype: DType) -> bool:
    return is_integer(dtype) and not np.can_cast(dtype, np.int32)


def _narrowed(array: Array) -> bool:
    if _wide(array.dtype) and array.size:
        return int(array.min()) < _INT32.min or int(array.max()) > _INT32.max
    return array.dtype == np.float64


def _stated(case: Case) -> Iterator[Array]:
    """The case's inputs, constants and outputs, except Slice's constant bounds, which are clamped."""
    nodes = list(case.graph.walk())
    graphs = [case.graph, *(body for node in nodes for body in node.subgraphs)]
    data = {name for node in nodes for name in (node.inputs[:1] if node.op == "Slice" else node.inputs)}
    data.update(name for graph in graphs for name in graph.outputs)
    yield from (array for feed in case.inputs for array in feed.values())
    yield from (array for graph in graphs for name, array in graph.constants.items() if name in data)
    for node in nodes:
        if not data.isdisjoint(node.outputs):
            yield from (np.asarray(value) for key, value in node.attrs.items() if key in _VALUES)
    yield from (each.value for expected in case.expected for each in expected.values())


def _hidden(case: Case, types: Mapping[str, TensorType]) -> Iterator[Array]:
    """Recompute the intermediate tensors that may not fit int32, since a case keeps only their types."""
    graph = case.graph
    names = [name for node in graph.nodes if node.op in _GROWING for name in node.outputs if name in types]
    outputs = {name: types[name] for name in names if _wide(types[name].dtype) and name not in graph.outputs}
    if not outputs:
        return
    from onnx.reference import ReferenceEvaluator  # slow to import, and every command loads the adapters

    try:
        evaluator = ReferenceEvaluator(to_model(replace(graph, outputs=outputs).pruned()))
        for feed in case.inputs:
            with np.errstate(all="ignore"):
                results = evaluator.run(None, dict(feed))
            yield from map(np.asarray, results)
    except Exception as error:  # if the evaluator fails, nothing shows that the values fit
        raise Unsupported(_LIMIT) from error


def _multiplies_int8(case: Case, types: Mapping[str, TensorType]) -> bool:
    """Whether quantized weights may be multiplied by an int8 input."""
    ops = set(case.graph.operators())
    quantized = [node.outputs[0] for node in case.graph.nodes if node.op == "QuantizeLinear"]
    signed = any(types[name].dtype == np.int8 for name in quantized)
    multiplies = not ops.isdisjoint(("Conv", "ConvTranspose", "Gemm", "MatMul"))
    return signed and "DequantizeLinear" in ops and multiplies


def _screen_values(case: Case, types: Mapping[str, TensorType]) -> None:
    if _multiplies_int8(case, types) and lacks_vnni():
        raise Unsupported("without VNNI, oneDNN drops the last bit of the weights for an int8 input")


def _screen(case: Case, types: Mapping[str, TensorType]) -> None:
    if (
        any(kind.dtype == np.float64 for kind in types.values())
        or any(node.attrs.get("to") == TensorProto.DOUBLE for node in case.graph.walk())
        or any(map(_narrowed, _stated(case)))
        or any(map(_narrowed, _hidden(case, types)))
    ):
        raise Unsupported(_LIMIT)


_SOURCE = f"""import openvino as ov
{EXPORT}
config = {{"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}}
converted = ov.compile_model(ov.convert_model(exported), "CPU", config)
def compiled(*inputs):
    given = dict(zip(exported.graph_signature.user_inputs, inputs))
    # The converter drops an input that no output needs.
    feed = {{port: given[name].numpy() for port in converted.inputs for name in port.names & given.keys()}}
    return list(converted(feed).to_tuple())"""

BACKEND = Backend(
    name="openvino",
    package="openvino",
    runner=Path(__file__).with_name("runner.py"),
    calls=calls,
    tools=Path(__file__).with_name("tools.py"),
    configs={"default": {}, "threads": {"properties": {"INFERENCE_NUM_THREADS": 3}}},
    occasional={"threads": has_work_to_share},
    lossy={
        "INFERENCE_PRECISION_HINT": "computes in 16-bit floats on a processor that has them",
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": "rounds to int8 what compressed weights multiply",
    },
    defaults={"properties": {"INFERENCE_NUM_THREADS": 0}},
    domains=(MICROSOFT,),
    types=FURTHER_TYPES,
    large_every=12,
    refusals=rf"\A(?!(?s:.*)({_SELF_MADE}))(?s:.*)({'|'.join(_REFUSALS)})",
    noise=r"\w+(?=Parameter axis)",  # the name of a tensor, with no space after it
    environment={"OPENVINO_TELEMETRY_OPTOUT": "1"},
    screen=_screen,
    screen_values=_screen_values,
    programs=Programs(source=lambda: _SOURCE, control=DECOMPOSED, by_default=False, requirements=("torch",)),
    issue_template="openvino",
    home="https://github.com/openvinotoolkit/openvino",
)
