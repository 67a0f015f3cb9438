"""Put models that are written as ONNX text to an installed compiler."""

import numpy as np
import onnx
import pytest

from backends.host.session import Session
from backends.host.targets import resolve
from corpus.errors import UserError
from corpus.proto import from_model
from fuzz.campaign.triage import Triage
from fuzz.judging.judge import Judge
from oracles.evaluate import make_trace

# An unused input, an input that is an output, a shape, and the ranks and types that bindings tend to lose.
AWKWARD = """(float[1] unused, uint8[n] x, bool b, float16 h, int32[0] e)
    => (uint8[n] x, bool c, float16 k, int32[0] f, int64[1] s, int64 d) <int64 zero = {0}>
    { c = Not(b) k = Neg(h) f = Add(e, e) s = Shape(x) d = Gather(s, zero) }"""
AWKWARD_FEEDS = [
    {
        "unused": np.ones(1, np.float32),
        "x": np.array(x, np.uint8),
        "b": np.array(len(x) == 2),
        "h": np.array(len(x), np.float16),
        "e": np.zeros(0, np.int32),
    }
    for x in ([200, 1], [3, 255, 4])
]


def session_of(name):
    try:
        return Session(resolve(name), 120)
    except UserError as error:
        pytest.skip(str(error))


def model(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> other_name {text}')


def program(text, opset=18):
    return model(text, opset).SerializeToString()


def traced(text, *feeds, opset=18):
    return make_trace(from_model(model(text, opset)), feeds)


def verdict(session, text, *feeds, opset=18):
    return Judge(session)(traced(text, *feeds, opset=opset))


def findings_of(judge, trace, verdict, stop=lambda: False):
    """What a triage that knows no bug yet reports for one failing case."""
    found = []
    Triage(judge, (), stop, found.append).explain(trace, verdict)
    return found
