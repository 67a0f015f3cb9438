"""Softmax, LogSoftmax, Hardmax and the normalizations."""

from collections.abc import Sequence
from functools import partial

from backends.jax.operators.windows import per_channel
from backends.jax.registry import form, jax_type
from backends.translation.common import along_axis
from backends.translation.expressions import Tensor, call, need, product, reshaped
from backends.translation.forms import Let
from corpus.dtypes import FLOAT32

form("Softmax")(partial(along_axis, "jax.nn.softmax({x}, axis={axis})"))
form("LogSoftmax")(partial(along_axis, "jax.nn.log_softmax({x}, axis={axis})"))
form("Hardmax")(
    partial(along_axis, "jax.nn.one_hot({x}.argmax({axis}), {x}.shape[{axis}], dtype={x}.dtype, axis={axis})")
)


def _wide(x: Tensor) -> str:
    return x.to(max(x.dtype, FLOAT32))


def _narrowed(code: str, x: Tensor) -> str:
    return f"({code}).astype({jax_type(x.dtype)})" if x.dtype < FLOAT32 else f"({code})"


def _moments(x: str, axes: Sequence[int], epsilon: float, let: Let) -> tuple[str, str]:
    """The mean, and the reciprocal of the standard deviation."""
    how = f"({tuple(axes)}, keepdims=True)"
    return let(f"{x}.mean{how}"), let(f"lax.rsqrt({x}.var{how} + {epsilon})")


def _standardized(x: Tensor, axes: Sequence[int], epsilon: float, let: Let) -> tuple[str, str, str]:
    mean, factor = _moments(wide := let(_wide(x)), axes, epsilon, let)
    return _narrowed(f"({wide} - {mean}) * {factor}", x), mean, factor


@form("LayerNormalization")
def layer_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor | None = None,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
    *,
    let: Let,
) -> list[str]:
    y, *statistics = _standardized(x, range(axis % x.rank, x.rank), epsilon, let)
    statistics = [f"{each}.astype(jnp.float32)" if x.dtype > FLOAT32 else each for each in statistics]
    return [f"{y} * {scale}" + f" + {bias}" * bool(bias), *statistics]


@form("RMSNormalization")
def rms_normalization(
    x: Tensor, scale: Tensor, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> str:
    need(scale.dtype == x.dtype, "a scale of another type")
    square = call("jnp.mean", f"{_wide(x)} ** 2", tuple(range(axis % x.rank, x.rank)), keepdims=True)
    return f"{_narrowed(f'{x} * lax.rsqrt({square} + {epsilon})', x)} * {scale}"


@form("InstanceNormalization")
def instance_normalization(x: Tensor, scale: Tensor, bias: Tensor, epsilon: float = 1e-5, *, let: Let) -> str:
    y, _, _ = _standardized(x, range(2, x.rank), epsilon, let)
    return f"{y} * {per_channel(scale, x.rank)} + {per_channel(bias, x.rank)}"


@form("GroupNormalization")
def group_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
    let: Let,
) -> str:
    shape = (x.shape[0], num_groups, product(x.shape[1:]) // num_groups)
    y, _, _ = _standardized(x.as_(reshaped(x, shape), shape), [2], epsilon, let)
    return f"{y}.reshape({x}.shape) * {per_channel(scale, x.rank)} + {per_channel(bias, x.rank)}"


@form("BatchNormalization")
def batch_normalization(
    x: Tensor, *parameters: Tensor, epsilon: float = 1e-5, momentum: float = 0.9, training_mode: int = 0
) -> str:
    need(not training_mode, "a batch norm in training")
    scale, bias, mean, variance = (per_channel(x.as_(each.to(x.dtype), ()), x.rank) for each in parameters)
    return f"({x} - {mean}) * lax.rsqrt({variance} + {epsilon}) * {scale} + {bias}"


@form("LpNormalization")
def lp_normalization(x: Tensor, axis: int = -1, p: int = 2, *, let: Let) -> str:
    norm = let(call("jnp.linalg.vector_norm", x, ord=p, axis=axis, keepdims=True))
    return f"jnp.where({norm} == 0, 0, {x} / {norm})"


@form("MeanVarianceNormalization")
def mean_variance_normalization(
    x: Tensor, axes: Sequence[int] = (0, 2, 3), epsilon: float = 1e-9, *, let: Let
) -> str:
    wide, how = let(_wide(x)), f"({tuple(axes or range(x.rank))}, keepdims=True)"
    return _narrowed(f"({wide} - {wide}.mean{how}) / ({wide}.std{how} + {epsilon})", x)
