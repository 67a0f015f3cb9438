"""The optimizer of onnxsim, with its default settings."""

from pathlib import Path

from backends.rewriter import rewriter

BACKEND = rewriter(
    Path(__file__).parent,
    "onnxsim/onnxsim",
    "optimized, _ = onnxsim.simplify(model)",
    folds_with="onnxruntime",
    packs=True,
)
