"""An ONNX graph as plain Python values, which are far cheaper to build and edit than protobuf."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy.typing as npt

from corpus.dtypes import DType

Array = npt.NDArray[Any]
Feed = Mapping[str, Array]
#: The tensors of a small case have at most this many elements.
MAX_ELEMENTS = 40_000
_LONGEST_SMALL = 300


def is_large(shape: Sequence[int]) -> bool:
    """Past the sizes that small cases have."""
    return max(shape, default=0) > _LONGEST_SMALL or math.prod(shape) > MAX_ELEMENTS


class TensorType(NamedTuple):
    """A dimension is a size, a name, or None if unknown. The shape is None if even the rank is."""

    dtype: DType
    shape: tuple[int | str | None, ...] | None

    @classmethod
    def of(cls, array: Array) -> TensorType:
        return cls(array.dtype, array.shape)

    def __str__(self) -> str:
        if self.shape is None:
            return f"{self.dtype}[...]"
        return f"{self.dtype}[{','.join('?' if dim is None else str(dim) for dim in self.shape)}]"


class SequenceType(TensorType):
    """A sequence of tensors of this type. Only a subgraph takes or returns one."""

    def __str__(self) -> str:
        return f"sequence of {super().__str__()}"


@dataclass(frozen=True, eq=False)
class Node:
    """An absent input or output is "". An attribute is a number, str, list, array or Graph."""

    op: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attrs: Mapping[str, Any] = field(default_factory=dict)
    domain: str = ""
    name: str = ""

    @classmethod
    def of(
        cls, operator: str, inputs: tuple[str, ...], outputs: tuple[str, ...], attrs: Mapping[str, Any]
    ) -> Node:
        domain, _, op = operator.rpartition(".")
        return cls(op, inputs, outputs, attrs, domain)

    @cached_property
    def operator(self) -> str:
        """With its domain, as in `com.microsoft.Attention`. Every table of operators has this as its key."""
        return f"{self.domain}.{self.op}" if self.domain else self.op

    @property
    def subgraphs(self) -> list[Graph]:
        return [value for value in self.attrs.values() if isinstance(value, Graph)]

    @property
    def reads(self) -> list[str]:
        """Its inputs, and the outer values that its subgraphs use."""
        names = [name for name in self.inputs if name]
        for body in self.subgraphs:
            names += body.captures()
        return names

    def renamed(self, rename: Callable[[str], str]) -> Node:
        return replace(
            self,
            inputs=tuple(name and rename(name) for name in self.inputs),
            outputs=tuple(name and rename(name) for name in self.outputs),
            attrs={k: v.renamed(rename) if isinstance(v, Graph) else v for k, v in self.attrs.items()},
        )


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes are in topological order. `domains` has the version of each domain besides `ai.onnx`."""

    nodes: tuple[Node, ...]
    inputs: Mapping[str, TensorType]
    constants: Mapping[str, Array]
    outputs: Mapping[str, TensorType]
    opset: int
    domains: Mapping[str, int] = field(default_factory=dict)

    def walk(self) -> Iterator[Node]:
        """Every node, those of subgraphs too."""
        for node in self.nodes:
            yield node
            for body in node.subgraphs:
                yield from body.walk()

    def operators(self) -> list[str]:
        """One name for each node that computes something."""
        return [node.operator for node in self.walk() if node.operator != "Constant"]

    def imports(self) -> dict[str, int]:
        """The version of each domain. One that a node uses and `domains` lacks has the version 1."""
        return {"": self.opset, **{node.domain: 1 for node in self.walk() if node.domain}, **self.domains}

    def producers(self) -> dict[str, Node]:
        return {name: node for node in self.nodes for name in node.outputs if name}

    def captures(self) -> list[str]:
        """The names that a subgraph takes from outside."""
        own = {*self.inputs, *self.constants, *self.producers()}
        used = [name for node in self.nodes for name in node.reads] + list(self.outputs)
        return [name for name in dict.fromkeys(used) if name not in own]

    def ancestors(self, names: Iterable[str]) -> list[Node]:
        """The nodes that these values depend on, in order."""
        needed, nodes = set(names), []
        for node in reversed(self.nodes):
            if not needed.isdisjoint(node.outputs):
                nodes.append(node)
                needed.update(node.reads)
        return nodes[::-1]

    def pruned(self) -> Graph:
        """Without the nodes, inputs and constants that no output depends on."""
        nodes = self.ancestors(self.outputs)
        used = {name for node in nodes for name in node.reads}.union(self.outputs)
        return replace(
            self,
            nodes=tuple(nodes),
            inputs={name: kind for name, kind in self.inputs.items() if name in used},
            constants={name: array for name, array in self.constants.items() if name in used},
        )

    def renamed(self, rename: Callable[[str], str]) -> Graph:
        return replace(
            self,
            nodes=tuple(node.renamed(rename) for node in self.nodes),
            inputs={rename(name): kind for name, kind in self.inputs.items()},
            constants={rename(name): array for name, array in self.constants.items()},
            outputs={rename(name): kind for name, kind in self.outputs.items()},
        )
