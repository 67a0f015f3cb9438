"""Softmax, LogSoftmax, Hardmax and the normalizations."""

from corpus.dtypes import FLOAT32
from fuzz.strategies.builder import Builder, Shape, Tensor
from fuzz.strategies.registry import strategy

_EPSILONS = (None, None, 1e-5, 1e-3, 0.5, 1e-12, 2)
_STASH_TYPES = (None, None, None, 1, 1, 11, 10)


@strategy("Softmax", weight=5)
@strategy("LogSoftmax", weight=3)
@strategy("Hardmax")
def softmax(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5))
    default_fits = g.opset >= 13 or x.rank > 1
    g.add(op, x, axis=None if default_fits and g.chance(0.3) else g.axis(x.rank))


def _trailing(g: Builder, x: Tensor) -> tuple[int | None, Shape]:
    """The first axis to normalize, most often the last one, and the shape from there on."""
    axis = g.axis(x.rank) if g.chance(0.5) else g.maybe(-1)
    return axis, x.shape[-1 if axis is None else axis :]


@strategy("LayerNormalization", weight=5)
def layer_normalization(g: Builder, op: str) -> None:
    x = g.restyled(g.operand(op, rank=(1, 5)), "offset", 0.15)
    axis, shape = _trailing(g, x)
    scale = g.like(x.dtype, g.narrower(x.shape) if g.chance(0.15) else shape)
    bias = g.like(x.dtype, g.narrower(x.shape) if g.chance(0.15) else shape) if g.chance(0.6) else None
    outputs = g.pick(((True,),) * 4 + ((True, True, True), (True, True), (True, False, True)))
    g.add_many(op, outputs, x, scale, bias, axis=axis, epsilon=g.pick(_EPSILONS), stash_type=g.maybe(1))


@strategy("RMSNormalization", weight=4)
def rms_normalization(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5))
    axis, shape = _trailing(g, x)
    dtype = g.pick(g.types(op, 1)) if g.chance(0.15) else x.dtype
    scale = g.like(dtype, g.narrower(shape) if g.chance(0.25) else shape)
    g.add(op, x, scale, axis=axis, epsilon=g.pick(_EPSILONS), stash_type=g.pick(_STASH_TYPES))


@strategy("BatchNormalization", weight=4)
def batch_normalization(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5) if g.chance(0.2) else (2, 5))
    channels = x.shape[1:2] or (1,)
    affine, statistics = (
        g.pick(g.types(op)) if g.opset >= since and g.chance(0.1) else x.dtype for since in (15, 14)
    )
    training = g.pick((None, None, 0, 1)) if g.has(op, "training_mode") else None
    scale, bias, mean = (g.like(dtype, channels) for dtype in (affine, affine, statistics))
    variance = g.fresh(statistics, channels, g.pick(((0.1, 4), (0.1, 4), (1, 1), (0, 1e-3), (0, 0))))
    attrs = {"epsilon": g.pick(_EPSILONS), "momentum": g.maybe(0.5, 0.99, 0, 1), "training_mode": training}
    g.add_many(op, 3 if training else 1, x, scale, bias, mean, variance, **attrs)


@strategy("InstanceNormalization", "GroupNormalization", weight=3)
def channel_normalization(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(3, 5), least=0 if g.chance(0.3) else 1)
    channels, groups = x.shape[1], g.divisor(x.shape[1])
    scale, bias = g.like(x.dtype, (channels,)), g.like(x.dtype, (channels,))
    g.add(op, x, scale, bias, num_groups=groups, epsilon=g.pick(_EPSILONS), stash_type=g.pick(_STASH_TYPES))


@strategy("LpNormalization")
def lp_normalization(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5))
    g.add(op, x, axis=g.axis(x.rank) if g.chance(0.7) else None, p=g.maybe(1, 1, 2))


@strategy("MeanVarianceNormalization")
def mean_variance_normalization(g: Builder, op: str) -> None:
    x = g.operand(op, rank=4 if g.chance(0.4) else (1, 5), least=1)
    # The checker infers types from the function body, which at most opsets takes only float32 and given axes.
    if g.opset < 29 and x.dtype != FLOAT32:
        x = g.fresh(g.type_among([FLOAT32]), x.shape)
    axes = None if x.rank >= 4 and not 13 <= g.opset < 29 and g.chance(0.6) else g.axes(x.rank)
    if axes and g.opset < 13:  # its function body uses a ReduceMean too old for negative axes
        axes = [axis % x.rank for axis in axes]
    g.add(op, x, axes=axes, epsilon=g.maybe(1e-3, 0.5))
