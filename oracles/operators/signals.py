"""The discrete Fourier transform, and the short-time one."""

import math

import numpy as np

from corpus.dtypes import FLOAT32
from corpus.graph import Array
from oracles.bounds import KERNEL_ULPS, kernel_ulps
from oracles.registry import affordable, axis_of, meaning, scalar
from oracles.value import NoReference, Value, defined, format_of, require, rounded


def _transform(x: Value, axis: int, length: int, inverse: int, onesided: int) -> Value:
    """Every result may have the error of a plain sum over all inputs, with factors that a kernel computed.

    The angle of such a factor grows with the length, and so does its error. An FFT stays below that.
    """
    require(x.shape[-1] in (1, 2) and length > 0, "the last axis holds a real number or a complex one")
    require(not onesided or x.shape[-1] == 1, "only a real signal has a one-sided transform")
    defined(x.size, "the transform of an empty tensor")
    affordable(x.size / x.shape[axis], length)
    x = x[(*[slice(None)] * axis, slice(length))]
    usable = (np.abs(x.data) <= format_of(x.dtype).max ** 0.5) & ~x.undecided
    data = np.where(usable, x.data, 0)
    numbers = data[..., 0] + (1j * data[..., 1] if x.shape[-1] == 2 else 0)
    spectrum = (np.fft.ifft if inverse else np.fft.fft)(numbers, length, axis)
    spectrum = spectrum.take(np.arange(length // 2 + 1), axis) if onesided else spectrum

    def total(array: Array) -> Array:
        return np.asarray(array.sum((axis, -1), keepdims=True) / (length if inverse else 1))

    ulps = kernel_ulps(x.dtype, KERNEL_ULPS) + 2 * math.pi * length
    # The factor of the inverse is a constant, which even a float64 kernel may hold in float32.
    ulps += inverse * format_of(FLOAT32).ulp / format_of(x.dtype).ulp
    result = np.stack([spectrum.real, spectrum.imag], -1)
    return rounded(
        x.dtype, result, total(np.where(usable, x.err, np.inf)), ulps=ulps, scale=total(np.abs(data))
    )


@meaning("DFT")
def dft(
    x: Value,
    dft_length: Value | None = None,
    axis_input: Value | None = None,
    axis: int = 1,
    inverse: int = 0,
    onesided: int = 0,
    *,
    opset: int,
) -> Value:
    if inverse and onesided:
        raise NoReference("an inverse DFT that is one-sided")
    axis = axis if opset < 20 else -2 if axis_input is None else scalar(axis_input)
    axis = axis_of(axis, x.rank)
    require(axis < x.rank - 1, "the last axis holds the parts of a number")
    return _transform(x, axis, x.shape[axis] if dft_length is None else scalar(dft_length), inverse, onesided)


@meaning("STFT")
def stft(
    signal: Value,
    frame_step: Value,
    window: Value | None = None,
    frame_length: Value | None = None,
    onesided: int = 1,
) -> Value:
    require(
        signal.rank == 3 and (window is None or window.rank == 1), "the signal or the window has another rank"
    )
    lengths = {*([window.size] if window else ()), *([scalar(frame_length)] if frame_length else ())}
    defined(len(lengths) == 1, "the frame has no length, or two")
    length, step = lengths.pop(), scalar(frame_step)
    require(step > 0 and 0 < length <= signal.shape[1], "the frames do not fit the signal")
    frames = signal[:, np.arange(0, signal.shape[1] - length + 1, step)[:, None] + np.arange(length)]
    return _transform(frames * window[:, None] if window else frames, 2, length, 0, onesided)
