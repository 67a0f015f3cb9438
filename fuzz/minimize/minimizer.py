"""The minimizer: one order of simplicity, one gate, and the passes in turn."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice

import numpy as np

from backends.process import Stopped
from corpus.failure import Failure
from corpus.graph import Graph, Node
from corpus.pattern import Condition
from corpus.proto import invalidity
from fuzz.cut import Draft, draft_of
from fuzz.identity import conditions_of
from fuzz.judge import Verdict
from fuzz.minimize import conditions, naming, nodes, shrinking, subgraphs
from fuzz.minimize.editing import knobs, leaves
from fuzz.strategies.builder import MAX_ELEMENTS
from fuzz.traits import HUGE
from oracles.evaluate import Trace

Pass = Callable[[Trace, Failure], Iterable[Draft]]

_NODE_PASSES: tuple[Pass, ...] = (
    nodes.direct,
    nodes.cuts,
    nodes.bypasses,
    nodes.literals,
    subgraphs.bodies,
    subgraphs.narrower,
)
_SHRINK_PASSES: tuple[Pass, ...] = (shrinking.sizes, shrinking.ranks, shrinking.settings, shrinking.values)
_TYPE_KEYS = ("dtype", "to")
_MOST_HELD = 2_000_000  # elements in the candidates that are remembered, at some 30 bytes each


def _elements(source: Trace) -> int:
    return sum(value.size for scope in source.values for value in scope.values())


def _containers(source: Trace) -> int:
    return sum(bool(node.subgraphs) for node in source.graph.walk())


def _is_literal(source: Trace) -> bool:
    return source.graph.operators() == ["Identity"] and not source.graph.inputs


def _has_blank_output(source: Trace) -> bool:
    """One with nothing decided. Its shape still is, but it makes a poor example."""
    return any(each.value.size and each.undecided.all() for each in source.case.expected[0].values())


def _order(source: Trace) -> tuple[int, ...]:
    """Smaller is simpler. Conditions come before size, so that shrinking never adds one."""
    graph, draft = source.graph, draft_of(source)
    ops, needs = graph.operators(), conditions_of(source)
    classes = [value for key, value in needs if key.rpartition(".")[2] in _TYPE_KEYS]
    return (
        len(ops),
        sum(1 + len(node.inputs + node.outputs) * bool(node.subgraphs) for node in graph.walk()),
        len(graph.outputs) + len(draft.feeds),
        sum(map(nodes.oddity, ops)) + sum(len(nodes.plainer_attributes(node)) for node in graph.nodes),
        len(needs),
        sum(conditions.CLASSES.index(name) for name in classes if name in conditions.CLASSES),
        sum(map(shrinking.is_unusual, leaves(draft).values())),
        _elements(source),
        sum(value.rank + sum(value.shape) for value in source.values[0].values()),
        len(graph.constants) + sum(len(node.attrs) + len(node.inputs) for node in graph.nodes),
        sum(min(abs(value), HUGE) for knob in knobs(draft) for value in knob.values),
        sum(map(shrinking.awkwardness, leaves(draft).values())),
    )


def _fingerprint(draft: Draft) -> int:
    """Many edits change nothing, or the same thing, and evaluating is the cost of a candidate."""

    def flat(value: object) -> object:
        if isinstance(value, np.ndarray):
            return value.dtype, value.shape, value.tobytes()
        if isinstance(value, Graph):
            return flat((value.nodes, value.inputs, value.constants, list(value.outputs)))
        if isinstance(value, Node):
            return value.op, value.inputs, value.outputs, value.name, flat(value.attrs)
        if isinstance(value, Mapping):
            return flat(list(value.items()))
        # As text, since -1 and -2 have the same hash.
        return tuple(map(flat, value)) if isinstance(value, list | tuple) else str(value)

    graph = draft.graph.pruned()
    return hash(flat((graph, [[feed[name] for name in graph.inputs] for feed in draft.feeds])))


class Minimizer:
    """Keeps the simplest case so far that is valid, decided, and fails in the same way.

    `judge` runs the compiler. `thorough` is for compilers whose runs cost next to nothing. `stop` is asked
    before each candidate, and `improved` is told of each new best.
    """

    def __init__(
        self,
        source: Trace,
        failure: Failure,
        judge: Callable[[Trace], Verdict],
        thorough: bool = True,
        stop: Callable[[], bool] = lambda: False,
        improved: Callable[[Trace, Failure], None] = lambda source, failure: None,
    ) -> None:
        self.best, self.failure = source, failure
        self.needed: frozenset[Condition] = conditions_of(source)
        self.located: Trace | None = None  # with the fewest nodes, but their operators and types untouched
        self.runs = 0
        self._judge, self._thorough, self._stop, self._improved = judge, thorough, stop, improved
        self._order = _order(source)
        self._traced: dict[int, tuple[Trace, tuple[int, ...]] | None] = {}
        self._verdicts: dict[Trace, Verdict] = {}
        self._held = 0

    def run(self, known: Callable[[], bool] = lambda: False) -> bool:
        """Whether it ran to the end. It ends early once the best case so far is `known`."""
        with suppress(Stopped):
            self.fewer_nodes()
            self.located = self.best
            if known():
                return False
            self._leap(shrinking.sizes, floor=True)
            self._drop_conditions(shakes=0)
            if self._plainer():
                self._drop_conditions(shakes=0)
            if self.failure.kind == "error" and self.failure.stage == "run" and self._thorough:
                self._seek_wrong_result()
            if known():
                return False
            while True:
                self.shrink()
                if not self._thorough:
                    self._drop_conditions(shakes=1)
                    break
                if not (self.fewer_nodes() | self._drop_conditions(shakes=12) | self._plainer()):
                    break
            self.tidy()
            return True
        self.needed &= conditions_of(self.best)  # the pass that was stopped may have removed nodes
        return False

    def fewer_nodes(self) -> bool:
        before = self.best
        while any([self._exhaust(each, locating=True) for each in _NODE_PASSES]):  # noqa: C419
            if len(self.best.graph.operators()) == 1:
                break
        self.needed = conditions_of(self.best)
        return self.best is not before

    def shrink(self, briefly: bool = False) -> None:
        for each in _SHRINK_PASSES[:1] if briefly else _SHRINK_PASSES:
            self._leap(each)
        while self._thorough and any([self._exhaust(each) for each in _SHRINK_PASSES]):  # noqa: C419
            pass

    def _seek_wrong_result(self) -> None:
        """With other sizes and values, the fault behind an error may show as what it is."""
        rng, traits = np.random.default_rng(0), conditions_of(self.best)
        for _ in range(12):
            candidate = self._valid(conditions.shaken(draft_of(self.best), rng))
            failure = candidate and conditions_of(candidate) <= traits and self._verdict(candidate).failure
            if candidate and failure and failure.is_wrong_result and self._fails(candidate, locating=True):
                return

    def _plainer(self) -> bool:
        return self._exhaust(nodes.plainer, locating=self.failure.stage in ("run", "rewrite"))

    def tidy(self) -> None:
        if candidate := self._valid(naming.tidy(self.best)):
            self._fails(candidate)

    # The gate

    def _valid(self, draft: Draft, below: tuple[int, ...] | None = None) -> Trace | None:
        if self._stop():
            raise Stopped
        key = _fingerprint(draft)
        if key not in self._traced:
            if self._held > _MOST_HELD:
                self._held = 0
                self._traced.clear()
                self._verdicts.clear()
            candidate = draft.traced()
            self._traced[key] = None
            if candidate and (size := _elements(candidate)) <= max(4 * _elements(self.best), MAX_ELEMENTS):
                self._traced[key] = candidate, _order(candidate)
                self._held += size
        found = self._traced[key]
        if found is None or (below and found[1] >= below):
            return None
        if _has_blank_output(found[0]) and not _has_blank_output(self.best):
            return None
        if found[0] not in self._verdicts and invalidity(found[0].case.model):
            self._traced[key] = None
            return None
        return found[0]

    def _verdict(self, candidate: Trace) -> Verdict:
        if candidate not in self._verdicts:
            self.runs += 1
            self._verdicts[candidate] = self._judge(candidate)
        return self._verdicts[candidate]

    def _fails(self, candidate: Trace, locating: bool = False) -> bool:
        """While `locating`, a wrong result may replace an error, as what the compiler complained of later."""
        verdict = self._verdict(candidate)
        failure = verdict.failure
        if verdict.status != "failed" or failure is None:
            return False
        alike = failure.signature in (self.failure.signature, "wrong result" if locating else None)
        # An error within a subgraph is worded as its container's, and a misread constant as its reader's.
        barer = _containers(candidate) < _containers(self.best) or _is_literal(candidate)
        if not (alike or (locating and barer)):
            return False
        self.best, self.failure, self._order = candidate, failure, _order(candidate)
        self._improved(candidate, failure)
        return True

    # Ways to drive a pass

    def _exhaust(self, make: Pass, locating: bool = False) -> bool:
        """Take each candidate that fails. After a success, carry on at the same place in the new list."""
        before, start = self.best, 0
        while True:
            for index, draft in enumerate(islice(make(self.best, self.failure), start, None), start):
                candidate = self._valid(draft, self._order)
                if candidate and self._fails(candidate, locating):
                    start = 0 if locating else index
                    break
            else:
                return self.best is not before

    def _leap(self, make: Pass, floor: bool = False) -> None:
        """Chain valid steps without the compiler, then search the chain by halves for the last that fails.

        With `floor`, stop while there are still enough elements for a fault to show after other edits.
        """
        chain, order, start = [self.best], self._order, 0
        while len(chain) < 32 and not (floor and _elements(chain[-1]) < 400):
            drafts = enumerate(islice(make(chain[-1], self.failure), start, None), start)
            step = next(((i, valid) for i, draft in drafts if (valid := self._valid(draft, order))), None)
            if step is None:
                break
            start, order = step[0], _order(step[1])
            chain.append(step[1])
        good, bad, probe = 0, len(chain), len(chain) - 1
        while probe > good:
            good, bad = (probe, bad) if self._fails(chain[probe]) else (good, probe)
            probe = (good + bad) // 2

    def _drop_conditions(self, shakes: int) -> bool:
        """Do without each condition in turn. `needed` keeps those without which a valid case passed."""
        before, proved, tried = self.best, set[Condition](), set[Condition]()
        while left := sorted(conditions_of(self.best) - tried):
            tried.add(left[0])
            for candidate in islice(self._without(left[0], shakes), None if self._thorough else 2 + shakes):
                if self._fails(candidate, locating=self.failure.stage == "run"):
                    break
                verdict = self._verdict(candidate)
                if verdict.status in ("passed", "failed"):
                    proved.add(left[0])
        self.needed = conditions_of(self.best) & proved
        return self.best is not before

    def _without(self, condition: Condition, shakes: int) -> Iterator[Trace]:
        drafts = list(conditions.without(self.best, condition))

        def usable(draft: Draft) -> Iterator[Trace]:
            candidate = self._valid(draft, self._order)
            if candidate and condition not in conditions_of(candidate):
                yield candidate

        for draft in drafts:
            yield from usable(draft)
        rng = np.random.default_rng(0)
        attempts = (conditions.shaken(draft, rng) for _ in range(36) for draft in drafts)
        yield from islice((each for draft in islice(attempts, 36) for each in usable(draft)), shakes)
