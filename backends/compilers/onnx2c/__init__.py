"""onnx2c and then the system's C compiler, without and with onnx2c's passes."""

import re
from collections.abc import Mapping
from pathlib import Path

from backends.protocol import Backend, Unsupported
from corpus.case import Case
from corpus.graph import TensorType

# onnx2c reports every error as a fatal log line and aborts. These messages, with its own misspellings, state
# a limitation. Any other message calls a valid model malformed, which is a bug.
_LIMITS = (
    r"unimpl|not impl|not supported|unsupported|unhandled|not handled|only .* (supported|implemented)",
    r"(unknown|unknonw|bad|ignoring) attribute|should not have attributes",
    r"would result in dynamic memory allocation",
    r"Non fmod Mod|Allowzero attribute set|Must provide hidden_size|'split' values must be greater",
    r"must be scalar|must be 1 dimensional with 1 element",
)
# onnx2c also says this of a backward Slice whose size it gets wrong, so `_screen` checks the real size.
_EMPTY_SLICE = "tensor sliced to have dimension of size 0"
_NO_HALF = r"'_Float16' is not supported|_Float16 is not supported|unknown type name '_Float16'"
# For each operator, the position of the first input whose values set the size of the result.
_SIZING = {"ConstantOfShape": 0, "Expand": 1, "Reshape": 1, "Slice": 1, "Range": 0}


def _screen(case: Case, types: Mapping[str, TensorType]) -> None:
    late = set(case.graph.inputs)  # the tensors whose values are known only at run time
    for node in case.graph.nodes:
        if node.op in _SIZING and not late.isdisjoint(node.inputs[_SIZING[node.op] :]):
            raise Unsupported("buffers are allocated at compile time, so no input can set a size")
        if node.op not in ("Shape", "Size") and not late.isdisjoint(node.reads):
            late.update(filter(None, node.outputs))
    for name in (node.outputs[0] for node in case.graph.nodes if node.op == "Slice"):
        shapes = [each[name].value.shape if name in each else types[name].shape for each in case.expected]
        if not all(all(shape or ()) for shape in shapes):  # a size that varies may be 0 too
            raise Unsupported(f"Unimplemented: {_EMPTY_SLICE}")
    # Where `-d` cannot give a dimension its size, onnx2c goes on with a size of its own choice.
    for name, kind in case.graph.inputs.items():
        for axis, dim in enumerate((None,) if kind.shape is None else kind.shape):
            if isinstance(dim, int):
                continue
            if not re.fullmatch(r"[A-Za-z][^:]*", dim or ""):
                raise Unsupported("-d needs a dimension's name to start with a letter and have no colon")
            if any(feed[name].shape[axis] == 0 for feed in case.inputs):
                raise Unsupported("-d cannot give a dimension the size 0")


BACKEND = Backend(
    name="onnx2c",
    package="onnx2c",
    program="onnx2c",
    runner=Path(__file__).with_name("runner.py"),
    tools=Path(__file__).with_name("tools.py"),
    slow=True,
    configs={"unoptimized": {"passes": []}, "optimized": {"passes": ["fold_casts", "unionize"]}},
    refusals=rf"\[Fatal\](?!.*{_EMPTY_SLICE}).*(?i:{'|'.join(_LIMITS)})|Ignoring attribute|{_NO_HALF}",
    screen=_screen,
    home="https://github.com/kraiskil/onnx2c",
)
