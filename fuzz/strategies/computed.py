"""Ways to compute a given operand, such as a shape or pads, with other nodes, as exporters do."""

from collections.abc import Callable

import numpy as np
from onnx import helper

from corpus.graph import Array
from fuzz.strategies.builder import Builder, Tensor


def compute(g: Builder, array: Array) -> Tensor:
    """Later nodes do not take the steps as operands: they hold extreme bounds and the like."""
    ways = [way for ops, fits, way in _WAYS if g.allows(*ops) and fits(g, array)] if g.room > 2 else []
    if not ways:
        return g.given(array, constant=False)
    pool = len(g.pool)
    result = g.pick(ways)(g, array)
    del g.pool[pool:]
    return result


def _part(g: Builder, array: Array) -> Tensor:
    return compute(g, array) if g.chance(0.4) else g.given(array, constant=not g.chance(0.1))


def _constant(g: Builder, values: list[int]) -> Tensor:
    return g.given(np.array(values, np.int64), constant=True)


def _concat(g: Builder, array: Array) -> Tensor:
    middle = g.integer(1, len(array) - 1)
    return g.add("Concat", _part(g, array[:middle]), _part(g, array[middle:]), axis=0)


def _reversed(g: Builder, array: Array) -> Tensor:
    bounds = (_constant(g, [value]) for value in (-1, -(2**63) + 1, 0, -1))
    return g.add("Slice", _part(g, array[::-1].copy()), *bounds)


def _cast(g: Builder, array: Array) -> Tensor:
    origin = g.pick((np.int32, np.int64, np.float32))
    return g.add("Cast", _part(g, array.astype(origin)), to=helper.np_dtype_to_tensor_dtype(array.dtype))


def _with_shape(g: Builder, array: Array) -> list[Tensor]:
    return [t for t in g.pool if t.shape == tuple(array.tolist())] if _is_list(array) else []


def _with_size(g: Builder, array: Array) -> list[Tensor]:
    return (
        [t for t in g.pool if array.item() in t.shape] if array.size == 1 and array.dtype == np.int64 else []
    )


def _one_size(g: Builder, array: Array) -> Tensor:
    origin = g.pick(_with_size(g, array))
    index = np.full(array.shape, origin.shape.index(array.item()), np.int64)
    return g.add("Gather", g.add("Shape", origin), g.given(index, constant=True))


def _is_list(array: Array) -> bool:
    return array.ndim == 1 and array.dtype == np.int64


def _is_small(g: Builder, array: Array) -> bool:
    return array.dtype in (np.int32, np.int64) and bool(((array > -1000) & (array < 1000)).all())


_WAYS: list[
    tuple[tuple[str, ...], Callable[[Builder, Array], object], Callable[[Builder, Array], Tensor]]
] = [
    (("Identity",), lambda g, a: True, lambda g, a: g.add("Identity", _part(g, a))),
    (("Cast",), _is_small, _cast),
    (
        ("Add",),
        _is_small,
        lambda g, a: g.add("Add", _part(g, np.asarray(a - 1)), g.given(np.ones((), a.dtype), True)),
    ),
    (("Slice",), lambda g, a: a.ndim == 1 and a.size, _reversed),
    (
        ("Reshape",),
        lambda g, a: a.ndim == 1 and a.size,
        lambda g, a: g.add("Reshape", _part(g, a.reshape(-1, 1)), _constant(g, [-1])),
    ),
    *[(("Concat",), lambda g, a: a.ndim == 1 and a.size > 1, _concat)] * 3,
    *[(("Shape",), _with_shape, lambda g, a: g.add("Shape", g.pick(_with_shape(g, a))))] * 6,
    *[(("Shape", "Gather"), _with_size, _one_size)] * 4,
]
