"""Linear quantization, as arithmetic: PyTorch's quantized tensors are deprecated."""

from onnx import TensorProto, helper

from backends.pytorch.expressions import torch_type
from backends.pytorch.registry import form
from backends.translation.common import spread
from backends.translation.expressions import Tensor, sliced
from corpus.dtypes import FLOAT32, FLOAT64, INT32, limits


def _spread(parameter: Tensor, x: Tensor, axis: int, block_size: int) -> Tensor:
    if not block_size:
        return spread(parameter, x, axis)
    blocks = f"{parameter}.repeat_interleave({block_size}, {axis})"
    return parameter.as_(sliced(blocks, {axis % x.rank: f":{x.shape[axis]}"}), x.shape)


@form("QuantizeLinear")
def quantize_linear(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None = None,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> str:
    code = output_dtype or TensorProto.UINT8
    dtype = zero_point.dtype if zero_point else helper.tensor_dtype_to_np_dtype(code)
    kind, span = torch_type(dtype), limits(dtype)
    work = FLOAT64 if precision == TensorProto.DOUBLE else FLOAT32
    steps = f"torch.round({x.to(work)} / {_spread(scale, x, axis, block_size).to(work)})"
    if zero_point:
        steps += f" + {_spread(zero_point, x, axis, block_size)}"
    return f"torch.clamp({steps}, {span.min}, {span.max}).to({kind})"


def _centred(x: Tensor, zero_point: Tensor | None) -> str:
    return f"({x.to(INT32)} - {zero_point.to(INT32)})" if zero_point else x.to(INT32)


@form("DequantizeLinear")
def dequantize_linear(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None = None,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> str:
    steps = _centred(x, zero_point and _spread(zero_point, x, axis, block_size))
    y = f"{steps}.float() * {_spread(scale, x, axis, block_size).to(FLOAT32)}"
    kind = torch_type(output_dtype or scale.dtype)
    return y if kind == "torch.float32" else f"({y}).to({kind})"


@form("MatMulInteger")
def matmul_integer(a: Tensor, b: Tensor, a_zero: Tensor | None = None, b_zero: Tensor | None = None) -> str:
    if a_zero and a_zero.rank == 1:
        a_zero = spread(a_zero, a, 0)
    return f"{_centred(a, a_zero)} @ {_centred(b, b_zero)}"
