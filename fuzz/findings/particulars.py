"""What is remarkable about a minimal case, beyond the conditions that tell bugs apart.

The minimizer removes what a failure does not need. So an edge case that is left, such as a loop that never
runs, is most likely the trigger. Each phrase states a fact of the case. It goes into the title, may lower
the severity, and stands for the cause if none was proved.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

import numpy as np

from corpus.finding import Finding
from corpus.microsoft import ms
from corpus.operators import IDLE, ON_SEQUENCES
from fuzz.findings.traits import LONGEST_CHAIN, busy_nodes
from fuzz.findings.traits.of_nodes import has_zero_points
from fuzz.graphs.cut import Draft
from fuzz.graphs.equations import UPPER_CASE, has_upper_case
from fuzz.grouping.causes import EDGE_CASE, SKIPPED_INPUT
from fuzz.grouping.conditions import NodeInCase
from fuzz.grouping.sites import names_kernel

OUT_OF_RANGE, EMPTY_PART = "with a start out of range", "with a part of size 0"
_NO_ITERATIONS, _FRACTIONAL_DEPTH = "with zero iterations", "with a fractional depth"
_WIDE_SHIFT, _VOLUME = "with a shift of the type's width or more", "in three dimensions"
_HIGH_RANK, _UNEQUAL_LENGTHS = "on more than four axes", "with unequal seqlens_k"
_OUTER, _UPPER_CASE = "an outer value", f"with {UPPER_CASE}"
#: Few real models have these. Weights often have a scale for each channel, but activations do not.
RARE_EDGE_CASES = {
    *(OUT_OF_RANGE, EMPTY_PART, _NO_ITERATIONS, _FRACTIONAL_DEPTH, _WIDE_SHIFT, _VOLUME, _UPPER_CASE),
    *("with no max_output_boxes_per_class", "with a per-axis a_scale", "with a per-axis a_zero_point"),
}
_ByOperator = dict[str, Callable[[NodeInCase], Iterator[str]]]


def _given(at: NodeInCase) -> dict[str, np.ndarray]:
    return {each.formal: each.values[0].data for each in at.inputs}


def _loop(at: NodeInCase) -> Iterator[str]:
    given = _given(at)
    if given.get("M", 1) <= 0 or not given.get("cond", True):
        yield _NO_ITERATIONS
    yield from _outer_reads(at)


def _outer_reads(at: NodeInCase) -> Iterator[str]:
    """Not for an If, whose branches have no inputs and so usually read outer values."""
    if outer := {name for body in at.node.subgraphs for name in body.captures()}:
        readers = (node.op for body in at.node.subgraphs for node in body.nodes if outer & {*node.inputs})
        # The operator may be at fault as well as its operand.
        op = next((each for each in readers if each not in IDLE), "")
        if op not in ON_SEQUENCES:  # a body that fills a sequence usually takes an outer tensor
            yield f"with a body that {f'applies {op} to' if op else 'reads'} {_OUTER}"


def _slice(at: NodeInCase) -> Iterator[str]:
    given = _given(at)
    sizes = np.array(given["data"].shape)[given.get("axes", np.arange(given["starts"].size))]
    if ((given["starts"] < -sizes) | (given["starts"] > sizes)).any():
        yield OUT_OF_RANGE


def _split(at: NodeInCase) -> Iterator[str]:
    is_fixed = all(each.tensor in at.constants for each in at.parameters)  # or an importer cannot see it
    if (
        is_fixed
        and at.inputs[0].values[0].size
        and not all(at.trace.values[0][e].size for e in at.node.outputs if e)
    ):
        yield EMPTY_PART
    shapes = ({scope[name].shape for name in at.node.outputs if name} for scope in at.trace.values)
    if len(at.inputs) == 1 and max(map(len, shapes)) > 1:
        yield from ["into unequal parts"] * ("split" not in at.node.attrs)


def _split_to_sequence(at: NodeInCase) -> Iterator[str]:
    yield from _without("split", at)
    given = _given(at)
    size, part = given["input"].shape[at.node.attrs.get("axis", 0)], given.get("split", np.ones(1))
    if not part.ndim and size % part.item():
        yield "with a shorter last part"


def _expand(at: NodeInCase) -> Iterator[str]:
    """Unlike NumPy's broadcast_to, an Expand also broadcasts its target."""
    sizes, target = at.inputs[0].values[0].shape, _given(at)["shape"].tolist()
    if 0 < len(target) < len(sizes) and 0 not in (*sizes, *target):
        yield "with an input of higher rank than the target"
    # An axis whose size varies can have no other target, so that one tells nothing.
    fixed = [each if isinstance(each, int) else 0 for each in at.trace.types[at.node.inputs[0]].shape or ()]
    if any(old > new == 1 for old, new in zip(fixed[::-1], target[::-1])):
        yield "with a target size of 1 for a longer axis"


