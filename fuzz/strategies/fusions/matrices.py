"""Matrix products, with what precedes or follows them."""

import math

from fuzz.strategies.builder import Tensor
from fuzz.strategies.disturb import Sketch, usual
from fuzz.strategies.registry import STRATEGIES

ACTIVATIONS = (
    *("Relu", "Relu", "Sigmoid", "Tanh", "LeakyRelu", "HardSigmoid", "Clip"),
    *("Elu", "Selu", "Softplus", "Softsign", "ThresholdedRelu", "HardSwish"),
)


def batch_norm(p: Sketch, x: Tensor) -> Tensor:
    size = x.shape[1]
    scale, bias, mean = (p.weight(x, size) for _ in range(3))
    return p("BatchNormalization", x, scale, bias, mean, p.weight(x, size, span=(0.2, 3)), epsilon=1e-3)


def _linear(p: Sketch, x: Tensor, op: str = "MatMul") -> Tensor:
    columns = p.g.pick((x.shape[-1], p.g.dim(1)))
    bias = [p.weight(x, columns)] if op == "Gemm" and p.g.chance(0.6) else []
    return p(op, x, p.weight(x, x.shape[-1], columns), *bias)


def _transposed_product(p: Sketch, op: str, x: Tensor, perm: list[int]) -> Tensor:
    """One or both operands come from a Transpose."""
    a = p("Transpose", x, perm=perm)
    batch, size, side = a.shape[:-2], p.g.dim(1), p.g.below(3)
    if side == 0:
        return p(op, a, p.like(x, (*batch, a.shape[-1], size)))
    if side == 1:
        return p(op, p.like(x, (*batch, size, a.shape[-2])), a)
    b = p.like(x, (*batch, size, a.shape[-1]))
    return p(op, a, p("Transpose", b, perm=[*range(b.rank - 2), b.rank - 1, b.rank - 2]))


@usual("MatMul Add", weight=4)
def matmul_add(p: Sketch) -> None:
    y = _linear(p, p.operand((2, 3), (1, 5)))
    y = p("Add", y, p.weight(y, *y.shape[-1:]))
    if p.g.chance(0.3):
        p.through(y, *ACTIVATIONS)


@usual("MatMul Transpose", weight=4)
def transpose_matmul(p: Sketch) -> None:
    x = p.operand((2, 4), (2, 5))
    *batch, rows, columns = range(x.rank)
    rotated = [*batch[1:], rows]
    perms = [[*batch, columns, rows]] * 3 + [[*rotated, 0, columns], [*rotated, columns, 0]] * bool(batch)
    y = _transposed_product(p, "MatMul", x, p.g.pick(perms))
    if p.g.chance(0.3):
        p(p.among("Add", "Mul"), y, p.weight(y, *p.g.pick(((), y.shape[-1:]))))


@usual("MatMul Transpose Cast", weight=1)
def transpose_cast_matmul(p: Sketch) -> None:
    x = p("Transpose", p.operand(2, (2, 2), "fi"), perm=[1, 0])
    _linear(p, p.cast(x, p.g.type_among(p.g.types("MatMul"))))


@usual("MatMul Mul Div", weight=4)
def scaled_matmul(p: Sketch) -> None:
    def scaled(x: Tensor, odds: float) -> Tensor:
        return p(p.among("Mul", "Div"), x, p.g.pick((2, 0.125, 3))) if p.g.chance(odds) else x

    x = p.operand((2, 3), (1, 5))
    scaled(p("MatMul", scaled(x, 0.5), scaled(p.like(x, (x.shape[-1], p.g.dim(1))), 0.3)), 0.7)


@usual("BatchNormalization MatMul")
def matmul_batch_norm(p: Sketch) -> None:
    y = _linear(p, p.operand(2, (2, 4)), p.among("MatMul", "MatMul", "Gemm"))
    if p.g.chance(0.3):
        y = p("Reshape", y, shape=[*p.g.shuffled(y.shape), *[1] * p.g.below(2)])
    batch_norm(p, p("Transpose", y) if p.g.chance(0.3) else y)


@usual("Gemm", weight=3)
def gemm_activation(p: Sketch) -> None:
    p.through(_linear(p, p.operand(2, (2, 2)), "Gemm"), *ACTIVATIONS)


@usual("Gemm Sum", weight=5)
def gemm_sum(p: Sketch) -> None:
    x = p.operand(2, (2, 2))
    y = _linear(p, x, "Gemm") if p.g.chance(0.3) else p("Gemm", x, p.weight(x, x.shape[-1], p.g.dim(1)))
    p(p.among("Sum", "Sum", "Sum", "Add", "Mul"), y, p.weight(y, *p.g.pick((y.shape, p.g.narrower(y.shape)))))


@usual("Gemm Transpose", weight=3)
def gemm_transpose(p: Sketch) -> None:
    x = p.operand(2, (2, 2))
    if p.g.chance(0.5):
        y = _transposed_product(p, "Gemm", x, [1, 0])
    else:
        y = p("Transpose", _linear(p, x, "Gemm"), perm=[1, 0])
    if p.g.chance(0.3):
        p("Transpose", y, perm=[1, 0])


@usual("MatMul Reshape")
def flattened_matmul(p: Sketch) -> None:
    x = p.operand((3, 4), (1, 5))
    y = _linear(p, p("Reshape", x, shape=[math.prod(x.shape[:-1]), x.shape[-1]]), p.among("MatMul", "Gemm"))
    y = p("Reshape", y, shape=[*x.shape[:-1], y.shape[-1]])
    if p.g.chance(0.4):
        p(p.among("Add", "Mul"), y, p.weight(y, y.shape[-1]))


@usual("MatMul Add")
def parallel_matmuls(p: Sketch) -> None:
    x = p.operand((2, 3), (1, 5))
    for y in [_linear(p, x) for _ in range(p.g.integer(2, 3))]:
        if p.g.chance(0.6):
            p("Add", y, p.weight(y, *y.shape[-1:]))


@usual("MatMul Add", weight=1)
def low_rank_update(p: Sketch) -> None:
    x = p.operand(2, (1, 4))
    update = _linear(p, p.like(x, (x.shape[-1], p.g.dim(1))))
    p("MatMul", x, p("Add", p.weight(x, *update.shape), update) if p.g.chance(0.5) else update)


@usual("MatMul Einsum", weight=1)
def einsum_as_matmul(p: Sketch) -> None:
    x = p.operand(3, (3, 3))
    equation = p.g.pick(("bij,bjk->bik", "bij,bkj->bik", "bij,bjk->bki", "bji,bjk->bik"))
    x = p("MatMul", x, p.weight(x, x.shape[2], x.shape[1]))
    p("Einsum", x, p.like(x), equation=equation)


@usual("com.microsoft.MatMulNBits Add", weight=3)
def packed_matmul_add(p: Sketch) -> None:
    op = "com.microsoft.MatMulNBits"
    STRATEGIES[op].draw(p.g, op)
    y = p.g.pool[-1]
    p("Add", y, p.weight(y, *y.shape[-1:]))
