"""Find the node at which a failure starts, and the few nodes around it that show it on their own."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np

from corpus.dtypes import is_signed
from corpus.failure import Failure
from corpus.graph import Node
from fuzz.graphs.cut import Draft
from fuzz.judging.judge import Judge, Verdict
from fuzz.user_models.probe import Probe
from fuzz.user_models.subject import Subject
from oracles.evaluate import Trace

FailingCase = tuple[Trace, Verdict]
_WIDEST = 64  # the most nodes in an isolated case; error bounds become useless at a far smaller depth


def is_reworded(one: Failure | None, other: Failure) -> bool:
    """Whether two failures are the same but for names, which a message may hold without quotes."""

    def words(failure: Failure) -> list[str]:
        return [each for each in (failure.cause or failure.message).split() if each.isalpha()]

    if one is None or one.signature == other.signature:
        return one is not None
    return (one.kind, one.stage, words(one)) == (other.kind, other.stage, words(other)) and len(
        words(one)
    ) > 3


def shortest(nodes: Sequence[Node], fails: Callable[[Sequence[Node]], bool]) -> Sequence[Node]:
    """Bisect for a prefix that fails, but passes without its last node. The whole list must fail."""
    good, bad = 0, len(nodes)
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if fails(nodes[:middle]) else (middle, bad)
    return nodes[:bad]


def widening(nodes: Sequence[Node]) -> Iterator[Sequence[Node]]:
    size = 1
    while size < len(nodes):
        yield nodes[:size]
        size *= 2
    yield nodes


def isolated(judge: Judge, subject: Subject, stretch: Sequence[Node], like: Failure) -> FailingCase | None:
    """Cut out a failing case that ends in the first node of `stretch`, fed with the model's own values."""
    node = stretch[0]
    only = {like.config, judge.first_config}
    tried = set()
    for nodes in ([node], stretch[:_WIDEST], *widening(subject.ancestry(node)[:_WIDEST])):
        for fed in (False, True):
            draft = subject.part(nodes, subject.results([node]), fed)
            key = (frozenset(nodes), tuple(draft.graph.inputs))
            if key not in tried and (trace := draft.traced()):
                verdict = judge(trace, only)
                if verdict.fails_like(like):
                    return trace, verdict
            tried.add(key)
    return None


def fewest(subject: Subject, nodes: Sequence[Node], fails: Callable[[Draft], bool]) -> Draft:
    """Drop nodes from a model whose failure needs no reference, such as an error. The last node stays."""
    near = subject.ancestry(nodes[-1])
    order = list(dict.fromkeys([*near, *reversed(nodes)]))
    tries = product(widening(order), (False, True))
    failing = ((each, fed) for each, fed in tries if fails(subject.part(each, fed=fed)))
    kept, fed = next(failing, (order, False))
    size = len(kept) // 2
    while size:
        for end in range(len(kept), 1, -size):
            rest = [*kept[: max(end - size, 1)], *kept[end:]]
            if fails(subject.part(rest, fed=fed)):
                kept = rest
        size //= 2
    return subject.part(kept, fed=fed)


def refusals(probe: Probe) -> dict[Node, Failure]:
    """Find every node that the compiler refuses. Only one node of each `_profile` is tried."""
    subject, alike = probe.subject, defaultdict(list)
    for node in subject.nodes:
        alike[_profile(subject, node)].append(node)
    stands_for = {nodes[0]: nodes for nodes in alike.values()}
    found: dict[Node, Failure] = {}
    groups = [[node for node in stands_for if subject.results([node])]]
    while groups:
        group = groups.pop()
        seen = probe(subject.part(group), outputs=False) if group else None
        if seen and seen.failure and len(group) > 1:
            groups += [group[len(group) // 2 :], group[: len(group) // 2]]
        elif seen and seen.failure and seen.refused:
            found |= dict.fromkeys(stands_for[group[0]], seen.failure)
    for node in stands_for:
        if not subject.values.keys() & node.outputs and (failure := probe.refusal_of(node)):
            found |= dict.fromkeys(stands_for[node], failure)
    # Some nodes are refused only if an operand is not a constant, as with the pads of an exported Pad.
    rest = [node for node in subject.nodes if node not in found and subject.results([node])]

    def refusal(nodes: Sequence[Node]) -> Failure | None:
        seen = probe(subject.part(nodes), outputs=False)
        return seen.failure if seen.refused else None

    while rest and refusal(rest):
        start = shortest(rest, lambda nodes: bool(refusal(nodes)))
        if not (failure := refusal(start)):
            break
        found |= dict.fromkeys(alike[_profile(subject, start[-1])], failure)
        rest = [node for node in rest if node not in found]
    return {node: found[node] for node in subject.nodes if node in found}


def _profile(subject: Subject, node: Node) -> str:
    """The properties on which a refusal may depend: attributes, types, ranks, and signs of short lists."""

    def operand(name: str) -> object:
        value = subject.values.get(name)
        if not isinstance(value, np.ndarray):
            return name
        listed = is_signed(value.dtype) and value.size <= 8
        origin = subject.is_constant(name), name in subject.graph.constants
        return value.dtype, value.ndim, origin, np.sign(value).tolist() if listed else None

    attrs = id(node) if node.subgraphs else dict(node.attrs)
    return repr((node.operator, attrs, list(map(operand, node.inputs)), len(node.outputs)))
