"""What a failure does, in a few words for a title."""

import re

import numpy as np

from corpus.dtypes import FLOAT64, HALVES, INT8, UINT8, is_integer
from corpus.finding import Finding
from corpus.graph import Array
from corpus.operators import FAMILIES, IDLE
from corpus.pattern import op_of
from corpus.schema import schema
from fuzz.findings.saturation import fails_to_saturate
from fuzz.findings.severity import is_slight, quantizes
from reports.rendering import plain
from reports.wording import gist

WRONG_VALUES, IN_WRONG_ORDER = "gives wrong values", "gives its elements in the wrong order"
_SYMPTOMS = {
    "value": WRONG_VALUES,
    "shape": "gives the wrong shape",
    "dtype": "gives the wrong type",
    "mutation": "leaves wrong values in an input",
    "alias": "shares memory wrongly",
    "stride": "gives wrong strides",
    "gradient": "gives a wrong gradient",
    "crash": "crashes the process",
    "timeout": "hangs",
    "invalid-model": "becomes an invalid model",
}
_SIGNALS = {"SIGSEGV": "segfaults", "SIGFPE": "crashes with SIGFPE", "SIGABRT": "aborts the process"}
# Words before the cause of an error, and signs that a message is code and not words.
_OPENING = re.compile(
    r"^((This is an invalid model\.|Invalid model\.|Type Error:|Unexpected:|\w*Exception:|.*? was false\."
    r"|Check failed:( \(.*\) is false:| .*? :)?) +)+"
)
# OpenVINO starts some messages with the name of the node's output, not always followed by a space.
_NODE_NAME = re.compile(r"(failed at \S+\n)[yt]\d*(?: |(?=[A-Z]))")
_CODE = re.compile(
    r"::|&&|\|\||\bN\d+\w{12}|was false|[{}]|\w{40}|(?<! len)\(\)|0x[\da-f]{6}|\.(cc|cpp|h|py)\b|\) -> "
)
_CHECK = re.compile(
    r"Check '(?!false')([^'\n]+)' failed|Check failed: \((?!false\))([^\n]+)\) is false"
    r"|Check failed: ([^\n]+?) \(\S+ vs\. \S+\) :"
    r"|^Assertion failed: ([^\n]+?)\. [A-Z]"
)
_LOOSE_END = re.compile(r" (when calling|are|is|was|be|of|to|for|with|got|as|from|the)$")
# Where a sentence may end early: before a further clause, before "name=value", or before a last parenthesis.
_PAUSE = re.compile(r"[;:] |,? (?:but|because|since|when) |, (?=\w+=|got )| \((?:[^()]|\([^()]*\))*\)$")


def _is_truncated(expected: Array, actual: Array) -> bool:
    """For floats of 16 bits: whether each is the next one from the right value toward zero."""
    return bool((expected.view(np.uint16) == actual.view(np.uint16) + 1).all())


def _wrong_values(expected: Array, actual: Array, wrong: Array) -> str:
    ours, theirs = expected[wrong].astype(np.float64), actual[wrong].astype(np.float64)
    is_count = is_integer(expected.dtype) and np.unique(ours).size > 1  # one difference may be chance
    with np.errstate(all="ignore"):
        signs = {
            "wrongly gives NaN": np.isnan(theirs).all(),
            "wrongly gives infinity": np.isinf(theirs).all() and np.isfinite(ours).all(),
            "wrongly drops a NaN": np.isnan(ours).all(),
            IN_WRONG_ORDER: np.array_equal(np.sort(expected, None), np.sort(actual, None)),
            "wrongly gives zeros": expected.dtype != bool and not theirs.any() and theirs.size > 1,
            "gives the wrong sign": np.array_equal(ours, -theirs),
            "has only the precision of float32": expected.dtype == FLOAT64
            and 1e-9 < abs(theirs / ours - 1).max() < 3e-7,
            "rounds toward zero": expected.dtype in HALVES and _is_truncated(expected[wrong], actual[wrong]),
            "is too low by one": is_count and (ours - theirs == 1).all(),
            "is wrong by one": is_count and (abs(ours - theirs) == 1).all(),
        }
    return next((words for words, holds in signs.items() if holds), _SYMPTOMS["value"])


