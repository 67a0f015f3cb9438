"""A model, its input sets, and what is expected of each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import onnx

from corpus.dtypes import is_float, limits
from corpus.graph import Array, Feed, Graph
from corpus.proto import to_model

# A bound of up to this share of a value fixes its sign and its first digit. A lost sign, a factor of two, a
# zero or an unrelated element in its place is then noticed.
_SHARP = 0.1


class Expected(NamedTuple):
    """An element is right if it is within `bound` of `value`. An infinite bound leaves it undecided."""

    value: Array
    bound: Array

    @property
    def undecided(self) -> Array:
        """The elements that are not compared at all."""
        return np.asarray(np.isinf(self.bound))

    @property
    def sharp(self) -> Array:
        """The elements in which a wrong result would be noticed, as the bound is small beside the values.

        An element near zero is measured by the median size of the tensor's normal numbers, since a wrong one
        would be of that size. A few huge elements do not raise a median. All zeros are measured by 1.
        """
        if not is_float(self.value.dtype):
            return np.asarray(self.bound == 0)
        size = np.where(np.isfinite(self.value) & ~self.undecided, np.abs(self.value, dtype=np.float64), 0)
        if (sharp := np.asarray(self.bound <= _SHARP * size)).all():
            return sharp
        normal = size[size >= limits(self.value.dtype).tiny]
        typical = np.quantile(normal, 0.5, method="lower") if normal.size else size.max() or 1
        return np.asarray(sharp | (self.bound <= _SHARP * typical))

    def wrong_elements(self, actual: Array) -> Array:
        """The sign of zero and the payload of a NaN are not compared."""
        value, bound = self
        right = (actual == value) | (bound == np.inf)
        if is_float(value.dtype):
            with np.errstate(all="ignore"):
                right = right | (np.abs(actual.astype(np.float64) - value) <= bound)
            right = right | (np.isnan(actual) & np.isnan(value))
        return np.asarray(~right)


class AnyOrder(Expected):
    """An output whose order along `axis` is open. It is compared once sorted, so `value` is ascending."""

    axis: int

    @classmethod
    def along(cls, axis: int, ascending: Expected) -> "AnyOrder":
        result = cls(*ascending)
        result.axis = axis
        return result


def open_orders(graph: Graph) -> dict[str, int]:
    """The outputs of the graph whose order the spec leaves open, each with the axis along which it does."""
    nodes = (node for node in graph.nodes if node.operator == "TopK" and not node.attrs.get("sorted", 1))
    axes = {name: node.attrs.get("axis", -1) for node in nodes for name in node.outputs}
    return {name: axis for name, axis in axes.items() if name in graph.outputs}


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    """One model is compiled once and run on each of `inputs`, which `expected` runs parallel to."""

    graph: Graph
    inputs: tuple[Feed, ...]
    expected: tuple[Mapping[str, Expected], ...]

    @cached_property
    def model(self) -> onnx.ModelProto:
        return to_model(self.graph)

    @cached_property
    def decided(self) -> float:
        """The share of output elements in which a wrong result would be noticed."""
        return self._share(lambda each: each.sharp)

    @cached_property
    def compared(self) -> float:
        """The share of output elements that have a bound, however wide."""
        return self._share(lambda each: ~each.undecided)

    def _share(self, marks: Callable[[Expected], Array]) -> float:
        """Outputs that are all empty leave nothing open, so their share is 1."""
        masks = [marks(each) for expected in self.expected for each in expected.values()]
        total = sum(mask.size for mask in masks)
        return float(sum(map(np.count_nonzero, masks)) / total) if total else 1.0

    def __repr__(self) -> str:
        return f"<Case {' '.join(self.graph.operators())} at opset {self.graph.opset}>"

    def _repr_pretty_(self, printer: object, cycle: bool) -> None:
        """Hypothesis and IPython show a case through this method."""
        printer.text(onnx.printer.to_text(self.model))  # type: ignore[attr-defined]
