"""A finding in words: its title, its graph with a cursor, and expected beside actual."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from onnx import helper

from corpus.finding import Finding
from corpus.graph import Array, Graph, TensorType

_SHARED = {
    "empty": "on an empty tensor",
    "scalar": "on a scalar",
    "huge": "on very large values",
    "non-finite": "on NaN or infinity",
    "dynamic": "with a dynamic dimension",
    "unnamed": 'with an optional input named ""',
}
_ON_NODE = {"set": "{}", "negative": "negative {}", "huge": "extreme {}", "not constant": "non-constant {}"}
_SYMPTOMS = {
    "value": "gives wrong values",
    "shape": "gives the wrong shape",
    "dtype": "gives the wrong type",
    "crash": "crashes the process",
    "timeout": "hangs",
    "invalid-model": "becomes an invalid model",
}
_SHOWN = 64


def _circumstances(finding: Finding) -> tuple[list[str], list[str]]:
    """The conditions in words: those on nodes, then those on the whole."""
    with_, rest = [], []
    for key, value in sorted(finding.pattern.conditions):
        name = key.rpartition(".")[2]
        if key == "dtype":
            rest.insert(0, f"on {'integers' if value == 'integer' else value}")
        elif key != "config" and name == key:
            rest.append(_SHARED.get(value, value))
        elif name in ("operand", "outputs"):
            with_.append("a constant operand" if name == "operand" else "several outputs")
        elif key != "config":
            with_.append(_ON_NODE[value].format(name) if value in _ON_NODE else f"{name}={value}")
    return list(dict.fromkeys(with_)), rest


def title(finding: Finding) -> str:
    failure, ops = finding.failure, finding.case.graph.operators()
    subject = finding.pattern.graph if len(ops) <= 4 else f"A graph of {', '.join(dict.fromkeys(ops))}"
    subject = re.sub(r"#\d+", "", subject)
    if finding.gap:
        opset = re.search(r"-opset-(\d+)-", finding.id)
        return f"{f'Opset {opset[1]}' if opset else subject} is not supported: {gist(failure.message)}"
    with_, rest = _circumstances(finding) if finding.minimized else ([], [])
    words = [subject, *([f"with {listed(with_)}"] if with_ else []), *rest]
    words.append(_SYMPTOMS.get(failure.kind, f"fails to {failure.stage}"))
    if finding.blame:
        words.append(f"in {finding.blame}")
    elif ("config", failure.config) in finding.pattern.conditions:
        words.append(f"({failure.config})")
    return " ".join(words) + (f": {gist(failure.message)}" if failure.kind == "error" else "")


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def gist(message: str, length: int = 90) -> str:
    """An error's first line, without the preamble of codes, paths and C++ signatures."""
    line = next(iter(message.splitlines()), "")
    line = re.split(r"Status Message: |\[ONNXRuntimeError\] : \d+ : \w+ : |was false\. (?=\S)|error: ", line)[
        -1
    ]
    line = re.sub(
        r".*\.(cc|h|cpp):\d+ (.*?\((?:[^()]|\([^()]*\))*\)( const)?( \[with [^\]]*\])? )?", "", line
    )
    return line if len(line) <= length else f"{line[: length - 3].rstrip()}..."


def numbers(array: Array) -> str:
    text = np.array2string(array, max_line_width=100, threshold=_SHOWN, separator=", ", floatmode="unique")
    return text if array.size else f"(empty, shape {list(array.shape)})"


def _brief(array: Array) -> str:
    return " ".join(numbers(array).split()) if 0 < array.size <= 12 else str(TensorType.of(array))


def _attribute(name: str, value: Any) -> str:
    if isinstance(value, np.ndarray):
        return _brief(value)
    if name == "to":
        return str(helper.tensor_dtype_to_np_dtype(value))
    return f"{value:g}" if isinstance(value, float) else repr(value)


def graph_lines(graph: Graph, types: Mapping[str, TensorType], culprit: int | None) -> Iterator[str]:
    """One line for each input, constant and node, with `-->` at the culprit."""
    yield from (f"    {name}: {kind}  (input)" for name, kind in graph.inputs.items())
    for name, array in graph.constants.items():
        yield f"    {name}: {TensorType.of(array)}" + (
            f" = {_brief(array)}" if 0 < array.size <= 12 else "  (constant)"
        )
    for index, node in enumerate(graph.nodes):
        results = ", ".join(
            f"{name}: {types[name]}" if name in types else name or "_" for name in node.outputs
        )
        arguments = [name or '""' for name in node.inputs]
        arguments += [f"{k}={_attribute(k, v)}" for k, v in node.attrs.items() if not isinstance(v, Graph)]
        yield f"{'-->' if index == culprit else '   '} {results} = {node.op}({', '.join(arguments)})"
        for key, body in node.attrs.items():
            if isinstance(body, Graph):
                yield f"        {key}:"
                yield from (f"        {line}" for line in graph_lines(body, {}, None))
    yield f"    return {', '.join(graph.outputs)}"


def graph_text(finding: Finding) -> str:
    return "\n".join(graph_lines(finding.case.graph, finding.types, finding.culprit))


def _labelled(label: str, array: Array) -> str:
    text = numbers(array)
    return f"{label} = {text}" if "\n" not in text else f"{label} =\n{text}"


def inputs_text(finding: Finding) -> str:
    return "\n".join(
        _labelled(name, array) for name, array in finding.case.inputs[finding.failure.input_set].items()
    )


def expected_text(finding: Finding) -> str:
    expected = finding.case.expected[finding.failure.input_set]
    names = [finding.failure.output] if finding.failure.output in expected else list(expected)
    return "\n".join(
        _labelled(f"{name}: {TensorType.of(expected[name].value)}", expected[name].value) for name in names
    )


def actual_text(finding: Finding) -> str:
    failure = finding.failure
    if failure.actual is None:
        return failure.message[:3000]
    return _labelled(f"{failure.output}: {TensorType.of(failure.actual)}", failure.actual)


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
