"""The source of a program's inputs: their values, and their layout in memory."""

from collections.abc import Sequence
from random import Random
from typing import Any, Protocol, TypeVar

from ...syntax import tensor_source, tuple_source

# The narrow types are used in full. The range of int64 is past what int32 and float32 can hold.
_RANGES = {"int8": (-128, 127), "uint8": (0, 255), "int16": (-30000, 30000), "int64": (-(2**34), 2**34)}

T = TypeVar("T")


class Draws(Protocol):
    """What this module needs of the builder of a program."""

    random: Random
    portable: bool
    differentiates: bool
    whole: bool

    def pick(self, items: Sequence[T]) -> T: ...

    def chance(self, odds: float) -> bool: ...


def span_of(dtype: str) -> tuple[int, int]:
    return _RANGES.get(dtype, (-1000, 1000))


def values(
    g: Draws, shape: Sequence[object], dtype: str, span: tuple[float, float] | None, odd: float
) -> str:
    """`odd` is the chance that a float input holds NaN or an infinity."""
    is_float = "float" in dtype
    if dtype == "bool" or span:
        return tensor_source(shape, dtype, span if span and dtype != "bool" else (0, 1), not is_float)
    if is_float and g.chance(odd) and not (g.portable or g.differentiates):
        special = f"torch.tensor([{g.pick(('torch.nan', 'torch.inf', '-torch.inf'))}, 1, -2, 0]"
        return f"{special}, dtype=torch.{dtype})[torch.randint(4, {tuple_source(shape)})]"
    if is_float and not g.whole:
        return tensor_source(shape, dtype, None, False)
    spans = [(-6, 6), (-6, 6), (1, 9), (-9, -1)]
    spans += [] if is_float or g.portable else [(1, 100), span_of(dtype)]
    return tensor_source(shape, dtype, g.pick([e for e in spans if e[0] >= 0 or dtype != "uint8"]), True)


def layout(g: Draws, shape: list[Any]) -> tuple[list[Any], str]:
    """The shape of a tensor to make, and the view of it that has the shape that is wanted."""

    def longer(size: Any, times: int, more: int) -> Any:
        return size * times + more if isinstance(size, int) else f"{times} * n + {more}"

    order = g.random.sample(range(len(shape)), len(shape))
    options = [
        ([*shape[:-1], longer(shape[-1], 2, 0)], "[..., ::2]"),
        ([longer(shape[0], 1, 1), *shape[1:]], "[1:]"),
        ([*shape[:-1], longer(shape[-1], 1, 2)], "[..., 1:-1]"),
        ([1, *shape[1:]], f".expand({tuple_source(shape)})"),
    ]
    if len(shape) > 1:
        options += [([*shape[:-2], shape[-1], shape[-2]], ".mT")] * 4
    if len(shape) > 2:
        back = [order.index(axis) for axis in range(len(shape))]
        options += [([shape[axis] for axis in order], f".permute({tuple_source(back)})")] * 2
    if len(shape) in (4, 5):
        options += [(shape, f".contiguous(memory_format=torch.channels_last{'_3d' * (len(shape) == 5)})")] * 8
    return g.pick(options)
