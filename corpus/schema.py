"""The signature of an operator at an opset, cached and in NumPy's terms."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

import numpy as np
from onnx import AttributeProto, TensorProto, defs, helper

from corpus.dtypes import ALL_DTYPES, DType
from corpus.microsoft import OPERATORS, TYPES
from corpus.operators import is_parameter

OLDEST_OPSET = 11
NEWEST_OPSET = defs.onnx_opset_version()


_LENGTHS = ("seqlens_k", "total_sequence_length")  # the only parameters among ONNX Runtime's inputs
_BY_ONNX_NAME = {
    f"tensor({TensorProto.DataType.Name(helper.np_dtype_to_tensor_dtype(dtype)).lower()})": dtype
    for dtype in ALL_DTYPES
}


@dataclass(frozen=True)
class Schema:
    since: int
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    optional: frozenset[int]
    variadic: bool
    input_types: tuple[tuple[DType, ...], ...]
    output_types: tuple[tuple[DType, ...], ...]
    parameters: frozenset[int]
    min_outputs: int
    attributes: dict[str, int]
    required: frozenset[str]
    defaults: dict[str, Any]

    def input_name(self, index: int) -> str:
        return self.inputs[min(index, len(self.inputs) - 1)]

    def non_default(self, attributes: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a node's attributes that differ from their defaults."""
        return {k: v for k, v in attributes.items() if k not in self.defaults or v != self.defaults[k]}


def attribute_value(attribute: AttributeProto) -> Any:
    """The attribute's value, with strings as str."""
    value = helper.get_attribute_value(attribute)
    if attribute.type == AttributeProto.STRING:
        return value.decode()
    if attribute.type == AttributeProto.STRINGS:
        return [each.decode() for each in value]
    return value


@cache
def schema(op: str, opset: int) -> Schema | None:
    """None if the opset lacks the operator, or has deprecated it."""
    if op in OPERATORS:
        return _parsed(op)
    try:
        return _version(op, defs.get_schema(op, opset).since_version)
    except defs.SchemaError:
        return None


@cache
def _version(op: str, since: int) -> Schema | None:
    spec = defs.get_schema(op, since)
    if spec.deprecated:
        return None

    def dtypes(formal: defs.OpSchema.FormalParameter) -> tuple[DType, ...]:
        allowed = {each.removeprefix("seq(").replace("))", ")") for each in formal.types}
        return tuple(dtype for name, dtype in _BY_ONNX_NAME.items() if name in allowed)

    option = defs.OpSchema.FormalParameterOption
    attributes = spec.attributes
    return Schema(
        since=spec.since_version,
        inputs=tuple(formal.name for formal in spec.inputs),
        outputs=tuple(formal.name for formal in spec.outputs),
        optional=frozenset(i for i, formal in enumerate(spec.inputs) if formal.option == option.Optional),
        variadic=any(formal.option == option.Variadic for formal in spec.inputs),
        input_types=tuple(map(dtypes, spec.inputs)),
        output_types=tuple(map(dtypes, spec.outputs)),
        parameters=frozenset(i for i, formal in enumerate(spec.inputs) if is_parameter(op, formal.name)),
        min_outputs=spec.min_output,
        attributes={name: cast(Any, each.type).value for name, each in attributes.items()},
        required=frozenset(name for name, each in attributes.items() if each.required),
        defaults={
            name: attribute_value(each.default_value)
            for name, each in attributes.items()
            if each.default_value.type
        },
    )


@cache
def _parsed(op: str) -> Schema:
    """From its line in `corpus/microsoft.py`."""
    taken, given, settings = (*re.split(r" -> | \| ", OPERATORS[op]), "")[:3]
    inputs, outputs = (re.findall(r"(\w+)([?*]?):(\w+)", each) for each in (taken, given))
    values = {name: ast.literal_eval(text) for name, text in re.findall(r"(\w+)=(\S+)", settings)}
    defaults = [helper.make_attribute(name, value) for name, value in values.items()]
    typed = re.findall(r"(\w+):(\w+)(!?)", settings)

    def dtypes(formals: list[tuple[str, str, str]]) -> tuple[tuple[DType, ...], ...]:
        names = (" ".join(TYPES[letter] for letter in letters) for _, _, letters in formals)
        return tuple(tuple(map(np.dtype, each.split())) for each in names)

    return Schema(
        since=1,
        inputs=tuple(name for name, _, _ in inputs),
        outputs=tuple(name for name, _, _ in outputs),
        optional=frozenset(i for i, (_, mark, _) in enumerate(inputs) if mark == "?"),
        variadic=inputs[-1][1] == "*",
        input_types=dtypes(inputs),
        output_types=dtypes(outputs),
        parameters=frozenset(i for i, (name, _, _) in enumerate(inputs) if name in _LENGTHS),
        min_outputs=sum(not mark for _, mark, _ in outputs),
        attributes={
            **{each.name: each.type for each in defaults},
            **{name: AttributeProto.AttributeType.Value(kind) for name, kind, _ in typed},
        },
        required=frozenset(name for name, _, mark in typed if mark),
        defaults={each.name: attribute_value(each) for each in defaults},
    )
