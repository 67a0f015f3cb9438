"""Softmax, LogSoftmax, Hardmax and the normalizations."""

from collections.abc import Sequence
from functools import partial

from backends.pytorch.expressions import torch_type
from backends.pytorch.registry import form
from backends.translation.common import along_axis
from backends.translation.expressions import Tensor, call, need, product
from backends.translation.forms import Let

form("Softmax")(partial(along_axis, "F.softmax({x}, dim={axis})"))
form("LogSoftmax")(partial(along_axis, "F.log_softmax({x}, dim={axis})"))
form("Hardmax")(partial(along_axis, "torch.zeros_like({x}).scatter({axis}, {x}.argmax({axis}, True), 1)"))


@form("LayerNormalization")
def layer_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor | None = None,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> list[str]:
    shape, axes = x.shape[axis:], list(range(axis % x.rank, x.rank))
    if all(each.shape == shape for each in (scale, bias) if each):
        y = call("F.layer_norm", x, shape, scale, bias=bias, eps=epsilon)
    else:
        y = f"{call('F.layer_norm', x, shape, eps=epsilon)} * {scale}" + (f" + {bias}" if bias else "")
    work = x if x.dtype == "float32" else f"{x}.float()"
    variance = f"{work}.var({axes}, correction=0, keepdim=True)"
    return [y, f"{work}.mean({axes}, keepdim=True)", f"torch.rsqrt({variance} + {epsilon})"]


@form("RMSNormalization")
def rms_normalization(
    x: Tensor, scale: Tensor, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> str:
    shape = x.shape[axis:]
    if scale.shape == shape and scale.dtype == x.dtype:
        return call("F.rms_norm", x, shape, scale, eps=epsilon)
    y = call("F.rms_norm", x.to(max(x.dtype, scale.dtype)), shape, eps=epsilon)
    return f"{y}.to({torch_type(scale.dtype)}) * {scale}"


@form("InstanceNormalization")
def instance_normalization(x: Tensor, scale: Tensor, bias: Tensor, epsilon: float = 1e-5) -> str:
    need(product(x.shape[2:]) != 1, "the instance norm of a single element")
    return call("F.instance_norm", x, weight=scale, bias=bias, eps=epsilon)


@form("GroupNormalization")
def group_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
    opset: int,
) -> str:
    spread = f".repeat_interleave({x.shape[1] // num_groups})" if opset < 21 else ""
    return call("F.group_norm", x, num_groups, f"{scale}{spread}", f"{bias}{spread}", eps=epsilon)


@form("BatchNormalization")
def batch_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    input_mean: Tensor,
    input_var: Tensor,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
) -> str:
    need(not training_mode, "a batch norm in training, whose running variance is biased in ONNX")
    need(epsilon > 0, "a batch norm whose epsilon is not positive")
    operands = (each.to(x.dtype) for each in (input_mean, input_var, scale, bias))
    if x.rank == 1:
        return call("F.batch_norm", f"{x}[:, None]", *operands, eps=epsilon) + "[:, 0]"
    return call("F.batch_norm", x, *operands, eps=epsilon)


@form("LpNormalization")
def lp_normalization(x: Tensor, axis: int = -1, p: int = 2, *, let: Let) -> str:
    """`F.normalize` would divide by its epsilon where the norm is smaller."""
    norm = let(call("torch.linalg.vector_norm", x, p, dim=axis, keepdim=True))
    return f"torch.where({norm} == 0, 0, {x} / {norm})"


@form("MeanVarianceNormalization")
def mean_variance_normalization(x: Tensor, axes: Sequence[int] = (0, 2, 3), epsilon: float = 1e-9) -> str:
    chosen = list(axes or range(x.rank))
    work = f"{x}.float()" if x.dtype == "float16" else x
    spread = f"{work}.std({chosen}, correction=0, keepdim=True)"
    y = f"({work} - {work}.mean({chosen}, keepdim=True)) / ({spread} + {epsilon})"
    return f"({y}).half()" if x.dtype == "float16" else y
