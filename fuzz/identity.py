"""From a minimized case to its pattern, and from a pattern to the nodes of another case that match it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Self

from corpus.failure import Failure
from corpus.finding import Finding
from corpus.graph import Graph, Node
from corpus.pattern import Condition, Pattern, op_of
from fuzz.traits import SHARED, constant_names, traits
from oracles.evaluate import Trace

# A search can miss the variant that does without one of these, so they do not tell two bugs apart alone.
_WEAK_KEYS = (*SHARED, "operand", "config", "x_zero_point", "y_zero_point")
_NUMBERS = {"negative", "huge", "several"}
# What the minimizer leaves where a node only has to be there.
_IDLE = ("Identity", "Neg")
# Operators that share most of a kernel, though the minimizer cannot put one in the place of another.
_TWINS = {
    "GRU": "RNN",
    "LSTM": "RNN",
    "QLinearMatMul": "MatMulInteger",
    "QLinearConv": "ConvInteger",
    "GlobalMaxPool": "MaxPool",
    "ReduceL1": "ReduceSum",
    "ReduceSumSquare": "ReduceSum",
}
# Signatures of what goes wrong with a model's frame or constants, whichever operators it holds.
_OF_NO_OPERATOR = re.compile(
    r"^flatc |Unrecognized attribute |^(Field of is required|the input became|ValueError no value in$)"
)
_UNSPECIFIC = ("wrong result", "crash", "timeout")


def labelled(graph: Graph) -> dict[Node, str]:
    """Nodes of one operator are numbered by what feeds and follows them, not by their place in the file."""
    nodes = [node for node in graph.nodes if node.op != "Constant"]
    producers, lineage = graph.producers(), dict[Node, tuple[int, list[str]]]()
    for node in nodes:
        parents = [producers[name] for name in node.reads if producers.get(name) in lineage]
        depth = max((lineage[parent][0] + 1 for parent in parents), default=0)
        lineage[node] = depth, sorted(parent.op for parent in parents)
    seen, labels = Counter[str](), {}
    for node in sorted(nodes, key=lambda each: lineage[each]):
        seen[node.op] += 1
        labels[node] = node.op if seen[node.op] == 1 else f"{node.op}#{seen[node.op]}"
    return labels


def _placed(label: str, trait: Condition) -> Condition:
    return trait if trait[0] in SHARED else (f"{label}.{trait[0]}", trait[1])


def conditions_of(source: Trace) -> frozenset[Condition]:
    constants = constant_names(source.graph)
    labels = labelled(source.graph)
    return frozenset(
        _placed(labels[node], each) for node in labels for each in traits(source, node, constants)
    )


def pattern_of(backend: str, source: Trace, conditions: Collection[Condition]) -> Pattern:
    labels, producers = labelled(source.graph), source.graph.producers()
    edges = frozenset(
        (labels[producers[name]], label)
        for node, label in labels.items()
        for name in node.reads
        if producers.get(name) in labels
    )
    # "Negative" implies "set", and "non-finite" implies "huge".
    implied = {(key, "set") for key, value in conditions if value != "set"}
    implied |= {("values", "huge")} if ("values", "non-finite") in conditions else set()
    return Pattern(backend, frozenset(labels.values()), edges, frozenset(conditions) - implied)


def shared_conditions(pattern: Pattern) -> set[Condition]:
    return {each for each in pattern.conditions if each[0] in SHARED}


class Matcher:
    """Finds patterns in one case."""

    def __init__(self, source: Trace) -> None:
        constants = constant_names(source.graph)
        self._traits = cache(lambda node: traits(source, node, constants))
        self._by_op: dict[str, list[Node]] = {}
        for node in source.graph.nodes:
            self._by_op.setdefault(node.op, []).append(node)

    def nodes(self, pattern: Pattern, config: str | None = None) -> set[Node]:
        """All nodes that take part in a match. With `config`, a pattern that needs another has none."""
        needed = {value for key, value in pattern.conditions if key == "config"}
        if not pattern.ops <= self._by_op.keys() or (config and needed and config not in needed):
            return set()
        shared = shared_conditions(pattern)
        return {
            node
            for match in self._extend(pattern, sorted(pattern.labels), {})
            if all(any(each in self._traits(node) for node in match.values()) for each in shared)
            for node in match.values()
        }

    def _extend(
        self, pattern: Pattern, left: list[str], match: Mapping[str, Node]
    ) -> Iterator[Mapping[str, Node]]:
        if not left:
            yield match
            return
        label = left[0]
        own = {
            (key.rpartition(".")[2], v) for key, v in pattern.conditions if key.rpartition(".")[0] == label
        }
        for node in self._by_op[op_of(label)]:
            if node in match.values() or (own and not own <= self._traits(node)):
                continue
            grown = {**match, label: node}
            edges = [(grown[a], grown[b]) for a, b in pattern.edges if a in grown and b in grown]
            if all(not set(a.outputs).isdisjoint(b.reads) for a, b in edges):
                yield from self._extend(pattern, left[1:], grown)


def bug_id(pattern: Pattern, failure: Failure) -> str:
    """One pattern can have two bugs: a wrong result, and an error that the minimizer could not turn into one.

    Pad before MaxPool in ONNX Runtime 1.20 is both fused wrongly and, with long pads, refused.
    """
    return pattern.id if failure.signature in _UNSPECIFIC else f"{pattern.id}e"


@dataclass(frozen=True)
class Bug:
    """What it takes to know a finding again. `signature` is that of the failure that was filed."""

    id: str
    pattern: Pattern
    signature: str
    blame: str | None = None
    stage: str | None = None

    @classmethod
    def of(cls, finding: Finding) -> Self:
        failure = finding.failure
        return cls(finding.id, finding.pattern, failure.signature, finding.blame, failure.stage)

    def same_error(self, failure: Failure, ops: Collection[str]) -> bool:
        """The same words about a shared operator: one fault, whatever else the two graphs hold."""
        specific = failure.signature not in _UNSPECIFIC
        shared = {_TWINS.get(op, op) for op in ops} & {_TWINS.get(op, op) for op in self.pattern.ops}
        related = shared or _OF_NO_OPERATOR.search(self.signature)
        return specific and failure.signature == self.signature and bool(related)

    def _same_sort(self, failure: Failure) -> bool:
        """A wrong rewrite shows as a wrong result or as an error when it runs; a failed one before that."""
        return failure.stage == self.stage or (self.signature == "wrong result" and failure.is_wrong_result)

    def same_as(self, pattern: Pattern, failure: Failure, blame: str | None = None) -> bool:
        """Whether another minimized failure is this bug."""
        own = self.pattern
        if pattern.backend != own.backend:
            return False
        if self.same_error(failure, pattern.ops):
            return True
        ours, theirs, ops, other_ops = _spelled_out(own), _spelled_out(pattern), _core(own), _core(pattern)
        differences = {value for key, value in ours ^ theirs if not _is_weak(key)}
        if blame and blame == self.blame and self._same_sort(failure):
            one, other = ops - {"Transpose"}, other_ops - {"Transpose"}  # it stands in for any move of data
            if differences <= {*_NUMBERS, "set", "not constant"} and (one <= other or other <= one):
                return True
        if pattern == own:
            signatures = {self.signature, failure.signature}
            return "wrong result" not in signatures or signatures <= {"", *_UNSPECIFIC}
        if not (ours and theirs) and own.ops.difference(_IDLE) != pattern.ops.difference(_IDLE):
            return False  # twins with no condition in common have nothing to show that they share a cause
        if ops != other_ops or (self.signature and failure.signature != self.signature):
            return False
        chains = [sum(op_of(label) not in _IDLE for label in each.labels) > 1 for each in (own, pattern)]
        if self.signature == "crash":  # it says nothing of itself, and is too costly to minimize thoroughly
            return differences <= {*_NUMBERS, "set"}
        if any(chains):  # a chain says much more than one operator does, so its numbers need not agree
            return differences <= _NUMBERS
        # A narrower case of a bug that has conditions of its own is most often an unlucky search.
        narrower = all(key == "config" or key.endswith(".operand") for key, _ in ours - theirs)
        specific = not all(_is_weak(key) for key, _ in ours)
        return narrower and (specific or all(_is_weak(key) for key, _ in theirs - ours))


def _is_weak(key: str) -> bool:
    return key.rpartition(".")[2] in _WEAK_KEYS


def _core(pattern: Pattern) -> set[str]:
    return {_TWINS.get(op, op) for op in pattern.ops.difference(_IDLE) or pattern.ops}


def _spelled_out(pattern: Pattern) -> set[Condition]:
    """With the conditions that others imply, and with each on an operator, not on one node of it."""
    conditions = set()
    for key, value in pattern.conditions:
        label, dot, name = key.rpartition(".")
        key = f"{_TWINS.get(op_of(label), op_of(label))}{dot}{name}"
        conditions.add((key, value))
        if name in ("axes", "axis", "steps") or value == "non-finite":
            conditions.add((key, "huge" if value == "non-finite" else "set"))
    return conditions
