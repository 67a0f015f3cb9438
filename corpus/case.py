"""A model, its input sets, and what is expected of each."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import onnx

from corpus.dtypes import is_float
from corpus.graph import Array, Feed, Graph
from corpus.proto import to_model


class Expected(NamedTuple):
    """An element is right if it is within `bound` of `value`. An infinite bound leaves it undecided."""

    value: Array
    bound: Array

    @property
    def undecided(self) -> Array:
        return np.asarray(np.isinf(self.bound))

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
    nodes = (node for node in graph.nodes if node.op == "TopK" and not node.attrs.get("sorted", 1))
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
        """The share of output elements that are compared. Empty outputs are wholly decided."""
        bounds = [each.bound for expected in self.expected for each in expected.values()]
        total = sum(bound.size for bound in bounds)
        return float(sum(np.count_nonzero(bound < np.inf) for bound in bounds) / total) if total else 1.0

    def __repr__(self) -> str:
        return f"<Case {' '.join(self.graph.operators())} at opset {self.graph.opset}>"

    def _repr_pretty_(self, printer: object, cycle: bool) -> None:
        """Hypothesis and IPython show a case through this method."""
        printer.text(onnx.printer.to_text(self.model))  # type: ignore[attr-defined]
