"""Run a program in eager mode, but round as another correct implementation might.

Elements that change between such runs show how far rounding can move each result. Arithmetic on small whole
numbers is exact in any implementation, so it is left alone, and its results are compared exactly.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as tree
from torch.utils._python_dispatch import TorchDispatchMode

from .undefined import (
    Undefined,
    check_bits,
    check_call,
    check_cast,
    check_numbers,
    check_writes,
    overlaps_itself,
    storage,
    view_of,
)

PLAIN, WIDE = 0, 1  # the variant that changes nothing, and the one in float64. Each later one is random.
# These only move, pick or compare elements, unless they also convert them to another type.
_MOVES = set(
    """_local_scalar_dense _to_copy _unsafe_index _unsafe_view abs all amax amin aminmax any argmax
    argmin as_strided_scatter cat ceil clamp clamp_max clamp_min clone constant_pad_nd copy
    count_nonzero cummax cummin diag_embed diagonal_scatter embedding eq equal eye fill flip floor
    fmax fmin full full_like gather ge gt hardtanh index index_copy index_fill index_select isinf
    isnan kthvalue le lift_fresh_copy logical_and logical_not logical_or logical_xor lt masked_fill
    masked_scatter masked_select max max_pool2d_with_indices max_pool3d_with_indices maximum median
    min minimum ne neg new_full new_ones new_zeros nonzero ones ones_like reflection_pad1d
    reflection_pad2d relu repeat replication_pad1d replication_pad2d roll round scalar_tensor
    select_backward select_scatter sgn sign slice_backward slice_scatter sort stack take
    threshold_backward topk tril triu trunc where zero zeros zeros_like""".split()
)
# These add and multiply, so they are exact on whole numbers, and their error is relative to their operands.
_RING = set(
    """_index_put_impl add addbmm addcmul addmm addmv arange baddbmm bmm convolution cumprod cumsum dot
    index_add index_put mm mul mv prod rsub scatter scatter_add sub sum""".split()
)
_RELATIVE = {*_MOVES, *_RING, "div", "reciprocal", "sqrt", "rsqrt", "pow", "exp", "mean"}
# Among equal values, these may return the index of any.
_TIES = ("sort", "topk", "kthvalue", "median", "nanmedian", "mode", "max", "min", "cummax", "cummin")
_ULPS = (
    64  # for float32 and float64, where kernels approximate. A kernel for a half type computes in float32.
)


def _tensors(values: object) -> list[torch.Tensor]:
    return [each for each in tree.tree_leaves(values) if isinstance(each, torch.Tensor)]


def _numbers(formals: Sequence[Any], named: Mapping[str, Any]) -> list[float]:
    """The Python numbers that stand for elements, unlike axes and sizes."""
    values = (named.get(each.name) for each in formals if re.search("number|Tensor", str(each.type)))
    return [each for each in tree.tree_leaves(list(values)) if isinstance(each, int | float)]


def _is_whole(value: object) -> bool:
    if isinstance(value, torch.Tensor) and value.is_floating_point():
        small = value.abs() <= 1 / torch.finfo(value.dtype).eps
        return bool((((value == value.round()) & small) | ~value.isfinite()).all())
    return not isinstance(value, float) or value.is_integer() or not np.isfinite(value)


def _converts(values: Sequence[Any], results: Sequence[torch.Tensor]) -> bool:
    """Whether an operator that only moves elements may have to round one on the way."""
    types = {each.dtype for each in _tensors(values)}
    floats = {each for each in (*types, *(t.dtype for t in results)) if each.is_floating_point}
    numbers = [each for each in values if isinstance(each, float)]
    return len(floats) > 1 or (len(types) == 1 and types != floats) or not all(map(_is_whole, numbers))


class Watch(TorchDispatchMode):
    """Raises `Undefined` at a call that has no defined result. `rounds` says whether any call was inexact.

    It also refuses any write to the tensors that are to stay `untouched`.
    """

    def __init__(self, variant: int = PLAIN, untouched: Sequence[torch.Tensor] = ()) -> None:
        super().__init__()
        self._untouched = set(map(storage, untouched))
        self._of_overlapping: dict[object, torch.Tensor] = {}  # kept, so that no address is used twice
        self._of_bools: dict[int, torch.Tensor] = {}
        self.rounds = False
        self._variant, self._random = variant, np.random.default_rng(variant)

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func.overloadpacket.__name__.removeprefix("_foreach_").removesuffix("_")
        if func.is_view or torch.Tag.inplace_view in func.tags:
            return self._view(func, args, kwargs)
        formals = func._schema.arguments
        named = {**{formal.name: value for formal, value in zip(formals, args)}, **kwargs}
        # Batch norm updates its running statistics, although its schema does not say so.
        targets = [
            f.name for f in formals if (f.alias_info and f.alias_info.is_write) or "running_" in f.name
        ]
        written = _tensors([named.get(each) for each in targets])
        read = _tensors([value for key, value in named.items() if key not in targets])
        check_writes(written, read, torch.Tag.pointwise in func.tags or name == "copy")
        check_call(name, named)
        if any(view_of(each) in self._of_overlapping for each in written):
            raise Undefined("it writes to a part of a view that overlaps itself")
        if any(storage(each) in self._of_bools and each.dtype != torch.bool for each in written):
            raise Undefined("it writes to the bytes of a bool tensor, which may only be 0 or 1")
        if self._untouched.intersection(map(storage, written)):
            raise Undefined("it writes to an input")
        if dtype := named["self"].dtype if func.__name__.startswith("copy_.") else named.get("dtype"):
            for each in read if not name.endswith("_like") and not name.startswith("new_") else ():
                check_cast(each, dtype)
        before = {id(each): each.clone() for each in written if self._variant != PLAIN}
        operands = tree.tree_map(lambda each: before.get(id(each), each), (args, kwargs))
        finite = all(each.isfinite().all() for each in (*read, *written) if each.is_floating_point())
        result = func(*args, **kwargs)
        if "empty" in name:
            return result.copy_(self._noise(result).abs() * 100) if self._variant != PLAIN else result
        operand_types = [
            each.dtype for each in (*written, *read, *_tensors(result)) if each.dtype != torch.bool
        ]
        for dtype in operand_types[:1] if not any(each.is_floating_point for each in operand_types) else ():
            check_numbers(_numbers(formals, named), named.get("dtype") or dtype)
        made = [t for t in _tensors(result) if all(t is not w for w in written)]
        if not any(storage(a) == storage(b) for a in made for b in read if a.numel()):
            self._disturb(
                name, func, operands, [before.get(id(e), e) for e in written], written, made, finite
            )
        return result

    def _view(self, func: Callable, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        result = func(*args, **kwargs)
        if func is torch.ops.aten.view.dtype:
            check_bits(args[0])
            self._of_bools.update({storage(result): result} if args[0].dtype == torch.bool else {})
        if overlaps_itself(args[0]) or view_of(args[0]) in self._of_overlapping:
            self._of_overlapping.update((view_of(each), each) for each in _tensors(result))
        return result

    def _disturb(
        self,
        name: str,
        func: Callable,
        operands: tuple[Any, Any],
        old: Sequence[torch.Tensor],
        written: Sequence[torch.Tensor],
        made: Sequence[torch.Tensor],
        finite: bool,
    ) -> None:
        """Overwrite the results. `operands` has the `old` contents of the tensors that were written."""
        results, values = [*written, *made], tree.tree_leaves(operands)
        floats = [each for each in results if each.is_floating_point()]
        overflows = finite and any(each.element_size() == 2 and each.isinf().any() for each in floats)
        if overflows and not any(isinstance(each, float) and np.isinf(each) for each in values):
            raise Undefined("a half type overflows, which a fused kernel in float32 would not")
        if self._variant > WIDE and len(made) == 2 and (name in _TIES or "max_pool" in name):
            self._break_ties(func, *operands, made[1])
        if not any(each.is_floating_point() for each in (*results, *_tensors(values))):
            return
        name = "round to decimals" if operands[1].get("decimals") else name  # which multiplies and divides
        if name in _MOVES and not _converts(values, results):
            return
        exact = (name in _MOVES or name in _RING) and all(map(_is_whole, (*values, *results)))
        self.rounds |= not exact
        if self._variant == PLAIN or (exact and self._variant != WIDE):
            return
        change = self._widened if self._variant == WIDE else self._moved
        others = {id(each): change(each) for each in _tensors(values)}
        args, kwargs = tree.tree_map(lambda each: others.get(id(each), each), operands)
        args = args if self._variant == WIDE else self._with_cancellation(func, args)
        with suppress(RuntimeError):  # the moved operands may be outside the operator's domain
            returned, again = _tensors(func(*args, **kwargs)), [others[id(each)] for each in old]
            again += [each for each in returned if all(each is not other for other in again)]
            if [each.shape for each in again] != [each.shape for each in results]:
                raise Undefined("the shape of a result depends on rounding")
            for result, other in zip(results, again):
                result.copy_(other)
        for each in floats if self._variant != WIDE else ():
            each.copy_(self._moved(each, floor=0 if name in _RELATIVE else 1 / 16))

    def _with_cancellation(self, func: Any, args: Sequence[Any]) -> Sequence[Any]:
        """A normalization may take its variance as E[x²] - E[x]². The error of that acts like another eps."""
        names = [formal.name for formal in func._schema.arguments][: len(args)]
        if "eps" not in names or "norm" not in func.__name__ or not args[0].numel():
            return args
        squares = args[0].double().nan_to_num(0, 0, 0).square().mean().item()
        error = 4 * self._random.random() * min(torch.finfo(args[0].dtype).eps, 2**-23) * squares
        return [each + error if name == "eps" else each for name, each in zip(names, args)]

    def _break_ties(
        self, func: Callable, args: Sequence[Any], kwargs: Mapping[str, Any], indices: Any
    ) -> None:
        if not kwargs.get("stable"):
            operand = args[0].double().nan_to_num(1e31, 1e30, -1e30)
            operand = operand + self._noise(operand) * (operand.abs() * 1e-12 + 1e-60)
            indices.copy_(func(operand, *args[1:], **kwargs)[1])

    def _noise(self, like: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(self._random.uniform(-1, 1, tuple(like.shape))).to(like.device)

    def _widened(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(torch.float64 if tensor.is_floating_point() else tensor.dtype, copy=True)

    def _moved(self, tensor: torch.Tensor, floor: float = 0) -> torch.Tensor:
        """Each element some ulps away, as if it were at least `floor`. A zero or a NaN gets either sign."""
        if not tensor.is_floating_point():
            return tensor.clone()
        limits, noise, wide = torch.finfo(tensor.dtype), self._noise(tensor), tensor.double()
        step = limits.eps * (_ULPS if limits.bits > 16 else 1) * wide.abs().clamp(min=max(floor, limits.tiny))
        moved = (wide + noise * step).clamp(-limits.max, limits.max)
        moved = moved if floor else torch.where(wide == 0, noise * 0, moved)
        others = torch.where(wide.isnan(), wide.copysign(noise), wide)
        return torch.where(wide.isfinite(), moved, others).to(tensor.dtype)
