"""What a compiler claims to support."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Support:
    """A compiler gets no case beyond this, whether generated, minimized or a user's. None means all.

    `operators` are named as in "Add" or "com.microsoft.Attention". `dtypes` are NumPy's names for the types
    that operators compute in. Indices, shapes and conditions keep the types that the spec gives them.
    """

    operators: Collection[str] | None = None
    dtypes: Collection[str] | None = None
    opsets: Collection[int] | None = None
    #: Without them, a generated case has no named dimension, and only one input set.
    dynamic_sizes: bool = True

    def lacks(self, op: str = "", dtype: str = "", opset: int = 0) -> str | None:
        """The first of these that is given and not claimed."""
        asked = (op, self.operators, op), (dtype, self.dtypes, dtype), (opset, self.opsets, f"opset {opset}")
        return next((name for each, own, name in asked if each and own is not None and each not in own), None)
