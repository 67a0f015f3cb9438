"""Write a case as the source of an `nn.Module`."""

import ast
import builtins
import inspect
import keyword
import re
from dataclasses import replace
from typing import Any

import numpy as np
import onnx

import backends.pytorch.operators  # noqa: F401
from backends.protocol import Unsupported
from backends.pytorch import folding
from backends.pytorch.expressions import Size, Tensor, need, tensor_literal, torch_type
from backends.pytorch.registry import FORMS, NO_FORM
from corpus.case import Case
from corpus.front_ends import Types
from corpus.graph import Array, Node, TensorType

_RESERVED = frozenset(("self", "torch", *keyword.kwlist, *dir(builtins)))


def translate(case: Case, types: Types, **attributes: Any) -> str:
    """The class `Model`, whose `forward` takes the inputs in order and returns a tuple.

    If sizes vary between the input sets, its `dynamic_axes` names them for each input, and its `ranges` has
    the least and greatest of each. `attributes` become further attributes of the class.
    """
    graph = case.graph
    axes, ranges = varying(case)
    writer = _Writer(_at_every_size(case, types), graph.opset)
    parameters = [writer.variable(name).code for name in graph.inputs]
    for name, array in graph.constants.items():
        writer.constant(name, array)
    for node in graph.nodes:
        writer.node(node)
    returned = f"({''.join(f'{writer.tensors[name]}, ' for name in graph.outputs)})"
    buffers, body = writer.needed_for(returned)
    if ranges:
        attributes = {**attributes, "dynamic_axes": axes, "ranges": ranges}
    blocks = [[f"{key} = {value!a}" for key, value in attributes.items()]]
    if buffers:
        blocks.append(["def __init__(self):", "    super().__init__()", *(f"    {x}" for x in buffers)])
    body.append(f"return {_tidy(returned)}")
    blocks.append([f"def forward({', '.join(['self', *parameters])}):", *(f"    {x}" for x in body)])
    members = "\n\n".join("\n".join(f"    {line}" for line in block) for block in blocks if block)
    imports = "import torch\n" + "import torch.nn.functional as F\n" * bool(re.search(r"\bF\.", members))
    return f"{imports}\n\nclass Model(torch.nn.Module):\n{members}\n"


def varying(case: Case) -> tuple[list[dict[int, str]], dict[str, tuple[int, int]]]:
    """Axes share a name if they did in the model, and have the same size in each input set."""
    labels: dict[Any, str] = {}
    axes: list[dict[int, str]] = []
    ranges = {}
    for name, kind in case.graph.inputs.items():
        axes.append({})
        for axis, sizes in enumerate(zip(*(feed[name].shape for feed in case.inputs))):
            if len(set(sizes)) > 1:
                key = (kind.shape and kind.shape[axis]) or (name, axis), sizes
                label = axes[-1][axis] = labels.setdefault(key, f"n{len(labels) or ''}")
                ranges[label] = min(sizes), max(sizes)
    return axes, ranges


def _at_every_size(case: Case, types: Types) -> Types:
    """A size that is the same in each input set may differ at other sizes, unless inference proves it."""
    varying = {name for name, kind in case.graph.inputs.items() if _is_dynamic(kind)}
    if not varying:
        return types
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    del model.graph.output[:]
    inferred = onnx.shape_inference.infer_shapes(model, data_prop=True).graph.value_info
    proved = {each.name: each.type.tensor_type.shape.dim for each in inferred}
    result = dict(types)
    for node in case.graph.nodes:
        if not varying.isdisjoint(node.reads):
            for name in filter(None, node.outputs):
                varying.add(name)
                sure = {i for i, dim in enumerate(proved.get(name, ())) if dim.HasField("dim_value")}
                shape = tuple(size if i in sure else None for i, size in enumerate(types[name].shape or ()))
                result[name] = TensorType(types[name].dtype, shape)
    return result


