"""The gated unit of a transformer's feed-forward block."""

from backends.pytorch.operators.functions import swish
from backends.pytorch.registry import form

form("SwiGLU")(lambda a, b, alpha=1.0: f"{swish(a, alpha)} * {b}")
