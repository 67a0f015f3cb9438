"""Matrix products."""

from fuzz.strategies.builder import Builder
from fuzz.strategies.registry import strategy


@strategy("MatMul", weight=6)
def matmul(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5))
    on_left = not g.chance(0.3)
    inner = x.shape[-1 if on_left or x.rank == 1 else -2]
    shape: tuple[int, ...] = (inner,)
    if not g.chance(0.25):
        shape = g.broadcastable(x.shape[:-2]) + ((inner, g.dim()) if on_left else (g.dim(), inner))
    other = g.like(x.dtype, shape)
    g.add(op, *((x, other) if on_left else (other, x)))


@strategy("Gemm", weight=4)
def gemm(g: Builder, op: str) -> None:
    a = g.operand(op, rank=(1, 4) if g.opset >= 29 else 2)
    trans_a, trans_b = g.maybe(0, 1), g.maybe(0, 1)
    *rows, inner = (*a.shape[:-2], *a.shape[:-3:-1]) if trans_a else a.shape
    columns = g.dim()
    b = g.like(a.dtype, (columns, inner) if trans_b else (inner, columns))
    c = g.like(a.dtype, g.narrower((*rows, columns))) if g.chance(0.7) else None
    factors = (None, None, 1, 2, 0, 0.5, -1.5) if a.value.is_float else (None, None, 1, 2, 0)
    g.add(op, a, b, c, alpha=g.pick(factors), beta=g.pick(factors), transA=trans_a, transB=trans_b)
