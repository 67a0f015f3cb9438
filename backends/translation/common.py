"""The forms that differ between PyTorch and JAX only in their names."""

from backends.translation.expressions import Tensor, call, product, reshaped
from backends.translation.forms import Let


def is_inf(module: str, bool_type: str, x: Tensor, detect_negative: int = 1, detect_positive: int = 1) -> str:
    if detect_negative and detect_positive:
        return f"{module}.isinf({x})"
    if detect_negative or detect_positive:
        return f"{module}.{'isneginf' if detect_negative else 'isposinf'}({x})"
    return f"{module}.zeros_like({x}, {bool_type})"


def arg_extreme(
    function: str, keep: str, x: Tensor, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> str:
    """Both libraries document that the first of several equal extremes wins. `keep` names `keepdims`."""
    data = f"{function.partition('.')[0]}.flip({x}, [{axis}])" if select_last_index else x
    index = call(function, data, axis, **{keep: True if keepdims else None})
    return f"{x.shape[axis] - 1} - {index}" if select_last_index else index


def along_axis(text: str, x: Tensor, axis: int | None = None, *, opset: int, let: Let) -> str:
    """Before opset 13, Softmax and its kin treat all axes from `axis` on as one axis."""
    axis = (-1 if opset >= 13 else 1) if axis is None else axis
    if opset >= 13 or axis % x.rank == x.rank - 1:
        return text.format(x=x, axis=axis)
    rows = let(reshaped(x, [*x.shape[:axis], product(x.shape[axis:])]))
    return text.format(x=rows, axis=-1) + f".reshape({x}.shape)"


def spread(parameter: Tensor, x: Tensor, axis: int) -> Tensor:
    """A scale or a zero point, made to broadcast with `x`."""
    if parameter.shape in ((), (1,)):
        return parameter.as_(f"{parameter}{'[0]' * parameter.rank}", ())
    # Use the parameter's own length: at some input sizes it is 1, and applies to the whole tensor.
    shape = (parameter.shape[0], *[1] * (x.rank - 1 - axis % x.rank))
    return parameter.as_(reshaped(parameter, shape), shape)