def shows_in_a_shape(finding: Finding) -> bool:
    """Whether a Shape is there only to turn the wrong size of an earlier result into a value."""
    if finding.is_program:
        return False
    if "Shape" in map(op_of, finding.pattern.labels - finding.identity.pattern.labels):
        return True
    ops = [op for op in finding.case.graph.operators() if op not in IDLE]
    return (
        finding.failure.is_wrong_result and len(ops) > 1 and ops[0] != "Shape" and set(ops[1:]) == {"Shape"}
    )


def later_output(finding: Finding) -> str:
    """The spec's name for a wrong output that is not its node's first, such as a running mean.

    The outputs of a recurrent layer are all wrong together.
    """
    if finding.is_program or finding.failure.kind not in ("value", "shape"):
        return ""
    graph, name = finding.case.graph, finding.failure.output
    node = graph.producers().get(name)
    spec = schema(node.operator, graph.opset) if node else None
    if not node or not spec or node.subgraphs or FAMILIES.get(node.op) == "recurrent":
        return ""
    return spec.outputs[position] if 0 < (position := node.outputs.index(name)) < len(spec.outputs) else ""


def effect(finding: Finding) -> str:
    failure = finding.failure
    if finding.ordinary:
        return "differs from NumPy"
    if shows_in_a_shape(finding):
        return "makes a following Shape give wrong values"
    if fails_to_saturate(finding):
        return "does not saturate"
    if signal := re.search(r"with (?:signal )?(SIG[A-Z]+)", failure.message):
        return _SIGNALS.get(signal[1], _SYMPTOMS["crash"])
    if failure.actual is not None and not finding.is_program:
        expected, actual = finding.case.expected[failure.input_set][failure.output], failure.actual
        if (
            actual.dtype in (INT8, UINT8)
            and quantizes(finding.case.graph)
            and is_slight(finding.case, failure)
        ):
            return "is off by one quantization step"
        if failure.kind == "value":
            return _wrong_values(expected.value, actual, expected.wrong_elements(actual))
        if failure.kind == "dtype":
            return f"gives the wrong type ({actual.dtype}, not {expected.value.dtype})"
        if actual.ndim != expected.value.ndim:
            return f"gives the wrong shape (rank {actual.ndim}, not {expected.value.ndim})"
    if failure.lacks_a_tensor:
        return "returns no tensor for an output"
    if failure.kind == "invalid-model" and " is declared as " in failure.message:
        types = re.search(r" is declared as (\w+)\S* but is (\w+)", failure.message)
        return f"is declared with the wrong {'type' if types and types[1] != types[2] else 'shape'}"
    return _SYMPTOMS.get(failure.kind, f"fails to {failure.stage}")


def whole_clause(message: str, room: int) -> str:
    """The first sentence of an error's cause, or as many of its clauses as fit. Never a part of one.

    Words that Markdown would need escapes for are given as code, so that the title can be pasted as it is.
    """
    words = _OPENING.sub("", gist(_NODE_NAME.sub(r"\1", message), 500))
    sentence = re.split(r"(?<=[^\s.]{2})\. ", words)[0].rstrip(".: ")
    if sentence.endswith("..") or re.search(
        r"SIG[A-Z]+| is declared as |^Assertion failed|not a tensor$", sentence
    ):
        sentence = ""
    for clause in (sentence, *(sentence[: each.start()] for each in list(_PAUSE.finditer(sentence))[::-1])):
        is_closed = not _LOOSE_END.search(clause) and all(
            clause.count(a) == clause.count(b) for a, b in ("()", "[]")
        )
        is_telling = len(re.findall(r"\b[A-Za-z_]{2,}\b", clause)) > (1 if clause is sentence else 3)
        if len(clause) <= room and is_telling and is_closed and not _CODE.search(clause):
            return clause if plain(clause) == clause else f"`{clause.replace('`', '')}`"
    check = _CHECK.search(message)
    words = f"the check `{next(filter(None, check.groups()))}` fails" if check else ""
    return words if len(words) <= room else ""
