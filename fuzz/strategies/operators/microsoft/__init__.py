"""Strategies for ONNX Runtime's own operators, in the same files as their meanings."""

from fuzz.strategies.operators.microsoft import attention, blocks, fused, normalization, qlinear  # noqa: F401
