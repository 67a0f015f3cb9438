"""The optimizer of onnxslim, with its default settings."""

from pathlib import Path

from backends.rewriter import rewriter

BACKEND = rewriter(
    Path(__file__).parent, "inisis/OnnxSlim", "optimized = onnxslim.slim(model)", folds_with="onnxruntime"
)