def _resize(at: NodeInCase) -> Iterator[str]:
    """In two modes, a position is divided by the new size less one."""
    is_aligned = at.node.attrs.get("coordinate_transformation_mode") in (
        "align_corners",
        "tf_crop_and_resize",
    )
    sizes = at.trace.values[0][at.node.outputs[0]].shape
    if is_aligned and 1 in (sizes[2:] or sizes):
        yield "with an output size of 1"


def _einsum(at: NodeInCase) -> Iterator[str]:
    if has_upper_case(at.node.attrs["equation"]):
        yield _UPPER_CASE


def _one_hot(at: NodeInCase) -> Iterator[str]:
    if _given(at)["depth"].item() % 1:
        yield _FRACTIONAL_DEPTH


def _without(name: str, at: NodeInCase) -> Iterator[str]:
    """For an optional input that changes what the operator does, so that real models have it."""
    if name not in _given(at):
        yield f"with no {name}"


def _rotary(at: NodeInCase) -> Iterator[str]:
    """For a single token, an offset means the same as a position."""
    positions, tokens = _given(at).get("position_ids"), at.inputs[0].values[0].shape[-2]
    if positions is not None and positions.ndim < 2 and tokens > 1:
        yield "with position_ids as an offset"
    yield from _partial_rotation(at)


def _partial_rotation(at: NodeInCase) -> Iterator[str]:
    data, cosines = at.inputs[0].values[0].shape, _given(at)["cos_cache"].shape
    heads = at.node.attrs.get("num_heads") if len(data) == 3 else 1
    if heads and 2 * cosines[-1] < data[-1] // heads:
        yield "with a rotary_embedding_dim below the head size"


def _attention(at: NodeInCase) -> Iterator[str]:
    """A causal mask is a plain triangle only if there are as many queries as new keys."""
    queries, keys = (each.values[0].shape[-2] for each in at.inputs[:2])
    if at.node.attrs.get("is_causal") and queries != keys:
        yield f"with {'fewer' if queries < keys else 'more'} queries than keys"


def _short_mask(at: NodeInCase) -> Iterator[str]:
    mask, keys = _given(at).get("attn_mask"), at.inputs[1].values[0].shape[-2]
    if mask is not None and mask.ndim and mask.shape[-1] < keys:
        yield "with an attn_mask that is shorter than the keys"


def _lengths(at: NodeInCase) -> Iterator[str]:
    if np.ptp(_given(at)["seqlens_k"]):
        yield _UNEQUAL_LENGTHS


def _shift(at: NodeInCase) -> Iterator[str]:
    if (_given(at)["Y"] >= 8 * at.inputs[0].values[0].dtype.itemsize).any():
        yield _WIDE_SHIFT


def _scales(at: NodeInCase) -> Iterator[str]:
    if has_zero_points(at):
        kind = "blocked" if at.node.attrs.get("block_size") else "per-axis"
        several = (each for each in at.inputs if each.values[0].size > 1)
        names = (each.formal for each in several if each.formal.endswith(("scale", "a_zero_point")))
        yield from (f"with a {kind} {name}" for name in names)


