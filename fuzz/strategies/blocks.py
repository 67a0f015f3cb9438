"""The blocks of deep cases, which keep many buffers alive and so test how a compiler plans its memory.

A bound on rounding grows with each layer. So the trunk of a deep case holds small whole numbers, on which
all is exact, and each block ends by bringing them back into range.
"""

import numpy as np

from corpus.dtypes import FLOAT32
from fuzz.strategies.builder import Builder, Tensor
from fuzz.strategies.registry import Strategy, grow


class Trunk:
    """The chain of blocks. All its tensors have one shape: batch, channels, height and width."""

    def __init__(self, g: Builder) -> None:
        shape = (g.pick((1, 1, 2)), g.pick((2, 4, 8, 16)), *(g.pick((2, 3, 4, 8)),) * 2)
        self.g, self.tensors = (
            g,
            [g.given(g.rng.integers(-3, 4, shape).astype(g.type_among([FLOAT32])), False)],
        )

    def weights(self, *shape: int, terms: int) -> Tensor:
        values = self.g.rng.choice((-1, 1), shape) * (self.g.rng.random(shape) < 3 / terms)
        return self.g.given(values.astype(FLOAT32), True)

    def earlier(self) -> Tensor:
        """Mostly the last, as in a residual block, and sometimes one from far back, as in a U-Net."""
        return self.tensors[-1] if self.g.chance(0.6) else self.g.pick(self.tensors)

    def close(self, y: Tensor) -> None:
        g = self.g
        y = g.add(g.pick(("Add", "Add", "Sub")), y, self.earlier())
        self.tensors.append(g.add("Clip", y, g.given(np.float32(-4), True), g.given(np.float32(4), True)))


def _convolution(t: Trunk, x: Tensor, maps: int) -> Tensor:
    size = t.g.pick((1, 3))
    w = t.weights(maps, x.shape[1], size, size, terms=x.shape[1] * size * size)
    return t.g.add("Conv", x, w, pads=[size // 2] * 4)


def _linear(t: Trunk, x: Tensor, columns: int) -> Tensor:
    return t.g.add("MatMul", x, t.weights(x.shape[-1], columns, terms=x.shape[-1]))


def _residual(t: Trunk, x: Tensor) -> Tensor:
    return _convolution(t, t.g.add("Relu", _convolution(t, x, t.g.pick((2, 8, 16)))), x.shape[1])


def _inception(t: Trunk, x: Tensor) -> Tensor:
    pooled = t.g.add("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4)
    branches = t.g.shuffled([pooled, _convolution(t, x, t.g.pick((2, 8))), t.earlier()])
    return _convolution(t, t.g.add("Concat", *branches, axis=1), x.shape[1])


def _feed_forward(t: Trunk, x: Tensor) -> Tensor:
    width = t.g.pick((2, 4)) * x.shape[-1]
    hidden = t.g.add("Relu", t.g.add("Add", _linear(t, x, width), t.weights(width, terms=4)))
    return _linear(t, hidden, x.shape[-1])


def _attention(t: Trunk, x: Tensor) -> Tensor:
    """With Sign in the place of Softmax, which would not be exact."""
    q, k, v = (_linear(t, x, x.shape[-1]) for _ in range(3))
    scores = t.g.add("MatMul", q, t.g.add("Transpose", k, perm=[0, 1, 3, 2]))
    return t.g.add("MatMul", t.g.add("Sign", scores), v)


def _gate(t: Trunk, x: Tensor) -> Tensor:
    first, second = t.g.add_many("Split", 2, x, axis=1, split=[x.shape[1] // 2] * 2)
    return t.g.add("Concat", t.g.add("Mul", first, second), t.g.add("Neg", first), axis=1)


def _shuffle(t: Trunk, x: Tensor) -> Tensor:
    halves = t.g.add("Reshape", x, shape=[x.shape[0], 2, -1, x.shape[-1]])
    return t.g.add("Reshape", t.g.add("Transpose", halves, perm=[0, 2, 1, 3]), shape=list(x.shape))


_NEEDS = {
    _residual: "Conv Relu",
    _inception: "Conv MaxPool Concat",
    _feed_forward: "MatMul Relu",
    _attention: "MatMul Transpose Sign",
    _gate: "Split Concat Mul Neg",
    _shuffle: "Reshape Transpose",
}


def deepen(g: Builder, swarm: list[Strategy], nodes: int) -> None:
    """Adds about so many nodes. Between the blocks, other operators branch off."""
    blocks = [block for block, ops in _NEEDS.items() if g.allows("Add", "Sub", "Clip", *ops.split())]
    trunk = Trunk(g) if blocks and FLOAT32 in g.options.dtypes else None
    least = g.room - nodes

    def stack(g: Builder, name: str) -> None:
        assert trunk
        trunk.close(g.pick(blocks)(trunk, trunk.tensors[-1]))

    for _ in range(2 * nodes):
        if g.room > max(least, 0):
            is_block = trunk and g.room > 8 and g.chance(0.65)
            grow(g, [Strategy("block", (), stack, 1)] if is_block else swarm)
