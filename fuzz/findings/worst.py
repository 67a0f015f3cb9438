"""Find the worst form of a minimal case: one that a real model could have, and one that fails silently."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from corpus.failure import Failure
from corpus.finding import Finding
from corpus.operators import names_axes
from corpus.pattern import Condition
from corpus.proto import invalidity
from fuzz.findings.blame import verdict_without
from fuzz.findings.ignoring import explains, makes_a_difference, settings_of
from fuzz.findings.rarity import is_rare
from fuzz.findings.severity import is_slight
from fuzz.findings.traits import LONGEST_CHAIN, busy_nodes
from fuzz.findings.traits.of_layers import LAYER_TRAITS
from fuzz.findings.traits.of_nodes import exponents, normalized_vectors, swapped_operands
from fuzz.graphs.cut import Draft, draft_of
from fuzz.graphs.queries import reshapes_a_state
from fuzz.grouping.patterns import conditions_of, without
from fuzz.judging.judge import Judge, Verdict
from fuzz.minimize import everyday, naming, nodes
from fuzz.minimize.optional_parts import without_optional_parts
from oracles.evaluate import Trace

_RUNS, _RUNS_IF_COSTLY = 12, 3  # for each step of the search
_FAINT_SHARE, _FAINT_AMOUNT = 1e-2, 1e-3  # differences that a reader might put down to rounding


def _is_grave(failure: Failure) -> bool:
    return failure.is_wrong_result or failure.kind == "crash"


def _faintness(trace: Trace, failure: Failure) -> int:
    """2 if numbers are wrong only in late digits, 1 if a reader might think so, and otherwise 0."""
    if failure.kind != "value" or failure.actual is None:
        return 0
    expected = trace.case.expected[failure.input_set][failure.output]
    wrong = expected.wrong_elements(failure.actual)
    ours, theirs = (each[wrong].astype(np.float64) for each in (expected.value, failure.actual))
    return (
        2 if is_slight(trace.case, failure) else int(np.allclose(theirs, ours, _FAINT_SHARE, _FAINT_AMOUNT))
    )


def _is_odd(condition: Condition) -> bool:
    return condition.name in ("dtype", "shape", "values") or is_rare(condition)


def _is_harmless(condition: Condition) -> bool:
    """An edit may spell out the axes that a node works on anyway, and a reader of a shape has integers.

    An optional operand that goes must be named "" if a later one stays.
    """
    is_axes = condition.value == "set" and names_axes(condition.name)
    return is_axes or condition[:2] in (("dtype", "integer"), ("inputs", "unnamed"))


def _reshapes_a_state(trace: Trace) -> bool:
    return any(reshapes_a_state(node, trace.types) for node in trace.graph.nodes)


def _longest(trace: Trace) -> int:
    return max(value.size for value in trace.values[0].values())


class Worsener:
    """Keeps in `best` the worst form so far. No form has a condition that the minimal case lacks."""

    def __init__(self, finding: Finding, judge: Judge, trace: Trace) -> None:
        self.best, self.failure = trace, finding.failure
        self._finding, self._judge = finding, judge
        self._allowed, self._room = conditions_of(trace), max(_longest(trace), everyday.MOST_ELEMENTS)
        self._runs = _RUNS_IF_COSTLY if judge.backend.slow or finding.failure.kind == "crash" else _RUNS
        self._seen = {self._key(trace)}

    def run(self) -> None:
        start = self.best
        plainer = everyday.everyday_sizes if everyday.is_toy(start) else everyday.with_plain_values
        self._first(everyday.repeating_loops(draft_of(start)))
        self._first(plainer(draft_of(self.best)))
        self._drop_optional_parts()
        self._isolate_ignored_setting()
        for _ in self.best.graph.nodes:  # an edit changes one node, so there may be one to keep for each
            self._first(everyday.without_edge_cases(self.best))
        self._first(everyday.without_zeros(draft_of(self.best)))
        self._first(everyday.working_parameters(draft_of(self.best)))
        # The minimizer has tried to do without these, but on tensors in which a fault is easily missed.
        for condition in sorted(filter(_is_odd, self._allowed)):
            if condition in conditions_of(self.best):
                self._first(without(self.best, condition), lacking=condition)
        # A fusion may wrongly match a layer that is odd in two ways, and then neither alone is the trigger.
        of_a_fusion = (swapped_operands, exponents) * (len(busy_nodes(self.best)) > LONGEST_CHAIN)
        for find in (*LAYER_TRAITS, normalized_vectors, *of_a_fusion):
            self._first(cure for at in busy_nodes(self.best) for each in find(at) for cure in each.cures)
        self._first(everyday.without_long_lists(draft_of(self.best)))
        if _faintness(self.best, self.failure):
            self._first(everyday.rescaled(draft_of(self.best)), must_worsen=True)
        if not _is_grave(self.failure):
            self._first(everyday.silent_forms(self.best), must_worsen=True)
        if len(self.best.graph.nodes) > len(start.graph.nodes):  # the new readers may do an old one's job
            self._first(nodes.without_idle(self.best, start.graph.nodes))
        if self.best is not start:
            self._first([naming.tidy(self.best)])

    def _drop_optional_parts(self) -> None:
        """One group after another, since a node may have several that the failure does not need."""
        needed, before = {each.name for each in self._finding.pattern.conditions}, None
        while self.best is not before:
            before = self.best
            self._first(without_optional_parts(before, needed))

    def _isolate_ignored_setting(self) -> None:
        """If one setting is ignored, the others may only make that show, as a past gives a second key."""
        settings = settings_of(self._finding)
        for ignored in [each for each in settings if explains(each, self.best, self.failure)][:1]:
            for other in settings:
                if other != ignored and other in conditions_of(self.best):
                    self._first_ignoring(ignored, without(self.best, other))
            self._first_ignoring(ignored, without_optional_parts(self.best, [ignored.name]))

    def _first_ignoring(self, setting: Condition, drafts: Iterable[Draft]) -> None:
        """Any wrong result could be another bug's, so it must be the one without the setting."""
        for draft in drafts:
            cases = filter(
                partial(makes_a_difference, setting), self._valid(everyday.with_other_data(draft), None)
            )
            for trace in islice(cases, 1):
                if (failure := self._failure(trace)) and explains(setting, trace, failure):
                    self.best, self.failure = trace, failure
                    return

    def _failure(self, trace: Trace) -> Failure | None:
        """In the configuration that has failed so far."""
        verdict = self._judge(trace, self._judge.configs_showing(self.failure), self._judge.brief_limit)
        failure = verdict.failure if verdict.status == "failed" else None
        return failure if failure and failure.config == self.failure.config else None

    @staticmethod
    def _key(trace: Trace) -> tuple[bytes, ...]:
        arrays = (each.tobytes() for feed in trace.case.inputs for each in feed.values())
        return trace.case.model.SerializeToString(), *arrays

    def _valid(self, drafts: Iterable[Draft], lacking: Condition | None) -> Iterator[Trace]:
        for trace in filter(None, (each.traced() for each in drafts)):
            if self._key(trace) in self._seen or _longest(trace) > self._room:
                continue
            self._seen.add(self._key(trace))
            held = conditions_of(trace)
            fits = lacking not in held and all(map(_is_harmless, held - self._allowed))
            fits = fits and _reshapes_a_state(trace) <= _reshapes_a_state(self.best)
            is_sharp = trace.case.decided >= min(self.best.case.decided, 0.9)
            if fits and is_sharp and not invalidity(trace.case.model):
                yield trace

    def _first(
        self, drafts: Iterable[Draft], lacking: Condition | None = None, must_worsen: bool = False
    ) -> None:
        runs = self._runs // 3 if lacking else 2 * self._runs if must_worsen else self._runs
        for trace in islice(self._valid(drafts, lacking), runs):
            if not (failure := self._failure(trace)):
                continue
            is_alike = Verdict("failed", failure).fails_like(self.failure)
            is_alike &= _is_grave(failure) == _is_grave(self.failure)
            gain = _faintness(self.best, self.failure) - _faintness(trace, failure)
            if (is_alike and gain >= must_worsen) or self._is_worse(trace, failure):
                self.best, self.failure = trace, failure
                return

    def _is_worse(self, trace: Trace, failure: Failure) -> bool:
        """Another symptom may be another bug's, so it must have the same conditions and the same pass."""
        needed = {each for each in self._finding.pattern.conditions if each.name != "config"}
        if _is_grave(self.failure) or not _is_grave(failure) or not needed <= conditions_of(trace):
            return False
        passes = self._finding.blame.split(" and ") if self._finding.blame else []
        return not passes or verdict_without(passes, self._judge, trace, failure.config).status == "passed"
