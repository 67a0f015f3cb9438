"""A finding as text: its graph with the culprit marked, and the expected result beside the actual one."""

import re
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from corpus.finding import Finding
from corpus.graph import Array, Graph, TensorType
from corpus.operators import ON_SEQUENCES, TYPE_ATTRIBUTES
from corpus.python_source import literal
from corpus.report import Tally
from reports import programs
from reports.rendering import one_line, printable

_SHOWN, _LISTED = 64, 8
# The prefixes that compilers put before an error's cause. Each is dropped with all that precedes it.
_PREAMBLES = [
    re.compile(f"^.*(?:{regex})")
    for regex in (
        r"Status Message: |\[ONNXRuntimeError\] : \d+ : \w+ : |Exception during initialization: ",
        r"\[\w+InferenceError\] (\(op_type:[^)]*\): )?|(?<![\w+] )\berror: |iree-compile failed: ",
        r"\.c:\d+: [A-Z_]+; ",
        r"was false\. (?=\S)|\.h:\d+: (?=\w+: Assertion)",
        # A place in C++ source, and the signature of the function there.
        r"\.(?:cc|h|cpp):\d+ (?:[^()]*?(?:\((?:[^()]|\([^()]*\))*\))+(?: const)?(?: \[with [^\]]*\])? )?",
    )
]
# Lines of an error that give only its location or its class, and not its cause.
_WHERE = re.compile(
    r"(with a message|raised|the following errors):$|^\w+Error:$|^While validating"
    r"|(failed at|Exception from) \S+:\d+:$|^Summary:|^-- "
)
_TVM_OPERATOR = re.compile(r'ir\.Op\(span=.*?name="([\w.]+)".*?support_level=\d+\)')
_TVM_NUMBER = re.compile(r"\bT\.int64\((-?\d+)\)")
_VAGUE = re.compile(r"^((\w+\.)*(Runtime|Value|Type|Internal|Assertion|Inductor)Error: )+(?=\S)")
_MAKE_SEQUENCES = ON_SEQUENCES - {"ConcatFromSequence", "SequenceAt", "SequenceLength"}


