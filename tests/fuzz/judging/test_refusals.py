"""Finding the node that ONNX Runtime refuses."""

from types import SimpleNamespace

import numpy as np
from real_compilers import traced

from backends.host.targets import resolve
from fuzz.judging.judge import Judge
from fuzz.judging.refusals import Refusals


def test_a_node_is_tried_on_its_own_only_the_first_time_that_its_operator_is_refused_in_these_words():
    text = "(uint16[2] x) => (uint16[] y) <int64[2] pads = {1, 1}> { t = Pad(x, pads) y = Abs(t) }"
    trace = traced(text, {"x": np.uint16([1, 2])})
    gaps, runs = [], []
    listener = SimpleNamespace(gap_found=lambda *found: None, gap_met=lambda id, *where: gaps.append(id))
    with Judge.open(resolve("onnxruntime"), 60) as judge:
        refusals, verdict = Refusals(judge, listener), judge(trace)
        assert verdict.status == "unsupported"
        for _ in range(2):
            before = judge.runs
            assert refusals.without_refused(trace, verdict).graph.operators() == ["Abs"]
            runs.append(judge.runs - before)
    assert runs[0] > runs[1] == 0 and gaps[0] == gaps[1]
