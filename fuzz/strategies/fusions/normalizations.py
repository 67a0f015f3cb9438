"""Normalizations and softmax, written out as exporters write them."""

from corpus.dtypes import FLOAT16, FLOAT32
from fuzz.strategies.builder import Tensor
from fuzz.strategies.disturb import Sketch, usual


def _mean(p: Sketch, x: Tensor, axes: list[int]) -> Tensor:
    return p("ReduceMean", x, axes=axes, keepdims=1)


def _over_rms(p: Sketch, x: Tensor, axes: list[int]) -> Tensor:
    square = p("Mul", x, x) if p.g.chance(0.15) else p("Pow", x, 2)
    rms = p("Sqrt", p("Add", _mean(p, square, axes), p.g.pick((1e-5, 1e-3, 1e-6, 0.25))))
    return p("Mul", x, p("Reciprocal", rms)) if p.g.chance(0.15) else p("Div", x, rms)


def _standardized(p: Sketch, x: Tensor, axes: list[int]) -> Tensor:
    return _over_rms(p, p("Sub", x, _mean(p, x, axes)), axes)


def _affine(p: Sketch, x: Tensor, *shape: int) -> Tensor:
    return p("Add", p("Mul", x, p.weight(x, *shape)), p.weight(x, *shape))


def normalized(p: Sketch, x: Tensor) -> Tensor:
    """A layer normalization over the last axis, which is one node if the opset has it."""
    size = x.shape[-1]
    if p.g.allows("LayerNormalization"):
        return p("LayerNormalization", x, p.weight(x, size), p.weight(x, size), axis=-1)
    return _affine(p, _standardized(p, x, [-1]), size)


@usual("Sqrt ReduceMean Sub Pow Add Div Mul", weight=8)
def layer_norm(p: Sketch) -> None:
    x = p.operand((2, 3), (1, 5))
    count = 2 if x.rank > 1 and p.g.chance(0.15) else 1
    _affine(p, _standardized(p, x, list(range(-count, 0))), *x.shape[-count:])


@usual("Sqrt ReduceMean Sub Pow Add Div Mul Cast")
def layer_norm_in_float32(p: Sketch) -> None:
    x = p.cast(p.operand((2, 3), (1, 5)), FLOAT16)
    _affine(p, p.cast(_standardized(p, p.cast(x, FLOAT32), [-1]), x.dtype), x.shape[-1])


@usual("Sqrt ReduceMean Pow Add Div Mul", weight=4)
def rms_norm(p: Sketch) -> None:
    x = p.operand((2, 3), (1, 5))
    p("Mul", _over_rms(p, x, [-1]), p.weight(x, x.shape[-1]))


@usual("Sqrt ReduceMean Pow Add Div Mul Cast")
def rms_norm_in_float32(p: Sketch) -> None:
    x = p.operand((2, 3), (1, 5))
    y = p.cast(_over_rms(p, p.cast(x, FLOAT32), [-1]), p.g.pick((x.dtype, FLOAT16)))
    p("Mul", y, p.weight(y, x.shape[-1]))


@usual("LayerNormalization Add", weight=3)
def skip_layer_norm(p: Sketch) -> None:
    x = p.operand(3, (1, 5))
    size = x.shape[-1]
    y = p("Add", x, p.weight(x, size)) if p.g.chance(0.5) else x
    y = p("Add", y, p.like(x, p.g.narrower(x.shape) if p.g.chance(0.2) else None))
    p("LayerNormalization", y, p.weight(x, size), p.weight(x, size), axis=-1)


@usual("com.microsoft.SkipLayerNormalization Add MatMul", weight=3)
def bias_then_skip_layer_norm(p: Sketch) -> None:
    x = p.operand(3, (2, 3))
    size = x.shape[-1]
    # With a weight of rank 2, the product and its bias usually become a Gemm first.
    y = p("Add", p("MatMul", x, p.weight(x, *p.g.pick(((), (1,), (1,))), size, size)), p.weight(x, size))
    p(
        "com.microsoft.SkipLayerNormalization",
        *p.g.shuffled([y, p.like(x)]),
        p.weight(x, size),
        p.weight(x, size),
    )


@usual("LayerNormalization Add", weight=1)
def layer_norm_then_bias(p: Sketch) -> None:
    x = p.operand((2, 3), (1, 5))
    p("Add", p("LayerNormalization", x, p.weight(x, x.shape[-1])), p.weight(x, x.shape[-1]))


@usual("InstanceNormalization Reshape Mul Add", weight=1)
def group_norm(p: Sketch) -> None:
    x = p.operand(4, (3, 5))
    groups = p.g.pick([n for n in (1, 2, 3) if x.shape[1] % n == 0])
    y = p("InstanceNormalization", p("Reshape", x, shape=[0, groups, -1]), [1] * groups, [0] * groups)
    _affine(p, p("Reshape", y, shape=list(x.shape)), x.shape[1], *[1] * (x.rank - 2))


@usual("Sqrt ReduceL2 Clip Expand Div", weight=1)
def unit_length(p: Sketch) -> None:
    x = p.operand((2, 3), (1, 5))
    norm = p(p.among("ReduceL2", "ReduceL1"), x, axes=[-1], keepdims=1)
    p("Div", x, p("Expand", p("Clip", norm, 1e-3), shape=list(x.shape)) if p.g.chance(0.5) else norm)


@usual("Exp ReduceMax Sub ReduceSum Div", weight=1)
def softmax(p: Sketch) -> None:
    x = p.operand((2, 3), (1, 5))
    powers = p("Exp", p("Sub", x, p("ReduceMax", x, axes=[-1], keepdims=1)))
    p("Div", powers, p("ReduceSum", powers, axes=[-1], keepdims=1))


@usual("Softmax Log", weight=1)
def log_of_softmax(p: Sketch) -> None:
    p("Log", p("Softmax", p.operand((2, 3), (1, 5)), axis=-1))
