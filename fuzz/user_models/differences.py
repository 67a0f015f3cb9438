"""How far a model's outputs are from what they should be, and how much of that the user accepts."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from corpus.dtypes import BOOL, is_float
from corpus.errors import UserError
from corpus.graph import Array, TensorType


@dataclass(frozen=True)
class Difference:
    """`amount` is the largest absolute difference in one output, and `share` that over its largest value.

    An output is `discrete` if it holds indices, counts or truth values, where a near miss is no better than
    any other. Its `share` is then the share of elements that differ. `flaw` says what no number can.
    """

    output: str
    amount: float
    share: float
    discrete: bool = False
    flaw: str = ""

    @classmethod
    def of(cls, output: str, expected: Array, actual: Array) -> Self:
        if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
            flaw = f"is {TensorType.of(actual)} instead of {TensorType.of(expected)}"
            return cls(output, math.inf, math.inf, flaw=flaw)
        differs = (actual != expected) & ((actual == actual) | (expected == expected))
        if not differs.any():
            return cls(output, 0, 0)
        a, b = actual[differs], expected[differs]
        if not is_float(a.dtype):
            # Unsigned subtraction is exact for any two integers, even beyond 2**53.
            amount = float((np.maximum(a, b).astype(np.uint64) - np.minimum(a, b).astype(np.uint64)).max())
            if a.dtype == BOOL or a.dtype.itemsize > 1:
                return cls(output, amount, a.size / actual.size, discrete=True)
        elif (odd := ~(np.isfinite(a) & np.isfinite(b))).any():
            return cls(output, math.inf, math.inf, flaw=f"has {a[odd][0]} instead of {b[odd][0]:.3g}")
        else:
            amount = float(np.abs(a.astype(np.float64) - b).max())
        finite = expected[np.isfinite(expected)]
        largest = max(float(finite.max()), -float(finite.min()))
        return cls(output, amount, amount / largest if largest else math.inf)

    @property
    def size(self) -> str:
        """The difference in figures, such as `0.014 (0.2% of its largest value)`."""
        amount = f"{self.amount:.2g}" if self.amount < 10 else f"{self.amount:.4g}"
        if not 0 < self.share < math.inf:
            return amount
        percent = np.format_float_positional(100 * self.share, 2, fractional=False, trim="-")
        share = f"in {percent}% of its elements" if self.discrete else f"{percent}% of its largest value"
        return f"{amount} ({share})"

    def __str__(self) -> str:
        return f"{self.output!r} {self.flaw or f'differs by up to {self.size}'}"


def differences(expected: Mapping[str, Array], actual: Mapping[str, Array]) -> list[Difference]:
    return [Difference.of(name, array, actual[name]) for name, array in expected.items() if name in actual]


@dataclass(frozen=True)
class Tolerance:
    """A limit on the `share` of a difference if `relative`, and else on its `amount`.

    The default is not `chosen`. It covers only the accuracy that a compiler gives up on purpose.
    """

    limit: float = 0.1
    relative: bool = True
    chosen: bool = False

    @classmethod
    def parse(cls, text: str | None) -> Self:
        if text is None:
            return cls()
        relative = text.strip().endswith("%")
        try:
            limit = float(text.strip().removesuffix("%"))
        except ValueError:
            limit = math.nan
        if not 0 <= limit < math.inf:
            raise UserError(
                f"--tolerance takes a difference such as 0.01, or a share such as 2%, not {text!r}"
            )
        return cls(limit / 100 if relative else limit, relative, chosen=True)

    def measure(self, difference: Difference) -> float:
        return difference.share if self.relative else difference.amount

    def worst(self, found: Iterable[Difference]) -> Difference | None:
        return max(found, key=self.measure, default=None)

    def accepts(self, found: Iterable[Difference]) -> bool:
        return all(self.measure(each) <= self.limit for each in found)

    def __str__(self) -> str:
        return f"{100 * self.limit:g}%" if self.relative else f"{self.limit:g}"
