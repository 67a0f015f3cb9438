"""The cases of an aimed run that made the pass fire, and which of them each new case mutates."""

from random import Random

from fuzz.campaign.schedule import Schedule
from fuzz.programs.lineage import index_of

_MOST_LAG = 64  # blocks, which is also how many workers can be busy
_FEW = 32
_MOST_GENERATIONS = 16
_NEW_ODDS = 0.1


class Breeder:
    """A case descends only from cases of blocks well before its own, and waits until those have run.

    So a seed gives the same cases with any number of workers, and `kept` is all that a resumed run needs.
    Each shard breeds from its own cases.
    """

    def __init__(self, schedule: Schedule, seed: int, kept: list[list[int]]) -> None:
        self._schedule, self._seed, self._kept = schedule, seed, kept

    def _horizon(self, index: int) -> int:
        """The first index whose result this case does not depend on."""
        block = index // self._schedule.stride
        return max(2 * block // 3, block - _MOST_LAG) * self._schedule.stride

    def _before(self, index: int) -> list[list[int]]:
        horizon = self._horizon(index)
        return sorted(each for each in self._kept if index_of(each) < horizon)

    @property
    def is_ready(self) -> bool:
        horizon = self._horizon(self._schedule.upcoming.start)
        return all(each.start >= horizon for each in self._schedule.running)

    def parents(self, indices: range) -> dict[int, list[int]]:
        """Each family gets the same share, so that one way to fire does not crowd out the others."""
        families: dict[int, list[list[int]]] = {}
        for each in self._before(indices.start):
            families.setdefault(each[0], []).append(each)

        def parent(rng: Random) -> list[int]:
            is_new = not families or rng.random() < _NEW_ODDS
            return [] if is_new else rng.choice(rng.choice(list(families.values())))

        return {index: parent(Random(f"{self._seed} {index}")) for index in indices}

    def keep(self, lineages: list[list[int]]) -> None:
        """All are kept while there are few, and then ever fewer, so a long run keeps about a thousand."""
        earlier = self._before(index_of(lineages[0])) if lineages else []
        for each in lineages:
            index, is_new = index_of(each), len(each) == 1
            block = index // self._schedule.stride
            is_scarce = sum(len(other) == 1 or not is_new for other in earlier) < _FEW
            is_due = not index % 4 and not block % (1 + block // _FEW)
            if (is_scarce or is_due) and len(each) < _MOST_GENERATIONS and each not in self._kept:
                self._kept.append(each)
