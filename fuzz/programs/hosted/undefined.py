"""The calls whose result PyTorch does not define, although eager mode runs them."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import torch

_MOST_OFFSETS = 1 << 22
_HIGHEST_DEGREE = 1000  # the recurrence takes a step for each degree, so a huge one would also take minutes
# ATen takes these enumerations as integers, which not every kernel checks. Each has three members.
_CODES = ("interpolation_mode", "padding_mode", "reduction", "mode", "normalization")


class Undefined(Exception):
    """The program has no one right result, for the reason in the message."""


def storage(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def _offsets(tensor: torch.Tensor) -> np.ndarray:
    """The place of each element in the storage, in bytes."""
    places = np.array(tensor.storage_offset())
    for size, stride in zip(tensor.shape, tensor.stride()):
        places = places[..., None] + np.arange(size) * stride
    return places.ravel() * tensor.element_size()


def overlap(first: torch.Tensor, second: torch.Tensor) -> bool:
    """Whether the two have a byte in common. Large tensors are taken to have if they share their storage."""
    if not (first.numel() and second.numel()) or storage(first) != storage(second):
        return False
    if first.numel() + second.numel() > _MOST_OFFSETS:
        return True
    unit = max(first.element_size(), second.element_size())
    return bool(np.isin(_offsets(first) // unit, _offsets(second) // unit).any())


def overlaps_itself(tensor: torch.Tensor) -> bool:
    if tensor.is_contiguous() or tensor.numel() > _MOST_OFFSETS:
        return False
    return len(np.unique(_offsets(tensor))) < tensor.numel()


def view_of(tensor: torch.Tensor) -> tuple[object, ...]:
    """Equal for two tensors that are the same elements in the same order."""
    return storage(tensor), tensor.dtype, tensor.shape, tensor.stride(), tensor.storage_offset()


def check_writes(written: Sequence[torch.Tensor], read: Sequence[torch.Tensor], elementwise: bool) -> None:
    if any(map(overlaps_itself, written)) or any(overlap(*pair) for pair in combinations(written, 2)):
        raise Undefined("it writes one element through several places of a view")
    if any(overlap(a, b) and not (elementwise and view_of(a) == view_of(b)) for a in written for b in read):
        raise Undefined("one operator reads elements that it also writes")


def _hits(name: str, arguments: Mapping[str, Any]) -> torch.Tensor | None:
    """How often a scatter without a reduction writes each element."""
    if name in ("index_put", "_index_put_impl", "_unsafe_index_put") and not arguments.get("accumulate"):
        if arguments["values"].numel() == 1:
            return None
        zeros = torch.zeros_like(arguments["self"], dtype=torch.int64)
        return torch.ops.aten.index_put(zeros, arguments["indices"], zeros.new_ones(()), True)
    if name == "scatter" and "src" in arguments and "reduce" not in arguments:
        index, zeros = arguments["index"].long(), torch.zeros_like(arguments["self"], dtype=torch.int64)
        return zeros.scatter_add(arguments["dim"], index, torch.ones_like(index))
    if name == "index_copy" or (name == "put" and not arguments.get("accumulate")):
        target = arguments["self"]
        size = target.numel() if name == "put" or not target.ndim else target.shape[arguments["dim"]]
        return (arguments["index"].flatten() % max(size, 1)).bincount()
    if name.startswith("max_unpool"):
        planes = arguments["indices"].flatten(-int(name[-2])).sort(-1).values
        return (planes.diff() == 0) + 1
    return None


def check_call(name: str, arguments: Mapping[str, Any]) -> None:
    hits = _hits(name, arguments)
    if hits is not None and (hits > 1).any():
        raise Undefined("a scatter writes one element twice")
    if any(isinstance(code := arguments.get(each), int) and code not in range(3) for each in _CODES):
        raise Undefined("an integer stands for a mode that does not exist")
    if name in ("linspace", "logspace") and not (arguments.get("dtype") or torch.float32).is_floating_point:
        raise Undefined("it rounds the steps of a range to integers, which may not even hold them")
    if name == "prod" and (factors := arguments["self"]).is_floating_point() and factors.ndim:
        growth = factors.double().abs().nan_to_num(1, 1).clamp(min=1).log().sum(arguments.get("dim"))
        if (growth > math.log(torch.finfo(factors.dtype).max)).any():
            raise Undefined("a product overflows in some order of its factors")
    if re.match(r"_?upsample_(?!nearest)", name) and not next(iter(arguments.values())).is_floating_point():
        raise Undefined("it interpolates integers, which each kernel rounds in its own way")
    if "_polynomial_" in name and (torch.as_tensor(arguments["n"]).double().abs() > _HIGHEST_DEGREE).any():
        raise Undefined("a polynomial has so high a degree that rounding decides its value")
    if name == "topk" and not arguments.get("sorted", True):
        raise Undefined("topk with sorted=False may give any order")
    if name.strip("_").endswith("shift"):
        value, count = torch.as_tensor(arguments["self"]), torch.as_tensor(arguments["other"])
        if ((count < 0) | (count >= 8 * value.element_size())).any():
            raise Undefined("it shifts by a negative count, or by the width of the type or more")


def check_cast(value: torch.Tensor, dtype: torch.dtype) -> None:
    if value.is_floating_point() and not (dtype.is_floating_point or dtype.is_complex or dtype == torch.bool):
        limits, wide = torch.iinfo(dtype), value.double()
        if not ((wide > limits.min - 1.0) & (wide < limits.max + 1.0)).all():
            raise Undefined("it casts a float to an integer type that cannot hold it")


def check_numbers(numbers: Sequence[float], dtype: torch.dtype) -> None:
    """Eager mode's kernels differ in whether they wrap a number that their integer type cannot hold."""
    if not (dtype.is_floating_point or dtype.is_complex or dtype == torch.bool):
        limits = torch.iinfo(dtype)
        if not all(limits.min <= each <= limits.max for each in numbers):
            raise Undefined("a number does not fit the integer type that it is used with")


def check_bits(value: torch.Tensor) -> None:
    if value.is_floating_point() and (value.isnan() | ((value == 0) & value.signbit())).any():
        raise Undefined("it reads the bits of a NaN or a negative zero, whose signs are open")