def passes_fired(tally: Tally) -> str:
    fired = len(tally.passes) - len(tally.idle_passes)
    return f"{fired} of {len(tally.passes)} passes fired in the {counted(tally.watched, 'case')} watched"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def shortened(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    words = text[: length - 2].rpartition(" ")[0]
    return f"{(words if len(words) > length // 2 else text[: length - 3]).rstrip(' ,.:;')}..."


def gist(message: str, length: int = 90) -> str:
    """The line of an error that gives its cause, without the preamble of codes, paths and C++ signatures."""
    lines = [one_line(line[:2000]) for line in message.strip().splitlines()[:20]]
    line = next((each for each in lines if each and not _WHERE.search(each)), lines[0] if lines else "")
    for preamble in _PREAMBLES:
        line = preamble.sub("", line) or line
    line = _TVM_NUMBER.sub(r"\1", _TVM_OPERATOR.sub(r"\1", _VAGUE.sub("", line)))
    return shortened(line, length)


def numbers(array: Array) -> str:
    with np.printoptions(linewidth=100, threshold=_SHOWN, floatmode="unique", formatter={"numpystr": str}):
        text = re.sub(r"\n+", "\n", np.array2string(array, separator=", "))
    return text if array.size else f"(empty, shape {list(array.shape)})"


def brief(array: Array) -> str:
    return " ".join(numbers(array).split()) if 0 < array.size <= 12 else str(TensorType.of(array))


def attribute(name: str, value: Any) -> str:
    if isinstance(value, np.ndarray):
        return brief(value)
    if name in TYPE_ATTRIBUTES and value and value in TensorProto.DataType.values():
        return str(helper.tensor_dtype_to_np_dtype(value))
    if isinstance(value, list):
        return f"[{', '.join(attribute('', each) for each in value)}]"
    return f"{value:g}" if isinstance(value, float) else literal(value)


def graph_lines(graph: Graph, types: Mapping[str, TensorType], culprit: int | None) -> Iterator[str]:
    """One line for each input, constant and node, with `-->` at the culprit."""
    yield from (f"    {name}: {kind}  (input)" for name, kind in graph.inputs.items())
    for name, array in graph.constants.items():
        value = f" = {brief(array)}" if 0 < array.size <= 12 else "  (constant)"
        yield f"    {name}: {TensorType.of(array)}{value}"
    for index, node in enumerate(graph.nodes):
        many = "sequence of " * (node.operator in _MAKE_SEQUENCES)  # which a stored finding does not say
        results = [
            f"{name}: {many}{TensorType(*types[name])}" if name in types else name or "_"
            for name in node.outputs
        ]
        arguments = [name or '""' for name in node.inputs]
        arguments += [f"{k}={attribute(k, v)}" for k, v in node.attrs.items() if not isinstance(v, Graph)]
        cursor = "-->" if index == culprit else "   "
        yield f"{cursor} {', '.join(results)} = {node.operator}({', '.join(arguments)})"
        for key, body in node.attrs.items():
            if isinstance(body, Graph):
                yield f"        {key}:"
                yield from (f"        {line}" for line in graph_lines(body, {}, None))
    yield f"    return {', '.join(graph.outputs)}"


def graph_text(finding: Finding) -> str:
    if finding.is_program:
        return programs.listing(finding)
    lines = graph_lines(finding.case.graph, finding.types, finding.culprit)
    return "\n".join(printable(line).replace("\n", "\\n") for line in lines)


def _labelled(label: str, array: Array) -> str:
    label, text = one_line(label), numbers(array)
    return f"{label} = {text}" if "\n" not in text else f"{label} =\n{text}"


def inputs_text(finding: Finding) -> str:
    feed = finding.case.inputs[finding.failure.input_set]
    return "\n".join(_labelled(name, array) for name, array in feed.items())


def _result(finding: Finding, name: str, array: Array, undecided: Array | None = None) -> str:
    """A tensor too large to print whole is followed by the first elements that are wrong."""
    failure, shown = finding.failure, array
    if undecided is not None and undecided.any():
        shown = np.where(undecided, "any", np.reshape([str(each) for each in array.flat], array.shape))
    lines = [_labelled(f"{name}: {TensorType.of(array)}", shown)]
    if array.size > _SHOWN and failure.kind == "value" and failure.actual is not None:
        wrong = finding.case.expected[failure.input_set][name].wrong_elements(failure.actual)
        places = np.argwhere(wrong)[:_LISTED].tolist()
        lines += [f"{one_line(name)}{at} = {array[tuple(at)]!s}" for at in places]
    return "\n".join(lines)


def expected_text(finding: Finding) -> str:
    expected = finding.case.expected[finding.failure.input_set]
    names = [finding.failure.output] if finding.failure.output in expected else list(expected)
    return "\n".join(_result(finding, name, expected[name].value, expected[name].undecided) for name in names)


def actual_text(finding: Finding) -> str:
    failure = finding.failure
    if failure.actual is None:
        return printable(failure.message[:3000])
    return _result(finding, failure.output, failure.actual)


def side_by_side(finding: Finding) -> str:
    """The expected and the actual result in two columns if they fit, or else one above the other."""
    if finding.is_program:
        return actual_text(finding)
    left = ["expected", *expected_text(finding).splitlines()]
    right = ["actual", *actual_text(finding).splitlines()]
    width = max(map(len, left))
    if width + max(map(len, right)) > 96:
        return "\n".join([*left, "", *right])
    return "\n".join(f"{a:{width}}    {b}".rstrip() for a, b in zip_longest(left, right, fillvalue=""))


def smallest_text(finding: Finding) -> str:
    """The minimal form and its error, if that is another symptom than the finding's own."""
    smallest = finding.smallest
    if not smallest or smallest.failure.kind == finding.failure.kind:
        return ""
    return f"{graph_text(smallest)}\n\n{printable(gist(smallest.failure.message, 300))}"
