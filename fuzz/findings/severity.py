"""How much a finding matters: what the failure does, and whether a real model could meet it."""

import re
from collections.abc import Iterator

import numpy as np

from corpus.case import Case
from corpus.dtypes import INT8, UINT8
from corpus.failure import Failure
from corpus.finding import HIGH, LOW, MEDIUM, Finding
from corpus.graph import Graph
from corpus.operators import (
    OFTEN_NEGATIVE,
    RARE_SETTINGS,
    RARE_VALUES,
    RARELY_SEVERAL,
    is_quantizing,
    names_axes,
)
from corpus.pattern import Condition, op_of
from fuzz.graphs.queries import is_huge, leaf_arrays
from reports.wording import listed

_SLIGHT = 1e-4  # of the right value
_RARE_TYPES = ("float64", "int16", "uint16", "uint32", "uint64")
_RARE_FORMS = {
    ("shape", "scalar"): "a scalar",
    ("inputs", "aliased"): "inputs that share memory",
    ("graph", "unnamed output"): "an unnamed output",
    ("graph", "constant output"): "a constant output",
}
_EFFECTS = {
    "timeout": "a hang",
    "invalid-model": "an invalid model",
    "error": "an error",
    "stride": "a wrong memory layout",
    "alias": "a wrong sharing of memory",
}


def is_crash(finding: Finding) -> bool:
    """Some compilers run in a process of their own, whose death then shows as an error."""
    failure = finding.failure
    return failure.kind == "crash" or bool(re.search(r"with SIG[A-Z]+\b", failure.message))


def quantizes(graph: Graph) -> bool:
    return any(map(is_quantizing, graph.operators()))


def is_slight(case: Case, failure: Failure) -> bool:
    """Whether numbers are off only in late digits, or quantized values by one step."""
    if failure.kind != "value" or failure.actual is None:
        return False
    expected, dtype = case.expected[failure.input_set][failure.output], failure.actual.dtype
    wrong = expected.wrong_elements(failure.actual)
    ours, theirs = (each[wrong].astype(np.float64) for each in (expected.value, failure.actual))
    is_quantized = dtype in (INT8, UINT8) and quantizes(case.graph)
    with np.errstate(all="ignore"):
        return bool((abs(theirs - ours) <= np.maximum(_SLIGHT * abs(ours), is_quantized)).all())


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


def _only_nan_is_wrong(finding: Finding) -> bool:
    """As for an operand outside the domain of a function."""
    failure = finding.failure
    if finding.is_program or failure.kind != "value" or failure.actual is None:
        return False
    expected = finding.case.expected[failure.input_set][failure.output]
    return bool(np.isnan(expected.value[expected.wrong_elements(failure.actual)].astype(np.float64)).all())


def _extremes(finding: Finding) -> Iterator[str]:
    """What the failure needs, and a working model hardly ever has."""
    conditions = finding.pattern.conditions
    if Condition("shape", "empty") in conditions or _has_empty(finding, result=False):
        yield "an empty tensor"
    if Condition("values", "non-finite") in conditions or _only_nan_is_wrong(finding):
        yield "NaN or infinity"
    if Condition("values", "huge") in conditions and has_huge_values(finding):
        yield "extreme values"


def is_rare(condition: Condition) -> bool:
    """Whether exporters seldom write a node with this condition. They do write huge bounds for a Slice."""
    name, value, label = condition
    if value == "negative":
        return not (names_axes(name) or name in OFTEN_NEGATIVE)
    if value == "several":
        return op_of(label) in RARELY_SEVERAL
    if value == "huge" and label:
        return op_of(label) != "Slice"
    return bool(label) and (name in RARE_SETTINGS or value in RARE_VALUES or value == "zero")


def _rarities(finding: Finding) -> Iterator[str]:
    """What the failure needs, and few real models have."""
    if finding.failure.is_wrong_result and _has_empty(finding, result=True):
        yield "an empty result"
    for each in sorted(finding.pattern.conditions):
        if each.name == "dtype":
            types = {kind.dtype.name for kind in finding.types.values()} | {each.value}
            yield from sorted(types.intersection(_RARE_TYPES))[:1]
        elif each[:2] in _RARE_FORMS:
            yield _RARE_FORMS[each[:2]]
        elif not finding.is_program and not finding.setup.source and is_rare(each):
            yield f"a rare setting of {op_of(each.label).rpartition('.')[2]}'s {each.name}"


def _assessed(finding: Finding) -> tuple[str, str]:
    kind = finding.failure.kind
    effect = "a crash" if is_crash(finding) else _EFFECTS.get(kind, "a silent wrong result")
    if finding.doubtful:
        return LOW, "a result that may not be wrong"
    # The conditions of a case that was not minimized are not known to be needed.
    extremes, rarities = (
        list(dict.fromkeys(each(finding))) * finding.minimized for each in (_extremes, _rarities)
    )
    is_grave = is_crash(finding) or kind == "timeout" or kind not in _EFFECTS
    if needs := extremes or rarities:
        return MEDIUM if is_grave and not extremes else LOW, f"{effect} that needs {listed(needs)}"
    if not finding.is_program and is_slight(finding.case, finding.failure):
        return MEDIUM, "a result that is only slightly wrong"
    if finding.flaky and not finding.fills_memory:
        return MEDIUM if is_grave else LOW, f"{effect} that did not repeat"
    return HIGH if is_grave else MEDIUM, f"{effect} on input that a real model could have"


def rate(finding: Finding) -> None:
    """Fill in the severity and its reason. A gap has none."""
    if not finding.gap:
        finding.severity, finding.severity_reason = _assessed(finding)
