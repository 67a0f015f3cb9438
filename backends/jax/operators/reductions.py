"""Reductions over axes, and operators whose results depend on the order of elements."""

from functools import partial

from backends.jax.registry import form, jax_type
from backends.translation.common import arg_extreme
from backends.translation.expressions import Ints, Tensor, call, dims, ints, need, product, sliced
from backends.translation.forms import Let

_TEXTS = {
    "ReduceSum": "jnp.sum({x}, {how})",
    "ReduceMean": "jnp.mean({x}, {how})",
    "ReduceMax": "jnp.max({x}, {how})",
    "ReduceMin": "jnp.min({x}, {how})",
    "ReduceProd": "jnp.prod({x}, {how})",
    "ReduceL1": "jnp.sum(jnp.abs({x}), {how})",
    "ReduceSumSquare": "jnp.sum({x} ** 2, {how})",
    "ReduceL2": "jnp.sqrt(jnp.sum({x} ** 2, {how}))",
    "ReduceLogSum": "jnp.log(jnp.sum({x}, {how}))",
    "ReduceLogSumExp": "jax.nn.logsumexp({x}, {how})",
}


def _reduce(
    op: str, x: Tensor, axes: Ints | None = None, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> str:
    """JAX adds integers up in 64 bits, and takes their mean or root as a float."""
    chosen = tuple(() if axes is None else ints(axes)) or tuple(() if noop_with_empty_axes else range(x.rank))
    is_extreme = op in ("ReduceMax", "ReduceMin")
    need(not is_extreme or all(x.shape[axis] != 0 for axis in chosen), "the maximum or minimum of nothing")
    how = f"axis={chosen[0] if len(chosen) == 1 else chosen}{', keepdims=True' * bool(keepdims)}"
    result = _TEXTS[op].format(x=x, how=how)
    if op == "ReduceMean" and not x.is_float:
        result = f"(jnp.sum({x}, {how}) // {product(x.shape[axis] for axis in chosen)})"
    return result if x.is_float or is_extreme else f"{result}.astype({jax_type(x.dtype)})"


for _op in _TEXTS:
    form(_op)(partial(_reduce, _op))


form("ArgMax")(partial(arg_extreme, "jnp.argmax", "keepdims"))
form("ArgMin")(partial(arg_extreme, "jnp.argmin", "keepdims"))


@form("TopK")
def top_k(x: Tensor, k: Tensor, axis: int = -1, largest: int = 1, sorted: int = 1, *, let: Let) -> list[str]:
    """`lax.top_k` and a stable sort both give a tie to the lower index."""
    (count,) = dims(k)
    if largest and axis % x.rank == x.rank - 1:
        pair = let(call("lax.top_k", x, count))
        return [f"{pair}[0]", f"{pair}[1].astype(jnp.int64)"]
    order = call("jnp.argsort", x, axis=axis, descending=True if largest else None)
    indices = let(sliced(order, {axis % x.rank: f":{count}"}))
    return [call("jnp.take_along_axis", x, indices, axis), f"{indices}.astype(jnp.int64)"]


def _cumulative(
    function: str, identity: int, x: Tensor, axis: Tensor, exclusive: int = 0, reverse: int = 0
) -> str:
    at = ints(axis)[0] % x.rank
    result = call(function, x, at, reverse=True if reverse else None)
    if not exclusive:
        return result
    widths = [((0, 1) if reverse else (1, 0)) if i == at else (0, 0) for i in range(x.rank)]
    padded = call("jnp.pad", result, widths, constant_values=identity or None)
    return sliced(padded, {at: "1:" if reverse else ":-1"})


form("CumSum")(partial(_cumulative, "lax.cumsum", 0))
form("CumProd")(partial(_cumulative, "lax.cumprod", 1))
