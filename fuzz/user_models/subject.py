"""A model with a value for each of its tensors, from which any part can be cut as a valid model."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from corpus.graph import Feed, Graph, Node, TensorType
from corpus.microsoft import OPERATORS
from fuzz.graphs.cut import Draft, with_leaves
from fuzz.graphs.queries import foldable, parameters
from fuzz.user_models.node_evaluation import (
    as_value,
    is_random,
    is_tensor,
    on_onnx_reference,
    on_our_reference,
    plain,
    taken_branch,
)
from fuzz.user_models.randomness import can_pin, pinned_draws
from oracles.value import Invalid, NoReference, Undefined

#: Gives the outputs of a node that no reference can evaluate, or None.
Opaque = Callable[[Node, Mapping[str, Any]], Mapping[str, Any] | None]

RANDOM = "random"
_DEEP_BRANCH = 25  # in a branch with more nodes, the error bounds grow too wide to decide anything


class ModelFault(Exception):
    """On these inputs the model breaks the spec (`invalid`), or does something that may trap."""

    def __init__(self, subject: "Subject", node: Node, reason: str, invalid: bool) -> None:
        super().__init__(reason)
        self.subject, self.node, self.invalid = subject, node, invalid


@dataclass(eq=False)
class Subject:
    """The model under test. Each of its `values` is computed in float64 and then rounded to its type.

    `unjudged` says why a node has no expected result, and `excused` why a compiler may even reject one.
    """

    graph: Graph
    feed: Feed
    values: dict[str, Any]
    unjudged: dict[Node, str] = field(default_factory=dict)
    excused: dict[Node, str] = field(default_factory=dict)
    second_hand: set[Node] = field(default_factory=set)  # the nodes that onnx.reference evaluated

    @cached_property
    def nodes(self) -> list[Node]:
        """The nodes, other than Constant, whose operands all have values."""
        known = self.values.keys()
        return [node for node in self.graph.nodes if node.operator != "Constant" and known >= set(node.reads)]

    @cached_property
    def types(self) -> dict[str, TensorType]:
        return {k: TensorType.of(v) for k, v in self.values.items() if isinstance(v, np.ndarray)}

    @cached_property
    def random(self) -> set[str]:
        """The tensors that may differ from run to run."""
        return self.downstream(node for node, reason in self.unjudged.items() if reason == RANDOM)

    def downstream(self, nodes: Iterable[Node]) -> set[str]:
        """The results of these nodes, and all tensors that depend on them."""
        names, sources = set[str](), set(nodes)
        for node in self.graph.nodes:
            if node in sources or not names.isdisjoint(node.reads):
                names.update(node.outputs)
        return names

    @cached_property
    def _producers(self) -> dict[str, Node]:
        return self.graph.producers()

    @cached_property
    def _foldable(self) -> set[str]:
        return foldable(self.graph) - self.random

    @cached_property
    def _parameters(self) -> set[str]:
        return parameters(self.graph)

    def is_constant(self, name: str) -> bool:
        return name in self._foldable

    def results(self, nodes: Iterable[Node]) -> list[str]:
        """The outputs of these nodes that are plain tensors, and so can be made outputs of a model."""
        return [name for node in nodes for name in node.outputs if is_tensor(self.values.get(name))]

    def frontier(self, nodes: Collection[Node]) -> list[str]:
        """The results of these nodes that the rest of the model needs, or that none of these nodes reads."""
        inside = set(nodes)
        own = {name for node in nodes for name in node.reads}
        others = {name for node in self.graph.nodes if node not in inside for name in node.reads}
        return [n for n in self.results(nodes) if n in others or n in self.graph.outputs or n not in own]

    def crossings(self, nodes: Sequence[Node], length: int, offset: int) -> list[str]:
        """Split the nodes into stretches of `length`, and return the results that leave their stretch."""
        varying = [node for node in nodes if not self._foldable.issuperset(node.outputs)]
        stretch = {node: (index + offset) // length for index, node in enumerate(varying)}
        crossing = {
            name
            for node in varying
            for name in node.reads
            if name in self._producers and stretch.get(self._producers[name], stretch[node]) != stretch[node]
        }.union(self.frontier(nodes))
        return [name for name in self.results(nodes) if name in crossing]

    def part(self, nodes: Collection[Node], outputs: Sequence[str] | None = None, fed: bool = False) -> Draft:
        """A model of only these nodes. What they read from other nodes becomes an input or a constant.

        With `fed` it always becomes an input, even if it is a shape or could be folded.
        """
        inside, read = set(nodes), set[str]()
        for node in reversed(self.graph.nodes):
            # A sequence cannot be an input or a constant, so the nodes that produce it are included.
            needed = [name for name in node.outputs if name in read]
            if node in inside or (needed and (node.operator == "Constant" or not self.results([node]))):
                inside.add(node)
                read.update(node.reads)
        graph = replace(
            self.graph,
            nodes=tuple(node for node in self.graph.nodes if node in inside),
            inputs={name: kind for name, kind in self.graph.inputs.items() if name in read},
            constants={name: array for name, array in self.graph.constants.items() if name in read},
            outputs={name: self._declared(name) for name in outputs or self.frontier(nodes)},
        )
        leaves = {k: [self.values[k]] for k, n in self._producers.items() if k in read and n not in inside}
        constant = set() if fed else self._foldable | self._parameters
        return with_leaves(Draft(graph, [{name: self.feed[name] for name in graph.inputs}]), leaves, constant)

    def _declared(self, name: str) -> TensorType:
        """Declare only the rank, so that a compiler that gets a size wrong still returns its result."""
        return TensorType(self.values[name].dtype, (None,) * self.values[name].ndim)

    def ancestry(self, node: Node, until: Collection[str] = ()) -> list[Node]:
        """The node and its ancestors, nearest first. The search stops at the tensors in `until`."""
        found, queue = {node: None}, deque([node])
        while queue:
            for name in queue.popleft().reads:
                parent = self._producers.get(name)
                if parent and parent.operator != "Constant" and parent not in found and name not in until:
                    found[parent] = None
                    queue.append(parent)
        return list(found)


def evaluated(graph: Graph, feed: Feed, opaque: Opaque) -> Subject:
    """Compute every tensor, or raise `ModelFault`. A long If branch is inlined to expose its tensors."""
    subject = Subject(graph, feed, {**graph.constants, **feed})
    nodes, constants = list[Node](), dict(graph.constants)
    pending = list(reversed(graph.nodes))
    taken = {*subject.values, *graph.producers()}
    while pending:
        node = pending.pop()
        if not subject.values.keys() >= set(node.reads):
            subject.unjudged[node] = "after a node that nothing could evaluate"
        elif node.operator == "If" and (branch := _long_branch(node, subject.values, taken)):
            constants |= branch.constants
            subject.values |= branch.constants
            joins = [Node("Identity", (a,), (b,)) for a, b in zip(branch.outputs, node.outputs)]
            pending += reversed((*branch.nodes, *joins))
            continue
        else:
            try:
                subject.values.update(_results(subject, node, opaque) or {})
            except ModelFault:
                subject.graph = replace(graph, nodes=(*nodes, node, *reversed(pending)), constants=constants)
                raise
        nodes.append(node)
    subject.graph = replace(graph, nodes=tuple(nodes), constants=constants)
    return subject


def _long_branch(node: Node, values: Mapping[str, Any], taken: set[str]) -> Graph | None:
    branch = taken_branch(node, values[node.inputs[0]])
    if len(branch.operators()) <= _DEEP_BRANCH or len(branch.outputs) != len(node.outputs):
        return None
    own = {*branch.constants, *branch.producers()}
    clashes = own & taken  # two subgraphs may use the same name
    branch = branch.renamed(lambda name: f"{node.outputs[0]}/{name}" if name in clashes else name)
    taken |= {*branch.constants, *branch.producers()}
    return branch


def _results(subject: Subject, node: Node, opaque: Opaque) -> Mapping[str, Any] | None:
    graph = subject.graph
    operands = {name: subject.values[name] for name in node.reads}
    if is_random(node):
        subject.unjudged[node] = RANDOM
        if can_pin(node):
            return {node.outputs[0]: pinned_draws(node, next(iter(operands.values()), None))}
        return on_onnx_reference(node, operands, graph) or opaque(node, operands)
    try:
        ours = on_our_reference(node, {name: as_value(each) for name, each in operands.items()}, graph.opset)
        return {name: plain(value) for name, value in ours.items()}
    except NoReference as error:
        if node.operator in OPERATORS and isinstance(error.__cause__, Invalid | Undefined):
            subject.unjudged[node] = subject.excused[node] = f"it may be invalid: {error.__cause__}"
            return opaque(node, operands)
        if results := on_onnx_reference(node, operands, graph):
            subject.second_hand.add(node)
            return results
        subject.unjudged[node] = "no reference has the operator"
        return opaque(node, operands)
    except Undefined as error:
        if "division by zero" in str(error) or "traps" in str(error):
            raise ModelFault(subject, node, str(error), invalid=False) from error
        subject.unjudged[node] = subject.excused[node] = f"the spec leaves it open: {error}"
        return opaque(node, operands) or on_onnx_reference(node, operands, graph)
    except Invalid as error:
        # Exporters break minor rules, such as by giving shape [1] for a scalar, and compilers accept that.
        if not (results := on_onnx_reference(node, operands, graph)):
            raise ModelFault(subject, node, str(error), invalid=True) from error
        subject.excused[node] = f"it breaks the spec: {error}"
        subject.second_hand.add(node)
        return results


def first_sound(graph: Graph, feeds: Iterator[Feed], opaque: Opaque) -> Subject:
    """Evaluate the model on the first valid inputs that give finite outputs, or else on the first valid."""
    fault, valid = None, None
    for feed in feeds:
        try:
            subject = evaluated(graph, feed, opaque)
        except ModelFault as error:
            fault = fault or error
            continue
        if all(name in subject.values and np.isfinite(subject.values[name]).all() for name in graph.outputs):
            return subject
        if valid:
            break
        valid = subject
    if valid:
        return valid
    assert fault
    raise fault
