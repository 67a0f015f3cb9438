"""Ways to compute a given operand, such as a shape or pads, with other nodes, as exporters do."""

from collections.abc import Callable

import numpy as np

from corpus.dtypes import FLOAT32, INT32, INT64
from corpus.graph import Array
from fuzz.strategies.builder import Builder, Tensor

_CAST_FROM = (INT32, INT64, FLOAT32)


def compute(g: Builder, array: Array) -> Tensor:
    """Adds nodes that compute `array`. Their values may be extreme, so later nodes do not reuse them."""
    ways = _ways(g, array) if g.room > 2 else []
    if not ways:
        return g.given(array, constant=False)
    pool = len(g.pool)
    result = g.pick(ways)()
    del g.pool[pool:]
    return result


def _part(g: Builder, array: Array) -> Tensor:
    return compute(g, array) if g.chance(0.4) else g.given(array, constant=not g.chance(0.1))


def _ways(g: Builder, array: Array) -> list[Callable[[], Tensor]]:
    """The ways that suit this array and use only allowed operators, each repeated by its weight."""
    dtype, length = array.dtype, array.size if array.ndim == 1 else 0
    small = dtype in (INT32, INT64) and ((array > -1000) & (array < 1000)).all()
    with_shape = [t for t in g.pool if dtype == INT64 and array.ndim == 1 and list(t.shape) == array.tolist()]
    with_size = [t for t in g.pool if dtype == INT64 and array.size == 1 and array.item() in t.shape]

    def constant(values: object) -> Tensor:
        return g.given(np.array(values, INT64), constant=True)

    def concat() -> Tensor:
        middle = g.integer(1, length - 1)
        return g.add("Concat", _part(g, array[:middle]), _part(g, array[middle:]), axis=0)

    def reverse() -> Tensor:
        return g.add("Slice", _part(g, array[::-1].copy()), *map(constant, ([-1], [1 - 2**63], [0], [-1])))

    def increment() -> Tensor:
        return g.add("Add", _part(g, np.asarray(array - 1)), g.given(np.ones((), dtype), constant=True))

    def one_size() -> Tensor:
        origin = g.pick(with_size)
        index = np.full(array.shape, origin.shape.index(array.item()))
        return g.add("Gather", g.add("Shape", origin), constant(index))

    # Each row has the operators that it needs, its weight, whether it suits the array, and the way itself.
    table: list[tuple[str, int, object, Callable[[], Tensor]]] = [
        ("Identity", 1, True, lambda: g.add("Identity", _part(g, array))),
        ("Cast", 1, small, lambda: g.add("Cast", _part(g, array.astype(g.pick(_CAST_FROM))), to=dtype)),
        ("Add", 1, small, increment),
        ("Slice", 1, length, reverse),
        ("Reshape", 1, length, lambda: g.add("Reshape", _part(g, array.reshape(-1, 1)), constant([-1]))),
        ("Concat", 3, length > 1, concat),
        ("Shape", 6, with_shape, lambda: g.add("Shape", g.pick(with_shape))),
        ("Shape Gather", 4, with_size, one_size),
    ]
    usable = [(weight, way) for ops, weight, suits, way in table if suits and g.allows(*ops.split())]
    return [way for weight, way in usable for _ in range(weight)]
