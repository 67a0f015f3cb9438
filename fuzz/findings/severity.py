"""How much a finding matters: what the failure does, and whether a real model could meet it."""

import re

import numpy as np

from corpus.case import Case
from corpus.dtypes import HALVES, INT8, UINT8, limits
from corpus.failure import WRONG, Failure
from corpus.finding import HIGH, LOW, MEDIUM, Finding
from corpus.graph import Graph
from corpus.operators import is_quantizing
from fuzz.findings.rarity import extremes, rarities
from reports.wording import listed

_SLIGHT = 1e-4  # of the right value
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


def _quantization_step(case: Case, failure: Failure) -> float:
    """The distance between two values that the wrong output can have, or 0 if it is not quantized."""
    node = case.graph.producers().get(failure.output)
    if node and node.op == "DequantizeLinear" and node.inputs[0] in case.graph.producers():
        scale = {**case.inputs[failure.input_set], **case.graph.constants}.get(node.inputs[1], np.zeros(1))
        return float(abs(scale).max()) * (1 + _SLIGHT)
    is_quantized = case.graph.outputs[failure.output].dtype in (INT8, UINT8) and quantizes(case.graph)
    return 1.0 if is_quantized else 0.0


def is_slight(case: Case, failure: Failure) -> bool:
    """Whether numbers are off only in late digits, or quantized values by one step."""
    if failure.kind != "value" or failure.actual is None:
        return False
    expected, dtype = case.expected[failure.input_set][failure.output], failure.actual.dtype
    wrong = expected.wrong_elements(failure.actual)
    ours, theirs = (each[wrong].astype(np.float64) for each in (expected.value, failure.actual))
    share = float(limits(dtype).eps) if dtype in HALVES else _SLIGHT
    with np.errstate(all="ignore"):
        slight = np.maximum(share * abs(ours), _quantization_step(case, failure))
        return bool((abs(theirs - ours) <= slight).all())


def _differs_in_unit_axes(finding: Finding) -> bool:
    """Broadcasting mostly hides a further or a missing axis of size 1."""
    failure = finding.failure
    if finding.is_program or failure.kind != "shape" or failure.actual is None:
        return False
    expected = finding.case.expected[failure.input_set][failure.output].value
    return expected.ndim != failure.actual.ndim and expected.squeeze().shape == failure.actual.squeeze().shape


def _assessed(finding: Finding) -> tuple[str, str]:
    kind = finding.failure.kind
    effect = "a crash" if is_crash(finding) else _EFFECTS.get(kind, "a silent wrong result")
    if finding.doubtful:
        return LOW, "a result that may not be wrong"
    # The conditions of a case that was not minimized are not known to be needed.
    extreme, rare = (
        list(dict.fromkeys(each(finding))) if finding.minimized else [] for each in (extremes, rarities)
    )
    is_grave = is_crash(finding) or kind == "timeout" or kind not in _EFFECTS
    # A runtime need not check the shapes that a rewritten model declares, and then its result is wrong.
    may_be_silent = is_grave or finding.failure.signature == WRONG
    if needs := extreme or rare:
        return MEDIUM if may_be_silent and not extreme else LOW, f"{effect} that shows only {listed(needs)}"
    if not finding.is_program and is_slight(finding.case, finding.failure):
        return MEDIUM, "a result that is only slightly wrong"
    if _differs_in_unit_axes(finding):
        return MEDIUM, "a shape that is wrong only in axes of size 1"
    if kind == "dtype":
        return MEDIUM, "a result of the wrong type"
    if finding.flaky and not finding.fills_memory:
        return MEDIUM if is_grave else LOW, f"{effect} that did not repeat"
    return HIGH if is_grave else MEDIUM, f"{effect} on input that a real model could have"


def rate(finding: Finding) -> None:
    """Fill in the severity and its reason. A gap has none."""
    if not finding.gap:
        finding.severity, finding.severity_reason = _assessed(finding)
