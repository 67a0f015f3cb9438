"""What every kind of condition can do: say whether it holds, remove itself, and put itself into words.

An ordinary node works on float32 inputs of a few finite elements, has constant parameters from zero up, and
has no optional attribute, input or output. A condition is one way in which a node is not ordinary. Conditions
are coarse on purpose: one bug must have the same ones whichever case found it.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from corpus.finding import Finding
from corpus.graph import Graph, Node
from corpus.pattern import Condition
from corpus.schema import Schema, schema
from fuzz.graphs.cut import Draft, draft_of
from fuzz.graphs.editing import with_node
from fuzz.graphs.queries import constant_names, working_nodes
from oracles.evaluate import Trace
from oracles.value import Value

ANY = "*"


class Input(NamedTuple):
    """One input of a node. `formal` is its name in the spec, and `values` has one for each input set."""

    position: int
    formal: str
    tensor: str
    values: list[Value]


class NodeInCase:
    """A node with the values that flow through it. Its inputs are split into `operands` and `parameters`."""

    def __init__(self, trace: Trace, node: Node, spec: Schema, constants: set[str]) -> None:
        self.trace, self.node, self.spec, self.constants = trace, node, spec, constants
        self.graph, self.draft = trace.graph, draft_of(trace)
        self.inputs = [
            Input(position, spec.input_name(position), name, [scope[name] for scope in trace.values])
            for position, name in enumerate(node.inputs)
            if name
        ]
        self.operands = [each for each in self.inputs if each.position not in spec.parameters]
        self.parameters = [each for each in self.inputs if each.position in spec.parameters]
        #: The attributes that differ from their defaults, without subgraphs and tensors.
        self.attributes = spec.non_default(
            {name: each for name, each in node.attrs.items() if not isinstance(each, Graph | np.ndarray)}
        )

    def edited(self, **fields: Any) -> Draft:
        """The case with these fields of the node changed."""
        return with_node(self.draft, self.node, replace(self.node, **fields))


class ConditionKind(ABC):
    """A subclass stands for the conditions with its `name` and `value`. Defining it registers it."""

    name: ClassVar[str] = ANY
    value: ClassVar[str] = ANY
    #: For a title. It starts with a preposition, and may hold {name} and {value}.
    phrase: ClassVar[str]
    #: Whether the condition is on the whole pattern, so that it holds if it holds for any node.
    shared: ClassVar[bool] = False
    #: Whether to detect it takes a scan of the data. No compiler refuses a model for such a condition.
    scans_data: ClassVar[bool] = False
    #: Set for a feature of the model file that one piece of a compiler handles for all operators. Errors
    #: that have the same words and need this feature are one bug, whichever operator they show in.
    feature: ClassVar[str] = ""

    def __init_subclass__(cls) -> None:
        KINDS[cls.name, cls.value] = cls()

    def holds(self, at: NodeInCase) -> bool:
        raise NotImplementedError

    def found(self, at: NodeInCase) -> Iterable[tuple[str, str]]:
        """The names and values that hold. A kind that fixes both defines `holds` instead."""
        return [(self.name, self.value)] if self.holds(at) else []

    @abstractmethod
    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        """Edits that may do without the condition, the most faithful first. They need not be valid."""

    def words(self, condition: Condition, finding: Finding) -> str:
        return self.phrase.format(name=condition.name, value=condition.value)


KINDS: dict[tuple[str, str], ConditionKind] = {}


def kind_for(condition: Condition) -> ConditionKind:
    name, value, _ = condition
    return next(KINDS[key] for key in ((name, value), (name, ANY), (ANY, value), (ANY, ANY)) if key in KINDS)


def implied_by(conditions: Collection[Condition]) -> set[Condition]:
    """An infinity is huge too, and a parameter with a particular value is set too."""
    implied = {each._replace(value="huge") for each in conditions if each.value == "non-finite"}
    return implied | {each._replace(value="set") for each in conditions if each.label and each.value != "set"}


def nodes_in(trace: Trace) -> dict[Node, NodeInCase]:
    """The nodes that can have conditions, which are those that compute something and have a schema."""
    graph, constants = trace.graph, constant_names(trace.graph)
    specs = {node: schema(node.operator, graph.opset) for node in working_nodes(graph)}
    return {node: NodeInCase(trace, node, spec, constants) for node, spec in specs.items() if spec}


def conditions_at(at: NodeInCase, label: str, scan_data: bool = True) -> set[Condition]:
    return {
        Condition(name, value, "" if kind.shared else label)
        for kind in KINDS.values()
        if scan_data or not kind.scans_data
        for name, value in kind.found(at)
    }
