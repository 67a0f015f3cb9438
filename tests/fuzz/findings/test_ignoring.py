"""A title says that a setting is ignored only if the compiler's results are those without it."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from findings import finding

from corpus.failure import Failure
from corpus.pattern import Condition
from fuzz.findings.titles import title
from fuzz.findings.trials import try_traits
from fuzz.judging.judge import Verdict
from oracles.compare import compare
from oracles.evaluate import make_trace

GRAPH = "(float[2,2] x) => (float[2,2] y) { y = LeakyRelu<alpha = 0.5>(x) }"
X = np.float32([[-1, 2], [-3, 4]])


class Compiler:
    """Stands for a judge whose compiler computes `function`."""

    backend, runs, brief_limit = SimpleNamespace(slow=False), 0, 1
    session = SimpleNamespace(forks=False)

    def __init__(self, function):
        self.function = function

    def configs_showing(self, failure):
        return None

    def __call__(self, trace, configs, limit):
        actual = np.float32(self.function(trace.case.inputs[0]["x"]))
        if wrong := compare(trace.case.expected[0], [actual]):
            return Verdict("failed", Failure(wrong.kind, "run", "wrong", output="y", actual=actual))
        return Verdict("passed")


def title_for(function):
    found = finding(GRAPH, [{"x": X}], actual=np.float32(function(X)))
    found.pattern = replace(found.pattern, conditions=frozenset([Condition("alpha", "set", "LeakyRelu")]))
    try_traits(found, Compiler(function), make_trace(found.case.graph, found.case.inputs))
    return title(found)


def leaky(alpha):
    return lambda x: np.where(x < 0, alpha * x, x)


def test_a_result_with_the_default_is_an_ignored_setting():
    assert title_for(leaky(0.01)) == "LeakyRelu ignores alpha=0.5"


def test_another_wrong_result_is_not():
    assert title_for(leaky(0.2)) == "LeakyRelu with alpha=0.5 on negative values gives wrong values"


def test_nor_is_a_result_that_fits_only_the_example():
    assert "ignores" not in title_for(lambda x: leaky(0.01 if np.array_equal(x, X) else 0.2)(x))
