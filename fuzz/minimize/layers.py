"""Candidates for the layers whose sizes and values depend on each other, so that none can shrink alone."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from corpus.failure import Failure
from fuzz.graphs.cut import Draft
from fuzz.graphs.editing import leaves, mapped, resized, with_values, without_attribute
from fuzz.grouping.conditions import NodeInCase, nodes_in
from oracles.evaluate import Trace

#: The operands whose last axis has the elements of all heads, unless they have an axis for the heads.
_OF_QUERIES = ("Q", "query", "weights", "weight", "bias", "head_sink")
_OF_KEYS = ("K", "V", "key", "value")


def _with_heads(at: NodeInCase, fewer: Mapping[int, int]) -> Draft:
    """`fewer` has the new number of heads for each present one."""
    attrs = dict(at.node.attrs)
    queries = attrs.get("q_num_heads") or attrs["num_heads"]
    keys = attrs.get("kv_num_heads", queries)
    changes = {}
    for each in (each for each in at.operands if each.tensor in leaves(at.draft)):
        shape, counts = each.values[0].shape, [keys if each.formal in _OF_KEYS else queries]
        if each.formal == "query" and not any(at.node.inputs[1:2]):  # packed with keys and values
            counts += [keys, keys]
        if len(shape) > 3 and shape[-3] in fewer:
            changes[each.tensor] = partial(resized, sizes={len(shape) - 3: fewer[shape[-3]]})
        elif 0 < len(shape) <= 3 and each.formal in (*_OF_QUERIES, *_OF_KEYS):
            size = shape[-1] // sum(counts) * sum(fewer[count] for count in counts)
            changes[each.tensor] = partial(resized, sizes={len(shape) - 1: size})
    attrs |= {name: fewer[count] for name, count in attrs.items() if name.endswith("num_heads")}
    if sizes := attrs.get("qkv_hidden_sizes"):
        attrs["qkv_hidden_sizes"] = [each // queries * fewer[queries] for each in sizes]
    return mapped(at.edited(attrs=attrs), changes)


def heads(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """One head, then two for the queries and one for the keys, and then two for each."""
    for at in nodes_in(trace).values():
        counts = {count for name, count in at.node.attrs.items() if name.endswith("num_heads")}
        has_query_heads = at.node.attrs.keys() & {"q_num_heads", "num_heads"} and min(counts) > 0
        if at.node.op.endswith("Attention") and has_query_heads:
            for keys, queries in ((1, 1), (1, 2), (2, 2)):
                yield _with_heads(at, {min(counts): keys, max(counts): queries})


def whole_region(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """A RoiAlign of one region, which is all of one small image. It needs no spatial_scale."""
    for at in nodes_in(trace).values():
        if at.node.op == "RoiAlign" and leaves(at.draft).keys() >= {*at.node.inputs}:
            plain = at.edited(attrs=without_attribute(at.node, "spatial_scale").attrs)
            for height, width in ((1, 1), (1, 4), (4, 4)):
                image = np.arange(1, height * width + 1).reshape(1, 1, height, width) ** 2
                arrays = image, np.array([[0, 0, width, height]]), np.zeros(1)
                yield with_values(plain, dict(zip(at.node.inputs, arrays)))


def fewer_parts(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """A Split without one of the parts that nothing reads, and without the data of that part."""
    used = {*trace.graph.outputs, *(name for node in trace.graph.nodes for name in node.reads)}
    for at in nodes_in(trace).values():
        node = at.node
        if node.op != "Split" or len(at.inputs) != 2 or not leaves(at.draft).keys() >= {*node.inputs}:
            continue
        sizes, axis = at.inputs[1].values[0].array(), node.attrs.get("axis", 0)
        for index, name in enumerate(node.outputs if len(sizes) > 2 and len(trace.values) == 1 else ()):
            if name not in used:
                part = np.s_[sizes[:index].sum() : sizes[: index + 1].sum()]
                cuts = partial(np.delete, obj=part, axis=axis), partial(np.delete, obj=index)
                outputs = node.outputs[:index] + node.outputs[index + 1 :]
                yield mapped(at.edited(outputs=outputs), dict(zip(node.inputs, cuts)))


def plain_unpooling(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """A MaxUnpool of one element, whose indices and output_shape fit its window."""
    for at in nodes_in(trace).values():
        if at.node.op == "MaxUnpool" and leaves(at.draft).keys() >= {*filter(None, at.node.inputs)}:
            arrays = np.ones((1, 1, 1)), np.zeros((1, 1, 1)), np.array([1, 1, 2])
            values = {name: array for name, array in zip(at.node.inputs, arrays) if name}
            yield with_values(at.edited(attrs={"kernel_shape": [2]}), values)
