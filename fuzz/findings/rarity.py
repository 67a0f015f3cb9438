"""What a failure needs that real models seldom have. Each phrase completes "It shows only"."""

from collections.abc import Iterator

import numpy as np

from corpus.dtypes import INT64, limits
from corpus.finding import Finding
from corpus.operators import (
    NEARLY_ALWAYS_CONSTANT,
    OFTEN_NEGATIVE,
    OFTEN_UNNAMED,
    ON_BYTES,
    ON_MASKS,
    RARE_KEYWORDS,
    RARE_SETTINGS,
    RARE_VALUES,
    RARELY_SEVERAL,
    TYPE_ATTRIBUTES,
    is_quantizing,
    names_axes,
)
from corpus.pattern import Condition, op_of
from corpus.schema import schema
from fuzz.findings.particulars import RARE_EDGE_CASES, edge_cases
from fuzz.findings.traits import LONGEST_CHAIN
from fuzz.graphs.queries import is_huge, leaf_arrays

_RARE_TYPES = ("float64", "int16", "uint16", "uint32", "uint64")
_BYTES = ("int8", "uint8", "narrow integer")
_RARE_FORMS = {
    ("shape", "scalar"): "on a scalar",
    ("inputs", "aliased"): "on inputs that share memory",
    ("graph", "unnamed output"): "with an unnamed output",
    ("graph", "constant output"): "with a constant output",
}
_HUGE, _UNNAMED = Condition("values", "huge"), Condition("inputs", "unnamed")
_NO_LIMIT = limits(INT64).max


def _has_empty(finding: Finding, result: bool) -> bool:
    """Whether an input, or else a result, is empty in the call that fails."""
    if finding.is_program:
        return False
    case, index = finding.case, finding.failure.input_set
    arrays = [each.value for each in case.expected[index].values()] if result else case.inputs[index].values()
    return any(not each.size for each in arrays)


def has_huge_values(finding: Finding) -> bool:
    """The limits of an 8-bit type count as huge in a pattern, but every quantized model has them."""
    if finding.is_program:
        return True
    arrays = leaf_arrays(finding)
    return not any(each.itemsize == 1 for each in arrays) or any(
        each.itemsize > 1 and is_huge(each, each.dtype).any() for each in arrays
    )


def _asks_for_no_limit(finding: Finding) -> bool:
    """Exporters write the largest int64 for a count without a limit, such as that of the selected boxes."""
    if finding.is_program or any(each.name == "dtype" for each in finding.pattern.conditions):
        return False
    huge = [each for each in leaf_arrays(finding) if is_huge(each, each.dtype).any()]
    return bool(huge) and all(each.dtype == INT64 and (each == _NO_LIMIT).all() for each in huge)


def _only_nan_is_wrong(finding: Finding) -> bool:
    """As for an operand outside the domain of a function."""
    failure = finding.failure
    if finding.is_program or failure.kind != "value" or failure.actual is None:
        return False
    expected = finding.case.expected[failure.input_set][failure.output]
    return bool(np.isnan(expected.value[expected.wrong_elements(failure.actual)].astype(np.float64)).all())


def extremes(finding: Finding) -> Iterator[str]:
    """What the failure needs, and a working model hardly ever has."""
    conditions = finding.pattern.conditions
    if Condition("shape", "empty") in conditions or _has_empty(finding, result=False):
        yield "on an empty tensor"
    elif not finding.failure.is_wrong_result and _has_empty(finding, result=True):
        yield "for an empty result"
    if Condition("values", "non-finite") in conditions or _only_nan_is_wrong(finding):
        yield "on NaN or infinity"
    if _HUGE in conditions and has_huge_values(finding) and not _asks_for_no_limit(finding):
        yield "on extreme values"


def is_rare(condition: Condition) -> bool:
    """Whether exporters seldom write a node with this condition. They do write huge bounds for a Slice."""
    name, value, label = condition
    if label and not RARE_SETTINGS.isdisjoint((name, f"{op_of(label)}.{name}")):
        return True
    if value == "negative":
        return not (names_axes(name) or name in OFTEN_NEGATIVE)
    if name == "block_size":
        return value == "1"
    if value == "not constant":
        return name in NEARLY_ALWAYS_CONSTANT
    if value == "several":
        return op_of(label) in RARELY_SEVERAL
    if value == "huge" and label:
        return op_of(label) != "Slice"
    return bool(label) and (value in RARE_VALUES or value == "zero")


def _rare_types(finding: Finding, needed: str) -> list[str]:
    """Masks and low-bit weights are common, but only a few operators ever get them."""
    ops = finding.pattern.ops
    if needed == "bool":
        return [] if ops <= ON_MASKS else [needed]
    if needed in ("4-bit", "float8"):
        return [] if any(is_quantizing(op) or op.endswith("NBits") for op in ops) else [f"{needed} numbers"]
    types = {kind.dtype.name for kind in finding.types.values()} | {needed}
    takes_bytes = ops <= ON_BYTES or any(map(is_quantizing, ops))
    return sorted(types.intersection(_RARE_TYPES + _BYTES * (not takes_bytes)))[:1]


def _ends_unnamed(finding: Finding) -> bool:
    """An input that is skipped before a later one must be named "". A last one is usually just left out."""
    return any("" in node.inputs[-1:] and node.op not in OFTEN_UNNAMED for node in finding.case.graph.nodes)


def _breaks_a_layer(condition: Condition, finding: Finding) -> bool:
    """A normalization keeps the axes that it reduces, or its statistics would not fit its input."""
    return condition[:2] == ("keepdims", "0") and len(finding.pattern.labels) > LONGEST_CHAIN


def _attributes(finding: Finding) -> Iterator[Condition]:
    """The attributes of the minimal case that differ from their defaults."""
    graph = finding.identity.case.graph
    for node in graph.nodes:
        given = spec.non_default(node.attrs) if (spec := schema(node.operator, graph.opset)) else node.attrs
        yield from (Condition(name, "set", node.operator) for name in given)


def _rare_setting(op: str, name: str) -> str:
    return f"with a rare setting of {op.rpartition('.')[2]}'s {name}"


def rarities(finding: Finding) -> Iterator[str]:
    """What the failure needs, and few real models have. Attributes count only if the compiler sees them."""
    reads_onnx = not finding.is_program and not finding.setup.source
    if _has_empty(finding, result=True):  # a model goes on to use the elements that it wrongly gets
        yield "for an empty result"
    for each in sorted(finding.pattern.conditions):
        if each.name in TYPE_ATTRIBUTES:
            yield from (f"on {name}" for name in _rare_types(finding, each.value))
        elif each[:2] in _RARE_FORMS:
            yield _RARE_FORMS[each[:2]]
        elif reads_onnx and each == _UNNAMED and _ends_unnamed(finding):
            yield 'with a last input named ""'
        elif (is_rare(each) or _breaks_a_layer(each, finding)) if reads_onnx else each.name in RARE_KEYWORDS:
            yield _rare_setting(op_of(each.label), each.name)
    yield from finding.rare_triggers
    if reads_onnx:
        # The pattern omits an attribute without which the node is invalid, so look at the nodes too.
        yield from (_rare_setting(each.label, each.name) for each in _attributes(finding) if is_rare(each))
        yield from RARE_EDGE_CASES.intersection(edge_cases(finding))
