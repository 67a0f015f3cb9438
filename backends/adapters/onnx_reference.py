"""The evaluator in the `onnx` package."""

from backends.protocol import RUNNERS, Backend

BACKENDS = [
    Backend(
        name="onnx-reference",
        package="onnx",
        runner=RUNNERS / "run_onnx_reference.py",
        refusals=r"NotImplementedError|RuntimeImplementationError|(?i:not (yet )?(supported|implemented))"
        r"|No implementation for operator|Unknown activation function",
        home="https://github.com/onnx/onnx",
    )
]
