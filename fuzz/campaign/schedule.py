"""Which cases each backend has still to get."""

from dataclasses import dataclass, field
from typing import Self

from corpus.report import SavedSchedule
from fuzz.strategies.generator import BLOCK


@dataclass
class Schedule:
    """Shard `shard` of `shards`, counted from 0, takes every `shards`-th block of the first `limit` cases."""

    limit: int | None
    shard: int = 0
    shards: int = 1
    block_size: int = BLOCK
    blocks: int = 0  # of this shard, that have been handed out
    returned: list[range] = field(default_factory=list)
    running: list[range] = field(default_factory=list)

    @classmethod
    def of_shard(cls, limit: int | None, shard: int, shards: int) -> Self:
        """The blocks are smaller if a shard would otherwise get none."""
        few = limit is not None and limit <= BLOCK * (shards - 1)
        return cls(limit, shard, shards, max((limit or 0) // shards, 1) if few else BLOCK)

    def _block(self) -> range:
        start = (self.blocks * self.shards + self.shard) * self.block_size
        return range(start, start + self.block_size)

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
        size = self.block_size
        rounds, rest = divmod(self.limit, size * self.shards)
        return rounds * size + min(max(rest - self.shard * size, 0), size)

    @property
    def stride(self) -> int:
        """The indices from one block of this shard to the next."""
        return self.shards * self.block_size

    @property
    def upcoming(self) -> range:
        return min(
            filter(self._within_limit, self.returned), key=lambda each: each.start, default=self._block()
        )

    def take(self) -> range:
        if (whole := self.upcoming) in self.returned:
            self.returned.remove(whole)
        else:
            self.blocks += 1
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
        left = [(each.start, each.stop) for each in self.returned + self.running]
        return SavedSchedule(self.blocks, left, self.block_size)

    def restore(self, saved: SavedSchedule) -> None:
        self.block_size = saved.block_size
        self.blocks, self.returned = saved.blocks, [range(*each) for each in saved.left]
