"""What a finding says of the other types in which it fails."""

from types import SimpleNamespace

import numpy as np
from findings import finding
from real_compilers import traced

from fuzz.findings.reach import reach
from fuzz.judging.judge import Verdict


class AlwaysFailing:
    backend = SimpleNamespace(slow=False, front_end=SimpleNamespace(reads_onnx=False))
    brief_limit = 1

    def __init__(self, failure):
        self.failure = failure

    def __call__(self, trace, configs, limit):
        return Verdict("failed", self.failure)


def test_a_type_that_only_an_exponent_can_have_is_not_said_to_fail():
    found, feed = finding(), {"x": np.float32([1, 2]), "n": np.float32([2, 2])}
    trace = traced("(float[2] x, float[2] n) => (float[] y) { y = Pow(x, n) }", feed)
    reach(found, AlwaysFailing(found.failure), trace)
    assert "float64" in found.notes["dtype"] and "int8" not in found.notes["dtype"]


def test_an_error_that_larger_tensors_escape_needs_its_one_element():
    class OnOne(AlwaysFailing):
        def __call__(self, trace, configs, limit):
            return Verdict("failed", self.failure) if trace.values[0]["x"].size == 1 else Verdict("passed")

    trace = traced("(float[1] x) => (float[] y) { y = Abs(x) }", {"x": np.float32([1])})
    for judge, triggers in ((OnOne, ["on a tensor of one element"]), (AlwaysFailing, [])):
        reach(found := finding(), judge(found.failure), trace)
        assert found.triggers == triggers
