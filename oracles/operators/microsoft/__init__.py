"""The meanings of ONNX Runtime's own operators, composed from those of the standard ones.

Their spec is the `ContribOperators.md` of ONNX Runtime. A meaning gets every input, as None if it is absent,
and every attribute that has a default in `corpus/microsoft.py`.
"""

from oracles.operators.microsoft import attention, blocks, fused, normalization, qlinear  # noqa: F401
