"""Operators that read or write elements by index or by mask."""

from typing import Any

from backends.pytorch.expressions import torch_type
from backends.pytorch.registry import form
from backends.translation.expressions import Tensor, call, ints, need, reshaped, sliced, static
from backends.translation.forms import Let
from corpus.dtypes import INT64

_REDUCTIONS = {"add": "sum", "mul": "prod", "max": "amax", "min": "amin", "mean": "mean"}


def _from_start(indices: Tensor, size: Any) -> str:
    """`gather` and `scatter` take no negative index."""
    index, known = indices.to(INT64), indices.value
    if 0 in indices.shape or (known is not None and static(known.flat) and (known >= 0).all()):
        return index
    return f"torch.where({indices} < 0, {index} + {size}, {index})"


def _along(axis: int, rank: int, size: Any) -> str:
    """The positions on one axis, shaped to broadcast with a tensor of this rank."""
    positions = f"torch.arange({size})"
    return positions if axis == rank - 1 else reshaped(positions, [size] + [1] * (rank - 1 - axis))


@form("Gather")
def gather(x: Tensor, indices: Tensor, axis: int = 0) -> str:
    if indices.rank == 0 and indices.number is None:  # a tracer would take such an index as a Python number
        return f"{x}.index_select({axis}, ({_from_start(indices, x.shape[axis])}).reshape(1)).squeeze({axis})"
    return sliced(x, {axis % x.rank: indices.operand})


@form("GatherElements")
def gather_elements(x: Tensor, indices: Tensor, axis: int = 0) -> str:
    return call("torch.gather", x, axis, _from_start(indices, x.shape[axis]))


@form("GatherND")
def gather_nd(x: Tensor, indices: Tensor, batch_dims: int = 0) -> str:
    if indices.rank == 1:
        return f"{x}[{indices}[None].unbind(-1)].squeeze(0)"
    batches = "".join(f"{_along(axis, indices.rank - 1, x.shape[axis])}, " for axis in range(batch_dims))
    return f"{x}[({batches}) + {indices}.unbind(-1)]" if batches else f"{x}[{indices}.unbind(-1)]"


@form("ScatterElements")
def scatter_elements(
    x: Tensor, indices: Tensor, updates: Tensor, axis: int = 0, reduction: str = "none"
) -> str:
    arguments = x, axis, _from_start(indices, x.shape[axis]), updates
    if reduction in ("none", "add"):
        return call("torch.scatter" if reduction == "none" else "torch.scatter_add", *arguments)
    return call("torch.scatter_reduce", *arguments, repr(_REDUCTIONS[reduction]))


@form("ScatterND")
def scatter_nd(x: Tensor, indices: Tensor, updates: Tensor, reduction: str = "none") -> str:
    need(indices.shape[-1] != 0, "index tuples of no length")
    index = f"{indices}{'[None]' * (indices.rank == 1)}.unbind(-1)"
    if reduction in ("none", "add"):
        return call("torch.index_put", x, index, updates, accumulate=reduction == "add" or None)
    places = f"torch.arange({x}.numel()).reshape({x}.shape)[{index}].flatten()"
    how = repr(_REDUCTIONS[reduction])
    return f"{x}.flatten().scatter_reduce(0, {places}, {updates}.flatten(), {how}).reshape({x}.shape)"


@form("TensorScatter")
def tensor_scatter(
    cache: Tensor, update: Tensor, write_indices: Tensor | None = None, axis: int = -2, mode: str = "linear"
) -> str:
    axis %= cache.rank
    index = _along(axis, cache.rank, update.shape[axis])
    if write_indices:
        starts = f"{write_indices} % {cache.shape[axis]}"
        index += f" + {reshaped(starts, [cache.shape[0]] + [1] * (cache.rank - 1))}"
        index = f"({index}) % {cache.shape[axis]}"
    return call("torch.scatter", cache, axis, f"({index}).expand_as({update})", update)


@form("Compress")
def compress(x: Tensor, condition: Tensor, axis: int | None = None) -> str:
    data = f"{x}.flatten()" if axis is None else x
    return f"{data}.index_select({axis or 0}, {condition}.nonzero().flatten())"


@form("OneHot")
def one_hot(indices: Tensor, depth: Tensor, values: Tensor, axis: int = -1, *, opset: int, let: Let) -> str:
    """`F.one_hot` raises for an index out of range, where ONNX gives a row that is all off."""
    count, axis = int(ints(depth)[0]), axis % (indices.rank + 1)
    index = let(f"{indices.to(INT64)}.unsqueeze({axis})")
    if opset >= 11:
        index = f"torch.where({index} < 0, {index} + {count}, {index})"
    return f"torch.where({index} == {_along(axis, indices.rank + 1, count)}, {values}[1], {values}[0])"


form("NonZero")(lambda x: f"torch.nonzero({x}).t()")


@form("ReverseSequence")
def reverse_sequence(x: Tensor, lengths: Tensor, batch_axis: int = 1, time_axis: int = 0, *, let: Let) -> str:
    time = let(_along(time_axis, x.rank, x.shape[time_axis]))
    ends = let(reshaped(lengths, [x.shape[batch_axis]] + [1] * (x.rank - 1 - batch_axis)))
    index = f"torch.where({time} < {ends}, {ends} - 1 - {time}, {time}).expand_as({x})"
    return call("torch.gather", x, time_axis, index)


@form("Trilu")
def trilu(x: Tensor, k: Tensor | None = None, upper: int = 1) -> str:
    if k and k.number is None:
        diagonals = f"torch.arange({x.shape[-1]}) - torch.arange({x.shape[-2]})[:, None]"
        return f"torch.where({diagonals} {'>=' if upper else '<='} {k}, {x}, torch.zeros_like({x}))"
    return call("torch.triu" if upper else "torch.tril", x, diagonal=k and k.number)


@form("EyeLike")
def eye_like(x: Tensor, dtype: int | None = None, k: int = 0) -> str:
    kind = torch_type(dtype or x.dtype)
    if not k:
        return call("torch.eye", *x.shape, dtype=kind)
    return f"(torch.arange({x.shape[1]}) - torch.arange({x.shape[0]})[:, None] == {k}).to({kind})"
