"""From a minimized case to its pattern, and from a pattern to the nodes of another case that match it."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cache, lru_cache

from corpus.graph import Graph, Node
from corpus.pattern import Condition, Pattern, op_of
from fuzz.graphs.cut import Draft
from fuzz.graphs.queries import working_nodes
from fuzz.grouping.conditions import conditions_at, implied_by, kind_for, nodes_in
from oracles.evaluate import Trace


def labelled(graph: Graph) -> dict[Node, str]:
    """Nodes of one operator are numbered by what feeds and follows them, not by their place in the file."""
    nodes = working_nodes(graph)
    producers, lineage = graph.producers(), dict[Node, tuple[int, list[str]]]()
    for node in nodes:
        parents = [producers[name] for name in node.reads if producers.get(name) in lineage]
        depth = max((lineage[parent][0] + 1 for parent in parents), default=0)
        lineage[node] = depth, sorted(parent.operator for parent in parents)
    seen, labels = Counter[str](), {}
    for node in sorted(nodes, key=lambda each: lineage[each]):
        seen[node.operator] += 1
        labels[node] = node.operator if seen[node.operator] == 1 else f"{node.operator}#{seen[node.operator]}"
    return labels


@lru_cache(maxsize=4)  # the minimizer asks several times about one candidate, and about its best case
def conditions_of(trace: Trace) -> frozenset[Condition]:
    """All that hold in the case, whether a failure needs them or not."""
    labels = labelled(trace.graph)
    return frozenset().union(*(conditions_at(at, labels[node]) for node, at in nodes_in(trace).items()))


def without(trace: Trace, condition: Condition) -> Iterator[Draft]:
    """Edits of the case that may do without one of its conditions."""
    labels = labelled(trace.graph)
    at = next(at for node, at in nodes_in(trace).items() if condition in conditions_at(at, labels[node]))
    return kind_for(condition).removals(at, condition)


def pattern_of(backend: str, trace: Trace, conditions: Collection[Condition], wrong: str = "") -> Pattern:
    """A node is left out if it shares no tensor with those that the `wrong` tensor depends on."""
    graph, producers = trace.graph, trace.graph.producers()
    involved = graph.ancestors([wrong]) if wrong in producers else graph.nodes
    tensors = {name for node in involved for name in (*node.reads, *node.outputs)} - {""}
    labels = labelled(graph)
    labels = {node: each for node, each in labels.items() if tensors & {*node.reads, *node.outputs}} or labels
    edges = frozenset(
        (labels[producers[name]], label)
        for node, label in labels.items()
        for name in node.reads
        if producers.get(name) in labels
    )
    held = {
        each
        for node, at in nodes_in(trace).items()
        if node in labels
        for each in conditions_at(at, labels[node])
    }
    kept = {each for each in conditions if each in held or each.name == "config"}
    return Pattern(backend, frozenset(labels.values()), edges, frozenset(kept - implied_by(kept)))


class Matcher:
    """Finds patterns in one case."""

    def __init__(self, trace: Trace) -> None:
        in_case = cache(lambda: nodes_in(trace))
        self._conditions = cache(
            lambda node, label: conditions_at(in_case()[node], label) if node in in_case() else set()
        )
        self._by_op: dict[str, list[Node]] = {}
        for node in trace.graph.nodes:
            self._by_op.setdefault(node.operator, []).append(node)

    def nodes(self, pattern: Pattern, config: str | None = None) -> set[Node]:
        """All nodes that take part in a match. With `config`, a pattern that needs another has none."""
        if not pattern.ops <= self._by_op.keys() or (config and pattern.config not in (None, config)):
            return set()
        shared = {each for each in pattern.conditions if not each.label and each.name != "config"}
        return {
            node
            for match in self._extend(pattern, sorted(pattern.labels), {})
            if all(any(each in self._conditions(n, label) for label, n in match.items()) for each in shared)
            for node in match.values()
        }

    def conditions(self, nodes: Collection[Node]) -> set[Condition]:
        """All that holds for these nodes, each of which goes by its operator."""
        return {each for node in nodes for each in self._conditions(node, node.operator)}

    def _extend(
        self, pattern: Pattern, left: list[str], match: Mapping[str, Node]
    ) -> Iterator[Mapping[str, Node]]:
        if not left:
            yield match
            return
        label = left[0]
        own = {each for each in pattern.conditions if each.label == label}
        for node in self._by_op[op_of(label)]:
            if node in match.values() or (own and not own <= self._conditions(node, label)):
                continue
            grown = {**match, label: node}
            edges = [(grown[a], grown[b]) for a, b in pattern.edges if a in grown and b in grown]
            if all(not set(a.outputs).isdisjoint(b.reads) for a, b in edges):
                yield from self._extend(pattern, left[1:], grown)
