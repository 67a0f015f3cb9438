"""Which cases each backend has still to get."""

from dataclasses import dataclass, field

from corpus.report import SavedSchedule
from fuzz.strategies.generator import BLOCK


@dataclass
class Schedule:
    """Shard `shard` of `shards`, counted from 0, takes every `shards`-th block of the first `limit` cases."""

    limit: int | None
    shard: int = 0
    shards: int = 1
    blocks: int = 0  # of this shard, that have been handed out
    returned: list[range] = field(default_factory=list)
    running: list[range] = field(default_factory=list)

    def _block(self) -> range:
        start = (self.blocks * self.shards + self.shard) * BLOCK
        return range(start, start + BLOCK)

    def _within_limit(self, indices: range) -> range:
        return indices if self.limit is None else range(indices.start, min(indices.stop, self.limit))

    @property
    def pending(self) -> bool:
        return any(map(self._within_limit, [*self.returned, self._block()]))

    @property
    def total(self) -> int | None:
        """The cases of this shard."""
        if self.limit is None:
            return None
        rounds, rest = divmod(self.limit, BLOCK * self.shards)
        return rounds * BLOCK + min(max(rest - self.shard * BLOCK, 0), BLOCK)

    def take(self) -> range:
        whole = next(filter(self._within_limit, self.returned), None)
        if whole is None:
            whole = self._block()
            self.blocks += 1
        else:
            self.returned.remove(whole)
        taken = self._within_limit(whole)
        if beyond := whole[len(taken) :]:  # for a resumed run with a higher limit
            self.returned.append(beyond)
        self.running.append(taken)
        return taken

    def finish(self, taken: range, left: range) -> None:
        self.running.remove(taken)
        if left:
            self.returned.append(left)

    def saved(self) -> SavedSchedule:
        return SavedSchedule(self.blocks, [(each.start, each.stop) for each in self.returned + self.running])

    def restore(self, saved: SavedSchedule) -> None:
        self.blocks, self.returned = saved.blocks, [range(*each) for each in saved.left]
