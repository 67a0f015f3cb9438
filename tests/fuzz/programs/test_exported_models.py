"""A model that an exporter wrote is judged on the reference."""

from types import SimpleNamespace

import numpy as np
from findings import parse

from fuzz.judging.program_judge import ProgramJudge, _node_by_node


def test_a_type_that_the_schema_forbids_makes_an_invalid_model():
    model = parse("(int64[1,1,2] x) => (int64[1,1,1] y) { y = AveragePool<kernel_shape = [2]>(x) }")
    data, judge = np.frombuffer(model.SerializeToString(), np.uint8), SimpleNamespace(evaluator=_node_by_node)
    failure = ProgramJudge._on_reference(judge, 1, data, np.int64([[[1, 2]]])).result["failure"]
    assert failure["kind"] == "invalid-model" and "int64" in failure["message"]
