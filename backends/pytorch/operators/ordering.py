"""Operators whose results depend on the order of elements, by value or along an axis."""

from functools import partial

from backends.pytorch.expressions import padded, torch_type
from backends.pytorch.registry import form
from backends.translation.expressions import Tensor, call, dims, ints, sliced


@form("TopK")
def top_k(x: Tensor, k: Tensor | int, axis: int = -1, largest: int = 1, sorted: int = 1) -> list[str]:
    """ONNX gives a tie to the lower index. `torch.topk` does not promise that, and a stable sort does."""
    (count,) = dims(k) if isinstance(k, Tensor) else (k,)
    order = call("torch.argsort", x, dim=axis, descending=bool(largest), stable=True)
    values = call("torch.topk", x, count, dim=axis, largest=bool(largest))
    return [f"{values}[0]", sliced(order, {axis % x.rank: f":{count}"})]


def _cumulative(
    function: str, identity: int, x: Tensor, axis: Tensor, exclusive: int = 0, reverse: int = 0
) -> str:
    at = ints(axis)[0] % x.rank
    flip = f".flip({at})" if reverse else ""
    result = call(function, f"{x}{flip}", at, dtype=None if x.is_float else torch_type(x.dtype))
    if exclusive:
        widths = [(1, 0)] + [(0, 0)] * (x.rank - 1 - at)
        result = sliced(padded(result, widths, value=identity or None), {at: ":-1"})
    return result + flip


form("CumSum")(partial(_cumulative, "torch.cumsum", 0))
form("CumProd")(partial(_cumulative, "torch.cumprod", 1))
