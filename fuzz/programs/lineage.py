"""Random choices that can be mutated one at a time. Both generators take them, so this needs no library."""

import random
import sys
from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

ATTEMPTS = 256  # for each index
_RATES = (20, 40, 40, 80)  # of 1,024 choices, those that one mutation makes anew
_MASK = 2**64 - 1
_SEEDS_FROM = 2**32


def generation(index: int, attempt: int) -> int:
    return index * ATTEMPTS + attempt


def index_of(generations: Sequence[int]) -> int:
    """The index of the case that has this lineage."""
    return generations[-1] // ATTEMPTS


def _hashed(*parts: object) -> int:
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=8).digest())


def _mixed(number: int) -> int:
    """The finalizer of SplitMix64."""
    number = (number ^ number >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    number = (number ^ number >> 27) * 0x94D049BB133111EB & _MASK
    return number ^ number >> 31


class Lineage(random.Random):
    """The choices of a case whose first generation was drawn blindly, and whose others each mutate a few.

    A choice is known by the calls that lead to it, and by how often those were made before. So if a mutation
    gives a tensor another rank, the choices after that still mean what they did, and the rest of the case
    stays as it was. The generator must be called by the function that makes this object.
    """

    def __init__(self, seed: int, generations: Sequence[int]) -> None:
        self._salts = [_hashed(seed, each) for each in generations]
        self._top, self._made = sys._getframe(1), Counter[tuple[int, ...]]()

    def _bits(self, anew: bool = False) -> int:
        frame: Any = sys._getframe(1)
        lines = []
        while frame is not self._top:
            lines += [frame.f_lineno - frame.f_code.co_firstlineno, len(frame.f_code.co_name)]
            frame = frame.f_back
        self._made[place := tuple(lines)] += 1
        key = _hashed(place, self._made[place])
        for salt in self._salts[:0:-1]:
            if anew or _mixed(key ^ salt) % 1024 < _RATES[salt % len(_RATES)]:
                return _mixed(key + salt & _MASK)
        return _mixed(key + self._salts[0] & _MASK)

    def below(self, count: int) -> int:
        """Each mutation draws a new seed for the tensors' contents."""
        return self._bits(anew=count >= _SEEDS_FROM) % count if count > 1 else 0

    def getrandbits(self, k: int) -> int:
        return self._bits() % 2**k

    def random(self) -> float:
        return (self._bits() >> 11) / 2**53
