"""Write the nodes of a case as statements, each by its form."""

import ast
import builtins
import inspect
import keyword
import re
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np
import onnx

from backends.protocol import Unsupported
from backends.translation import folding
from backends.translation.expressions import NoForm, Size, Tensor, need
from backends.translation.forms import Forms
from corpus.case import Case
from corpus.dtypes import DType
from corpus.front_ends import Types
from corpus.graph import Array, Node, TensorType

_RESERVED = frozenset("self torch jax jnp lax math model".split()).union(keyword.kwlist, dir(builtins))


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


class Translation(ABC):
    """A case as its `parameters`, the `constants` and `statements` that it needs, and its `results`."""

    #: The library's name in words and in code, and its forms.
    library: ClassVar[str]
    module: ClassVar[str]
    forms: ClassVar[Forms]
    #: What stands before the name of a constant.
    holder: ClassVar[str] = ""

    @abstractmethod
    def type_name(self, dtype: DType) -> str:
        """Raises `NoForm` for a type that the library lacks."""

    @abstractmethod
    def cast(self, code: str, dtype: DType) -> str: ...

    def __init__(self, case: Case, types: Types) -> None:
        graph = case.graph
        self._types, self._opset = _at_every_size(case, types), graph.opset
        self._tensors: dict[str, Tensor] = {}
        self._constants: dict[str, Array] = {}
        self._statements: dict[str, str] = {}
        self._taken = set(_RESERVED)
        try:
            self.parameters = [self._variable(name).code for name in graph.inputs]
            for name, array in graph.constants.items():
                self._constant(name, array)
            for node in graph.nodes:
                self._node(node)
        except NoForm as error:
            raise Unsupported(f"{self.library} has no form for {error}") from error
        self.results = [self._tensors[name].code for name in graph.outputs]
        words, self.statements = set(re.findall(r"\w+", " ".join(self.results))), list[str]()
        for identifier, source in reversed(self._statements.items()):
            if identifier in words:
                self.statements.insert(0, f"{identifier} = {self.tidy(source)}")
                words.update(re.findall(r"\w+", source))
        self.constants = {name: array for name, array in self._constants.items() if name in words}

    def tidy(self, expression: str) -> str:
        """Removes the redundant parentheses that forms put around their operands."""
        return re.sub(r"\bmath\.", f"{self.module}.", ast.unparse(ast.parse(expression)))

    def _identifier(self, name: str, prefix: str = "") -> str:
        stem = re.sub(r"[^a-z0-9]+", "_", name.lower())[-40:].strip("_")
        stem = prefix + stem if prefix or stem[:1].isalpha() else f"t{stem}"
        identifier, count = stem, 1
        while identifier in self._taken:
            count += 1
            identifier = f"{stem}_{count}"
        self._taken.add(identifier)
        return identifier

    def _variable(self, name: str) -> Tensor:
        dtype, shape = self._types[name]
        self.type_name(dtype)
        need(shape is not None, "an input of unknown rank")
        code = self._identifier(name)
        sizes = (n if isinstance(n, int) else Size(f"{code}.shape[{i}]") for i, n in enumerate(shape or ()))
        tensor = self._tensors[name] = Tensor(code, dtype, tuple(sizes), self.cast)
        return tensor

    def _constant(self, name: str, array: Array) -> None:
        self.type_name(array.dtype)
        # No attribute of nn.Module starts with "c" and a digit, or with "c_".
        identifier = self._identifier(name, "" if re.fullmatch(r"c\d{1,9}", name) else "c_")
        self._constants[identifier] = array
        self._tensors[name] = Tensor(
            self.holder + identifier, array.dtype, array.shape, self.cast, folding.known(array)
        )

    def _let(self, expression: str) -> str:
        if expression.isidentifier():
            return expression
        identifier = self._identifier("tmp")
        self._statements[identifier] = expression
        return identifier

    def _node(self, node: Node) -> None:
        if node.op == "Constant" and not node.domain:
            ((key, value),) = node.attrs.items()
            need(key != "sparse_value" and "string" not in key, f"a Constant with {key}")
            self._constant(node.outputs[0], np.asarray(value, self._types[node.outputs[0]].dtype))
            return
        reason = f": {self.forms.lacking[node.op]}" if node.op in self.forms.lacking else ""
        need(not node.domain and node.op in self.forms, node.op + reason)
        function = self.forms[node.op]
        signature = inspect.signature(function)
        context = {"opset": self._opset, "outputs": len(node.outputs), "let": self._let}
        keywords = {**node.attrs, **{key: context[key] for key in context if key in signature.parameters}}
        operands = [self._tensors[name] if name else None for name in node.inputs]
        try:
            signature.bind(*operands, **keywords)
        except TypeError as error:
            raise NoForm(f"this {node.op}: {error}") from error
        results = function(*operands, **keywords)
        results = [results] if isinstance(results, str) else results
        need(not any(node.outputs[len(results) :]), f"the further outputs of {node.op}")
        for name, expression in zip(node.outputs, results):
            if name:
                tensor = self._variable(name)
                self._statements[tensor.code] = expression
                self._tensors[name] = replace(tensor, value=folding.fold(node, operands, tensor))
