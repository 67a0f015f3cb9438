"""Give a case other sizes, and bring along what must agree with them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from corpus.cycles import cycle_of
from corpus.dtypes import FLOAT32, UINT8
from corpus.graph import Array, Graph, Node, TensorType
from corpus.microsoft import ms
from corpus.operators import names_axes
from fuzz.graphs.bodies import loosened
from fuzz.graphs.cut import Draft
from fuzz.graphs.editing import (
    Knob,
    leaves,
    map_data,
    mapped,
    resize_all,
    resized,
    turn_all,
    with_node,
    with_values,
)


def with_sizes(draft: Draft, sizes: Mapping[int, int]) -> Draft:
    """Each of these sizes changes in every tensor and parameter. Data that is a cycle stays one."""

    def changed(array: Array) -> Array:
        if (cycle := cycle_of(array)) is None:
            return resize_all(dict(sizes), array)
        return np.resize(cycle, [sizes.get(each, each) for each in array.shape])

    return with_parameters(map_data(draft, changed), sizes)


def with_parameters(draft: Draft, sizes: Mapping[int, int]) -> Draft:
    """Change these sizes in the shapes and attributes of a case whose tensors have the new sizes already."""

    def turned(knob: Knob) -> list[int]:
        keeps = names_axes(knob.name) or knob.name in ("block_size", "bits")
        return knob.values if keeps else [sizes.get(each, each) for each in knob.values]

    return refitted(turn_all(draft, turned))


def refitted(draft: Draft) -> Draft:
    """Mend the operands whose sizes or values follow from the others, which a blind edit breaks."""
    for index, node in enumerate(draft.graph.nodes):
        if node.operator in _REFITS:
            draft = _REFITS[node.operator](draft, draft.graph.nodes[index], leaves(draft))
    return draft


def _filled(shape: tuple[int, ...], array: Array) -> Array:
    cycle = cycle_of(array)
    return np.resize(array if cycle is None else cycle, shape)


def _packed_weights(draft: Draft, node: Node, arrays: Mapping[str, Array]) -> Draft:
    a, b, scales, zeros, _, bias = (*node.inputs, "", "", "")[:6]
    block_size, bits = node.attrs.get("block_size", 0), node.attrs.get("bits", 4)
    if b not in arrays or arrays[b].ndim != 3 or min(block_size, bits) < 1:
        return draft
    inner = arrays[a].shape[-1] if a in arrays and arrays[a].ndim else node.attrs.get("K", 1)
    columns, blocks = len(arrays[b]), -(-inner // block_size)
    is_packed = zeros in arrays and arrays[zeros].dtype == UINT8
    shapes = {b: (columns, blocks, block_size * bits // 8), scales: (columns, blocks), bias: (columns,)}
    shapes[zeros] = (columns, -(-blocks * bits // 8) if is_packed else blocks)
    draft = with_node(draft, node, replace(node, attrs={**node.attrs, "K": inner, "N": columns}))
    return mapped(draft, {name: partial(_filled, shape) for name, shape in shapes.items() if name in arrays})


def _lengths(draft: Draft, node: Node, arrays: Mapping[str, Array]) -> Draft:
    """The sequence lengths of a GroupQueryAttention fit its batch, its new tokens and its past.

    The total length is that of the past and the new tokens, unless the past is a buffer with room for both.
    """
    q, _, _, past, _, ends, total = (*node.inputs, *[""] * 7)[:7]
    if not arrays.keys() >= {q, ends, total, past} - {""} or arrays[q].ndim != 3:
        return draft
    batch, length, _ = arrays[q].shape
    kept = arrays[past].shape[-2] if past and arrays[past].ndim == 4 else 0
    stated = int(arrays[total].max())
    longest = stated if length <= stated <= kept else kept + length
    last = np.resize(arrays[ends], batch).clip(max=longest - 1)
    last[last == last.max(initial=0)] = longest - 1
    return with_values(draft, {ends: last, total: np.full_like(arrays[total], longest)})


def _scales(draft: Draft, node: Node, arrays: Mapping[str, Array]) -> Draft:
    """One for each block, or else for each position on the axis."""
    x, axis, block_size = (
        arrays.get(node.inputs[0]),
        node.attrs.get("axis", 1),
        node.attrs.get("block_size", 0),
    )
    if x is None or block_size < 0:
        return draft
    shape: tuple[int, ...] = ()
    if -x.ndim <= axis < x.ndim:
        blocks = [
            -(-size // (block_size or 1)) if at == axis % x.ndim else size for at, size in enumerate(x.shape)
        ]
        shape = tuple(blocks) if block_size else (x.shape[axis],)
    names = [name for name in node.inputs[1:] if name in arrays and arrays[name].ndim]
    return mapped(draft, dict.fromkeys(names, partial(_filled, shape))) if names else draft


def _directions(draft: Draft, node: Node, arrays: Mapping[str, Array]) -> Draft:
    """The weights of a recurrent node have a row for each direction, and its states follow the layout."""
    x, w, r, bias, lengths, *states, peepholes = (*node.inputs, *[""] * 8)[:8]
    if not arrays.keys() >= {x, w, r} or any(arrays[name].ndim != 3 for name in (x, w, r)):
        return draft
    count, is_batch_first = 1 + (node.attrs.get("direction") == "bidirectional"), node.attrs.get("layout")
    batch, hidden = arrays[x].shape[0 if is_batch_first else 1], arrays[r].shape[2]
    shapes = {name: (count, *arrays[name].shape[1:]) for name in (w, r, bias, peepholes) if name in arrays}
    shapes |= dict.fromkeys(states, (batch, count, hidden) if is_batch_first else (count, batch, hidden))
    shapes[lengths] = (batch,)
    if count < len(arrays[w]) and (activations := node.attrs.get("activations")):
        halved = {**node.attrs, "activations": activations[: len(activations) // 2]}
        draft = with_node(draft, node, replace(node, attrs=halved))
    stale = {name: shape for name, shape in shapes.items() if name in arrays and arrays[name].shape != shape}
    return mapped(draft, {name: partial(_filled, shape) for name, shape in stale.items()}) if stale else draft


def _caches(draft: Draft, node: Node, arrays: Mapping[str, Array]) -> Draft:
    """The cosines and sines of a RotaryEmbedding have a column for each pair that it rotates."""
    x, names = arrays.get(node.inputs[0]), node.inputs[2:4] if node.domain else node.inputs[1:3]
    if x is None or not x.ndim or not arrays.keys() >= {*names}:
        return draft
    heads = max(node.attrs.get("num_heads", 1), 1) if x.ndim == 3 else 1
    columns = (node.attrs.get("rotary_embedding_dim") or x.shape[-1] // heads) // 2
    stale = [name for name in names if columns > 0 and arrays[name].shape[-1:] not in ((), (columns,))]
    changes = {name: partial(resized, sizes={arrays[name].ndim - 1: columns}) for name in stale}
    return mapped(draft, changes) if stale else draft


def _computed_operands(draft: Draft, node: Node) -> dict[str, Array]:
    """The values of those operands that other nodes compute, if these can be evaluated."""
    names = draft.graph.producers().keys() & node.inputs
    outputs = dict.fromkeys(sorted(names), TensorType(FLOAT32, None))  # tracing replaces this type
    before = Draft(replace(draft.graph, outputs=outputs), draft.feeds).traced() if names else None
    return {name: before.values[0][name].array() for name in names} if before else {}


def _body_shapes(draft: Draft, node: Node, arrays: Mapping[str, Array]) -> Draft:
    """The body of a Loop or a Scan declares the shapes of its node's operands, and leaves open its own."""
    if not node.subgraphs:
        return draft
    body, skipped = node.attrs["body"], 2 * (node.op == "Loop")
    carried = len(node.inputs) - node.attrs.get("num_scan_inputs", 0)
    axes = dict(enumerate(node.attrs.get("scan_input_axes", ()), carried))
    changed, more_axes, arrays = {}, 0, {**arrays, **_computed_operands(draft, node)}
    for index, (given, (name, kind)) in enumerate(zip(node.inputs, body.inputs.items())):
        if index >= skipped and given in arrays and kind.shape is not None:
            shape = arrays[given].shape
            if index >= carried and -len(shape) <= (axis := axes.get(index, 0)) < len(shape):
                shape = tuple(np.delete(shape, axis).tolist())
            if len(shape) != len(kind.shape) or any(b not in (a, None) for a, b in zip(shape, kind.shape)):
                changed[name] = kind._replace(shape=(None,) * len(shape) if None in kind.shape else shape)
                more_axes = more_axes or len(shape) - len(kind.shape)
    if not changed:
        return draft
    outputs = {name: changed.get(name, kind) for name, kind in body.outputs.items()}
    refit = loosened(replace(body, inputs=body.inputs | changed, outputs=outputs), more_axes)
    return with_node(draft, node, replace(node, attrs={**node.attrs, "body": refit}))


def _branch_shapes(draft: Draft, node: Node, arrays: Mapping[str, Array]) -> Draft:
    attrs = {key: loosened(each) if isinstance(each, Graph) else each for key, each in node.attrs.items()}
    return with_node(draft, node, replace(node, attrs=attrs))


_REFITS: dict[str, Callable[[Draft, Node, Mapping[str, Array]], Draft]] = {
    "QuantizeLinear": _scales,
    "DequantizeLinear": _scales,
    **dict.fromkeys(("RNN", "GRU", "LSTM"), _directions),
    **dict.fromkeys(("Loop", "Scan"), _body_shapes),
    **dict.fromkeys(("RotaryEmbedding", ms("RotaryEmbedding")), _caches),
    "If": _branch_shapes,
    ms("MatMulNBits"): _packed_weights,
    ms("GroupQueryAttention"): _lengths,
}
