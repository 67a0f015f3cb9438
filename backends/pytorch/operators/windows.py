"""Sliding windows: the padding that convolutions and pools share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from backends.pytorch.expressions import Tensor, need, static

Steps = Sequence[int] | None


class Windows(NamedTuple):
    """Each field has one entry for each spatial axis."""

    kernel: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    widths: list[tuple[int, int]]

    @property
    def extents(self) -> list[int]:
        return [(size - 1) * dilation + 1 for size, dilation in zip(self.kernel, self.dilations)]

    @property
    def symmetric(self) -> bool:
        return all(before == after for before, after in self.widths)

    def function(self, name: str) -> str:
        need(len(self.kernel) <= 3, "windows over more than three axes")
        return f"F.{name}{len(self.kernel)}d"

    def keywords(self, padding: bool) -> dict[str, Any]:
        """Returns PyTorch's keyword arguments. One that has its default value is None."""
        befores = tuple(before for before, _ in self.widths)
        return {
            "stride": self.strides if max(self.strides) > 1 else None,
            "padding": befores if padding and any(befores) else None,
            "dilation": self.dilations if max(self.dilations) > 1 else None,
        }


def halves(total: int, auto_pad: str) -> tuple[int, int]:
    before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
    return before, total - before


def explicit(
    kernel: Sequence[int], strides: Steps = None, dilations: Steps = None, pads: Steps = None
) -> Windows:
    need(static(kernel), "a kernel whose size varies")
    rank = len(kernel)
    ones, pads = (1,) * rank, pads or [0] * 2 * rank
    widths = list(zip(pads, pads[rank:]))
    return Windows(tuple(kernel), tuple(strides or ones), tuple(dilations or ones), widths)


def over(x: Tensor, kernel: Sequence[int], auto_pad: str = "NOTSET", **attrs: Any) -> Windows:
    """Returns the windows over `x`, with `auto_pad` turned into explicit padding."""
    windows = explicit(kernel, **attrs)
    if not auto_pad.startswith("SAME"):
        return windows
    widths = []
    for size, stride, extent in zip(x.shape[2:], windows.strides, windows.extents):
        need(stride == 1 or static([size]), "SAME padding with a stride, on an axis whose size varies")
        left_over = 0 if stride == 1 else (size - 1) % stride
        widths.append(halves(max(extent - 1 - left_over, 0), auto_pad))
    return windows._replace(widths=widths)
