"""The discrete Fourier transform, and the short-time one."""

import numpy as np

from corpus.dtypes import INT64
from fuzz.strategies.builder import Builder
from fuzz.strategies.registry import strategy

_LENGTHS = (4, 8, 5, 6, 3, 2, 1, 7, 12, 16, 17)  # kernels have one way for powers of two, and one for others


@strategy("DFT")
def dft(g: Builder, op: str) -> None:
    shape, parts = list(g.shape((2, 3), least=1)), g.pick((1, 2))
    axis = g.below(len(shape))
    shape[axis] = g.pick(_LENGTHS)
    x = g.like(g.type_among(g.types(op)), (*shape, parts))
    length = g.param(g.pick(_LENGTHS), g.type_among([*g.types(op, 1), INT64])) if g.chance(0.3) else None
    flags = g.pick(({}, {"inverse": 1}, {"inverse": 0}, *[{"onesided": 1}] * 2 * (parts == 1)))
    is_default = axis == (1 if g.opset < 20 else x.rank - 2) and g.chance(0.6)
    g.add(op, x, length, axis=None if is_default else g.signed([axis], x.rank)[0], **flags)


@strategy("STFT", weight=1)
def stft(g: Builder, op: str) -> None:
    dtype, length, step, parts = (
        g.type_among(g.types(op)),
        g.pick(_LENGTHS),
        g.integer(1, 4),
        g.pick((1, 1, 2)),
    )
    signal = g.like(dtype, (g.integer(1, 2), length + g.below(3 * step), parts))
    window = g.given(g.array(dtype, (length,), (0.1, 1))) if g.chance(0.6) else None
    frame_length = g.param(np.array(length)) if window is None or g.chance(0.5) else None
    g.add(op, signal, g.param(step), window, frame_length, onesided=g.maybe(0, 1) if parts == 1 else 0)
