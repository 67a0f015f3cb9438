"""Matrix products, and the linear quantization around them."""

from onnx import TensorProto, helper

from backends.jax.registry import form, jax_type, template
from backends.translation.common import spread
from backends.translation.expressions import Tensor, call, need
from corpus.dtypes import FLOAT32, INT32, limits

template(MatMul="{} @ {}", Det="jnp.linalg.det({})")
form("Einsum")(lambda *operands, equation: call("jnp.einsum", repr(equation.replace(" ", "")), *operands))


@form("Gemm")
def gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> str:
    if not a.is_float:
        alpha, beta = int(alpha), int(beta)
    result = f"{a}{'.T' * bool(transA)} @ {b}{'.T' * bool(transB)}" + f" * {alpha}" * (alpha != 1)
    return f"{result} + {c}" + f" * {beta}" * (beta != 1) if c and beta else result


@form("QuantizeLinear")
def quantize_linear(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None = None,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    saturate: int = 1,
) -> str:
    need(not block_size, "quantization in blocks")
    dtype = (
        zero_point.dtype if zero_point else helper.tensor_dtype_to_np_dtype(output_dtype or TensorProto.UINT8)
    )
    kind, span = jax_type(dtype), limits(dtype)
    steps = f"jnp.round({x.to(FLOAT32)} / {spread(scale, x, axis)})"
    steps += f" + {spread(zero_point, x, axis)}" if zero_point else ""
    return f"jnp.clip({steps}, {span.min}, {span.max}).astype({kind})"


@form("DequantizeLinear")
def dequantize_linear(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None = None,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> str:
    need(not block_size, "quantization in blocks")
    steps = f"({x.to(INT32)} - {spread(zero_point, x, axis)})" if zero_point else x
    y, kind = (
        f"{steps}.astype(jnp.float32) * {spread(scale, x, axis)}",
        jax_type(output_dtype or scale.dtype),
    )
    return y if kind == "jnp.float32" else f"({y}).astype({kind})"


@form("MatMulInteger")
def matmul_integer(a: Tensor, b: Tensor, a_zero: Tensor | None = None, b_zero: Tensor | None = None) -> str:
    if not (a_zero or b_zero):
        return call("jnp.matmul", a, b, preferred_element_type="jnp.int32")
    rows = a_zero and (spread(a_zero, a, 0) if a_zero.rank == 1 else a_zero)
    left, right = (
        f"({x.to(INT32)} - {zero})" if zero else x.to(INT32) for x, zero in ((a, rows), (b, b_zero))
    )
    return f"{left} @ {right}"
