"""Eager mode's results, how far rounding may move them, and the first way in which a compiler's differ."""

from collections.abc import Iterator
from typing import NamedTuple

import torch

from .examples import Example
from .observing import Item, Observation, copied, in_eager_mode
from .undefined import Undefined
from .watch import WIDE, Watch

# The defaults of `torch.testing.assert_close`, as rtol and atol. PyTorch takes no report within them.
TOLERANCES = {
    torch.float16: (1e-3, 1e-5),
    torch.bfloat16: (1.6e-2, 1e-5),
    torch.float32: (1.3e-6, 1e-5),
    torch.float64: (1e-7, 1e-7),
}
_FEW, _MANY = 2, 40  # disturbed runs for every program, and before a value is called wrong
_MARGIN = 4
_SHARP = 0.1


class Mismatch(NamedTuple):
    """`position` is that of the item in its call, and `other` the item with which it does or should overlap.

    For wrong values, `at` is the index of a wrong element, and `bound` has the bound of every element.
    """

    kind: str
    message: str
    position: int
    expected: Item | None = None
    actual: Item | None = None
    aspect: str = ""
    other: Item | None = None
    at: tuple[int, ...] = ()
    bound: torch.Tensor | None = None


def _real(tensor: torch.Tensor) -> torch.Tensor:
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


def _distance(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """Infinite for integers that differ, and where only one of two floats is finite."""
    first, second = _real(first), _real(second)
    # Right formulas differ on whether an infinity among the operands gives an infinity or NaN.
    same = (first == second) | (first.isnan() & ~second.isfinite()) | (second.isnan() & ~first.isfinite())
    gap = (first.double() - second.double()).abs().nan_to_num(torch.inf, torch.inf)
    return torch.where(same, 0.0, gap if first.is_floating_point() else torch.full_like(gap, torch.inf))


class Reference:
    """Raises `Undefined` if the program has no defined result, and any other error if eager mode does."""

    def __init__(self, given: Example, effects: bool) -> None:
        self._given, self._effects = copied(given), effects
        self.calls = in_eager_mode(given, effects)
        self._spreads = [[_distance(e.value, e.value) for e in call.items] for call in self.calls]
        self._runs, self._rounds = 0, False
        self._disturb(_FEW)

    def _disturb(self, runs: int) -> None:
        for variant in range(WIDE + self._runs, WIDE + runs):
            watch = Watch(variant)
            try:
                calls = in_eager_mode(self._given, self._effects, watch)
            except Undefined:
                raise
            except Exception as error:
                raise Undefined(f"it fails when it is rounded in another way: {error}") from error
            self._runs, self._rounds = self._runs + 1, self._rounds or watch.rounds
            for index, (right, seen) in enumerate(zip(self.calls, calls)):
                if [each.value.shape for each in right.items] != [each.value.shape for each in seen.items]:
                    raise Undefined("the shape of a result depends on rounding")
                for spread, ours, theirs in zip(self._spreads[index], right.items, seen.items):
                    gap = _distance(ours.value, theirs.value)
                    # Eager mode's own error in a long sum is small in some elements only by chance.
                    if variant == WIDE and (finite := gap[gap.isfinite()]).numel():
                        gap = gap.clamp(min=finite.median())
                    torch.maximum(spread, gap, out=spread)

    def bound(self, call: int, position: int) -> torch.Tensor:
        item = self.calls[call].items[position]
        value, rounds = (
            _real(item.value),
            self._rounds or item.is_number,
        )  # Python's own floats are not watched
        relative, absolute = TOLERANCES.get(value.dtype, (0, 0)) if rounds else (0, 0)
        usual = absolute + relative * value.double().abs().nan_to_num(0, 0, 0)
        return _MARGIN * self._spreads[call][position] + usual

    def decided(self) -> float:
        """The share of the outputs' elements in which a wrong value would show."""
        sharp = total = 0
        for index, call in enumerate(self.calls):
            for position, item in enumerate(call.outputs or call.items):
                size = _real(item.value).double().abs().nan_to_num(0, 0, 0)
                typical = size[size > 0].median() if size.any() else 1.0
                sharp += int((self.bound(index, position) <= _SHARP * size.clamp(min=typical)).sum())
                total += size.numel()
        return sharp / total if total else 1.0

    def mismatch(self, call: int, actual: Observation) -> Mismatch | None:
        """The worst difference: a wrong result comes before shared memory, and that before strides."""
        right = self.calls[call]
        if len(actual.outputs) != len(right.outputs):
            words = f"there are {len(actual.outputs)} outputs, and {len(right.outputs)} in eager mode"
            return Mismatch("shape", words, 0, aspect="count")
        if any(self._wrong_results(call, actual)):
            self._disturb(_MANY)
        found = next(self._wrong_results(call, actual), None)
        return found or (next(_wrong_memory(right, actual), None) if self._effects else None)

    def _wrong_results(self, call: int, actual: Observation) -> Iterator[Mismatch]:
        for position, (right, got) in enumerate(zip(self.calls[call].items, actual.items)):
            ours, theirs, name = right.value, got.value, right.name
            own = right.kind == "value"
            if ours.shape != theirs.shape:
                words = f"{name} has shape {list(theirs.shape)}, and {list(ours.shape)} in eager mode"
                yield Mismatch("shape" if own else right.kind, words, position, right, got, "shape")
            elif ours.dtype != theirs.dtype and not (right.is_number or got.is_number):
                words = f"{name} is {theirs.dtype}, and {ours.dtype} in eager mode"
                yield Mismatch("dtype" if own else right.kind, words, position, right, got, "dtype")
            else:
                gap, bound = _distance(ours, theirs.to(ours.dtype)), self.bound(call, position)
                if (wrong := gap > bound).any():
                    worst = torch.where(wrong, gap.clamp(max=1e300) / (bound + 1e-6), -1).argmax()
                    at = tuple(map(int, torch.unravel_index(worst, gap.shape))) if gap.ndim else ()
                    values = [f"{_real(each)[at].item():.8g}" for each in (theirs, ours)]
                    words = f"{name}{list(at) or ''} is {values[0]}, and {values[1]} in eager mode"
                    words += f" ({int(wrong.sum())} of {wrong.numel()} elements wrong)" * (wrong.numel() > 1)
                    yield Mismatch(right.kind, words, position, right, got, "value", at=at, bound=bound)


def _wrong_memory(right: Observation, actual: Observation) -> Iterator[Mismatch]:
    for first, second in sorted(right.shared ^ actual.shared):
        one, other = right.items[first], right.items[second]
        verbs = ("shares", "does not") if (first, second) in actual.shared else ("does not share", "does")
        words = f"{one.name} {verbs[0]} memory with {other.name}, and in eager mode it {verbs[1]}"
        yield Mismatch("alias", words, first, one, actual.items[first], "alias", other)
    for position, (ours, theirs) in enumerate(zip(right.outputs, actual.outputs)):
        if ours.strides != theirs.strides:
            words = (
                f"{ours.name} has the strides {list(theirs.strides)}, and {list(ours.strides)} in eager mode"
            )
            yield Mismatch("stride", f"{words}, leaving out sizes of 1", position, ours, theirs, "stride")
