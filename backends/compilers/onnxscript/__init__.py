"""The optimizer of onnxscript, with its default settings."""

from pathlib import Path

from backends.rewriter import rewriter

BACKEND = rewriter(
    Path(__file__).parent,
    "microsoft/onnxscript",
    "optimized = onnxscript.optimizer.optimize(model)",
    folds_with="onnx-reference",
)
