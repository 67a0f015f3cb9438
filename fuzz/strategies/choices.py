"""Small choices, each one Hypothesis draw. The first alternative is the simplest, so they shrink well."""

from collections.abc import Sequence
from functools import cache
from typing import TypeVar

from hypothesis import strategies as st

T = TypeVar("T")


@cache
def _below(count: int) -> st.SearchStrategy[int]:
    return st.integers(0, count - 1)


class Choices:
    def __init__(self, draw: st.DrawFn) -> None:
        self._draw = draw

    def below(self, count: int) -> int:
        return self._draw(_below(count)) if count > 1 else 0

    def integer(self, low: int, high: int) -> int:
        """Both ends are included."""
        return low + self.below(high - low + 1)

    def pick(self, items: Sequence[T]) -> T:
        """Repeat an item to give it more weight."""
        return items[self.below(len(items))]

    def picks(self, items: Sequence[T], count: int) -> list[T]:
        """Several picks for the price of one draw."""
        number, picked = self.below(len(items) ** count), []
        for _ in range(count):
            number, index = divmod(number, len(items))
            picked.append(items[index])
        return picked

    def chance(self, odds: float) -> bool:
        return odds >= 1 or (odds > 0 and self.below(256) >= 256 * (1 - odds))

    def maybe(self, *items: T) -> T | None:
        """One of the items, or else None, which leaves an attribute off."""
        return self.pick((None, *items))

    def shuffled(self, items: Sequence[T]) -> list[T]:
        left = list(items)
        return [left.pop(self.below(len(left))) for _ in items]

    def axis(self, rank: int) -> int:
        """Counted from either end."""
        index = self.below(2 * rank)
        return index if index < rank else index - 2 * rank

    def signed(self, axes: Sequence[int], rank: int) -> list[int]:
        """The same axes, some counted from the end."""
        return [axis - shift for axis, shift in zip(axes, self.picks((0, 0, rank), len(axes)))]

    def axes(self, rank: int, least: int = 1) -> list[int]:
        """Distinct axes in any order, counted from either end."""
        left = list(range(rank))
        count = min(rank, max(least, self.pick((1, 1, 1, 2, 2, 3, 0, rank))))
        return self.signed([left.pop(self.below(len(left))) for _ in range(count)], rank)
