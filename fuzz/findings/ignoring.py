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


def _explains(setting: Condition, trace: Trace, failure: Failure) -> bool:
    labels = labelled(trace.graph)
    nodes = (at for node, at in nodes_in(trace).items() if labels[node] == setting.label)
    plain = next((without_setting(at.draft, at, setting.name).traced() for at in nodes), None)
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
        _explains(setting, each, verdict.failure)
        for each, verdict in verdicts
        if verdict.failure and verdict.fails_like(finding.failure)
    ]
    return bool(fits) and all(fits)


def ignored_setting(finding: Finding, judge: Judge, trace: Trace) -> str:
    """The name of the optional attribute or input that the compiler ignores, or an empty string."""
    conditions = sorted(each for each in finding.pattern.conditions if each.label)
    settings = (
        e
        for e in conditions
        if isinstance(kind_for(e), Setting | ZeroAttribute) and e.name not in TYPE_ATTRIBUTES
    )
    fitting = (each for each in settings if _explains(each, trace, finding.failure))
    return next((each.name for each in fitting if _holds_elsewhere(each, finding, judge, trace)), "")
