"""Traits of a small case that may trigger its failure, each with the edits that put this to the test.

A condition is proved for every failure while it is minimized, and tells bugs apart. A trait is tried once,
on a finding. Most cases have several, such as a zero among the inputs, and need none of them.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, combinations

import numpy as np

from corpus.dtypes import BOOL, is_float
from corpus.graph import Array
from corpus.operators import IDLE, TYPE_ATTRIBUTES, is_quantizing
from fuzz.graphs.cut import Draft, draft_of, with_leaves
from fuzz.graphs.editing import as_inputs, data_leaves, knobs, leaves, map_data, mapped, resize_all, turn_all
from fuzz.graphs.queries import is_huge
from fuzz.grouping.causes import BROADCAST, CONSTANT_INPUTS, SHARED_OUTPUT
from fuzz.grouping.conditions import Input, NodeInCase, nodes_in
from oracles.evaluate import Trace
from reports.wording import attribute

LONGEST_CHAIN = 3  # nodes; a longer pattern is taken for a fusion
_TINY, _LARGE = 1e-2, 20
_Change = Callable[[Array], Array]


@dataclass(frozen=True)
class Trait:
    """The failure needs the trait if one of its `cures` passes.

    A wrong result may go away by luck when values change. So if there are `controls`, which are other edits
    that keep the trait, one of them must still fail. And none of the `doubts` may, which are further cases
    without it. A trait with a `cause` is only a way to spell the
    model, so its cures must leave the result as it is.
    """

    phrase: str  # for a title
    unless: str  # completes "It passes if"
    cures: Iterable[Draft]
    controls: Iterable[Draft] | None = None
    doubts: Iterable[Draft] = ()
    cause: str = ""


def _constant_inputs(trace: Trace) -> Iterator[Trait]:
    draft = draft_of(trace)
    if not trace.graph.inputs and (first := list(data_leaves(draft))[:1]):
        cures = [as_inputs(draft, first)]
        yield Trait("with only constant inputs", "not all inputs are constants", cures, cause=CONSTANT_INPUTS)


def _shared_output(trace: Trace) -> Iterator[Trait]:
    graph = trace.graph
    read = {name for node in graph.nodes for name in node.reads}
    if read & graph.outputs.keys() and (ends := {k: v for k, v in graph.outputs.items() if k not in read}):
        cures = [Draft(replace(graph, outputs=ends), trace.case.inputs)]
        phrase = "with an intermediate that is also an output"
        yield Trait(phrase, "no intermediate is an output", cures, cause=SHARED_OUTPUT)


def _fixed(draft: Draft, names: Iterable[str]) -> Draft:
    values = {name: [feed[name] for feed in draft.feeds] for name in names}
    return with_leaves(draft, values, values)


def _run_time_scalars(trace: Trace) -> Iterator[Trait]:
    """A fusion may take the numbers in its pattern for constants."""
    draft = draft_of(trace)
    scalars = [name for name in trace.graph.inputs if not draft.feeds[0][name].ndim]
    if 0 < len(scalars) < len(trace.graph.inputs):
        yield Trait("with non-constant scalars", "its scalars are constants", [_fixed(draft, scalars)])


def _run_time_operands(at: NodeInCase) -> Iterator[Trait]:
    first = at.inputs[0].tensor if at.inputs else ""
    for each in at.operands if first not in at.constants else ():
        if each.position in at.spec.optional and each.tensor in at.graph.inputs.keys() - {first}:
            cures = [_fixed(at.draft, [each.tensor])]
            yield Trait(f"with non-constant {each.formal}", f"{each.formal} is a constant", cures)


def _defaults(at: NodeInCase) -> Iterator[Trait]:
    """An importer may have another default than the spec. A count of 0 is left for the kernel to work out."""
    for name, value in at.spec.defaults.items():
        if name not in at.node.attrs:
            cures = [at.edited(attrs={**at.node.attrs, name: value})]
            unless = f"{name}={attribute(name, value)} is given, although that is the default"
            yield Trait(f"with the default {name}", unless, cures, cause=f"default {name}")
            if value == 0 and name.endswith(("_ratio", "_size", "_dim")):
                cures = [at.edited(attrs={**at.node.attrs, name: 2})]
                yield Trait(f"with the default {name}", f"{name} is 2", cures)


def _left_out(at: NodeInCase) -> Iterator[Trait]:
    """A zero point may as well be zero, a threshold often a half, and a condition true."""
    given = {each.position for each in at.inputs}
    if not all(at.node.inputs[-1:]):  # an input named "" at the end is a condition
        return
    for position in sorted(at.spec.optional - at.spec.parameters - given):
        formal, allowed = at.spec.input_name(position), at.spec.input_types[position]
        dtypes = dict.fromkeys(e.values[0].dtype for e in at.inputs if e.values[0].dtype in allowed)
        is_flag = allowed == (BOOL,)
        names = [*at.node.inputs, *[""] * (position + 1 - len(at.node.inputs))]
        names[position] = tensor = f"{formal}_given"
        draft, sets = at.edited(inputs=tuple(names)), len(at.draft.feeds)
        values = [np.array(True)] if is_flag else [np.array(n, dtype) for dtype in dtypes for n in (0, 0.5)]
        cures = [with_leaves(draft, {tensor: [each] * sets}, [tensor]) for each in values]
        yield Trait(f"with no {formal}", f"{formal} is given", cures, cause="" if is_flag else f"no {formal}")


def _parities(at: NodeInCase) -> Iterator[Trait]:
    for name in sorted(at.spec.required - TYPE_ATTRIBUTES):
        if isinstance(value := at.node.attrs.get(name), int) and value > 1:
            cure, control = (at.edited(attrs={**at.node.attrs, name: value + step}) for step in (1, 2))
            own, other = ("odd", "even") if value % 2 else ("even", "odd")
            yield Trait(f"with an {own} {name}", f"{name} is {other}", [cure], [control])


def _broadcasts(at: NodeInCase) -> Iterator[Trait]:
    """A cure gives the operands the last axes of the first one or of the result, or only its batch axes."""

    def expanded(shape_for: Callable[[Array], tuple[int, ...]]) -> Iterator[Draft]:
        changes = {
            name: partial(np.broadcast_to, shape=shape)
            for name, array in arrays.items()
            if (shape := shape_for(array)) != array.shape and _fits(array.shape, shape)
        }
        return iter([mapped(at.draft, changes)] if changes else [])

    known = leaves(at.draft)
    arrays = {each.tensor: known[each.tensor] for each in at.operands if each.tensor in known}
    result = next(at.trace.values[0][name] for name in at.node.outputs if name).shape
    shapes = [result[axis:] for axis in reversed(range(len(result)))]
    cures = [draft for shape in shapes for draft in expanded(partial(_or_own, shape))]
    cures += expanded(lambda array: (*result[:-2], *array.shape[-2:]))
    if len(arrays) > 1 and len(at.draft.feeds) == 1 and cures:
        yield Trait("with broadcasting", "no operand is broadcast", cures, cause=BROADCAST)


def _or_own(shape: tuple[int, ...], array: Array) -> tuple[int, ...]:
    return shape if len(shape) >= array.ndim else array.shape


def _fits(small: tuple[int, ...], large: tuple[int, ...]) -> bool:
    return len(small) <= len(large) and all(a in (1, b) for a, b in zip(small[::-1], large[::-1]))


def _spread(array: Array) -> Array:
    return array + np.arange(array.size).reshape(array.shape) / (array.size if is_float(array.dtype) else 1)


def _to_one(array: Array) -> Array:
    return array / np.abs(array).max()


def _kinds_of_value(array: Array) -> Iterator[tuple[str, _Change, _Change]]:
    """What is special in the values, the most telling first, with a cure and a control for each."""
    sizes = np.abs(array)
    if is_float(array.dtype):
        if 0 < sizes.max() < _TINY:
            yield "values near zero", _to_one, lambda x: x * 1.5
        if (array % 1 == 0.5).any():
            yield "values halfway between two integers", lambda x: x + 0.125, lambda x: x + 2 * np.sign(x)
    if (array < 0).any():
        yield "negative values", np.abs, lambda x: x + np.sign(x)
    if is_float(array.dtype) and sizes.max() >= _LARGE:
        yield "large values", _to_one, lambda x: x * 1.5
    if len(np.unique(array)) < array.size:
        yield "equal values", _spread, lambda x: x + 1
    if (array == 0).any():
        yield "zeros", lambda x: np.where(x, x, sizes.max() + 1), lambda x: x * 2


def _changed(at: NodeInCase, change: _Change, *inputs: Input) -> list[Draft]:
    def typed(array: Array) -> Array:
        return np.asarray(change(array)).astype(array.dtype)

    return [mapped(at.draft, {each.tensor: typed for each in inputs})]


def _plain_operands(at: NodeInCase) -> dict[str, tuple[Input, Array]]:
    """Those whose values can be changed, and are not already a condition."""
    known = data_leaves(at.draft)
    return {
        each.tensor: (each, array)
        for each in at.operands
        if (array := known.get(each.tensor)) is not None
        and array.size
        and array.dtype != BOOL
        and not is_huge(array, array.dtype).any()
    }


def _thresholds(at: NodeInCase) -> Iterator[Trait]:
    """How an optional number, such as the maximum of a Clip, compares with the other operands."""
    operands = list(_plain_operands(at).values())
    for (one, first), (other, second) in reversed(list(combinations(operands, 2))):
        if first.dtype != second.dtype or second.size > 1 or other.position not in at.spec.optional:
            continue
        both = _changed(at, lambda x: x + 1, one, other)
        if (first == second.item()).any():
            cures = [draft for step in (-1, 1) for draft in _changed(at, partial(np.add, step), other)]
            yield Trait(f"with {one.formal} equal to {other.formal}", "they differ", cures, both)
        elif first.size == 1 and first.item() > second.item() and one.position in at.spec.optional:
            cures = _changed(at, partial(np.add, first.item() - second.item() + 1), other)
            yield Trait(f"with {one.formal} above {other.formal}", "it is below", cures, both)


def _ordinary(rng: np.random.Generator, array: Array) -> Array:
    """Distinct positive values of a modest size."""
    ranks = rng.permutation(array.size).reshape(array.shape)
    values = 0.2 + (ranks + rng.random()) / array.size if is_float(array.dtype) else ranks + 1
    return np.asarray(values).astype(array.dtype)


def _values(at: NodeInCase) -> Iterator[Trait]:
    operands, rng = _plain_operands(at), np.random.default_rng(0)
    names = [name for name, (each, _) in operands.items() if not each.formal.startswith(("ind", "position"))]
    ordinary = [mapped(at.draft, dict.fromkeys(names, partial(_ordinary, rng))) for _ in range(3)]
    for each, array in map(operands.__getitem__, names):
        for words, cure, control in _kinds_of_value(array):
            phrase = f"with {words} in {each.formal}" if each.position else f"on {words}"
            edits = _changed(at, cure, each), _changed(at, control, each)
            yield Trait(phrase, f"{each.tensor} has no {words}", *edits, doubts=ordinary)


def _single_element(at: NodeInCase) -> Iterator[Trait]:
    """A lone value has no variance."""
    arrays = data_leaves(at.draft).values()
    if arrays and all(each.size == 1 and each.ndim for each in arrays):
        equal = map_data(at.draft, partial(resize_all, {1: 2}))
        distinct = [map_data(equal, lambda x: _spread(x).astype(x.dtype))]
        yield Trait("on values that are all equal", "the values differ", distinct, [equal])
        yield Trait("on a single element", "there are more elements", [equal], doubts=distinct)


def _inner_axes(trace: Trace) -> Iterator[Trait]:
    """A fused kernel mostly works along the last axis."""
    draft = draft_of(trace)
    last = {-1, *(each.ndim - 1 for each in list(data_leaves(draft).values())[:1])}
    if any(knob.name in ("axis", "axes") and set(knob.values) - last for knob in knobs(draft)):
        cure = turn_all(draft, lambda knob: [-1] if knob.name in ("axis", "axes") else knob.values)
        yield Trait("along another axis than the last", "it works along the last axis", [cure])


def _unrelated_inputs(trace: Trace) -> Iterator[Trait]:
    """A fusion for x * sigmoid(x) may also match y * sigmoid(x)."""
    draft, graph = draft_of(trace), trace.graph
    reader = {name: node for node in reversed(graph.nodes) for name in node.inputs}
    for one, other in combinations([name for name in reversed(reader) if name in graph.inputs], 2):
        if graph.inputs[one] == graph.inputs[other] and reader[one] is not reader[other]:
            nodes = (
                replace(node, inputs=tuple(one if name == other else name for name in node.inputs))
                for node in graph.nodes
            )
            phrase = f"with different inputs to {reader[one].op} and {reader[other].op}"
            # With other values in one of them, it must still fail.
            control = mapped(draft, {other: lambda x: x + np.ones((), x.dtype)})
            cure = Draft(replace(graph, nodes=tuple(nodes)), draft.feeds)
            yield Trait(phrase, f"{other} is replaced by {one}", [cure], [control])


def traits(trace: Trace) -> Iterator[Iterable[Trait]]:
    """In groups. One trait of a group is enough, since the others would say the same in other words."""
    nodes = [at for node, at in nodes_in(trace).items() if node.op not in (*IDLE, "Shape")]
    yield chain(_constant_inputs(trace), _shared_output(trace))
    yield chain(*map(_run_time_operands, nodes))
    if len(nodes) > 1 and not any(is_quantizing(at.node.op) for at in nodes):
        yield _unrelated_inputs(trace)
    if len(nodes) > LONGEST_CHAIN:
        yield from (_run_time_scalars(trace), _inner_axes(trace))
    for at in nodes * (len(nodes) == 1):
        yield from (_defaults(at), _left_out(at), _parities(at))
        if not is_quantizing(at.node.op):  # where any edit of a value changes what is rounded
            yield chain(_broadcasts(at), _thresholds(at), _single_element(at), _values(at))
