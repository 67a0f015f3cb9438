"""Reductions over axes, and ArgMax and ArgMin."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from backends.pytorch.expressions import torch_type
from backends.pytorch.registry import form
from backends.translation.common import arg_extreme
from backends.translation.expressions import Ints, Tensor, call, ints, need, product
from corpus.dtypes import FLOAT64

Rule = Callable[..., str]


def _reduce(
    rule: Rule, x: Tensor, axes: Ints | None = None, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> str:
    chosen = [] if axes is None else ints(axes)
    if not chosen and not noop_with_empty_axes:
        chosen = list(range(x.rank))
    if not chosen:  # PyTorch reads an empty list as all axes, so reduce a new axis of size 1
        return rule(x.as_(f"{x}.unsqueeze(0)", (1, *x.shape)), [0])
    return rule(x, chosen, keepdim=True if keepdims else None)


def _total(x: Tensor, axes: list[int], terms: str = "{}", **keep: Any) -> str:
    """PyTorch adds integers up in int64 unless it is told otherwise."""
    dtype = None if x.is_float or x.dtype == "int64" else torch_type(x.dtype)
    return call("torch.sum", terms.format(x), dim=axes, **keep, dtype=dtype)


def _mean(x: Tensor, axes: list[int], **keep: Any) -> str:
    if x.is_float:
        return call("torch.mean", x, dim=axes, **keep)
    return f"{_total(x, axes, **keep)} // {product(x.shape[axis] for axis in axes)}"


def _extreme(function: str, for_bool: str, x: Tensor, axes: list[int], **keep: Any) -> str:
    if x.dtype == "bool":
        return call(for_bool, x, dim=axes, **keep)
    need(all(x.shape[axis] != 0 for axis in axes), "the maximum or minimum of nothing")
    return call(function, x, dim=axes, **keep)


def _product(x: Tensor, axes: list[int], **keep: Any) -> str:
    result, dtype = str(x), None if x.is_float else torch_type(x.dtype)
    for axis in sorted((axis % x.rank for axis in axes), reverse=True):
        result = call(f"{result}.prod", axis, **keep, dtype=dtype)
    return result


def _in_floats(rule: Rule, x: Tensor, axes: list[int], **keep: Any) -> str:
    """ONNX keeps the type of integers through a root or a logarithm, and PyTorch does not."""
    if x.is_float:
        return rule(x, axes, **keep)
    return x.cast(rule(replace(x, code=x.to(FLOAT64), dtype=FLOAT64), axes, **keep), x.dtype)


_REAL_RULES: dict[str, Rule] = {
    "ReduceL2": lambda x, axes, **keep: call("torch.linalg.vector_norm", x, dim=axes, **keep),
    "ReduceLogSum": lambda x, axes, **keep: f"{_total(x, axes, **keep)}.log()",
    "ReduceLogSumExp": lambda x, axes, **keep: call("torch.logsumexp", x, dim=axes, **keep),
}
_RULES: dict[str, Rule] = {
    "ReduceSum": _total,
    "ReduceMean": _mean,
    "ReduceMax": partial(_extreme, "torch.amax", "torch.any"),
    "ReduceMin": partial(_extreme, "torch.amin", "torch.all"),
    "ReduceProd": _product,
    "ReduceL1": partial(_total, terms="{}.abs()"),
    "ReduceSumSquare": partial(_total, terms="{}.square()"),
    **{op: partial(_in_floats, rule) for op, rule in _REAL_RULES.items()},
}
for _op, _rule in _RULES.items():
    form(_op)(partial(_reduce, _rule))


form("ArgMax")(partial(arg_extreme, "torch.argmax", "keepdim"))
form("ArgMin")(partial(arg_extreme, "torch.argmin", "keepdim"))
