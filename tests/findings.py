"""Findings and run folders for the tests of reports, made without a compiler."""

from dataclasses import replace

import numpy as np
import onnx

from backends.registry import find
from corpus.failure import Failure
from corpus.finding import Finding, Setup
from corpus.pattern import Pattern
from corpus.proto import from_model
from fuzz.judge import tensor_types
from oracles.compare import compare
from oracles.evaluate import trace

X = np.float32([-1.5, 0.3, 2])
DOUBLE = "(float[3] x) => (float[3] y) { y = Add(x, x) }"
HOSTILE = (
    "a\"b'c\\ ```` \ncoding: utf-16\r\n# x\x00\x1b[31m </script><img src=x onerror=alert(1)> ]]> "
    "| @someone #12 [link](https://example.org) {{ 1 }} \u202e\uffff \u00e9"
)


def parse(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> g {text}')


def finding(graph=DOUBLE, feeds=({"x": X},), failure=None, actual=None, **setup):
    """It gives `actual` for its only output, or else has `failure`."""
    source = trace(from_model(parse(graph)) if isinstance(graph, str) else graph, feeds)
    if actual is not None:
        wrong = compare(source.case.expected[0], [actual])
        failure = Failure(wrong.kind, "run", wrong.message, output=wrong.output, actual=actual)
    chain = " -> ".join(dict.fromkeys(source.graph.operators()))
    pattern = Pattern.from_dict({"backend": "onnxruntime", "graph": chain})
    runner = find("onnx-reference").runner.read_text()
    usual = Setup("onnxruntime", {"onnxruntime": "1.0"}, "1.0", "Linux", runner, {}, {}, 20)
    return Finding(
        pattern.id,
        pattern,
        source.case,
        tensor_types(source),
        failure or Failure("error", "compile", "it broke"),
        len(source.graph.nodes) - 1,
        replace(usual, **setup),
        {"default": "failed"},
        minimized=True,
    )


def hostile_finding(**options):
    graph = from_model(parse(DOUBLE)).renamed(lambda name: name + HOSTILE.replace("\x00", ""))
    return finding(graph, [dict.fromkeys(graph.inputs, X)], **options)
