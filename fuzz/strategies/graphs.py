"""The strategy for whole cases."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from hypothesis import reject
from hypothesis import strategies as st

from corpus.dtypes import FLOAT32
from corpus.errors import UserError
from corpus.graph import Graph, TensorType
from corpus.proto import invalidity
from corpus.schema import NEWEST_OPSET, OLDEST_OPSET, schema
from fuzz.strategies import fusions, large, operators  # noqa: F401  (they register their strategies)
from fuzz.strategies.blocks import deepen
from fuzz.strategies.builder import Builder, Skip, skip_if
from fuzz.strategies.choices import Source, first_pick
from fuzz.strategies.computed import compute
from fuzz.strategies.dynamic import with_more_inputs
from fuzz.strategies.options import MAX_NODES, Options
from fuzz.strategies.registry import FUSIONS, LARGE, LOW_BIT_FUSIONS, STRATEGIES, Strategy, grow, weighted
from oracles.evaluate import Trace, make_trace
from oracles.value import is_internal

# Most models are exported at opsets 13 to 21, and many optimizer rules stop there. Few compilers load
# the very newest.
_OPSETS = (17, 18, 13, 17, 18, 13, 19, 20, 21, 14, 15, 16, 19, 20, 21, 11, 12, 18, 20, 22, 23)
_EVERY_OPSET = tuple(range(OLDEST_OPSET, NEWEST_OPSET + 1))
# Compilers fold these operators into their neighbours, so they are mixed into most cases.
_GLUE = "Add Cast Concat Expand Identity Mul Pad Reshape Slice Squeeze Transpose Unsqueeze".split()
# On special values, these operators often have a result that is open but has an ordinary answer.
_OPEN = """Abs Add ArgMax ArgMin BitShift Clip CumSum MatMul Max MaxPool Min Mul Neg Pow ReduceMax ReduceMin
    ReduceProd ReduceSum Relu Sign Sub""".split()
FUSION_ODDS, _AIMED_FUSION_ODDS = 0.4, 0.7
_DEEP_ODDS = 0.5  # where the options allow more nodes than usual
_STEPS = (1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 7, 8, 10, 12)


#: Makes a case, or raises `Skip`.
Recipe = Callable[[Source], Trace]


def _read(g: Builder, name: str) -> None:
    """No pass removes these readers, or merges them with many other nodes."""
    ops = [
        op for op in ("Neg", "Abs", "Flatten") if g.pool and g.allows(op) and g.pool[-1].dtype in g.types(op)
    ]
    if ops:
        g.add(op := g.pick(ops), g.pool[-1], axis=0 if op == "Flatten" else None)


_READER = Strategy("reader", (), _read, 1)


class _Menu(NamedTuple):
    operators: list[Strategy]
    glue: list[Strategy]
    fusions: list[Strategy]
    large: list[Strategy]


def _usable(options: Options, opset: int, op: str) -> bool:
    spec = schema(op, opset) if op in options.ops else None
    lacks = frozenset(options.dtypes).isdisjoint
    return spec is not None and not all(map(lacks, spec.input_types + spec.output_types))


@cache
def menu_of(options: Options, opset: int) -> _Menu:
    usable = partial(_usable, options, opset)
    every = weighted(STRATEGIES, usable)
    fused = weighted(FUSIONS | (LOW_BIT_FUSIONS if options.low_bit else {}), usable)
    fused = [e for e in fused if opset <= e.until and (options.whole_layers or e.nodes <= options.max_nodes)]
    return _Menu(every, [each for each in every if each.name in _GLUE], fused, weighted(LARGE, usable))


def check_sizes(options: Options) -> None:
    if options.large_every == 1 and not any(menu_of(options, opset).large for opset in opsets(options)):
        raise UserError(f"--sizes large needs one of these operators: {', '.join(sorted(LARGE))}")


@cache
def opsets(options: Options) -> tuple[int, ...]:
    """The opsets in which there is something to generate, repeated by weight."""
    candidates = (options.opset,) if options.opset else _OPSETS + _EVERY_OPSET
    candidates = tuple(each for each in candidates if options.opsets is None or each in options.opsets)
    found = tuple(opset for opset in candidates if any(_usable(options, opset, op) for op in STRATEGIES))
    if not found:
        reasons = []
        for op in sorted(options.ops & STRATEGIES.keys()):
            specs = {opset: spec for opset in _EVERY_OPSET if (spec := schema(op, opset))}
            chosen = [spec for opset, spec in specs.items() if opset in candidates]
            taken = {
                t.name for spec in chosen for types in spec.input_types + spec.output_types for t in types
            }
            at = f" at opset {options.opset}" if options.opset else ""
            exists = f"{op} exists at opsets {min(specs)} to {max(specs)}, not{at}"
            reasons.append(f"{op} takes only {', '.join(sorted(taken))}{at}" if chosen else exists)
        more = [f"and {len(reasons) - 3} more operators do not fit either"] if len(reasons) > 3 else []
        cause = "; ".join(reasons[:3] + more) or "the options leave no operator that computes anything"
        raise UserError(f"nothing to generate: {cause}")
    return found


def traces(options: Options, is_large: bool | None = None) -> st.SearchStrategy[Trace]:
    return strategy_of(partial(graph, options=options, is_large=is_large))


@st.composite
def strategy_of(draw: st.DrawFn, recipe: Recipe) -> Trace:
    try:
        return recipe(draw)
    except Skip:
        reject()


def _hinted(strategies: Sequence[Strategy], aim: str) -> list[Strategy]:
    """A pass is often named after the operators that it matches, or after what it makes of them."""
    letters = re.sub("[^a-z]", "", aim.lower())

    def count(each: Strategy) -> int:
        words = {*each.name.lower().split("_"), *(op.rpartition(".")[2].lower() for op in each.ops)}
        return sum(len(word) > 2 and word in letters for word in words)

    return [each for each in strategies for _ in range(count(each) ** 2)]


@cache
def _aimed_menu(options: Options, opset: int, aim: str) -> _Menu:
    menu = menu_of(options, opset)
    single, fused = (_hinted(each, aim) or each for each in (menu.operators, menu.fusions))
    return menu._replace(operators=single, fusions=fused)


def graph(draw: Source, options: Options, is_large: bool | None = None, aim: str = "") -> Trace:
    """Whether the case `is_large` is drawn, unless it is given. `aim` names a pass to guess at."""
    opset = first_pick(draw, opsets(options))
    g = Builder(draw, options, opset, compute)
    menu = _aimed_menu(options, opset, aim) if aim and g.chance(0.6) else menu_of(options, opset)
    if is_large is None:
        is_large = bool(options.large_every) and not g.below(options.large_every or 1)
    if is_large and menu.large:
        return _large(g, menu)
    # Each case uses only a few operators (swarm testing), so that any two are neighbours often enough.
    swarm = g.picks(menu.operators, g.integer(1, 4))
    if menu.glue:
        swarm += g.picks(menu.glue, g.pick((0, 1, 1, 2)))
    plan = [swarm] * g.pick(_STEPS)
    if g.keeps_open and (opening := [each for each in menu.operators if each.name in _OPEN]):
        plan = [opening, opening, *plan[:2]]
    if menu.fusions and g.chance(_AIMED_FUSION_ODDS if aim else FUSION_ODDS):
        if g.chance(0.5):  # which is the only type that many passes take
            g.dtype = FLOAT32 if FLOAT32 in options.dtypes else g.dtype
        # Many passes spare a node whose result is an output, so a fusion usually gets a reader.
        after = plan[: g.pick((0, 1, 1, 2))] if g.chance(0.5) else [[_READER]]
        plan = [*plan[: g.pick((0, 0, 1, 2))], [g.pick(menu.fusions)], *after]
    if options.max_nodes > MAX_NODES and g.chance(_DEEP_ODDS):
        deepen(g, swarm, g.integer(MAX_NODES, options.max_nodes))
    for step in plan:
        if g.room:
            grow(g, step)
    for _ in range(8):
        if all(node.operator == "Constant" for node in g.nodes):
            grow(g, menu.operators)
    return with_more_inputs(g, finished(g))


def _large(g: Builder, menu: _Menu) -> Trace:
    """One large node, and often a reader that a compiler may fuse into its kernel."""
    g.most_elements, g.computed_odds = 2 * large.MOST_ELEMENTS, 0
    grow(g, menu.large)
    if g.pool and g.pool[-1].value.is_float and g.room and g.chance(0.3):
        with suppress(Skip), g.attempt():
            g.add(g.pick(("Relu", "Neg", "Transpose")), g.pool[-1])
    return finished(g)


def finished(g: Builder) -> Trace:
    """Chooses the outputs. Intermediate values are seldom among them, since that prevents their fusion."""
    skip_if(all(node.operator == "Constant" for node in g.nodes), "no node could be added")
    read = {name for node in g.nodes for name in node.reads}
    exposed = g.pick((0, 0, 0, 0, 0, 0.3, 0.3, 1))
    made = [name for node in g.nodes if node.operator != "Constant" for name in node.outputs if name]
    outputs = [name for name in made if name not in read or g.chance(exposed)]
    outputs = [name for name in outputs if not is_internal(g.values[name])]
    graph = Graph(
        tuple(g.nodes),
        {name: TensorType.of(array) for name, array in g.inputs.items()},
        g.constants,
        {name: TensorType(g.values[name].dtype, None) for name in outputs},
        g.opset,
    ).pruned()
    values = {name: g.values[name] for name in (*graph.inputs, *graph.constants, *graph.producers())}
    trace = make_trace(graph, [g.inputs], [values])
    # Shape inference has faults of its own. In an Einsum, it broadcasts 1 against an unknown size to 1.
    skip_if(not outputs or invalidity(trace.case.model), "the model is not valid")
    return trace
