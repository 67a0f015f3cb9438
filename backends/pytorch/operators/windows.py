"""How PyTorch's convolutions and pools are told of their windows."""

from typing import Any

from backends.translation.expressions import need
from backends.translation.windows import Windows


def function_for(windows: Windows, name: str) -> str:
    need(len(windows.kernel) <= 3, "windows over more than three axes")
    return f"F.{name}{len(windows.kernel)}d"


def keywords_for(windows: Windows, padding: bool) -> dict[str, Any]:
    """Returns PyTorch's keyword arguments. One that has its default value is None."""
    befores = tuple(before for before, _ in windows.widths)
    return {
        "stride": windows.strides if max(windows.strides) > 1 else None,
        "padding": befores if padding and any(befores) else None,
        "dilation": windows.dilations if max(windows.dilations) > 1 else None,
    }