def _many_axes(at: NodeInCase) -> Iterator[str]:
    """The minimizer would have dropped an axis that the failure did not need."""
    if "strides" in at.spec.attributes:
        if at.node.outputs[0] and at.trace.values[0][at.node.outputs[0]].rank == 5:
            yield _VOLUME
    elif at.operands and at.operands[0].tensor in at.graph.inputs and at.operands[0].values[0].rank > 4:
        yield _HIGH_RANK


def _empty_parameter(at: NodeInCase, error: str) -> Iterator[str]:
    """Before opset 13, a Resize must have `roi` and `scales`, and they are usually empty."""
    for each in at.parameters:
        is_telling = at.node.op != "Resize" or each.formal in error.split()
        if not each.values[0].size and each.position not in at.spec.optional and is_telling:
            yield f"with an empty {each.formal} tensor"


_ROTARY = ("RotaryEmbedding", ms("RotaryEmbedding"))
_OF_ANY_FAILURE: _ByOperator = {
    "Loop": _loop,
    "Scan": _outer_reads,
    "Einsum": _einsum,
    "Expand": _expand,
    "OneHot": _one_hot,
    "Split": _split,
    "SplitToSequence": _split_to_sequence,
}
_OF_ERRORS: _ByOperator = {
    "Resize": _resize,
    "Attention": _short_mask,
    **dict.fromkeys(_ROTARY, _partial_rotation),
}
# An importer seldom raises an error for these, and the minimizer may have left them by chance.
_OF_WRONG_RESULTS: _ByOperator = {
    "Slice": _slice,
    "Attention": _attention,
    ms("GroupQueryAttention"): _lengths,
    "BitShift": _shift,
    "NonMaxSuppression": partial(_without, "max_output_boxes_per_class"),
    **dict.fromkeys(_ROTARY, _rotary),
}


def particulars(at: NodeInCase, error: str = "") -> list[str]:
    """The most telling phrase comes first. `error` is the compiler's message, if it raised one."""
    own = (_OF_ANY_FAILURE | (_OF_ERRORS if error else _OF_WRONG_RESULTS)).get(at.node.operator, _scales)
    return list(own(at)) or list(_empty_parameter(at, error)) or list(_many_axes(at))


def edge_cases(finding: Finding) -> list[str]:
    """The first edge case of the minimal form that the form which is shown has too, if there is one."""

    def of(form: Finding) -> list[str]:
        trace = Draft(form.case.graph, form.case.inputs).traced()
        nodes = busy_nodes(trace) if trace else []
        error = finding.failure.message * (finding.failure.kind == "error")
        # A Slice of the wrong size often shows as an error in the node that reads it.
        errors = ["" if at.node.op == "Slice" and at is not nodes[-1] else error for at in nodes]
        return list(chain(*map(particulars, nodes, errors))) if len(nodes) <= LONGEST_CHAIN else []

    shown = of(finding)
    minimal = of(finding.smallest) if finding.smallest else shown
    return [each for each in minimal if each in shown][:1]


def edge_case_cause(finding: Finding) -> str:
    """The likely cause of a minimal case for which none was proved.

    A memory fault may defeat every trial, but the minimizer keeps an upper-case letter only if it must.
    Many bodies read an outer value, so that counts only for an error in the code of the Loop or the Scan.
    """
    if any(has_upper_case(node.attrs.get("equation", "")) for node in finding.case.graph.nodes):
        return UPPER_CASE
    words = next(iter(edge_cases(finding)), "")
    if words.endswith(_OUTER):
        is_own = any(names_kernel(finding.failure.signature, op) for op in finding.pattern.ops)
        return EDGE_CASE + _OUTER if is_own else ""
    if words not in ("", _VOLUME, _HIGH_RANK, _UNEQUAL_LENGTHS):
        return EDGE_CASE + words
    return SKIPPED_INPUT if any("" in node.inputs for node in finding.case.graph.nodes) else ""
