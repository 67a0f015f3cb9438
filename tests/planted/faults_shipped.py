"""Faults that need a large size, bfloat16, a type of four bits, or threads."""

import itertools

import numpy as np
from faults import rewrite
from onnx import TensorProto, helper, numpy_helper, shape_inference


def _types(model):
    graph = shape_inference.infer_shapes(model).graph
    infos = (*graph.input, *graph.value_info, *graph.output)
    tensors = ((each.name, each.type.tensor_type) for each in infos)
    found = {name: (kind.elem_type, [dim.dim_value for dim in kind.shape.dim]) for name, kind in tensors}
    return found | {each.name: (each.data_type, list(each.dims)) for each in graph.initializer}


def _constant(name, array):
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array))


def last_term_dropped(model, optimizes):
    """MatMul loses its last product if there are more than 512, and their number is odd."""
    types = _types(model)

    def replacement(node):
        code, shape = types.get(node.input[0], (0, [])) if node.op_type == "MatMul" else (0, [])
        if not (shape and shape[-1] > 512 and shape[-1] % 2):
            return None
        mask = (np.arange(shape[-1]) < shape[-1] - 1).astype(helper.tensor_dtype_to_np_dtype(code))
        left, node.input[0] = node.input[0], f"{node.output[0]}_left"
        masking = helper.make_node("Mul", [left, f"{node.output[0]}_mask"], [node.input[0]])
        return [_constant(masking.input[1], mask), masking, node]

    rewrite(model.graph, replacement)


def bfloat16_add_truncates(model, optimizes):
    """ONNX Runtime has no such kernel, so this adds one. A sum that was rounded up goes one step down."""
    types = _types(model)

    def replacement(node):
        if node.op_type != "Add" or types.get(node.input[0], [0])[0] != TensorProto.BFLOAT16:
            return None
        nodes, result = [], node.output[0]

        def add(op, *inputs, **attrs):
            nodes.append(helper.make_node(op, inputs, [f"{result}_{len(nodes)}"], **attrs))
            return nodes[-1].output[0]

        total = add("Add", *(add("Cast", each, to=TensorProto.FLOAT) for each in node.input))
        nearest = add("Cast", add("Cast", total, to=TensorProto.BFLOAT16), to=TensorProto.FLOAT)
        lower = add("Mul", nearest, add("Constant", value_float=1 - 2.0**-8))
        chosen = add("Where", add("Greater", add("Abs", nearest), add("Abs", total)), lower, nearest)
        return [*nodes, helper.make_node("Cast", [chosen], [result], to=TensorProto.BFLOAT16)]

    rewrite(model.graph, replacement)


def nibbles_swapped(model, optimizes):
    for tensor in model.graph.initializer:
        if tensor.data_type == TensorProto.INT4 and np.prod(tensor.dims) > 1:
            data = np.frombuffer(tensor.raw_data, np.uint8)
            tensor.raw_data = (data << 4 | data >> 4).tobytes()


def add_races_on_threads(model, optimizes, sessions=itertools.count(1)):  # noqa: B008
    """Every third such session of a process gets a Sub for each Add."""
    for node in model.graph.node if next(sessions) % 3 == 0 else ():
        node.op_type = "Sub" if node.op_type == "Add" else node.op_type
