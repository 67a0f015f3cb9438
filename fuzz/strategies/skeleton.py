"""A user's model without its names and weights, which is all that `--like` knows of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from corpus.dtypes import DType
from corpus.graph import Array, Node


@dataclass(frozen=True)
class Blank:
    """What is kept of a tensor. `values` are there only for a shape, a list of axes or the like.

    `choices` are the few well-known numbers that a tensor such as a mask holds. Any other tensor has a `span`
    in powers of two: for floats, that of its typical values, and for integers, one within its range.
    """

    dtype: DType
    shape: tuple[int, ...]
    is_constant: bool
    values: Array | None = None
    choices: tuple[float, ...] = ()
    span: tuple[float, float] = (0, 0)


@dataclass(frozen=True, eq=False)
class Skeleton:
    opset: int
    nodes: tuple[Node, ...]
    tensors: Mapping[str, Blank]

    @cached_property
    def producers(self) -> dict[str, Node]:
        return {name: node for node in self.nodes for name in node.outputs if name}

    @cached_property
    def readers(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        for node in self.nodes:
            for name in node.reads:
                found.setdefault(name, []).append(node)
        return found

    def is_helper(self, node: Node) -> bool:
        """Whether the node only prepares a shape or a weight for other nodes."""
        results = [self.tensors[name] for name in node.outputs if name]
        return all(each.is_constant or each.values is not None for each in results)
