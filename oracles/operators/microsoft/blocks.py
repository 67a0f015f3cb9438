"""Weights of a few bits, with a scale for each block."""

import numpy as np

from corpus.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT32, UINT8
from corpus.microsoft import ms
from oracles.bounds import cast
from oracles.operators.matrices import matmul, with_bias
from oracles.operators.quantization import per_axis
from oracles.registry import affordable, axis_of, meaning
from oracles.value import NoReference, Value, defined, format_of, require, rounded, same_type

_FP4 = np.array([0, 0.0625, 8, 12, 4, 6, 2, 3]) / 12
# The quantiles of a normal distribution that QLoRA uses, to seven digits.
_NF4 = [-1, -0.6961928, -0.5250731, -0.3949175, -0.2844414, -0.1847734, -0.09105004, 0]
_NF4 += [0.0795803, 0.1609302, 0.2461123, 0.3379152, 0.4407098, 0.562617, 0.7229568, 1]
_CODE_BOOKS = np.array([[*_FP4, *-_FP4], _NF4])


def unpacked(x: Value, bits: int) -> Value:
    """Each byte holds several numbers along the last axis, the first in its lowest bits."""
    numbers = (x.data[..., None] >> np.arange(0, 8, bits)) % 2**bits
    return Value(numbers.reshape(*x.shape[:-1], -1), x.err.repeat(8 // bits, -1), INT32)


def _is_block_size(size: int) -> bool:
    return size >= 16 and not size & (size - 1)


def _weights(codes: Value, scales: Value, zeros: Value, terms: int = 0) -> Value:
    """A kernel may take the zero point out of a sum of `terms` products, which it forms in float32."""
    steps, scale = codes.data.astype(float) - zeros.data, np.abs(scales.data)
    reach = np.abs(codes.data.astype(float)) + np.abs(zeros.data.astype(float))
    exact = (steps % 1 == 0) & (scales.data % 1 == 0) & (scales.err + zeros.err + codes.err == 0)
    err = reach * (scales.err + scale * terms * format_of(FLOAT32).ulp) + scale * (zeros.err + codes.err)
    err = np.where(exact, 0, np.nan_to_num(err, nan=np.inf, posinf=np.inf))
    return rounded(scales.dtype, steps * scales.data, err, ulps=2, scale=reach * scale, exact=exact)


def _as_int8(a: Value, block_size: int) -> Value:
    """Each block may be rounded to 255 steps that span its largest element."""
    length = a.shape[-1]
    size = np.maximum.reduceat(np.abs(a.data) + a.err, np.arange(0, length, block_size), -1)
    return Value(a.data, a.err + size.repeat(block_size, -1)[..., :length] * 0.51 / 127, a.dtype)


@meaning(ms("MatMulNBits"))
def matmul_nbits(
    a: Value,
    b: Value,
    scales: Value,
    zero_points: Value | None,
    g_idx: Value | None,
    bias: Value | None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
) -> Value:
    if g_idx is not None:
        raise NoReference("the deprecated g_idx")
    require(
        bits in (2, 4, 8) and _is_block_size(block_size) and 0 <= accuracy_level <= 4, "an attribute misfits"
    )
    dtype, blocks = same_type(*filter(None, (a, scales, bias))), -(-K // block_size)
    require(a.shape[-1:] == (K,) and b.shape == (N, blocks, block_size * bits // 8), "A or B misfits")
    affordable(N, blocks, block_size)
    require(scales.shape in ((N, blocks), (N * blocks,)), "there is one scale for each block")
    zeros = zero_points or Value(np.full((N, blocks), 2 ** (bits - 1)), 0, INT32)
    if zero_points is not None:
        width = -(-blocks * bits // 8) if zeros.dtype == UINT8 else blocks
        require(
            zeros.shape in ((N, width), (N * width,)) and zeros.dtype in (UINT8, dtype), "the zeros misfit"
        )
        zeros = unpacked(zeros.reshape(N, -1), bits)[:, :blocks] if zeros.dtype == UINT8 else zeros
    weights = _weights(
        unpacked(b, bits), scales.reshape(N, -1, 1), zeros.reshape(N, -1, 1), min(K, block_size)
    )
    weights = weights.reshape(N, -1)[:, :K].transpose()
    inner = {2: FLOAT16, 3: BFLOAT16}.get(accuracy_level, dtype)
    a = _as_int8(a, block_size) if accuracy_level == 4 else a
    y = cast(matmul(cast(a, inner), cast(weights, inner)), dtype)
    require(bias is None or bias.shape == (N,), "the bias has one element for each column")
    return with_bias(y, bias, K) if bias else y


@meaning(ms("MatMulBnb4"))
def matmul_bnb4(
    a: Value, b: Value, absmax: Value, *, K: int, N: int, block_size: int, quant_type: int
) -> Value:
    """The blocks run over the whole matrix, and the first of two codes is in the high bits of its byte."""
    require(
        quant_type in (0, 1) and _is_block_size(block_size) and a.shape[-1:] == (K,), "an attribute misfits"
    )
    require(N > 0 and b.shape == (-(-N * K // 2),), "B has two codes in each byte")
    codes = np.stack([b.exact() >> 4, b.data & 15], -1).ravel()[: N * K]
    values = Value(_CODE_BOOKS[quant_type][codes], 2 * format_of(a.dtype).ulp, same_type(a, absmax))
    return matmul(a, (values * per_axis(absmax, (N * K,), 0, block_size)).reshape(N, K).transpose())


@meaning(ms("GatherBlockQuantized"))
def gather_block_quantized(
    data: Value,
    indices: Value,
    scales: Value,
    zero_points: Value | None,
    gather_axis: int = 0,
    quantize_axis: int = 1,
    block_size: int = 128,
    bits: int = 4,
) -> Value:
    along, across = axis_of(gather_axis, data.rank), axis_of(quantize_axis, data.rank)
    require(_is_block_size(block_size) and data.rank > 1, "the block size or the rank misfits")
    require(zero_points is None or zero_points.dtype == data.dtype, "the zero points have the data's type")
    affordable(data.size, 8 / bits if bits else 1)
    zeros = zero_points or Value(np.full(scales.shape, 2 ** (bits - 1) * (data.dtype == UINT8)), 0, INT32)
    if data.dtype == UINT8:
        require(
            bits in (2, 4, 8) and (along, across) == (0, data.rank - 1),
            "bytes are packed along the last axis",
        )
        data, blocks = unpacked(data, bits), scales.shape[-1]
        if zero_points is not None:
            require(zeros.shape[-1:] == (-(-blocks * bits // 8),), "the zero points are packed like the data")
            zeros = unpacked(zeros, bits)[..., :blocks]
    else:
        require(bits == 4, "the type has 4 bits")
    scales, zeros = (per_axis(each, data.shape, across, block_size) for each in (scales, zeros))
    table = _weights(data, scales, zeros)
    size, rows = data.shape[along], indices.exact()
    defined(((rows >= -size) & (rows < size)).all(), "releases differ on an index that is out of range")
    return table.map(lambda array: array.take(rows, along))
