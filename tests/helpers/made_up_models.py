"""Small models that stand in for users' own."""

import numpy as np
import onnx
from onnx import numpy_helper

PAD_MAXPOOL = "p = Pad({0}, pads) {1} = MaxPool<kernel_shape = [3]>(p)"
# How PyTorch exports `pad(x, [0, 1, 0, 1])`, before a Conv.
EXPORTED_PAD = """(float[1,3,8,8] x, float[2,3,3,3] w) => (float[1,2,7,7] y)
    <int64[1] four = {4}, int64[4] given = {0,1,0,1}, int64[2] pairs = {-1,2}, int64[1] last = {-1},
     int64[1] end = {-9223372036854775807}, int64[1] zero = {0}>
    {
        zeros = ConstantOfShape<value = int64[1] {0}>(four)
        all = Concat<axis = 0>(given, zeros)
        rows = Reshape(all, pairs)
        [backward] reversed = Slice(rows, last, end, zero, last)
        columns = Transpose<perm = [1,0]>(reversed)
        flat = Reshape(columns, last)
        pads = Cast<to = 7>(flat)
        padded = Pad(x, pads)
        [conv] y = Conv(padded, w)
    }"""


def parsed(text, opset=18, functions=""):
    header = f'<ir_version: 8, opset_import: ["": {opset}, "com.microsoft": 1, "local": 1]>'
    return onnx.parser.parse_model(f"{header} secret_graph {text} {functions}")


def save(folder, model, **options):
    onnx.save(parsed(model) if isinstance(model, str) else model, folder / "model.onnx", **options)
    return "model.onnx"


def deep(layers, middle="{1} = Identity({0})", width=16):
    """An embedding, then layers of five nodes, with `middle` halfway. Carried bounds do not get through."""
    rng, lines = np.random.default_rng(0), ["secret_0 = Gather(secret_table, secret_ids)"]
    weights = {"secret_table": rng.normal(size=(50, width)), "secret_scale": np.ones(width)}
    for i in range(layers):
        source = f"secret_{i}"
        if i == layers // 2:
            lines.append(middle.format(source, source := "secret_middle"))
        weights[f"secret_w{i}"] = rng.normal(size=(width, width))
        lines.append(
            f"secret_a{i} = MatMul({source}, secret_w{i}) secret_b{i} = Sin(secret_a{i}) "
            f"secret_c{i} = Neg(secret_b{i}) secret_d{i} = Add(secret_c{i}, {source}) "
            f"secret_{i + 1} = LayerNormalization(secret_d{i}, secret_scale)"
        )
    model = parsed(
        f"(int64[secret_batch,secret_length] secret_ids) => (float[?,?,{width}] secret_{layers}) "
        f"<int64[6] pads = {{0,0,1,0,0,1}}> {{ {' '.join(lines)} }}"
    )
    model.graph.initializer.extend(numpy_helper.from_array(a.astype("f"), k) for k, a in weights.items())
    return model


def attention(heads=4, size=32):
    """An exported attention block with a learned temperature, and then a feed-forward layer."""
    width, rng = heads * size, np.random.default_rng(0)
    projections = " ".join(
        f"secret_{x}1 = MatMul(secret_x, secret_w{x}) secret_{x}2 = Add(secret_{x}1, secret_b{x}) "
        f"secret_{x}3 = Reshape(secret_{x}2, secret_split) "
        f"[secret_node_{x}] secret_{x} = Transpose<perm = [0,2,{order}]>(secret_{x}3)"
        for x, order in (("q", "1,3"), ("k", "3,1"), ("v", "1,3"))
    )
    model = parsed(
        f"""(float[secret_batch,secret_length,{width}] secret_x) => (float[?,?,{width}] secret_y)
        <int64[4] secret_split = {{0,0,{heads},{size}}}, int64[3] secret_join = {{0,0,{width}}}>
        {{ {projections}
        secret_heat = Constant<value_float = 0.1432198>()
        secret_s = MatMul(secret_q, secret_k) secret_t = Mul(secret_s, secret_heat)
        secret_p = Softmax(secret_t) secret_c = MatMul(secret_p, secret_v)
        secret_d = Transpose<perm = [0,2,1,3]>(secret_c) secret_e = Reshape(secret_d, secret_join)
        secret_f = MatMul(secret_e, secret_wo) secret_y = Erf(secret_f) }}"""
    )
    shapes = {f"secret_w{x}": (width, width) for x in "qkvo"} | {f"secret_b{x}": (width,) for x in "qkv"}
    weights = {name: rng.normal(0, width**-0.5, shape).astype("f") for name, shape in shapes.items()}
    model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in weights.items())
    return model
