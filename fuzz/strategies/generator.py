"""Each case is a pure function of seed, index and options, so runs can be replayed, sharded and resumed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from hashlib import shake_128

from hypothesis import given, settings

from corpus.errors import UserError
from fuzz.programs.lineage import Lineage, generation
from fuzz.strategies.builder import Skip
from fuzz.strategies.choices import from_given_bytes
from fuzz.strategies.graphs import Recipe, graph, strategy_of
from fuzz.strategies.likeness import parts
from fuzz.strategies.options import MAX_NODES, Options
from fuzz.strategies.skeleton import Skeleton
from oracles.evaluate import Trace

# The cases of a block share an opset, so that they can be packed into one model.
BLOCK = 16
_HEAD = 2  # the bytes of the first draw, which is the opset
_ATTEMPTS = 200
_NOTHING = "nothing to generate: the chosen operators make no graph with these dtypes and nodes"


class CaseGenerator:
    """Feeds the strategy bytes through `fuzz_one_input`. Batches of `@given` repeat themselves too much."""

    def __init__(self, options: Options, seed: int, like: Sequence[Skeleton] = (), aim: str = "") -> None:
        """Cases that are `like` some models count as large, since they have those models' sizes."""
        self._seed, self._large_every = seed, 1 if like else options.large_every
        self._bytes = 4096 if options.max_nodes <= MAX_NODES else 8190
        self._drawn: list[Trace] = []
        recipes = {each: partial(graph, options=options, is_large=each) for each in (False, True)}
        self._aimed = parts(options, like) if like else partial(recipes[options.large_every == 1], aim=aim)
        self._runs = {size: self._runner(self._aimed if like else each) for size, each in recipes.items()}

    def _runner(self, recipe: Recipe) -> Callable[[bytes], object]:
        @settings(database=None, deadline=None)
        @given(strategy_of(lambda draw: recipe(from_given_bytes(draw))))
        def keep(drawn: Trace) -> None:
            self._drawn.append(drawn)

        return keep.hypothesis.fuzz_one_input  # type: ignore[attr-defined,no-any-return]

    def is_large(self, index: int) -> bool:
        every = self._large_every
        return bool(every and index % every == every - 1)

    def __getitem__(self, index: int) -> Trace:
        for attempt in range(_ATTEMPTS):
            # Narrow options may allow no graph at the block's opset, so late attempts draw their own.
            block = index // BLOCK if attempt < 8 else (index, attempt)
            head = shake_128(f"{self._seed} block {block}".encode()).digest(_HEAD)
            rest = shake_128(f"{self._seed} {index} {attempt}".encode()).digest(self._bytes)
            self._runs[self.is_large(index) and (attempt < 8 or self._large_every == 1)](head + rest)
            if self._drawn:
                return self._drawn.pop()
        raise UserError(_NOTHING)

    def descendant(self, parent: Sequence[int], index: int) -> tuple[Trace, list[int]]:
        """A mutation of the case with the lineage `parent`, or else a new case, with its own lineage."""
        for attempt in range(_ATTEMPTS):
            generations = [*parent, generation(index, attempt)]
            with suppress(Skip):
                return self._aimed(Lineage(self._seed, generations)), generations
        raise UserError(_NOTHING)
