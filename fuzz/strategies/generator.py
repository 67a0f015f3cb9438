"""Each case is a pure function of seed, index and options, so runs can be replayed, sharded and resumed."""

from hashlib import shake_128

from hypothesis import given, settings

from corpus.errors import UserError
from fuzz.strategies.graphs import traces
from fuzz.strategies.options import Options
from oracles.evaluate import Trace

# The cases of a block share an opset, so that they can be packed into one model.
BLOCK = 16
_HEAD = 2  # the bytes of the first draw, which is the opset
_ATTEMPTS = 200


class CaseGenerator:
    """Feeds the strategy bytes through `fuzz_one_input`. Batches of `@given` repeat themselves too much."""

    def __init__(self, options: Options, seed: int) -> None:
        self._seed = seed
        self._drawn: list[Trace] = []

        @settings(database=None, deadline=None)
        @given(traces(options))
        def keep(drawn: Trace) -> None:
            self._drawn.append(drawn)

        self._run = keep.hypothesis.fuzz_one_input  # type: ignore[attr-defined]

    def __getitem__(self, index: int) -> Trace:
        for attempt in range(_ATTEMPTS):
            # Narrow options may allow no graph at the block's opset, so late attempts draw their own.
            block = index // BLOCK if attempt < 8 else (index, attempt)
            head = shake_128(f"{self._seed} block {block}".encode()).digest(_HEAD)
            self._run(head + shake_128(f"{self._seed} {index} {attempt}".encode()).digest(4096))
            if self._drawn:
                return self._drawn.pop()
        raise UserError("nothing to generate: the chosen operators make no graph with these dtypes and nodes")
