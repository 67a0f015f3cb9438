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

    @property
    def is_data(self) -> bool:
        return not self.is_constant and self.values is None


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
        return not any(self.tensors[name].is_data for name in node.outputs if name)

    def block(self, join: Node, most: int) -> list[Node]:
        """The nodes since the nearest tensor that all the node's data come from, if they are at most `most`.

        Fusions look for such blocks: an attention, a normalization, a Gelu, a residual branch.
        """
        order, operands = self._order, set(self._data(join))
        reached = {name: {name} for name in operands}  # for each tensor, the operands that depend on it
        passed = [join]
        while len(operands) > 1 and reached and len(passed) <= 4 * most:
            name = max(reached, key=lambda each: (order.get(self.producers.get(each), -1), each))
            if (ends := reached.pop(name)) == operands:
                inside, nodes = {name}, []
                for node in reversed(dict.fromkeys(passed)):
                    if not inside.isdisjoint(node.reads):
                        inside.update(node.outputs)
                        nodes.append(node)
                return nodes if len(nodes) <= most else []
            if producer := self.producers.get(name):
                passed.append(producer)
                for each in self._data(producer):
                    reached.setdefault(each, set()).update(ends)
        return []

    @cached_property
    def _order(self) -> dict[Node | None, int]:
        return {node: index for index, node in enumerate(self.nodes)}

    def _data(self, node: Node) -> list[str]:
        return [name for name in node.reads if self.tensors[name].is_data]
