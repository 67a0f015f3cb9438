"""The minimizer: passes that propose candidates, and one gate that keeps the simplest that fails."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain, cycle, islice

import numpy as np

from backends.host.process import Stopped
from corpus.failure import WORDLESS, WRONG, Failure
from corpus.graph import MAX_ELEMENTS
from corpus.operators import IDLE
from corpus.pattern import Condition
from corpus.proto import invalidity
from fuzz.graphs.cut import Draft, draft_of
from fuzz.graphs.editing import data_leaves, map_data, resize_all
from fuzz.grouping.patterns import conditions_of, without
from fuzz.judging.judge import Verdict
from fuzz.minimize import layers, naming, nodes, shrinking, subgraphs
from fuzz.minimize.candidates import fingerprint, has_blank_output, is_barer, mended_trace, says_it_shorter
from fuzz.minimize.complexity import Complexity, complexity, elements
from fuzz.minimize.equations import equations
from fuzz.minimize.varying import varied, with_readers
from oracles.evaluate import Trace
from oracles.registry import results_up_to

Pass = Callable[[Trace, Failure], Iterable[Draft]]

# Every pass, in the order of use. Between the two lists, the minimizer tries to remove each condition.
# That comes before shrinking, because a fault that shows in one element is easily lost by any other edit.
_NODE_PASSES: tuple[Pass, ...] = (
    nodes.direct,
    nodes.cuts,
    nodes.bypasses,
    nodes.literals,
    nodes.unknown_sizes,
    subgraphs.bodies,
    subgraphs.narrower,
    subgraphs.hoisted,
)
_SHRINK_PASSES: tuple[Pass, ...] = (
    shrinking.sizes,
    layers.heads,
    layers.fewer_parts,
    equations,
    shrinking.ranks,
    shrinking.halves,
    shrinking.factors,
    shrinking.middles,
    layers.whole_region,
    layers.plain_unpooling,
    shrinking.settings,
    shrinking.values,
    subgraphs.fewer_settings,
    subgraphs.plainer_constants,
)

_VARIATIONS = 12  # random variations that must pass too before a condition counts as needed
_TRIES_TO_RENAME = 3
_ROOM_TO_FAIL = 400  # elements that the first shrinking leaves, so that a fault still shows after other edits
_READABLE = 64  # elements in all tensors
# On a slow compiler, after bisecting.
_RUNS_FOR_AXES, _RUNS_FOR_SIZES, _RUNS_FOR_VALUES, _RUNS_FOR_NODES = 6, 12, 3, 2
_ROOM_TO_EVALUATE = 16  # times the largest candidate, since some operators count their cost as elements
_MOST_REMEMBERED = 2_000_000  # elements in the cached candidates, at some 30 bytes each


class Minimizer:
    """Keeps in `best` the simplest case so far that is valid, decided, and fails in the same way.

    `judge` runs the compiler. `thorough` is for compilers whose runs cost next to nothing. `stop` is asked
    before each candidate, and `improved` is told of each new best case. `needed` has the conditions of
    `best` that the failure is taken to need. `imports` runs only the importer of a slow compiler, so that
    a case with an import error can be shrunk thoroughly too.
    """

    def __init__(
        self,
        trace: Trace,
        failure: Failure,
        judge: Callable[[Trace], Verdict],
        thorough: bool = True,
        stop: Callable[[], bool] = lambda: False,
        improved: Callable[[Trace], None] = lambda trace: None,
        imports: Callable[[Trace], bool] | None = None,
    ) -> None:
        self.best, self.failure, self.needed = trace, failure, conditions_of(trace)
        self.runs = 0
        self._judge, self._thorough, self._stop, self._improved = judge, thorough, stop, improved
        self._imports = imports and cache(imports)
        self._complexity = complexity(trace)
        self._candidates: dict[int, tuple[Trace, Complexity] | None] = {}  # None if invalid
        self._verdicts: dict[Trace, Verdict] = {}
        self._remembered = 0

    def run(self, known: Callable[[bool], bool] = lambda proved: False) -> bool:
        """Says whether it ran to the end. It ends early once the best case so far is a `known` bug.

        `known` is told whether the conditions in `needed` have been proved necessary yet.
        """
        with suppress(Stopped):
            while self._exhaust(shrinking.large_sizes):  # first, since each step on a large case is slow
                pass
            self.fewer_nodes()
            if known(False):
                return False
            self._bisect(shrinking.sizes, _ROOM_TO_FAIL)
            self.drop_conditions(variations=0)
            if self._plainer():
                self._exhaust(nodes.bypasses)  # since a node may have become an Identity
                self.drop_conditions(variations=0)
            if self.failure.signature not in WORDLESS and self._thorough:
                self._seek_wrong_result()
            if known(True):
                return False
            while True:
                self.shrink()
                if not self._thorough:
                    self.drop_conditions(variations=1)
                    if not self._cut_again():
                        break
                elif not (self.fewer_nodes() | self.drop_conditions(_VARIATIONS) | self._plainer()):
                    break
            self.tidy()
            return True
        self.needed &= conditions_of(self.best)  # the pass that was stopped may have removed nodes
        return False

    def fewer_nodes(self) -> bool:
        before = self.best
        while any([self._exhaust(each, may_change=True) for each in _NODE_PASSES]):  # noqa: C419
            if len(self.best.graph.operators()) == 1:
                break
        self.needed = conditions_of(self.best)
        return self.best is not before

    def _cut_again(self) -> bool:
        """An error in one node may come from an earlier one, which after shrinking fails by itself."""
        last_run = self.runs + _RUNS_FOR_NODES
        return self.failure.kind == "error" and self._exhaust(nodes.cuts, may_change=True, last_run=last_run)

    def shrink(self, briefly: bool = False) -> None:
        for each in _SHRINK_PASSES[:1] if briefly else _SHRINK_PASSES:
            if each is shrinking.halves and self.failure.kind == "timeout":
                while self._exhaust(each):  # so that a case which is merely slow ends up finishing
                    pass
            else:
                self._bisect(each)
        is_cheap = self._thorough or (self._imports and self.failure.stage == "import")
        while is_cheap and any([self._exhaust(each) for each in _SHRINK_PASSES]):  # noqa: C419
            pass
        if not (briefly or is_cheap):
            self._make_readable()

    def _make_readable(self) -> None:
        """Bisecting stops at the first step that passes. The later ones are worth a few costly runs."""
        self._exhaust(layers.whole_region)
        while elements(self.best) > _READABLE and self._exhaust(shrinking.ranks):
            pass
        last_run = self.runs + _RUNS_FOR_AXES
        while self._exhaust(shrinking.ranks, last_run=last_run):
            pass
        self._exhaust(shrinking.float_parameters, last_run=self.runs + _RUNS_FOR_AXES)
        if elements(self.best) > _READABLE:
            self._exhaust(shrinking.sizes, last_run=self.runs + _RUNS_FOR_SIZES)
        self._exhaust(shrinking.values, last_run=self.runs + _RUNS_FOR_VALUES)

    def tidy(self) -> None:
        """Rename the tensors. Write the nodes in the usual way too, unless the failure then goes away.

        Names hardly matter to a compiler. If they seem to, the failure most likely comes and goes.
        """
        plainer = (make(self.best) for make in (naming.as_usually_written, naming.in_order_of_use))
        distinct = {fingerprint(draft): draft for draft in plainer}.values()
        for draft in (*distinct, *[naming.tidy(self.best)] * _TRIES_TO_RENAME):
            if candidate := self._valid(draft):
                if self._accept(candidate):
                    return
                del self._verdicts[candidate]

    def rename(self) -> None:
        """For a case that there was no time to finish. One more run gives it plain names."""
        with suppress(Stopped):
            if candidate := naming.tidy(self.best).traced():
                self._accept(candidate)

    def _plainer(self) -> bool:
        before = self.best
        self._exhaust(nodes.plainer, may_change=self.failure.stage in ("run", "rewrite"))
        self._exhaust(nodes.earlier_parameters)
        # This comes last, so that a reader which only shows its producer's fault has become an idle one.
        for draft in (
            nodes.hidden_producers(self.best, self.failure) if self.failure.kind == "invalid-model" else ()
        ):
            candidate = self._valid(draft, self._complexity)
            if (
                candidate
                and (failure := self._verdict(candidate).failure)
                and failure.kind == "invalid-model"
            ):
                self._keep(candidate, failure)
        return self.best is not before

    def _seek_wrong_result(self) -> None:
        """With a reader, or other sizes and values, the fault behind an error may give a wrong result."""
        draft, rng, conditions = draft_of(self.best), np.random.default_rng(0), conditions_of(self.best)
        variations = (varied(draft, rng) for _ in range(_VARIATIONS * (self.failure.stage == "run")))
        # With long or equal dimensions, a size that is computed wrongly may still fit.
        sizes = {size for array in data_leaves(draft).values() for size in array.shape} - {0}
        grown = (map_data(draft, partial(resize_all, dict.fromkeys(sizes, size))) for size in (2, 6))
        for each in chain((with_readers(draft, op) for op in (*IDLE, "Shape")), variations, grown):
            if (candidate := self._valid(each)) and conditions_of(candidate) <= conditions:
                failure = self._verdict(candidate).failure
                if failure and failure.signature == WRONG and self._accept(candidate, may_change=True):
                    return

    # The gate

    def _valid(self, draft: Draft, below: Complexity | None = None) -> Trace | None:
        """The evaluated draft, if it is valid, decided and simpler than `below`."""
        if self._stop():
            raise Stopped
        key = fingerprint(draft)
        if key not in self._candidates:
            if self._remembered > _MOST_REMEMBERED:
                self._remembered, self._candidates, self._verdicts = 0, {}, {}
            most = max(4 * elements(self.best), MAX_ELEMENTS)
            with results_up_to(_ROOM_TO_EVALUATE * most):  # a blind edit may multiply every size
                candidate = mended_trace(draft)
            self._candidates[key] = None
            if candidate and (size := elements(candidate)) <= most:
                self._candidates[key] = candidate, complexity(candidate)
                self._remembered += size
        found = self._candidates[key]
        if found is None or (below and found[1] >= below):
            return None
        if has_blank_output(found[0]) and not has_blank_output(self.best):
            return None
        if found[0] not in self._verdicts and invalidity(found[0].case.model):
            self._candidates[key] = None
            return None
        return found[0]

    def _verdict(self, candidate: Trace) -> Verdict:
        if candidate not in self._verdicts:
            self.runs += 1
            self._verdicts[candidate] = self._judge(candidate)
        return self._verdicts[candidate]

    def _accept(self, candidate: Trace, may_change: bool = False) -> bool:
        """Make the candidate the best case if it fails in the same way.

        With `may_change`, a wrong result may replace an error, since a compiler often raises an error in a
        later node because of an earlier wrong result.
        """
        is_shrunk = not may_change and candidate.graph.operators() == self.best.graph.operators()
        if is_shrunk and self.failure.stage == "import" and self._imports and self._imports(candidate):
            return False
        verdict = self._verdict(candidate)
        failure = verdict.failure
        if verdict.status != "failed" or failure is None:
            return False
        new = set(candidate.graph.operators()) - set(self.best.graph.operators())
        if new - {"Split"} and (self.failure.kind, failure.kind) == ("value", "shape"):
            return False  # the new operator has a bug of its own
        # Split stands for any node with several outputs. A compiler that mixes up such outputs may raise
        # an error for one operator, and give a wrong value or shape for another.
        may_change = may_change or new == {"Split"}
        barer = is_barer(candidate, self.best) or says_it_shorter(failure, self.failure)
        if not (verdict.fails_like(self.failure) or (may_change and (failure.signature == WRONG or barer))):
            return False
        self._keep(candidate, failure)
        return True

    def _keep(self, candidate: Trace, failure: Failure) -> None:
        self.best, self.failure, self._complexity = candidate, failure, complexity(candidate)
        self._improved(candidate)

    # Ways to drive a pass

    def _exhaust(self, make: Pass, may_change: bool = False, last_run: float = math.inf) -> bool:
        """Accept each candidate that fails. After a success, carry on at the same place in the new list."""
        before, start = self.best, 0
        while True:
            for index, draft in enumerate(islice(make(self.best, self.failure), start, None), start):
                if self.runs >= last_run:
                    return self.best is not before
                candidate = self._valid(draft, self._complexity)
                if candidate and self._accept(candidate, may_change):
                    start = 0 if may_change else index
                    break
            else:
                return self.best is not before

    def _bisect(self, make: Pass, fewest_elements: int = 0) -> None:
        """Chain valid steps without running the compiler, then bisect the chain for the last that fails."""
        steps, limit, start = [self.best], self._complexity, 0
        while len(steps) < 32 and elements(steps[-1]) >= fewest_elements:
            drafts = enumerate(islice(make(steps[-1], self.failure), start, None), start)
            step = next(((i, valid) for i, draft in drafts if (valid := self._valid(draft, limit))), None)
            if step is None:
                break
            start, limit = step[0], complexity(step[1])
            steps.append(step[1])
        good, bad, probe = 0, len(steps), len(steps) - 1
        while probe > good:
            good, bad = (probe, bad) if self._accept(steps[probe]) else (good, probe)
            probe = (good + bad) // 2

    def drop_conditions(self, variations: int) -> bool:
        """Try to do without each condition. One is needed if a valid case without it did not fail alike."""
        before, proved, tried = self.best, set[Condition](), set[Condition]()
        while left := conditions_of(self.best) - tried:
            tried.add(condition := min(left, key=lambda each: (each.key, each.value)))
            most = None if self._thorough else 2 + variations
            for candidate in islice(self._without(condition, variations), most):
                is_simpler = complexity(candidate) < self._complexity
                if is_simpler and self._accept(candidate, may_change=self.failure.stage == "run"):
                    break
                if self._verdict(candidate).fails_like(self.failure):
                    proved.discard(condition)  # the best case keeps it, but the failure does not need it
                    break
                if self._verdict(candidate).status in ("passed", "failed"):
                    proved.add(condition)
        self.needed = conditions_of(self.best) & proved
        return self.best is not before

    def _without(self, condition: Condition, variations: int) -> Iterator[Trace]:
        def usable(drafts: Iterable[Draft], below: Complexity | None) -> Iterator[Trace]:
            for draft in drafts:
                candidate = self._valid(draft, below)
                if candidate and condition not in conditions_of(candidate):
                    yield candidate

        drafts, rng = list(without(self.best, condition)), np.random.default_rng(0)
        yield from usable(drafts, None)
        attempts = (varied(draft, rng) for draft in islice(cycle(drafts), 3 * _VARIATIONS))
        yield from islice(usable(attempts, self._complexity), variations)
