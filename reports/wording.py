"""A finding in words: its title, its graph with a cursor, and expected beside actual."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from corpus.finding import Finding
from corpus.graph import Array, Graph, TensorType
from corpus.pattern import Condition
from reports.rendering import literal, one_line, printable

_SHARED = {
    "empty": "on an empty tensor",
    "scalar": "on a scalar",
    "constant output": "beside an output that is a constant",
    "huge": "on very large values",
    "non-finite": "on NaN or infinity",
}
_PHRASES = {
    ("inputs", "dynamic"): "a dynamic dimension",
    ("inputs", "unnamed"): 'an optional input named ""',
    ("graph", "unnamed output"): 'an optional output named ""',
    ("Constant", "value_float"): "a Constant from value_float(s)",
    ("Constant", "value_int"): "a Constant from value_int(s)",
    ("operand", "constant"): "a constant operand",
    ("outputs", "several"): "several outputs",
    ("size", "unchanged"): "an unchanged size",
}
_ON_NODE = {
    "set": "{} set",
    "zero": "{}=0",
    "negative": "negative {}",
    "huge": "extreme {}",
    "not constant": "non-constant {}",
}
_SYMPTOMS = {
    "value": "gives wrong values",
    "shape": "gives the wrong shape",
    "dtype": "gives the wrong type",
    "crash": "crashes the process",
    "timeout": "hangs",
    "invalid-model": "becomes an invalid model",
}
# Calls that mostly just prepare an operand.
_INCIDENTAL = {"x.to", "x.unbind", "x.unsqueeze", "torch.arange", "torch.tensor"}
_SHOWN, _LISTED = 64, 8
_TITLE = 150
# What compilers put before the cause. Each is dropped with all that precedes it on its line.
_PREAMBLES = [
    re.compile(f"^.*(?:{pattern})")
    for pattern in (
        r"Status Message: |\[ONNXRuntimeError\] : \d+ : \w+ : |Exception during initialization: ",
        r"\[\w+InferenceError\] (\(op_type:\w+\): )?|(?<![\w+] )\berror: |iree-compile failed: ",
        r"\.c:\d+: [A-Z_]+; ",
        r"was false\. (?=\S)|\.h:\d+: (?=\w+: Assertion)",
        # A place in C++ source, and the signature of the function there.
        r"\.(?:cc|h|cpp):\d+ (?:[^()]*?(?:\((?:[^()]|\([^()]*\))*\))+(?: const)?(?: \[with [^\]]*\])? )?",
    )
]
# Lines that only say where it happened, and the classes of error that say nothing.
_WHERE = re.compile(
    r"(with a message|raised|the following errors):$|^\w+Error:$|^While validating"
    r"|(failed at|Exception from) \S+:\d+:$|^Summary:|^-- "
)
_TVM_OPERATOR = re.compile(r'ir\.Op\(span=.*?name="([\w.]+)".*?support_level=\d+\)')
_VAGUE = re.compile(r"^((\w+\.)*(Runtime|Value|Type|Internal|Assertion|Inductor)Error: )+(?=\S)")


def _circumstances(finding: Finding) -> tuple[list[str], list[str]]:
    """The conditions in words: those on nodes, the most telling first, and those on the whole."""
    with_: list[str] = []
    rest: list[str] = []
    for key, value in sorted(finding.pattern.conditions, key=_rank):
        name = key.rpartition(".")[2]
        if key == "dtype":
            rest.insert(0, f"on {'integers' if value == 'integer' else value}")
        elif (name, value) in _PHRASES:
            with_.append(_PHRASES[name, value])
        elif name != key:
            with_.append(_ON_NODE[value].format(name) if value in _ON_NODE else f"{name}={value}")
        elif value == "empty" and not _has_empty_leaf(finding):
            rest.append("with an empty result")
        elif key != "config":
            rest.append(_SHARED.get(value, value))
    if _SHARED["non-finite"] in rest and _SHARED["huge"] in rest:
        rest.remove(_SHARED["huge"])
    if "on integers" in rest and _SHARED["huge"] in rest:
        rest = ["on very large integers", *(each for each in rest[1:] if each != _SHARED["huge"])]
    if "It passes with" in finding.notes.get("opset", ""):
        rest.append(f"at opset {finding.case.graph.opset}")
    # PyTorch source has no attributes or opsets of ONNX's.
    return [] if finding.setup.source else list(dict.fromkeys(with_)), rest


def _has_empty_leaf(finding: Finding) -> bool:
    feeds = (finding.case.graph.constants, *finding.case.inputs)
    return any(not array.size for feed in feeds for array in feed.values())


def _calls(source: str) -> list[str]:
    """The functions, methods and operators in `forward`."""
    body = source.partition("def forward")[2].partition("\n")[2]
    found = re.findall(r"(?:torch\.|F\.)[\w.]+(?=\()|(?<=\.)\w+(?=\()|(?<=\S )[-+*/%@<>&|^]+(?= )", body)
    calls = [each if "." in each else f"x.{each}" if each[0].isalpha() else f"a {each} b" for each in found]
    calls += ["x[index]"] * bool(re.search(r"[\w)]\[[a-z]", body))
    return list(dict.fromkeys([each for each in calls if each not in _INCIDENTAL] or calls))


def _rank(condition: Condition) -> tuple[bool, bool, Condition]:
    return condition[1] == "constant", condition[1] == "set", condition


def _subject(finding: Finding) -> str:
    if calls := not finding.gap and _calls(finding.setup.source or ""):
        return listed(calls) if len(calls) <= 4 else f"{calls[0]}, ..., {calls[-1]}"
    ops, chains = finding.case.graph.operators(), re.sub(r"#\d+", "", finding.pattern.graph)
    if len(chains) <= 48 and "," not in chains:
        return chains
    kinds = list(dict.fromkeys(ops)) or [chains]
    if len(ops) == len(kinds) == 2:
        return " beside ".join(kinds)
    names = listed(kinds) if len(kinds) <= 3 else f"{kinds[0]}, ..., {kinds[-1]}"
    return f"A graph of {len(ops)} nodes ({names})"


def _gap_title(finding: Finding) -> str:
    """With the example's types, since it is often only those that are lacking."""
    if opset := re.search(r"-opset-(\d+)-", finding.id):
        subject = f"Opset {opset[1]}"
    elif "-constant-gap-" in finding.id:
        subject = "This form of Constant"
    else:
        operands = finding.case.graph.nodes[finding.culprit].inputs
        dtypes = dict.fromkeys(finding.types[name].dtype.name for name in operands if name in finding.types)
        subject = _subject(finding) + (f"({', '.join(dtypes)})" if dtypes else "")
    return f"{subject} is not supported: {gist(finding.failure.message)}"


