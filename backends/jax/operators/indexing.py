"""Operators that read or write elements by index or by mask."""

from backends.jax.registry import form, jax_type
from backends.translation.expressions import Tensor, call, dims, ints, need, reshaped, sliced
from backends.translation.forms import Let
from corpus.dtypes import INT64

_UPDATES = {"none": "set", "add": "add", "mul": "multiply", "max": "max", "min": "min"}


def _along(axis: int, rank: int, size: object) -> str:
    """The positions on one axis, shaped to broadcast with a tensor of this rank."""
    return f"jnp.arange({size})" + f"[:{', None' * (rank - 1 - axis)}]" * (axis < rank - 1)


def _places(indices: Tensor, axis: int) -> str:
    """The subscript of the elements that `indices` picks along one axis."""
    rank = indices.rank
    return ", ".join(
        str(indices) if i == axis % rank else _along(i, rank, n) for i, n in enumerate(indices.shape)
    )


def _tuples(indices: Tensor, batch_dims: int = 0) -> str:
    """The subscript of the slices whose places stand along the last axis of `indices`."""
    need(isinstance(indices.shape[-1], int) and indices.shape[-1], "index tuples of no fixed length")
    batches = [_along(axis, indices.rank - 1, indices.shape[axis]) for axis in range(batch_dims)]
    return ", ".join([*batches, *(f"{indices}[..., {i}]" for i in range(indices.shape[-1]))])


def _updated(x: Tensor, places: str, updates: Tensor, reduction: str) -> str:
    need(reduction in _UPDATES, f"a scatter with the reduction {reduction}")
    return f"{x}.at[{places}].{_UPDATES[reduction]}({updates})"


form("Gather")(lambda x, indices, axis=0: sliced(x, {axis % x.rank: indices.operand}))
form("GatherND")(lambda x, indices, batch_dims=0: f"{x}[{_tuples(indices, batch_dims)}]")
form("ScatterND")(lambda x, at, updates, reduction="none": _updated(x, _tuples(at), updates, reduction))
form("ScatterElements")(
    lambda x, at, updates, axis=0, reduction="none": _updated(x, _places(at, axis), updates, reduction)
)


@form("GatherElements")
def gather_elements(x: Tensor, indices: Tensor, axis: int = 0) -> str:
    if all(a == b for i, (a, b) in enumerate(zip(x.shape, indices.shape)) if i != axis % x.rank):
        return call("jnp.take_along_axis", x, indices, axis)
    return f"{x}[{_places(indices, axis)}]"


@form("OneHot")
def one_hot(indices: Tensor, depth: Tensor, values: Tensor, axis: int = -1, *, let: Let) -> str:
    count, index = int(ints(depth)[0]), let(indices.to(INT64))
    hot = call(
        "jax.nn.one_hot",
        f"jnp.where({index} < 0, {index} + {count}, {index})",
        count,
        axis=axis,
        dtype="bool",
    )
    return f"jnp.where({hot}, {values}[1], {values}[0])"


@form("ReverseSequence")
def reverse_sequence(x: Tensor, lengths: Tensor, batch_axis: int = 1, time_axis: int = 0, *, let: Let) -> str:
    time = let(_along(time_axis, x.rank, x.shape[time_axis]))
    ends = let(reshaped(lengths, [x.shape[batch_axis]] + [1] * (x.rank - 1 - batch_axis)))
    return call(
        "jnp.take_along_axis", x, f"jnp.where({time} < {ends}, {ends} - 1 - {time}, {time})", time_axis
    )


@form("Trilu")
def trilu(x: Tensor, k: Tensor | None = None, upper: int = 1) -> str:
    return call("jnp.triu" if upper else "jnp.tril", x, k=k and dims(k)[0])


@form("EyeLike")
def eye_like(x: Tensor, dtype: int | None = None, k: int = 0) -> str:
    return call("jnp.eye", *x.shape, k=k or None, dtype=jax_type(dtype or x.dtype))
