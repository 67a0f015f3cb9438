"""Between `Graph` and ONNX's protobuf messages."""

import copy
from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, helper, numpy_helper

from corpus.errors import UserError
from corpus.graph import Graph, Node, SequenceType, TensorType
from corpus.microsoft import IN_ONNX_DOMAIN, MICROSOFT
from corpus.schema import attribute_value, schema


@cache
def ir_version(opset: int) -> int:
    """The lowest that the opset allows, so that old compilers load the model.

    Never below 4, before which every constant had to be an input too.
    """
    return max(4, helper.find_min_ir_version_for([helper.make_opsetid("", opset)], ignore_unknown=True))


def to_model(graph: Graph) -> onnx.ModelProto:
    model = onnx.ModelProto(ir_version=ir_version(graph.opset))
    for domain, version in graph.imports().items():
        model.opset_import.add(domain=domain, version=version)
    _fill(model.graph, graph, "main")
    return model


def _fill(proto: onnx.GraphProto, graph: Graph, name: str) -> None:
    proto.name = name
    for node in graph.nodes:
        added = proto.node.add(op_type=node.op, input=node.inputs, output=node.outputs)
        if node.domain:
            added.domain = node.domain
        if node.name:
            added.name = node.name
        added.attribute.extend(_attribute(node, key, graph.opset) for key in node.attrs)
    for infos, kinds in ((proto.input, graph.inputs), (proto.output, graph.outputs)):
        for tensor, kind in kinds.items():
            is_sequence = isinstance(kind, SequenceType)
            make = helper.make_tensor_sequence_value_info if is_sequence else helper.make_tensor_value_info
            infos.append(make(tensor, helper.np_dtype_to_tensor_dtype(kind.dtype), kind.shape))
    proto.initializer.extend(numpy_helper.from_array(array, key) for key, array in graph.constants.items())


def _attribute(node: Node, key: str, opset: int) -> AttributeProto:
    value = node.attrs[key]
    if isinstance(value, Graph):
        attribute = AttributeProto(name=key, type=AttributeProto.GRAPH)
        _fill(attribute.g, value, key)
        return attribute
    if isinstance(value, np.ndarray):
        return helper.make_attribute(key, numpy_helper.from_array(value))
    if isinstance(value, list) and not value:
        spec = schema(node.operator, opset)
        kind: Any = spec.attributes[key] if spec else AttributeProto.INTS
        return helper.make_attribute(key, value, attr_type=kind)
    return helper.make_attribute(key, value)


def from_model(model: onnx.ModelProto) -> Graph:
    """An input that has an initializer counts as a constant."""
    domains = {"" if each.domain == "ai.onnx" else each.domain: each.version for each in model.opset_import}
    opset = domains.pop("", 1)
    return _graph(model.graph, opset, domains)


def _graph(proto: onnx.GraphProto, opset: int, domains: dict[str, int], inner: bool = False) -> Graph:
    def declared(info: onnx.ValueInfoProto) -> TensorType:
        if inner and info.type.HasField("sequence_type"):
            element = onnx.ValueInfoProto(name=info.name, type=info.type.sequence_type.elem_type)
            return SequenceType(*declared_type(element))
        return declared_type(info)

    def value(attribute: AttributeProto) -> Any:
        if attribute.type == AttributeProto.GRAPH:
            return _graph(attribute.g, opset, domains, inner=True)
        if attribute.type == AttributeProto.TENSOR:
            return numpy_helper.to_array(attribute.t)
        return attribute_value(attribute)

    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in proto.initializer}
    nodes = tuple(
        Node(
            node.op_type,
            tuple(node.input),
            tuple(node.output),
            {attribute.name: value(attribute) for attribute in node.attribute},
            "" if node.domain == "ai.onnx" else node.domain,
            node.name,
        )
        for node in proto.node
    )
    inputs = {info.name: declared(info) for info in proto.input if info.name not in constants}
    return Graph(
        nodes, inputs, constants, {info.name: declared(info) for info in proto.output}, opset, domains
    )


def declared_type(info: onnx.ValueInfoProto) -> TensorType:
    tensor = info.type.tensor_type
    if not tensor.elem_type:
        raise UserError(f"{info.name!r} is not declared as a tensor; only tensors are supported")
    shape = tuple(
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
        for dim in tensor.shape.dim
    )
    return TensorType(
        helper.tensor_dtype_to_np_dtype(tensor.elem_type), shape if tensor.HasField("shape") else None
    )


def lacks_shape(info: onnx.ValueInfoProto) -> bool:
    return info.type.HasField("tensor_type") and not info.type.tensor_type.HasField("shape")


def _as_checked(model: onnx.ModelProto) -> onnx.ModelProto:
    """ONNX Runtime keeps an operator of its own in ONNX's domain, where the checker would refuse it."""
    if not any(name.encode() in model.SerializeToString() for name in IN_ONNX_DOMAIN):
        return model
    model = copy.deepcopy(model)
    graphs = [model.graph]
    for graph in graphs:
        for node in graph.node:
            node.domain = MICROSOFT if node.op_type in IN_ONNX_DOMAIN else node.domain
            graphs += [each.g for each in node.attribute if each.type == AttributeProto.GRAPH]
    if all(each.domain != MICROSOFT for each in model.opset_import):
        model.opset_import.add(domain=MICROSOFT, version=1)
    return model


def invalidity(model: onnx.ModelProto, needs_shapes: bool = True) -> str | None:
    """Why ONNX's checker, with strict shape inference, refuses the model; None if it does not.

    The checker demands a shape of each input and output, but runtimes do not. That rule is waived without
    `needs_shapes`, and for a model with an input of any rank, since nothing then fixes its outputs' ranks.
    """
    model = _as_checked(model)
    try:
        if needs_shapes and not any(map(lacks_shape, model.graph.input)):
            onnx.checker.check_model(model, full_check=True)
        else:
            shaped = copy.deepcopy(model)
            for info in filter(lacks_shape, (*shaped.graph.input, *shaped.graph.output)):
                info.type.tensor_type.shape.SetInParent()
            onnx.checker.check_model(shaped)
            onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError) as error:
        return str(error).strip()
    return None
