"""The traits in which a layer differs from what exporters write. All of them are rare.

The minimizer has no reason to remove them: to it, weights that are inputs are plainer than constant ones.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from corpus.dtypes import LOW_BIT, is_float
from corpus.operators import BUILT_ON, VARIADIC, is_weight
from fuzz.findings.traits.trait import Trait
from fuzz.graphs.cut import with_leaves
from fuzz.graphs.editing import as_constants, leaves, mapped, resized, with_node
from fuzz.graphs.resizing import with_sizes
from fuzz.grouping.causes import BROADCAST
from fuzz.grouping.conditions import NodeInCase
from reports.wording import listed

_rare = partial(Trait, is_rare=True)
_MOST_NAMES = 2  # of operands, in a title


def run_time_weights(nodes: list[NodeInCase]) -> Iterator[Trait]:
    """A kernel or a fusion may read weights, scales and zero points while it is built."""
    operands = [(at, each) for at in nodes for each in at.operands if each.tensor in at.graph.inputs]
    data = {each.tensor for at, each in operands if not is_weight(at.node.op, each.formal)}
    weights = [each for at, each in operands if each.tensor not in data]
    names = list(dict.fromkeys(each.tensor for each in weights))
    formals = list(dict.fromkeys(each.formal for each in weights))
    if names and len(names) < len(nodes[0].graph.inputs):
        quantize = all(each.endswith(("_scale", "zero_point")) for each in formals)
        many = "quantization parameters" if quantize else "weights"
        constants = (e.formal for at in nodes for e in at.operands if e.tensor in at.constants)
        fixed = {each for each in constants if is_weight(nodes[0].node.op, each)}
        if max(len(formals), len(fixed)) <= _MOST_NAMES:
            phrase = f"with non-constant {listed(formals)}"
        elif fixed:
            phrase = f"with only some {many} constant"
        else:
            phrase = f"with non-constant {many}"
        unless = f"{listed(names)} {'is a constant' if len(names) == 1 else 'are constants'}"
        yield _rare(phrase, unless, [as_constants(nodes[0].draft, names)])


def mixed_floats(at: NodeInCase) -> Iterator[Trait]:
    """Some operators let a scale or an exponent have another float type than the data."""
    types = {each.formal: each.values[0].dtype for each in at.operands}
    floats = {formal: dtype for formal, dtype in types.items() if is_float(dtype) and dtype not in LOW_BIT}
    if len({*floats.values()}) > 1 and at.node.op != "CastLike":
        first, usual = next(iter(floats.items()))
        other = next(formal for formal, dtype in floats.items() if dtype != usual)
        names = [e.tensor for e in at.operands if e.formal in floats and e.tensor in leaves(at.draft)]
        cures = [
            mapped(at.draft, dict.fromkeys(names, partial(np.asarray, dtype=dtype)))
            for dtype in (usual, floats[other])
        ]
        phrase = f"with {usual} {first} and {floats[other]} {other}"
        yield _rare(phrase, "all floats have one type", cures, counterexamples=cures)


def odd_scale_shape(at: NodeInCase) -> Iterator[Trait]:
    """The scale and the bias of a normalization usually have the shape of the normalized axes."""
    if (
        not at.node.op.endswith(("LayerNormalization", "RMSNormalization"))
        or "axis" not in at.spec.attributes
    ):
        return
    usual = at.inputs[0].values[0].shape[at.node.attrs.get("axis", -1) :]
    if odd := [e for e in at.operands[1:] if e.values[0].shape != usual and e.tensor in leaves(at.draft)]:
        cures = [mapped(at.draft, {each.tensor: partial(np.resize, new_shape=usual) for each in odd})]
        unless = f"{listed([each.formal for each in odd])} has the shape of the normalized axes"
        formal, has_more_axes = odd[0].formal, odd[0].values[0].rank > len(usual)
        phrase = f"a {formal} that has further axes" if has_more_axes else f"a broadcast {formal}"
        yield _rare(f"with {phrase}", unless, cures, cause=BROADCAST)


def odd_padding(at: NodeInCase) -> Iterator[Trait]:
    """Exporters put the odd element of a padding at the end, and no window lies in the padding alone."""
    attrs = at.node.attrs
    if attrs.get("auto_pad") == "SAME_LOWER":
        cures = [at.edited(attrs={**attrs, "auto_pad": "SAME_UPPER"})]
        yield _rare("with auto_pad=SAME_LOWER", "auto_pad is SAME_UPPER", cures)
    weights = [each.values[0].shape[2:] for each in at.operands if each.formal.upper() == "W"]
    if (
        "pads" in attrs
        and "Transpose" not in at.node.op
        and (kernel := attrs.get("kernel_shape", *weights[:1]))
    ):
        most = np.tile((np.array(kernel) - 1) * attrs.get("dilations", 1), 2)
        if (most < attrs["pads"]).any():
            cures = [at.edited(attrs={**attrs, "pads": np.minimum(attrs["pads"], most).tolist()})]
            yield _rare("with pads as wide as the kernel", "each pad is narrower than the kernel", cures)


def one_pixel(at: NodeInCase) -> Iterator[Trait]:
    """A kernel that interpolates may divide by the distance between the first pixel and the last."""
    if BUILT_ON.get(at.node.op) != "interpolation" or at.inputs[0].tensor not in leaves(at.draft):
        return
    if narrow := {
        axis: 3 for axis, size in enumerate(at.inputs[0].values[0].shape) if axis > 1 and size == 1
    }:
        wider = mapped(at.draft, {at.inputs[0].tensor: partial(resized, sizes=narrow)})
        cures = [wider, with_sizes(at.draft, {1: 3})]
        yield _rare("with a spatial axis of size 1", "each spatial axis is longer", cures)


def bias_scale(at: NodeInCase) -> Iterator[Trait]:
    """A quantizer gives a bias the product of the other two scales, and a fused kernel may assume that."""
    sources = [at.graph.producers().get(name) for name in at.node.inputs]
    quantized = [each for each in sources if each and each.op == "DequantizeLinear"]
    if at.node.op not in ("Conv", "ConvTranspose", "Gemm") or len(quantized) != 3:
        return
    first, second, own = (at.trace.values[0][each.inputs[1]].array() for each in quantized)
    if (
        first.size == 1
        and second.ndim <= 1
        and not np.array_equal(own, product := first.reshape(()) * second)
    ):
        bias = quantized[2]
        node = replace(bias, inputs=(bias.inputs[0], "product"), attrs={"axis": 0} if second.ndim else {})
        given = {"product": [np.asarray(product)] * len(at.draft.feeds)}
        constants = [*given] * (bias.inputs[1] in at.constants)
        cures = [with_leaves(with_node(at.draft, bias, node), given, constants)]
        unless = "the scale of the bias is the product of the other two"
        yield _rare("with a bias scale of its own", unless, cures)


def negative_factors(at: NodeInCase) -> Iterator[Trait]:
    for name, value in at.attributes.items():
        if isinstance(value, float) and value < 0 < at.spec.defaults.get(name, 0):
            cures = [at.edited(attrs={**at.node.attrs, name: -value})]
            yield _rare(f"with a negative {name}", f"{name} is positive", cures)


def lone_operand(at: NodeInCase) -> Iterator[Trait]:
    """A Max or a Sum of one tensor does nothing, so exporters leave it out."""
    if at.node.op in VARIADIC and len(at.inputs) == 1:
        cures = [at.edited(inputs=at.node.inputs * 2)]
        yield _rare("with only one operand", f"the {at.node.op} has two operands", cures)


#: A cure of one of these is more like a real model, so it becomes the worst form if it still fails.
LAYER_TRAITS = (
    mixed_floats,
    odd_scale_shape,
    odd_padding,
    one_pixel,
    bias_scale,
    negative_factors,
    lone_operand,
)
