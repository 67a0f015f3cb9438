"""IREE: its ONNX importer (torch-mlir) and `llvm-cpu`, at the lowest and the highest optimization level."""

import re
import signal
from collections.abc import Mapping
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from onnx import shape_inference

from backends.compilers.iree.calls import calls
from backends.occasions import has_work_to_share
from backends.protocol import Backend, Unsupported
from corpus.case import Case
from corpus.failure import Failure
from corpus.graph import TensorType
from corpus.operators import BROADCASTING, VARIADIC

# These match only the first line, where the runner puts the cause. The MLIR in the log may hold any words.
_REFUSALS = (
    r"failed to legalize operation 'torch\.",  # no lowering for this operator, or for this variant of it
    r"(?i:not (yet |currently )?(supported|implemented)|unsupported|unimplemented|only supports?)",
    r"Unhandled type in getScalarTypeForType",  # the torch dialect has no unsigned type wider than 8 bits
    r"shape dimension \d+ mismatch; expected \d+ but have 1;",  # see _STRICT
    r"onnx\.Expand input has a dim that is not statically 1",  # the same, as an assertion
)
# IREE has this limit by design: iree-torch-use-strict-symbolic-shapes is on by default.
_STRICT = "a dynamic dimension does not broadcast from 1"
_ELEMENTWISE = BROADCASTING | VARIADIC


def _screen(case: Case, types: Mapping[str, TensorType]) -> None:
    """IREE has no tensors of unknown rank. Its importer declares them as scalars, with arbitrary results."""
    for each in shape_inference.infer_shapes(case.model, data_prop=True).graph.value_info:
        if not each.type.tensor_type.HasField("shape"):
            raise Unsupported(f"the importer needs the rank of every tensor (at '{each.name}')")
    for node in case.graph.nodes:
        shapes = [reversed(types[name].shape or ()) for name in node.inputs if node.op in _ELEMENTWISE]
        for sizes in zip_longest(*shapes, fillvalue=1):
            fixed = [size for size in sizes if isinstance(size, int)]
            if len(fixed) < len(sizes) and max(fixed, default=1) > 1:
                raise Unsupported(f"{_STRICT} (at '{node.outputs[0]}')")


def _with_signal(failure: Failure) -> Failure:
    """A crash of iree-compile shows as a negative error code."""
    code = re.search(r"Error code: -(\d+)", failure.message)
    if not code:
        return failure
    return replace(failure, message=f"iree-compile crashed with {signal.Signals(int(code[1])).name}")


BACKEND = Backend(
    name="iree",
    package="iree-base-compiler",
    requirements=("iree-base-runtime{version}",),
    runner=Path(__file__).with_name("runner.py"),
    calls=calls,
    tools=Path(__file__).with_name("tools.py"),
    slow=True,
    configs={
        "O0": {"level": "O0"},
        "O3": {"level": "O3"},
        "data-tiling": {"level": "O3", "more_flags": ["--iree-opt-data-tiling"], "driver": "local-task"},
    },
    occasional={"data-tiling": has_work_to_share},
    large_every=16,
    refusals=rf"\A.*({'|'.join(_REFUSALS)})",
    packs=True,
    screen=_screen,
    amend=_with_signal,
    issue_template="iree",
    home="https://github.com/iree-org/iree",
)
