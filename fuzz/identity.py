"""From a minimized case to its pattern, and from a pattern to the nodes of another case that match it."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cache

from corpus.graph import Graph, Node
from corpus.pattern import Condition, Pattern, op_of
from fuzz.traits import SHARED, constant_names, traits
from oracles.evaluate import Trace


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
