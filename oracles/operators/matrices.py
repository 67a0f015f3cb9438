"""Matrix products."""

import numpy as np

from corpus.dtypes import limits
from oracles.bounds import products
from oracles.registry import meaning
from oracles.value import Value, require, same_type


@meaning("MatMul")
def matmul(a: Value, b: Value) -> Value:
    require(a.rank and b.rank, "MatMul takes no scalars")
    return products(np.matmul, a, b, a.shape[-1])


def _through_floats(x: Value) -> Value:
    """Gemm's alpha and beta are floats, so a kernel may round integers that float64 cannot hold."""
    return x if x.is_float else x.unless(np.abs(x.data.astype(float)) >= 2**53)


@meaning("Gemm")
def gemm(
    a: Value,
    b: Value,
    c: Value | None = None,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
    *,
    opset: int,
) -> Value:
    require(b.rank == 2 and (a.rank == 2 or (a.rank and opset >= 29)), "Gemm takes matrices")
    if not a.is_float and not (alpha % 1 == beta % 1 == 0 and min(alpha, beta) >= 0):
        # The spec does not say how alpha and beta become integers.
        return gemm(a, b, c, transA=transA, transB=transB, opset=opset).unless(True)
    if transA and a.rank > 1:
        a = a.map(lambda array: array.swapaxes(-1, -2))
    b = b.transpose() if transB else b
    # A kernel may scale either factor or the sum, and start that sum from C.
    result = matmul(a, b) if alpha == 1 else widest(matmul(a * alpha, b), matmul(a, b) * alpha)
    result = _through_floats(result)
    if c is None:
        return result
    same_type(a, c)
    require(np.broadcast_shapes(c.shape, result.shape) == result.shape, "C must broadcast to the product")
    if beta == 0 and opset >= 29:
        return result
    # Before that opset, a NaN in C may or may not spread when beta is 0: BLAS does not read it.
    bias = _through_floats(c * beta).unless((beta == 0) & ~np.isfinite(c.data))
    return _through_floats(with_bias(result, bias, a.shape[-1]))


def widest(one: Value, other: Value) -> Value:
    """Returns the first value with the larger of the two bounds, since a kernel may use either formula."""
    return Value(one.data, np.maximum(one.err, other.err), one.dtype, other.latent)


def with_bias(total: Value, bias: Value, terms: int) -> Value:
    """Adds a bias to a sum of `terms` products. A kernel may start from the bias, and round it each time."""
    result = total + bias
    if not result.is_float:
        return result
    again = np.nan_to_num(np.abs(bias.data) * terms * limits(result.dtype).eps / 2)
    latent = None if result.latent is None else result.latent + np.where(result.err > 0, 0, again)
    return Value(result.data, np.where(result.err > 0, result.err + again, 0), result.dtype, latent)
