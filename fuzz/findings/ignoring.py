"""Find out whether a wrong result is the right one for the same model without one of its settings."""

from itertools import islice

import numpy as np

from corpus.failure import Failure
from corpus.finding import Finding
from corpus.operators import TYPE_ATTRIBUTES
from corpus.pattern import Condition
from corpus.proto import invalidity
from fuzz.graphs.cut import draft_of
from fuzz.grouping.conditions import kind_for, nodes_in
from fuzz.grouping.node_conditions import Setting, ZeroAttribute, without_setting
from fuzz.grouping.patterns import conditions_of, labelled
from fuzz.judging.judge import Judge
from fuzz.minimize.varying import varied
from oracles.evaluate import Trace

_VARIATIONS, _RUNS = 12, 3


def _without(setting: Condition, trace: Trace) -> Trace | None:
    labels = labelled(trace.graph)
    nodes = (at for node, at in nodes_in(trace).items() if labels[node] == setting.label)
    return next((without_setting(at.draft, at, setting.name).traced() for at in nodes), None)


def makes_a_difference(setting: Condition, trace: Trace) -> bool:
    """Whether a compiler that ignores the setting would be plainly wrong on this case."""
    plain = _without(setting, trace)
    pairs = (
        (each.value.astype(np.float64), plain.case.expected[0][name].value.astype(np.float64))
        for name, each in trace.case.expected[0].items()
        if plain and name in plain.case.expected[0]
    )
    return any(a.shape != b.shape or not np.allclose(a, b, 0.01, 0.01, equal_nan=True) for a, b in pairs)


def explains(setting: Condition, trace: Trace, failure: Failure) -> bool:
    """Whether the wrong result is the one that the case should give without the setting."""
    plain = _without(setting, trace)
    expected = plain.case.expected[failure.input_set].get(failure.output) if plain else None
    # A result that is empty or all zeros fits too many explanations.
    if expected is None or failure.actual is None or expected.undecided.any() or not failure.actual.any():
        return False
    is_alike = (expected.value.shape, expected.value.dtype) == (failure.actual.shape, failure.actual.dtype)
    return is_alike and not expected.wrong_elements(failure.actual).any()


def _holds_elsewhere(setting: Condition, finding: Finding, judge: Judge, trace: Trace) -> bool:
    """A small case may fit by chance. So another must fail too, and all that fail must fit."""
    rng, configs = np.random.default_rng(0), judge.configs_showing(finding.failure)
    cases = filter(None, (varied(draft_of(trace), rng).traced() for _ in range(_VARIATIONS)))
    valid = (each for each in cases if setting in conditions_of(each) and not invalidity(each.case.model))
    verdicts = ((each, judge(each, configs, judge.brief_limit)) for each in islice(valid, _RUNS))
    fits = [
        explains(setting, each, verdict.failure)
        for each, verdict in verdicts
        if verdict.failure and verdict.fails_like(finding.failure)
    ]
    return bool(fits) and all(fits)


def settings_of(finding: Finding) -> list[Condition]:
    """The conditions that are on an optional attribute or input."""
    conditions = sorted(e for e in finding.pattern.conditions if e.label and e.name not in TYPE_ATTRIBUTES)
    return [each for each in conditions if isinstance(kind_for(each), Setting | ZeroAttribute)]


def ignored_setting(finding: Finding, judge: Judge, trace: Trace) -> str:
    """The name of the optional attribute or input that the compiler ignores, or an empty string."""
    fitting = (each for each in settings_of(finding) if explains(each, trace, finding.failure))
    return next((each.name for each in fitting if _holds_elsewhere(each, finding, judge, trace)), "")
