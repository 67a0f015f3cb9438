"""Failures that turn up while another one is being minimized or investigated.

The minimizer tries many variations near a bug, and bugs lie close together. A variation that fails in
another way is of no use to the minimizer, but it may be a bug of its own.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from corpus.failure import WORDLESS
from fuzz.judging.judge import Judge, Verdict
from oracles.evaluate import Trace

_MOST_WAITING = 16


class Strays:
    """Keeps the first variation with each symptom. A slow compiler spends its time better on new cases."""

    def __init__(self, judge: Judge) -> None:
        self._judge, self._seen = judge, set[tuple[object, ...]]()
        self._waiting: deque[Trace] = deque(maxlen=_MOST_WAITING)

    @contextmanager
    def beside(self, verdict: Verdict) -> Iterator[None]:
        """Gather the failures that are unlike this one."""

        def note(trace: Trace, other: Verdict) -> None:
            failure = other.failure
            if not failure or failure.kind == "timeout" or verdict.fails_like(failure):
                return
            operators = frozenset(trace.graph.operators() if failure.signature in WORDLESS else ())
            if (key := (failure.signature, operators)) not in self._seen:
                self._seen.add(key)
                self._waiting.append(trace)

        outer, self._judge.on_failure = self._judge.on_failure, None if self._judge.backend.slow else note
        try:
            yield
        finally:
            self._judge.on_failure = outer

    def failing(self) -> Iterator[tuple[Trace, Verdict]]:
        """Each is judged afresh, as a generated case would be."""
        while self._waiting:
            trace = self._waiting.popleft()
            if (verdict := self._judge(trace, self._judge.configs_for(trace))).status == "failed":
                yield trace, verdict
