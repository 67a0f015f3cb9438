"""The wrong results of one node that point to code which several operators share.

OpenCV leaves the result of IsNaN unwritten if its operand is a scalar, and does the same for BitShift.
Neither kernel computes in another way for a scalar than for one element. So the fault lies in how results are
allocated.
"""

import numpy as np

from corpus.finding import Finding
from corpus.operators import BASIC_ARITHMETIC, BUILT_ON, IDLE, names_axes
from corpus.pattern import Condition
from corpus.schema import schema
from fuzz.graphs.queries import working_nodes
from fuzz.grouping.causes import SHARED_CODE

_SCALAR, _NON_FINITE = Condition("shape", "scalar"), Condition("values", "non-finite")
_FLOAT_TYPES = [{Condition("dtype", name)} for name in ("float16", "bfloat16", "float64")]


def _shared_part(finding: Finding) -> str:
    graph, failure = finding.case.graph, finding.failure
    nodes = [node for node in working_nodes(graph) if node.operator not in IDLE]
    spec = schema(nodes[0].operator, graph.opset) if len(nodes) == 1 else None
    if not spec or failure.kind != "value" or failure.actual is None:
        return ""
    op, expected = nodes[0].operator, finding.case.expected[failure.input_set][failure.output]
    conditions = {each for each in finding.pattern.conditions if each.name != "config"}
    has_axes = bool(spec.parameters) or any(map(names_axes, spec.attributes))
    if _SCALAR in conditions and not expected.value.ndim and not has_axes:
        return "scalars"
    # The hardware rounds these correctly, so what is left to be wrong is the conversion of their operands.
    if op in BASIC_ARITHMETIC and conditions in _FLOAT_TYPES:
        return f"arithmetic in {expected.value.dtype}"
    wanted = expected.value[expected.wrong_elements(failure.actual)].astype(np.float64)
    if op in BUILT_ON and conditions == {_NON_FINITE} and np.isnan(wanted).all():
        return f"NaN in {BUILT_ON[op]}"
    return ""


def shared_code(finding: Finding) -> str:
    """The finding's cause, or an empty string."""
    part = _shared_part(finding)
    return part and SHARED_CODE + part
