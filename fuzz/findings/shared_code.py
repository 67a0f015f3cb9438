"""The wrong results that point to code which several operators share.

OpenCV leaves the result of IsNaN unwritten if its operand is a scalar, and does the same for BitShift.
Neither kernel computes in another way for a scalar than for one element. So the fault lies in how results are
allocated.
"""

import numpy as np

from corpus.finding import Finding
from corpus.graph import Node
from corpus.operators import BASIC_ARITHMETIC, BUILT_ON, FAMILIES, IDLE, LIBRARY_CALLS, REDUCING, names_axes
from corpus.pattern import Condition
from corpus.schema import schema
from fuzz.findings.severity import is_slight
from fuzz.graphs.queries import leaf_arrays, working_nodes
from fuzz.grouping.causes import SHARED_CODE
from fuzz.grouping.sites import EMPTY

_NON_FINITE, _FLOAT64 = Condition("values", "non-finite"), Condition("dtype", "float64")
_FLOAT_TYPES = [{Condition("dtype", name)} for name in ("float16", "bfloat16", "float64")]


def _has_more_axes(finding: Finding) -> bool:
    failure = finding.failure
    expected = finding.case.expected[failure.input_set]
    return failure.actual is not None and failure.actual.ndim > expected[failure.output].value.ndim


def _in_a_body(finding: Finding, nodes: list[Node]) -> str:
    """If a layer is wrong only inside a body, it is the same bug in an If, a Loop and a Scan.

    A further axis is that of a blocked layout, which convolutions and pools share, and which was not undone.
    """
    inner = {op for node in nodes for body in node.subgraphs for op in body.operators()} - {*IDLE}
    op = inner.pop() if len(inner) == 1 else ""
    family = FAMILIES.get(op.removesuffix("Transpose"), op)  # a ConvTranspose has the layouts of a Conv
    if op.endswith(("Conv", "ConvTranspose", "Pool")) and _has_more_axes(finding):
        return "layouts in a body"
    return f"{family} in a body" if op in LIBRARY_CALLS | FAMILIES.keys() else ""


def _in_one_node(finding: Finding, op: str, conditions: set[Condition]) -> str:
    failure, spec = finding.failure, schema(op, finding.case.graph.opset)
    if failure.kind == "dtype" and EMPTY in conditions:  # no operator's type depends on its sizes
        return "the types of empty tensors"
    if not spec or failure.kind != "value" or failure.actual is None:
        return ""
    expected = finding.case.expected[failure.input_set][failure.output]
    has_axes = bool(spec.parameters) or any(map(names_axes, spec.attributes))
    if not (has_axes or expected.value.ndim or any(each.ndim for each in leaf_arrays(finding))):
        return "scalars"
    # The hardware rounds these correctly, so what is left to be wrong is the conversion of their operands.
    if op in BASIC_ARITHMETIC and conditions in _FLOAT_TYPES:
        return f"arithmetic in {expected.value.dtype}"
    if op in BUILT_ON and conditions == {_FLOAT64} and is_slight(finding.case, failure):
        return f"the precision of {BUILT_ON[op]}"
    wanted = expected.value[expected.wrong_elements(failure.actual)].astype(np.float64)
    if op in BUILT_ON and conditions == {_NON_FINITE} and np.isnan(wanted).all():
        return f"NaN in {BUILT_ON[op]}"
    return ""


def shared_code(finding: Finding) -> str:
    """The finding's cause, or an empty string."""
    nodes = working_nodes(finding.case.graph)
    nodes = [node for node in nodes if node.operator not in IDLE] or nodes[:1]
    conditions = {each for each in finding.pattern.conditions if each.name != "config"}
    reduces = any(node.op in REDUCING for node in nodes)
    if finding.failure.kind == "value" and EMPTY in conditions and finding.fills_memory and reduces:
        part = "reductions over nothing"  # whose loops never run, and so never write the result
    elif any(node.subgraphs for node in nodes):
        part = _in_a_body(finding, nodes) if finding.failure.is_wrong_result and not conditions else ""
    else:
        part = _in_one_node(finding, nodes[0].operator, conditions) if len(nodes) == 1 else ""
    return part and SHARED_CODE + part