def _is_dynamic(kind: TensorType) -> bool:
    return not all(isinstance(size, int) for size in kind.shape or ())


def _tidy(expression: str) -> str:
    """Removes the redundant parentheses that forms put around their operands."""
    return ast.unparse(ast.parse(expression))


class _Writer:
    def __init__(self, types: Types, opset: int) -> None:
        self.types, self.opset = types, opset
        self.tensors: dict[str, Tensor] = {}
        self._buffers: dict[str, Array] = {}
        self._statements: dict[str, str] = {}
        self._taken = set(_RESERVED)

    def _identifier(self, name: str, prefix: str = "") -> str:
        stem = re.sub(r"[^a-z0-9]+", "_", name.lower())[-40:].strip("_")
        stem = prefix + stem if prefix or stem[:1].isalpha() else f"t{stem}"
        identifier, count = stem, 1
        while identifier in self._taken:
            count += 1
            identifier = f"{stem}_{count}"
        self._taken.add(identifier)
        return identifier

    def variable(self, name: str) -> Tensor:
        dtype, shape = self.types[name]
        torch_type(dtype)
        need(shape is not None, "an input of unknown rank")
        code = self._identifier(name)
        sizes = (n if isinstance(n, int) else Size(f"{code}.shape[{i}]") for i, n in enumerate(shape or ()))
        tensor = self.tensors[name] = Tensor(code, dtype, tuple(sizes))
        return tensor

    def constant(self, name: str, array: Array) -> None:
        torch_type(array.dtype)
        # No attribute of nn.Module starts with "c" and a digit, or with "c_".
        identifier = self._identifier(name, "" if re.fullmatch(r"c\d{1,9}", name) else "c_")
        self._buffers[identifier] = array
        self.tensors[name] = Tensor(f"self.{identifier}", array.dtype, array.shape, folding.known(array))

    def _let(self, expression: str) -> str:
        if expression.isidentifier():
            return expression
        identifier = self._identifier("tmp")
        self._statements[identifier] = expression
        return identifier

    def node(self, node: Node) -> None:
        if node.op == "Constant" and not node.domain:
            ((key, value),) = node.attrs.items()
            need(key != "sparse_value" and "string" not in key, f"a Constant with {key}")
            self.constant(node.outputs[0], np.asarray(value, self.types[node.outputs[0]].dtype))
            return
        reason = f": {NO_FORM[node.op]}" if node.op in NO_FORM else ""
        need(not node.domain and node.op in FORMS, node.op + reason)
        function = FORMS[node.op]
        signature = inspect.signature(function)
        context = {"opset": self.opset, "outputs": len(node.outputs), "let": self._let}
        keywords = {**node.attrs, **{key: context[key] for key in context if key in signature.parameters}}
        operands = [self.tensors[name] if name else None for name in node.inputs]
        try:
            signature.bind(*operands, **keywords)
        except TypeError as error:
            raise Unsupported(f"PyTorch has no form for this {node.op}: {error}") from error
        results = function(*operands, **keywords)
        results = [results] if isinstance(results, str) else results
        need(not any(node.outputs[len(results) :]), f"the further outputs of {node.op}")
        for name, expression in zip(node.outputs, results):
            if name:
                tensor = self.variable(name)
                self._statements[tensor.code] = expression
                self.tensors[name] = replace(tensor, value=folding.fold(node, operands, tensor))

    def needed_for(self, expression: str) -> tuple[list[str], list[str]]:
        """Returns the lines that define the buffers and variables which `expression` depends on."""
        words = set(re.findall(r"\w+", expression))
        body = []
        for identifier, source in reversed(self._statements.items()):
            if identifier in words:
                body.append(f"{identifier} = {_tidy(source)}")
                words.update(re.findall(r"\w+", source))
        buffers = [
            f"self.register_buffer({identifier!r}, {tensor_literal(array)})"
            for identifier, array in self._buffers.items()
            if identifier in words
        ]
        return buffers, body[::-1]