def title(finding: Finding) -> str:
    """One line. Where room is short, the least telling conditions go first, then the end of the message."""
    if finding.gap:
        return one_line(_gap_title(finding))
    failure = finding.failure
    with_, rest = _circumstances(finding) if finding.minimized else ([], [])
    rest.append(_SYMPTOMS.get(failure.kind, f"fails to {failure.stage}"))
    if finding.blame:
        rest.append(f"in {finding.blame}")
    elif ("config", failure.config) in finding.pattern.conditions:
        rest.append(f"({failure.config})")
    cause = gist(failure.message) if failure.kind in ("error", "invalid-model") else ""
    if cause.startswith("Error code:") and finding.explanation:
        cause = finding.explanation.rstrip(".")
    for kept in range(min(len(with_), 3), -1, -1):
        head = " ".join([_subject(finding), *([f"with {listed(with_[:kept])}"] if kept else []), *rest])
        if len(head) <= _TITLE - min(len(cause), 50) - 2:
            break
    return one_line(f"{head}: {cut(cause, max(30, _TITLE - len(head) - 2))}" if cause else head)


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def cut(text: str, length: int) -> str:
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
    return cut(_TVM_OPERATOR.sub(r"\1", _VAGUE.sub("", line)), length)


def numbers(array: Array) -> str:
    with np.printoptions(linewidth=100, threshold=_SHOWN, floatmode="unique", formatter={"numpystr": str}):
        text = np.array2string(array, separator=", ")
    return text if array.size else f"(empty, shape {list(array.shape)})"


def brief(array: Array) -> str:
    return " ".join(numbers(array).split()) if 0 < array.size <= 12 else str(TensorType.of(array))


def attribute(name: str, value: Any) -> str:
    if isinstance(value, np.ndarray):
        return brief(value)
    if name == "to" and value and value in TensorProto.DataType.values():
        return str(helper.tensor_dtype_to_np_dtype(value))
    if isinstance(value, list):
        return f"[{', '.join(attribute('', each) for each in value)}]"
    return f"{value:g}" if isinstance(value, float) else literal(value)


def graph_lines(graph: Graph, types: Mapping[str, TensorType], culprit: int | None) -> Iterator[str]:
    """One line for each input, constant and node, with `-->` at the culprit."""
    yield from (f"    {name}: {kind}  (input)" for name, kind in graph.inputs.items())
    for name, array in graph.constants.items():
        yield f"    {name}: {TensorType.of(array)}" + (
            f" = {brief(array)}" if 0 < array.size <= 12 else "  (constant)"
        )
    for index, node in enumerate(graph.nodes):
        results = ", ".join(
            f"{name}: {types[name]}" if name in types else name or "_" for name in node.outputs
        )
        arguments = [name or '""' for name in node.inputs]
        arguments += [f"{k}={attribute(k, v)}" for k, v in node.attrs.items() if not isinstance(v, Graph)]
        yield f"{'-->' if index == culprit else '   '} {results} = {node.op}({', '.join(arguments)})"
        for key, body in node.attrs.items():
            if isinstance(body, Graph):
                yield f"        {key}:"
                yield from (f"        {line}" for line in graph_lines(body, {}, None))
    yield f"    return {', '.join(graph.outputs)}"


def graph_text(finding: Finding) -> str:
    lines = graph_lines(finding.case.graph, finding.types, finding.culprit)
    return "\n".join(printable(line).replace("\n", "\\n") for line in lines)


def _labelled(label: str, array: Array) -> str:
    label, text = one_line(label), numbers(array)
    return f"{label} = {text}" if "\n" not in text else f"{label} =\n{text}"


def inputs_text(finding: Finding) -> str:
    return "\n".join(
        _labelled(name, array) for name, array in finding.case.inputs[finding.failure.input_set].items()
    )


def _result(finding: Finding, name: str, array: Array, undecided: Array | None = None) -> str:
    """A tensor too large to print whole is followed by the first elements that are wrong."""
    failure = finding.failure
    shown = (
        np.where(undecided, "any", array.astype(str)) if undecided is not None and undecided.any() else array
    )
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
    """Two columns where they fit, and else one above the other."""
    left, right = (
        ["expected", *expected_text(finding).splitlines()],
        ["actual", *actual_text(finding).splitlines()],
    )
    width = max(map(len, left))
    if width + max(map(len, right)) > 96:
        return "\n".join([*left, "", *right])
    left, right = left + [""] * (len(right) - len(left)), right + [""] * (len(left) - len(right))
    return "\n".join(f"{a:{width}}    {b}".rstrip() for a, b in zip(left, right))
