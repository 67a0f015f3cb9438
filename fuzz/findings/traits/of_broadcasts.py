"""The traits that lie in how the operands of one node are broadcast."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from corpus.graph import TensorType
from corpus.operators import BROADCASTING, VARIADIC
from fuzz.findings.traits.of_layers import odd_scale_shape
from fuzz.findings.traits.trait import Trait
from fuzz.graphs.cut import Draft, with_leaves
from fuzz.graphs.editing import leaves, mapped
from fuzz.graphs.queries import dimensions
from fuzz.grouping.causes import BROADCAST, ENLARGING
from fuzz.grouping.conditions import NodeInCase

_Shape = tuple[int, ...]


def _fits(small: _Shape, large: _Shape) -> bool:
    return len(small) <= len(large) and all(a in (1, b) for a, b in zip(small[::-1], large[::-1]))


def _still_dynamic(old: TensorType, new: TensorType) -> TensorType:
    """A dynamic axis stays so, even if it now has the same size in every input set."""
    before, after = old.shape or (), new.shape or ()
    pairs = zip((*after[: len(after) - len(before)], *before), after)
    dims = (f"{a}_{b}" if isinstance(a, str) and isinstance(b, int) else b for a, b in pairs)
    return new._replace(shape=tuple(dims))


def _expanded(at: NodeInCase, shape_for: Callable[[_Shape, _Shape], _Shape]) -> Iterator[Draft]:
    """Operands are expanded to the shape that follows from their own and the result's, in each input set."""
    output = next(filter(None, at.node.outputs))
    results, values = [scope[output].shape for scope in at.trace.values], {}
    for each in (each for each in at.operands if each.tensor in leaves(at.draft)):
        pairs = [(value, shape_for(value.shape, result)) for value, result in zip(each.values, results)]
        grows = any(old.shape != new for old, new in pairs)
        if grows and all(_fits(old.shape, new) for old, new in pairs):
            values[each.tensor] = [np.array(np.broadcast_to(old.array(), new)) for old, new in pairs]
    graph, feeds = with_leaves(at.draft, values, at.graph.constants)
    if values and graph.inputs.keys() == at.graph.inputs.keys():  # or it may pass for lack of a constant
        inputs = {name: _still_dynamic(at.graph.inputs[name], kind) for name, kind in graph.inputs.items()}
        yield Draft(replace(graph, inputs=inputs), feeds)


def _last_axes(count: int, own: _Shape, result: _Shape) -> _Shape:
    return result[-count:] if count >= len(own) else own


def _ones_as(axis: int, own: _Shape, result: _Shape) -> _Shape:
    """The first axis of size 1 gets the size of one of the result's axes."""
    first = (*own, 1).index(1)
    return tuple(result[axis] if index == first else size for index, size in enumerate(own))


def broadcasts(at: NodeInCase) -> Iterator[Trait]:
    """A cure expands the operands to the last axes of the result, or to its batch axes for a MatMul.

    A compiler has separate code for dynamic shapes. So the trait has no cause in a dynamic case, which
    keeps that case from being grouped with one of fixed shapes.
    """
    if len(at.operands) < 2 or any(odd_scale_shape(at)):
        return
    rank = at.trace.values[0][next(filter(None, at.node.outputs))].rank
    cures = [draft for count in range(1, rank + 1) for draft in _expanded(at, partial(_last_axes, count))]
    cures += _expanded(at, lambda own, result: (*result[:-2], *own[-2:]))
    if at.node.op == "Einsum":  # whose ellipsis may stand anywhere
        cures += (draft for axis in range(rank) for draft in _expanded(at, partial(_ones_as, axis)))
    if cures:
        cause = "" if dimensions(at.graph) else BROADCAST
        yield Trait("with broadcasting", "no operand is broadcast", cures, cause=cause, is_spelling=True)


def enlarging_operand(at: NodeInCase) -> Iterator[Trait]:
    """A fused kernel takes the shape of its result from its main input, and not from a scale or a bias."""
    known, after = leaves(at.draft), at.trace.values[0].get(at.node.outputs[0])
    if at.node.op not in BROADCASTING | VARIADIC or len(at.inputs) != 2 or after is None:
        return
    # The main input is the one that is computed, or else the one that is not a constant.
    main, other = sorted(at.inputs, key=lambda each: (each.tensor in known, each.tensor in at.constants))
    before = main.values[0].shape
    if other.tensor in known and before != after.shape:
        shapes = (other.values[0].shape[-len(before) :], before[-1:], ())
        cures = [mapped(at.draft, {other.tensor: partial(np.resize, new_shape=each)}) for each in shapes]
        if main.tensor in known and len(at.draft.feeds) == 1:
            cures.append(mapped(at.draft, {main.tensor: partial(np.broadcast_to, shape=after.shape)}))
        grows = "rank" if len(before) < after.rank else "size"
        phrase = f"with an operand of {at.node.op} that raises the {grows}"
        yield Trait(phrase, f"the {grows} stays as it is", cures, cause=ENLARGING + at.node.op, is_rare=True)
