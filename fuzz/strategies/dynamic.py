"""Name an input dimension, and run the same model at other sizes."""

from dataclasses import replace

from corpus.graph import MAX_ELEMENTS, Feed, TensorType
from corpus.operators import QUANTIZERS
from corpus.proto import invalidity
from fuzz.graphs.editing import resized
from fuzz.graphs.queries import parameters
from fuzz.strategies.builder import Builder
from oracles.evaluate import Trace, evaluate, make_trace
from oracles.value import NoVerdict


def with_more_inputs(g: Builder, static: Trace) -> Trace:
    """Sometimes makes one dimension symbolic, named `n`, and adds input sets at other valid sizes."""
    graph, feed = static.graph, static.case.inputs[0]
    if not g.chance(g.dynamic_odds):
        return static
    fixed = parameters(graph)
    data = {name: array for name, array in feed.items() if name not in fixed and array.ndim and array.size}
    if not data:
        return static
    chosen = g.pick(list(data))
    axis = g.pick((0, g.below(data[chosen].ndim)))
    size = data[chosen].shape[axis]
    # A size of 1 may be there to broadcast, so it is not taken to be the same dimension elsewhere.
    axes = {name: [i for i, dim in enumerate(a.shape) if dim == size > 1] for name, a in data.items()}
    if size == 1 or g.chance(0.3):
        axes = {chosen: [axis]}
    inputs = dict(graph.inputs)
    for name, named in axes.items():
        shape = tuple("n" if i in named else dim for i, dim in enumerate(feed[name].shape))
        inputs[name] = TensorType(feed[name].dtype, shape)
    graph = replace(graph, inputs=inputs)
    feeds, values = [feed], list(static.values)
    for other in dict.fromkeys((size + g.pick((1, 2, size)), size - 1, 1, 0)):
        if other == size or (other == 0 and g.chance(0.5)):
            continue
        changed = {**feed, **{name: resized(feed[name], dict.fromkeys(axes[name], other)) for name in axes}}
        if scope := _valid_at(static, changed):
            feeds.append(changed)
            values.append(scope)
    dynamic = make_trace(graph, feeds, values) if len(feeds) > 1 else static
    return static if dynamic is static or invalidity(dynamic.case.model) else dynamic


def _valid_at(static: Trace, feed: Feed) -> dict | None:
    """Returns the values at these sizes, or None if a static model of these sizes would be rejected."""
    if any(array.size > MAX_ELEMENTS for array in feed.values()):
        return None
    graph = replace(static.graph, inputs={name: TensorType.of(array) for name, array in feed.items()})
    try:
        scope = evaluate(graph, feed)
    except NoVerdict:
        return None
    if any(value.rank != static.values[0][name].rank for name, value in scope.items()):
        return None
    # The reference reads a vector of one scale as a scalar, but a compiler need not if its length varies.
    scales = [name for node in graph.nodes if node.operator in QUANTIZERS for name in node.inputs[1:2]]
    if any((scope[name].size == 1) != (static.values[0][name].size == 1) for name in scales):
        return None
    case = make_trace(graph, [feed], [scope]).case
    return scope if case.decided >= 0.8 * static.case.decided and not invalidity(case.model) else None
