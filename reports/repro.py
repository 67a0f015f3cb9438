"""`repro.py`: the runner's own text, then the graph, the values and a comparison."""

import math
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from corpus.case import Expected
from corpus.files import Files, to_npz
from corpus.finding import Finding
from corpus.graph import Array, Graph, Node, TensorType
from corpus.proto import ir_version
from reports.rendering import render
from reports.wording import title

_MOST_INLINE = 600


def _block(opening: str, items: Iterable[str], closing: str) -> str:
    """On one line if that is short, and else one item to a line."""
    items = list(items)
    line = f"{opening}{', '.join(items)}{closing}"
    if len(line) <= 100 and "\n" not in line:
        return line
    return "\n".join([opening, *(textwrap.indent(f"{item},", "    ") for item in items), closing])


def _float(number: Any) -> str:
    """The shortest text that gives the same number in its own type."""
    return "np.nan" if math.isnan(number) else str(number).replace("inf", "np.inf")


def _nested(array: Array) -> str:
    if not array.ndim:
        return _float(array[()]) if array.dtype.kind == "f" else str(array.item())
    items = [_nested(array[index, ...]) for index in range(len(array))]
    if array.ndim == 1:
        items = [line.rstrip(",") for line in textwrap.wrap(", ".join(items), 90, break_on_hyphens=False)]
    return _block("[", items, "]")


class _Writer:
    """Python expressions for arrays and graphs. Arrays too large to print are kept for a file."""

    def __init__(self) -> None:
        self.large: dict[str, Array] = {}

    def array(self, array: Array) -> str:
        dtype = "bool" if array.dtype.kind == "b" else f"np.{array.dtype}"
        if not array.size:
            return f"np.zeros({array.shape}, {dtype})"
        if array.size > 12 and (array == array.flat[0]).all():
            return f"np.full({array.shape}, {_nested(array.reshape(-1)[0, ...])}, {dtype})"
        if array.size > _MOST_INLINE:
            key = f"array{len(self.large)}"
            self.large[key] = array
            return f"large[{key!r}]"
        return f"np.array({_nested(array)}, {dtype})"

    def check(self, actual: str, expected: Expected, slack: float) -> str:
        value, bound = expected
        if not bound.any():
            return _block("np.testing.assert_array_equal(", [actual, self.array(value), "strict=True"], ")")
        # Rounded up to three digits. One number serves if the bounds are all alike.
        short = np.array([float(f"{each * slack * 1.005:.3g}") for each in bound.flat]).reshape(bound.shape)
        limit = _float(short.flat[0]) if (short == short.flat[0]).all() else self.array(short)
        return _block("assert_within(", [actual, self.array(value), limit], ")")

    def attribute(self, value: Any) -> str:
        if isinstance(value, Graph):
            return self.graph(value, "body")
        if isinstance(value, np.ndarray):
            return f"numpy_helper.from_array({self.array(value)})"
        if isinstance(value, list):
            return f"[{', '.join(map(self.attribute, value))}]"
        return _float(np.float32(value)) if isinstance(value, float) else repr(value)

    def node(self, node: Node) -> str:
        items = [repr(node.op), repr(list(node.inputs)), repr(list(node.outputs))]
        for key, value in {**node.attrs, **({"domain": node.domain} if node.domain else {})}.items():
            text = f"TensorProto.{TensorProto.DataType.Name(value)}" if key == "to" else self.attribute(value)
            if text != "[]":  # `make_node` cannot tell the type of an empty list, which is the default anyway
                items.append(f"{key}={text}" if key.isidentifier() else f"**{{{key!r}: {text}}}")
        return _block("helper.make_node(", items, ")")

    def graph(self, graph: Graph, name: str) -> str:
        def info(tensor: str, kind: TensorType) -> str:
            element = TensorProto.DataType.Name(helper.np_dtype_to_tensor_dtype(kind.dtype))
            shape = None if kind.shape is None else list(kind.shape)
            return f"helper.make_tensor_value_info({tensor!r}, TensorProto.{element}, {shape})"

        items = [_block("[", map(self.node, graph.nodes), "]"), repr(name)]
        items += [
            _block("[", (info(*each) for each in side.items()), "]") for side in (graph.inputs, graph.outputs)
        ]
        if graph.constants:
            tensors = (
                f"numpy_helper.from_array({self.array(a)}, {key!r})" for key, a in graph.constants.items()
            )
            items.append(_block("[", tensors, "]"))
        return _block("helper.make_graph(", items, ")")


def repro_files(finding: Finding) -> Files:
    case, setup, writer = finding.case, finding.setup, _Writer()
    slack = 2 if setup.rewriter else 1  # the evaluator that runs a rewritten model rounds too
    runs = [
        {
            "inputs": _block("[", map(writer.array, feed.values()), "]"),
            "checks": [
                writer.check(f"outputs[{i}]", each, slack) for i, each in enumerate(expected.values())
            ],
        }
        for feed, expected in zip(case.inputs, case.expected)
    ]
    text = render(
        "repro.py",
        title=" ".join(title(finding).split()),
        setup=setup,
        failure=finding.failure,
        case=case,
        graph=None if setup.source else writer.graph(case.graph, "main"),
        opsets={"": case.graph.opset, **case.graph.domains},
        ir_version=ir_version(case.graph.opset),
        settings="".join(f", {key}={value!r}" for key, value in setup.settings.items()),
        runs=runs,
        within=any(check.startswith("assert_within") for run in runs for check in run["checks"]),
        large=writer.large,
    )
    files = {"repro.py": text.encode(errors="replace")}
    return {**files, "large.npz": to_npz(writer.large)} if writer.large else files
