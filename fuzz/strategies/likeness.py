"""The strategy for `--like`: a connected part of a model, with new values, and often one thing changed."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from corpus.dtypes import BOOL, is_float
from corpus.errors import UserError
from corpus.graph import MAX_ELEMENTS, Array, Graph, Node, TensorType
from corpus.schema import schema
from fuzz.graphs.cut import Draft, with_leaves
from fuzz.graphs.editing import is_flag, knobs, turned, with_node
from fuzz.graphs.resizing import with_parameters
from fuzz.strategies.builder import EDGES, Builder, Skip, Tensor
from fuzz.strategies.choices import Source, first_pick
from fuzz.strategies.computed import compute
from fuzz.strategies.contents import STYLES, between, contents, sparse
from fuzz.strategies.disturb import idle
from fuzz.strategies.dynamic import with_more_inputs
from fuzz.strategies.graphs import Recipe, finished, menu_of
from fuzz.strategies.options import Options
from fuzz.strategies.registry import grow
from fuzz.strategies.skeleton import Blank, Skeleton
from oracles.evaluate import Trace

# A larger tensor, such as a table of words, has its longest axis halved until it fits.
MOST_ELEMENTS = 2_500_000
_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)  # an exported attention block has about 20 nodes
_MASKED = 10_000  # a mask is often the lowest float instead, but a sum with that has no error bound
_CHANGES = ("nothing", "nothing", "size", "size", "attribute", "neighbour", "neighbour")


class _Source:
    """The nodes of a skeleton that the options allow. Those of repeated layers form one group."""

    def __init__(self, skeleton: Skeleton, options: Options) -> None:
        types = {*options.dtypes, *options.low_bit}
        self.skeleton = skeleton
        self.allowed = {
            node
            for node in skeleton.nodes
            if node.operator in options.ops
            and types.issuperset(skeleton.tensors[name].dtype for name in node.outputs if name)
        }
        groups: dict[object, list[Node]] = {}
        for node in skeleton.nodes:
            if node in self.allowed and not skeleton.is_helper(node):
                shapes = tuple(skeleton.tensors[name].shape for name in node.reads)
                groups.setdefault((node.operator, shapes), []).append(node)
        self.groups = list(groups.values())
        blocks = (skeleton.block(group[0], min(_COUNTS[-1], options.max_nodes)) for group in self.groups)
        self.blocks = [each for each in blocks if each and self.allowed.issuperset(each)]
        self.operators = {node.operator for node in self.allowed}

    def part(self, g: Builder, most: int) -> list[Node]:
        """Grow from one node or from a whole block, and add the nodes that prepare its shapes and weights."""
        skeleton, chosen = self.skeleton, list[Node]()
        waiting, count = [g.pick(g.pick(self.groups))], g.pick(_COUNTS)
        if self.blocks and g.chance(0.4):
            waiting = list(g.pick(self.blocks))
            count = len(waiting) + g.pick((0, 0, 2, 6))
        reader_odds, first = g.pick((0, 0, 0.3, 1)), len(waiting) if g.chance(0.4) else count
        while waiting and len(chosen) < min(count, most):
            chosen.append(node := waiting.pop(0 if len(chosen) < first else g.below(len(waiting))))
            near = [skeleton.producers[name] for name in node.reads if name in skeleton.producers]
            if g.chance(reader_odds):
                near += [each for name in node.outputs for each in skeleton.readers.get(name, ())]
            for each in near:
                if each in self.allowed and not skeleton.is_helper(each) and each not in (*chosen, *waiting):
                    waiting.append(each)
        with_shapes, with_weights = g.chance(0.3), g.chance(0.8)
        for node in chosen:  # which grows meanwhile
            for name in node.reads:
                helper, is_shape = skeleton.producers.get(name), skeleton.tensors[name].values is not None
                is_wanted = (with_shapes if is_shape else with_weights) and len(chosen) < most
                if (
                    is_wanted
                    and helper in self.allowed
                    and helper not in chosen
                    and skeleton.is_helper(helper)
                ):
                    chosen.append(helper)
        return [node for node in skeleton.nodes if node in chosen]


def parts(options: Options, skeletons: Sequence[Skeleton]) -> Recipe:
    """The first draw picks the model, so the cases of a block share an opset."""
    if "max_nodes" not in options.chosen:
        options = replace(options, max_nodes=2 * _COUNTS[-1])
    sources = [source for each in skeletons if (source := _Source(each, options)).groups]
    if not sources:
        raise UserError("nothing to generate: the backend and the options allow no node of the model")
    return partial(_part, options=options, sources=sources)


def _part(draw: Source, options: Options, sources: Sequence[_Source]) -> Trace:
    source = first_pick(draw, sources)
    skeleton = source.skeleton
    g = Builder(draw, options, skeleton.opset, compute)
    nodes = source.part(g, options.max_nodes)
    shapes = [skeleton.tensors[name].shape for node in nodes for name in (*node.reads, *node.outputs) if name]
    change = g.pick(_CHANGES)
    draft = _filled(g, skeleton, nodes, _capped(shapes, _other_size(g, shapes) if change == "size" else {}))
    trace = (_other_attribute(g, draft) if change == "attribute" else draft).traced()
    if not trace or not trace.case.compared or (trace.case.decided < 0.5 and g.chance(0.7)):
        raise Skip("too little is decided")
    _take_over(g, trace)
    if change == "neighbour":
        _add_neighbour(g, source.operators)
    return with_more_inputs(g, finished(g))


def _other_size(g: Builder, shapes: Sequence[tuple[int, ...]]) -> dict[int, int]:
    """One size changes. Its multiples may go with it, as a hidden size does with the size of a head."""
    sizes = sorted({size for shape in shapes for size in shape if size > 1})
    if not sizes:
        return {}
    old = g.pick(sizes)
    new = g.pick((1, old - 1, old + 1, old // 2, 2 * old, g.pick(EDGES)))
    with_multiples = g.chance(0.5)
    return {size: size // old * new for size in sizes if size == old or (with_multiples and size % old == 0)}


def _capped(shapes: Sequence[tuple[int, ...]], sizes: dict[int, int]) -> dict[int, int]:
    for shape in shapes:
        while math.prod(sizes.get(size, size) for size in shape) > MOST_ELEMENTS:
            longest = max(shape, key=lambda size: sizes.get(size, size))
            sizes[longest] = sizes.get(longest, longest) // 2
    return sizes


def _filled(g: Builder, skeleton: Skeleton, nodes: Sequence[Node], sizes: Mapping[int, int]) -> Draft:
    made = [name for node in nodes for name in node.outputs if name]
    read = dict.fromkeys(name for node in nodes for name in node.reads)
    blanks = {name: skeleton.tensors[name] for name in read if name not in made}
    style = g.pick(("exact",) * 5 + ("like",) * 4 + (g.pick(STYLES),))
    values = {
        name: [_contents(g, blank, tuple(sizes.get(size, size) for size in blank.shape), style)]
        for name, blank in blanks.items()
    }
    fed_odds = g.pick((0, 0, 0, 0.3))
    constant = [
        k for k, v in blanks.items() if v.values is not None or (v.is_constant and not g.chance(fed_odds))
    ]
    outputs = {name: TensorType(skeleton.tensors[name].dtype, None) for name in made if name not in read}
    draft = with_leaves(Draft(Graph(tuple(nodes), {}, {}, outputs, skeleton.opset), [{}]), values, constant)
    return with_parameters(draft, sizes) if sizes else draft


def _contents(g: Builder, blank: Blank, shape: tuple[int, ...], style: str) -> Array:
    """In the `exact` style, long sums of products have few terms, and those are small whole numbers."""
    rng, dtype, (low, high) = g.rng, blank.dtype, blank.span
    if blank.values is not None:
        return blank.values
    if dtype == BOOL and (len(blank.choices) > 1 or not blank.is_constant):
        return np.asarray(rng.random(shape) < 0.5)
    if blank.choices and (blank.is_constant or len(blank.choices) > 1 or not is_float(dtype)):
        most = _MASKED if is_float(dtype) and g.chance(0.8) else np.inf
        return np.asarray(rng.choice(np.clip(blank.choices, -most, most), shape), dtype)
    if not is_float(dtype):
        return between(rng, dtype, shape, low, high)
    if low > 0:  # such as a variance, or the scale of a quantized weight
        powers = np.exp2(rng.integers(round(math.log2(low)), round(math.log2(high)) + 1, shape))
        return powers.astype(dtype) if style == "exact" else between(rng, dtype, shape, low, high)
    if style == "exact":
        terms = math.prod(shape) / max(shape[0], shape[-1]) if blank.is_constant and len(shape) > 1 else 1
        return sparse(rng, dtype, shape, min(0.5, 2 / max(terms, 1)))
    if style == "like":
        return between(rng, dtype, shape, low, high or 1)
    return contents(rng, dtype, shape, style)


def _other_attribute(g: Builder, draft: Draft) -> Draft:
    edits: list[Callable[[], Draft]] = []

    def set_to(node: Node, name: str, *values: object) -> None:
        edits.append(
            lambda: with_node(draft, node, replace(node, attrs={**node.attrs, name: g.pick(values)}))
        )

    def nudged(values: list[int]) -> list[int]:
        if len(values) > 1 and g.chance(0.4):
            return g.shuffled(values)
        at = g.below(len(values))
        return [*values[:at], g.pick((values[at] - 1, values[at] + 1, 0, 1, -1)), *values[at + 1 :]]

    for knob in (each for each in knobs(draft) if each.values and max(map(abs, each.values)) < 2**31):
        edits.append(lambda knob=knob: turned(draft, knob, nudged(knob.values)))  # type: ignore[misc]
    for node in draft.graph.nodes:
        spec = schema(node.operator, draft.graph.opset)
        for name, value in {**spec.defaults, **node.attrs}.items() if spec else ():
            if isinstance(value, float):
                set_to(node, name, 0.5, 2.0, 2.0**-7)
            elif spec and is_flag(spec, name, value):
                set_to(node, name, 1 - value)
    return g.pick(edits)() if edits else draft


def _take_over(g: Builder, trace: Trace) -> None:
    """The strategies of the operators are made for small tensors, so only those can get a neighbour."""
    graph = trace.graph
    g.nodes += graph.nodes
    g.room -= len(graph.nodes)
    g.inputs.update(trace.case.inputs[0])
    g.constants.update(graph.constants)
    g.values.update(trace.values[0])
    names = (*graph.inputs, *graph.producers())
    g.pool += [Tensor(name, g.values[name]) for name in names if g.values[name].size <= MAX_ELEMENTS]
    g.dtype = g.pool[-1].dtype if g.pool else g.dtype


def _add_neighbour(g: Builder, operators: Collection[str]) -> None:
    """Another of the model's operators reads a tensor of the part, or a no-op comes between two nodes."""
    inner = [each for each in g.pool if any(each.name in node.reads for node in g.nodes)]
    if not inner or g.chance(0.6):
        menu = menu_of(g.options, g.opset)
        if g.pool and (swarm := menu.glue + [each for each in menu.operators if each.name in operators]):
            grow(g, swarm)
        return
    x, own = g.pick(inner), list(g.nodes)
    with suppress(Skip), g.attempt():
        y, first = idle(g, x), next(index for index, node in enumerate(own) if x.name in node.reads)
        later = [node.renamed(lambda name: y.name if name == x.name else name) for node in own[first:]]
        g.nodes[:] = own[:first] + g.nodes[len(own) :] + later
