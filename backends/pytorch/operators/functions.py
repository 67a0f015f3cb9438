"""Transcendental functions and activations."""

from backends.pytorch.registry import form, same_name
from backends.translation.expressions import Tensor, call, need

same_name("torch", "Exp Log Sqrt Sigmoid Expm1 Log1p Erf")
same_name("torch", "Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh")
same_name("F", "Relu HardSwish Mish Softsign")


@form("Softplus")
def softplus(x: Tensor) -> str:
    """Past the threshold, 20 by default, it returns `x`, which is off by more than float64's rounding."""
    return call("F.softplus", x, threshold=40 if x.dtype == "float64" else None)


@form("LeakyRelu")
def leaky_relu(x: Tensor, alpha: float = 0.01) -> str:
    return call("F.leaky_relu", x, alpha)


@form("PRelu")
def prelu(x: Tensor, slope: Tensor) -> str:
    """`F.prelu` takes one slope, or one for each channel."""
    aligned = (1,) * (x.rank - slope.rank) + slope.shape
    if x.is_float and all(size == 1 for axis, size in enumerate(aligned) if axis != 1):
        return f"F.prelu({x}, {slope}.flatten())"
    return f"torch.where({x} < 0, {x} * {slope}, {x})"


def _zero_at_nan(code: str, x: Tensor) -> str:
    """PyTorch's thresholds pass a NaN on. In ONNX it fails the comparison, and so becomes 0."""
    return f"{code}.masked_fill({x}.isnan(), 0)"


@form("ThresholdedRelu")
def thresholded_relu(x: Tensor, alpha: float = 1.0) -> str:
    return _zero_at_nan(call("F.threshold", x, alpha, 0.0), x)


@form("Elu")
def elu(x: Tensor, alpha: float = 1.0) -> str:
    return call("F.elu", x, alpha)


@form("Selu")
def selu(x: Tensor, alpha: float | None = None, gamma: float | None = None) -> str:
    if alpha is None and gamma is None and x.dtype != "float64":  # ONNX's defaults are rounded to float32
        return f"F.selu({x})"
    alpha = 1.67326319217681884765625 if alpha is None else alpha
    return f"{elu(x, alpha)} * {1.05070102214813232421875 if gamma is None else gamma}"


@form("Celu")
def celu(x: Tensor, alpha: float = 1.0) -> str:
    return call("F.celu", x, alpha)


@form("HardSigmoid")
def hard_sigmoid(x: Tensor, alpha: float = 0.2, beta: float = 0.5) -> str:
    return f"torch.clamp({x} * {alpha} + {beta}, 0, 1)"


@form("Swish")
def swish(x: Tensor, alpha: float = 1.0) -> str:
    return f"F.silu({x})" if alpha == 1 else f"{x} * torch.sigmoid({x} * {alpha})"


@form("Gelu")
def gelu(x: Tensor, approximate: str = "none") -> str:
    return call("F.gelu", x, approximate="'tanh'" if approximate == "tanh" else None)


@form("Shrink")
def shrink(x: Tensor, bias: float = 0.0, lambd: float = 0.5) -> str:
    if not x.is_float:
        need(max(bias, lambd) < 128, "Shrink of integers with attributes beyond int8")
        bias, lambd = int(bias), int(lambd)
    elif bias in (0, lambd):
        return _zero_at_nan(call("F.softshrink" if bias else "F.hardshrink", x, lambd), x)
    return f"torch.where({x} < {-lambd}, {x} + {bias}, torch.where({x} > {lambd}, {x} - {bias}, 0))"
