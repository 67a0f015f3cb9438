"""The evaluator in the `onnx` package."""

from pathlib import Path

from backends.protocol import FURTHER_TYPES, Backend
from corpus.calls import Calls, ReproRequest


def _calls(request: ReproRequest) -> list[Calls]:
    imports, run = (
        "from onnx.reference import ReferenceEvaluator",
        f"{request.results} = session.run(None, {request.feed})",
    )
    return [request.calls(imports, "session = ReferenceEvaluator(model)", run)]


BACKEND = Backend(
    name="onnx-reference",
    package="onnx",
    types=FURTHER_TYPES,
    calls=_calls,
    runner=Path(__file__).with_name("runner.py"),
    refusals=r"NotImplementedError|RuntimeImplementationError|(?i:not (yet )?(supported|implemented))"
    r"|does not support|No implementation for operator|Unknown activation function"
    r"|Invalid coordinate_transformation_mode",
    home="https://github.com/onnx/onnx",
)
