"""Tell whether a quantized result is wrong only for not stopping at the limits of its type."""

import re
from dataclasses import replace

import numpy as np

from corpus.dtypes import INT8, UINT8
from corpus.finding import Finding
from corpus.graph import Array
from corpus.schema import schema
from fuzz.findings.severity import quantizes
from fuzz.graphs.cut import Draft, with_leaves
from fuzz.graphs.editing import leaves, with_node

_RESULT_ZERO = re.compile(r"(?i)[cyz]_zero_point")  # the last such input is that of the result


def _with_higher_zero_point(draft: Draft) -> Draft | None:
    """The last quantized result gets a zero point that is higher by one."""
    for node in reversed(draft.graph.nodes):
        spec = schema(node.operator, draft.graph.opset)
        if positions := [i for i, name in enumerate(spec.inputs if spec else ()) if _RESULT_ZERO.match(name)]:
            names = [*node.inputs, *[""] * (positions[-1] + 1 - len(node.inputs))]
            point = np.asarray(leaves(draft).get(names[positions[-1]], np.uint8(0)) + np.uint8(1))
            names[positions[-1]] = "higher"
            edited = with_node(draft, node, replace(node, inputs=tuple(names)))
            return with_leaves(edited, {"higher": [point]}, ["higher"])
    return None


def _stays_zero(finding: Finding, wrong: Array) -> Array | bool:
    """Which wrong elements should be 0 with a higher zero point too. Such a 0 is a limit of the type."""
    case, failure = finding.case, finding.failure
    draft = _with_higher_zero_point(Draft(case.graph, [case.inputs[failure.input_set]]))
    trace = draft.traced() if draft else None
    return trace is not None and trace.values[0][failure.output].data[wrong] == 0


def fails_to_saturate(finding: Finding) -> bool:
    """Whether a quantized result is off by more than one step only where it should be at a limit."""
    failure = finding.failure
    if finding.is_program or failure.kind != "value" or failure.actual is None:
        return False
    expected = finding.case.expected[failure.input_set][failure.output]
    if expected.value.dtype not in (INT8, UINT8) or not quantizes(finding.case.graph):
        return False
    if "DynamicQuantizeLinear" in finding.pattern.ops:  # whose scale makes every value fit
        return False
    wrong = expected.wrong_elements(failure.actual)
    ours, theirs = (each[wrong].astype(int) for each in (expected.value, failure.actual))
    is_limit = np.isin(ours, (-128, 127, 255))
    if expected.value.dtype == UINT8 and not ours.all():
        is_limit |= (ours == 0) & _stays_zero(finding, wrong)
    is_far = abs(ours - theirs) > 1
    return bool(is_far.any() and is_limit[is_far].all())
