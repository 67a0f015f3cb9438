"""The evaluator in the `onnx` package."""

from pathlib import Path

from backends.protocol import FURTHER_TYPES, Backend

BACKEND = Backend(
    name="onnx-reference",
    package="onnx",
    types=FURTHER_TYPES,
    runner=Path(__file__).with_name("runner.py"),
    refusals=r"NotImplementedError|RuntimeImplementationError|(?i:not (yet )?(supported|implemented))"
    r"|No implementation for operator|Unknown activation function",
    home="https://github.com/onnx/onnx",
)
