"""What the minimizer asks about a candidate before it runs it, and before it accepts it."""

from collections.abc import Mapping

import numpy as np

from corpus.failure import Failure
from corpus.graph import Graph, Node
from corpus.proto import invalidity
from fuzz.graphs.cut import Draft
from fuzz.graphs.resizing import refitted
from fuzz.grouping.sites import is_detailed
from fuzz.minimize.nodes import has_unknown_input, hides_sizes
from oracles.evaluate import Trace

_SAME_WORDS = 0.8  # the share of its words that an error keeps if it only quotes less of the case


def _containers(trace: Trace) -> int:
    return sum(bool(node.subgraphs) for node in trace.graph.walk())


def _is_literal(trace: Trace) -> bool:
    return trace.graph.operators() == ["Identity"] and not trace.graph.inputs


def is_barer(candidate: Trace, best: Trace) -> bool:
    """Whether the candidate has lost a node that changes the words of an error, and not its cause.

    An error within a subgraph is worded as its container's, and a misread constant as its reader's. A node
    that fails on unknown sizes may fail in another way once those are an input's.
    """
    is_uncovered = _containers(candidate) < _containers(best) or _is_literal(candidate)
    return is_uncovered or (has_unknown_input(candidate) and hides_sizes(best))


def has_blank_output(trace: Trace) -> bool:
    """An output with no decided element still has a decided shape, but it makes a poor example."""
    return any(each.value.size and each.undecided.all() for each in trace.case.expected[0].values())


def says_it_shorter(new: Failure, old: Failure) -> bool:
    """A message may repeat its complaint for each node that is at fault, or quote the nodes before it."""
    ours, theirs = ({*each.signature.split()} for each in (new, old))
    is_alike = (new.stage, new.place) == (old.stage, old.place) and is_detailed(new.signature)
    return is_alike and ours <= theirs and len(ours) >= _SAME_WORDS * len(theirs)


def mended_trace(draft: Draft) -> Trace | None:
    """Refitted if need be. Only the checker sees a stale shape in a body that never runs."""
    trace = draft.traced()
    if trace and not (_containers(trace) and invalidity(trace.case.model)):
        return trace
    return mended.traced() if (mended := refitted(draft)) is not draft else None


def fingerprint(draft: Draft) -> int:
    """Equal for equal drafts. Many edits give the same draft, and each evaluation is costly."""

    def flat(value: object) -> object:
        if isinstance(value, np.ndarray):
            return value.dtype, value.shape, value.tobytes()
        if isinstance(value, Graph):
            return flat((value.nodes, value.inputs, value.constants, value.outputs))
        if isinstance(value, Node):
            return value.operator, value.inputs, value.outputs, value.name, flat(value.attrs)
        if isinstance(value, Mapping):
            return flat(list(value.items()))
        # As text, since -1 and -2 have the same hash.
        return tuple(map(flat, value)) if isinstance(value, list | tuple) else str(value)

    graph = draft.graph.pruned()
    feeds = [[feed[name] for name in graph.inputs] for feed in draft.feeds]
    # The model's own outputs get their types when it is traced, unlike those of a body.
    return hash(flat((graph.nodes, graph.inputs, graph.constants, list(graph.outputs), feeds)))
