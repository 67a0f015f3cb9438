"""Weights of a few bits, with a scale for each block."""

from corpus.dtypes import FLOAT16, UINT8, DType, limits
from corpus.microsoft import ms
from fuzz.strategies.builder import Builder, Shape, Tensor
from fuzz.strategies.contents import sparse
from fuzz.strategies.registry import strategy

#: The spec allows any power of two from 16 on.
BLOCK_SIZES = (16, 16, 32, 32, 32, 64, 128, 256, 512, 1024)


def _bytes(g: Builder, *shape: int) -> Tensor:
    return g.given(g.array(g.type_among([UINT8]), shape, (0, 255)), g.chance(0.9))


def _scales(g: Builder, dtype: DType, shape: Shape, whole: bool = False) -> Tensor:
    values = g.rng.choice((1, 2, -1) if whole else (0.5, 0.25, 1, 0.03, -0.11, 0.07), shape)
    return g.given(values.astype(dtype), g.chance(0.9))


def _left_factor(g: Builder, op: str, block_size: int) -> Tensor:
    """With a few blocks, of which the last is often partly filled. Sums in float16 are kept exact."""
    dtype = g.type_among(g.types(op))
    if found := dtype != FLOAT16 and g.existing(lambda t: t.dtype == dtype and t.rank and t.size, 0.3):
        return found
    inner = block_size * g.pick((1, 1, 2, 3) if block_size < 256 else (1, 2)) + g.pick(
        (0, 0, 0, -1, 1, -7, 8)
    )
    shape = (*g.pick(((1,), (1,), (2,), (5,), (2, 3), ())), inner)
    return (
        g.given(sparse(g.rng, dtype, shape, 6 / inner), False) if dtype == FLOAT16 else g.fresh(dtype, shape)
    )


@strategy(ms("MatMulNBits"), weight=6)
def matmul_nbits(g: Builder, op: str) -> None:
    block_size, bits = g.pick(BLOCK_SIZES), g.pick((4, 4, 4, 8, 2))
    a = _left_factor(g, op, block_size)
    columns, blocks = (
        g.pick((1, 2, 3, 4, 5, 8, 9, *(16, 17, 33) * (block_size < 256))),
        -(-a.shape[-1] // block_size),
    )
    b = _bytes(g, columns, blocks, block_size * bits // 8)
    scales = _scales(g, a.dtype, g.pick(((columns, blocks), (columns * blocks,))), whole=a.dtype == FLOAT16)
    zeros = _bytes(g, columns, -(-blocks * bits // 8)) if g.chance(0.4) else None
    if g.chance(0.15):
        zeros = g.given(g.rng.integers(0, 2**bits, scales.shape).astype(a.dtype), True)
    bias = g.given(g.rng.integers(-4, 5, columns).astype(a.dtype)) if g.chance(0.3) else None
    attrs = {
        "K": a.shape[-1],
        "N": columns,
        "block_size": block_size,
        "bits": g.maybe(4) if bits == 4 else bits,
    }
    g.add(op, a, b, scales, zeros, None, bias, accuracy_level=g.pick((None, None, 0, 1, 4, 4)), **attrs)


@strategy(ms("MatMulBnb4"), weight=1)
def matmul_bnb4(g: Builder, op: str) -> None:
    block_size, columns = g.pick(BLOCK_SIZES[:-2]), g.dim(1)
    a = _left_factor(g, op, block_size)
    count = columns * a.shape[-1]
    operands = a, _bytes(g, -(-count // 2)), _scales(g, a.dtype, (-(-count // block_size),))
    g.add(op, *operands, K=a.shape[-1], N=columns, block_size=block_size, quant_type=g.below(2))


@strategy(ms("GatherBlockQuantized"), weight=3)
def gather_block_quantized(g: Builder, op: str) -> None:
    block_size, rank = g.pick((16, 16, 32, 128)), g.pick((2, 2, 3))
    dtype = g.low_bit(op) if g.options.low_bit and g.chance(0.5) else g.type_among([UINT8])
    bits, along, across = (
        (g.pick((4, 4, 8, 2)), 0, rank - 1) if dtype == UINT8 else (4, g.below(rank), g.below(rank))
    )
    shape = [g.integer(1, 4) for _ in range(rank)]
    shape[across] = block_size * g.integer(1, 3) - g.pick((0, 0, 4, 8) if dtype == UINT8 else (0, 0, 1, 5))
    blocks = [-(-size // block_size) if axis == across else size for axis, size in enumerate(shape)]

    def codes(sizes: list[int]) -> Tensor:
        stored = (*sizes[:-1], -(-sizes[-1] * bits // 8)) if dtype == UINT8 else sizes
        return g.given(g.array(dtype, stored, (limits(dtype).min, limits(dtype).max)), True)

    span = (-shape[along] * g.chance(0.3), shape[along] - 1)
    indices = g.given(g.array(g.type_among(g.types(op, 1)), g.shape((0, 2), least=1), span), False)
    scales = g.given(
        _scales(g, floats := g.type_among(g.types(op, 2)), tuple(blocks)).data.astype(floats), True
    )
    attrs = {"gather_axis": g.signed([along], rank)[0], "quantize_axis": g.signed([across], rank)[0]}
    zeros = codes(blocks) if g.chance(0.5) else None
    g.add(
        op,
        codes(shape),
        indices,
        scales,
        zeros,
        block_size=block_size,
        bits=None if bits == 4 else bits,
        **attrs,
    )
