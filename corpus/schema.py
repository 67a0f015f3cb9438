"""What `onnx.defs` says of an operator at an opset, cached and in NumPy's terms."""

from dataclasses import dataclass
from functools import cache
from typing import Any, cast

from onnx import AttributeProto, defs, helper

from corpus.dtypes import DTYPES, DType
from corpus.operators import is_parameter

OLDEST_OPSET = 11
NEWEST_OPSET = defs.onnx_opset_version()


_ONNX_NAMES = {"float32": "float", "float64": "double"}
_BY_ONNX_NAME = {f"tensor({_ONNX_NAMES.get(dtype.name, dtype.name)})": dtype for dtype in DTYPES}


@dataclass(frozen=True)
class Schema:
    since: int
    inputs: tuple[str, ...]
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
        allowed = formal.types
        return tuple(dtype for name, dtype in _BY_ONNX_NAME.items() if name in allowed)

    option = defs.OpSchema.FormalParameterOption
    attributes = spec.attributes
    return Schema(
        since=spec.since_version,
        inputs=tuple(formal.name for formal in spec.inputs),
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
