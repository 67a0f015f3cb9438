"""Many small choices from few Hypothesis draws. The first alternative is the simplest, for shrinking."""

from collections.abc import Sequence
from typing import Any, TypeVar

from hypothesis import strategies as st

from fuzz.programs.lineage import Lineage

T = TypeVar("T")
Source = st.DrawFn | Lineage
_TWO_BYTES = st.integers(0, 2**16 - 1)
_WORD_BYTES = 16
_WORDS = st.binary(min_size=_WORD_BYTES, max_size=_WORD_BYTES)
_NUMBERS = st.integers(0, 2 ** (8 * _WORD_BYTES) - 1)


def from_given_bytes(draw: Any) -> Any:
    """Hypothesis reads a word from given bytes one at a time, and an integer at once.

    That saves a tenth of a case's time. It is no use under `@given`, where integers are mostly small.
    """
    return lambda strategy: draw(_NUMBERS).to_bytes(_WORD_BYTES) if strategy is _WORDS else draw(strategy)


class _Digits:
    """A drawn number, read as digits in a mixed radix.

    A case makes about 80 choices, and with a draw for each, drawing was over a third of its cost.
    """

    def __init__(self, draw: st.DrawFn) -> None:
        self._draw, self._number, self._range = draw, 0, 1

    def below(self, count: int) -> int:
        if count <= 1:
            return 0
        while self._range < count << 10:  # with bits to spare, so that the odds are even
            self._number = self._number << 8 * _WORD_BYTES | int.from_bytes(self._draw(_WORDS))
            self._range <<= 8 * _WORD_BYTES
        self._number, digit = divmod(self._number, count)
        self._range //= count
        return digit


def first_pick(draw: Source, items: Sequence[T]) -> T:
    """A draw of exactly two bytes, which the cases of a block can share."""
    return items[(draw.below(2**16) if isinstance(draw, Lineage) else draw(_TWO_BYTES)) % len(items)]


class Choices:
    def __init__(self, draw: Source) -> None:
        self.below = (draw if isinstance(draw, Lineage) else _Digits(draw)).below

    def integer(self, low: int, high: int) -> int:
        """Picks an integer from `low` to `high`, both included."""
        return low + self.below(high - low + 1)

    def pick(self, items: Sequence[T]) -> T:
        """Repeat an item to give it more weight."""
        return items[self.below(len(items))]

    def picks(self, items: Sequence[T], count: int) -> list[T]:
        return [self.pick(items) for _ in range(count)]

    def chance(self, odds: float) -> bool:
        return odds >= 1 or (odds > 0 and self.below(256) >= 256 * (1 - odds))

    def maybe(self, *items: T) -> T | None:
        """One of the items, or else None, which leaves an attribute off."""
        return self.pick((None, *items))

    def shuffled(self, items: Sequence[T], count: int | None = None) -> list[T]:
        """The items in a random order, or only `count` of them."""
        left = list(items)
        return [left.pop(self.below(len(left))) for _ in items[:count]]

    def divisor(self, number: int) -> int:
        return self.pick([1, *(each for each in range(2, number + 1) if number % each == 0)])

    def axis(self, rank: int) -> int:
        """Picks an axis, which is negative half of the time."""
        index = self.below(2 * rank)
        return index if index < rank else index - 2 * rank

    def signed(self, axes: Sequence[int], rank: int) -> list[int]:
        """Returns the same axes, with some of them written as negative numbers."""
        return [axis - shift for axis, shift in zip(axes, self.picks((0, 0, rank), len(axes)))]

    def axes(self, rank: int, least: int = 1) -> list[int]:
        """Distinct axes in any order, counted from either end."""
        count = max(least, self.pick((1, 1, 1, 2, 2, 3, 0, rank)))
        return self.signed(self.shuffled(range(rank), count), rank)
