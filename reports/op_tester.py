"""A test of one kernel for ONNX Runtime's C++ suite, which writes those with its class `OpTester`."""

import math
import re
import textwrap
from collections.abc import Sequence
from typing import Any

from corpus.case import AnyOrder
from corpus.dtypes import DTYPES, FLOAT16
from corpus.finding import Finding
from corpus.graph import Array
from corpus.microsoft import MICROSOFT

_MOST_ELEMENTS = 256
_CPP_TYPES = {"float32": "float", "float64": "double", "bool": "bool"}


def _type(array: Array) -> str:
    return _CPP_TYPES.get(array.dtype.name, f"{array.dtype}_t")


def _number(value: Any, kind: str) -> str:
    if kind == "bool":
        return str(bool(value)).lower()
    if kind.endswith("_t"):
        is_lowest = int(value) == -(2**63)  # which no literal can spell
        return "std::numeric_limits<int64_t>::min()" if is_lowest else f"{value}{'u' * (int(value) >= 2**63)}"
    if math.isfinite(value):
        return f"{value!s}{'f' * (kind == 'float')}"
    special = "quiet_NaN" if math.isnan(value) else "infinity"
    return f"{'-' * bool(value < 0)}std::numeric_limits<{kind}>::{special}()"


def _tensor(method: str, name: str, array: Array, *more: str) -> str:
    kind, dims = _type(array), ", ".join(map(str, array.shape))
    values = f"{{{', '.join(_number(each, kind) for each in array.flat)}}}"
    values = values if array.size else f"std::initializer_list<{kind}>{{}}"
    arguments = ", ".join([f'"{name}"', f"{{{dims}}}", values, *more])
    return f"test.{method}<{kind}>({arguments});"


def _attribute(value: Any) -> str | None:
    items = value if isinstance(value, list) else [value]
    kinds = {type(each) for each in items}
    if kinds == {int}:
        kind, texts = "int64_t", [_number(each, "int64_t") for each in items]
    elif kinds == {float}:
        kind, texts = "float", [_number(each, "float") for each in items]
    elif kinds == {str} and all(re.fullmatch(r"[\w ,.>-]*", each, re.ASCII) for each in items):
        kind, texts = "std::string", [f'"{each}"' for each in items]
    else:
        return None
    return f"{f'std::vector<{kind}>' if isinstance(value, list) else kind}{{{', '.join(texts)}}}"


def _fits(finding: Finding) -> bool:
    """Whether the failure is one kernel's, on tensors that are short and wholly decided."""
    case, graph = finding.case, finding.case.graph
    if len(graph.nodes) > 1 or len(case.inputs) > 1 or finding.pattern.config or finding.fills_memory:
        return False
    (node,), expected = graph.nodes, case.expected[0]
    arrays = [
        *case.inputs[0].values(),
        *graph.constants.values(),
        *(each.value for each in expected.values()),
    ]
    names = [name for name in node.inputs if name]
    return (
        list(node.outputs) == list(expected)
        and node.domain in ("", MICROSOFT)
        and len(set(names)) == len(names)
        and all(re.fullmatch(r"\w+", each, re.ASCII) for each in (*names, *expected, node.op, *node.attrs))
        and all(
            each.dtype in DTYPES and each.dtype != FLOAT16 and each.size <= _MOST_ELEMENTS for each in arrays
        )
        and not any(each.undecided.any() or isinstance(each, AnyOrder) for each in expected.values())
    )


def test(finding: Finding, words: Sequence[str]) -> str | None:
    """None if the finding needs more than `OpTester` can say. `words` make the name of the test."""
    if not _fits(finding):
        return None
    case, graph = finding.case, finding.case.graph
    (node,), arrays = graph.nodes, {**case.inputs[0], **graph.constants}
    attributes = {name: _attribute(value) for name, value in node.attrs.items()}
    if None in attributes.values():
        return None
    lines = [f'OpTester test("{node.op}", {"1, kMSDomain" if node.domain else graph.opset});']
    lines += [f'test.AddAttribute("{name}", {value});' for name, value in attributes.items()]
    for name in node.inputs:
        constant = ["true /* is_initializer */"] * (name in graph.constants)
        lines.append(
            _tensor("AddInput", name, arrays[name], *constant)
            if name
            else "test.AddOptionalInputEdge<float>();"
        )
    for name, (value, bound) in case.expected[0].items():
        lines.append(_tensor("AddOutput", name, value))
        if bound.any():
            lines.append(f'test.SetOutputAbsErr("{name}", {1.1 * bound.max():.1e}f);')
    wrapped = (
        textwrap.fill(each, 120, initial_indent="  ", subsequent_indent="      ", break_on_hyphens=False)
        for each in (*lines, "test.Run();")
    )
    name = "".join(each[0].upper() + each[1:] for each in words)
    return "\n".join([f"TEST({node.op}Test, {name}) {{", *wrapped, "}", ""])
