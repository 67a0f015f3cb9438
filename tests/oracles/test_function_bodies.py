"""The reference against ONNX's function bodies, each expanded and then run on the reference itself."""

from collections import defaultdict
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
import onnx
import onnx.inliner
import pytest
from onnx import defs, helper
from single_node import run

from corpus.proto import from_model
from corpus.schema import NEWEST_OPSET, OLDEST_OPSET
from oracles.evaluate import evaluate
from oracles.registry import MEANINGS, Meaning
from oracles.value import Undefined

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0, 100, -100, 1000, -1000]
ROUNDS = 12


class Call(NamedTuple):
    """An input is a shape, for which float32 values are drawn, or an array, or None if it is absent."""

    inputs: tuple
    attrs: dict
    outputs: int


def call(*inputs, outputs=1, **attrs):
    return Call(inputs, attrs, outputs)


ROW, ROWS, IMAGE, HEADS = (24,), (12, 2), (2, 4, 2, 2), (2, 1, 2, 2)
INTEGERS, LAST = np.arange(-6, 6, dtype=np.int32).reshape(6, 2), np.int64([-1])
LABELS = np.int64([0, 1, 1])
CALLS = {
    **{op: [call(ROW)] for op in ("HardSigmoid", "HardSwish", "Mish", "Relu", "Softplus", "Softsign")},
    **{
        op: [call(ROW), call(ROW, alpha=-2.0), call(ROW, alpha=0.0)]
        for op in ("Celu", "Elu", "LeakyRelu", "Selu", "Swish", "ThresholdedRelu")
    },
    **{op: [call(ROW, ROW)] for op in ("GreaterOrEqual", "LessOrEqual", "PRelu", "SwiGLU")},
    **{op: [call(ROWS)] for op in ("LogSoftmax", "Softmax")},
    **{op: [call(ROWS, LAST), call(INTEGERS, LAST)] for op in ("ReduceL1", "ReduceL2", "ReduceSumSquare")},
    "AffineGrid": [call((2, 2, 3), np.int64([2, 1, 2, 3]), align_corners=each) for each in (0, 1)],
    "Attention": [
        call(HEADS, HEADS, HEADS, is_causal=1),
        call(HEADS, HEADS, HEADS, (2, 2), None, None, outputs=4, qk_matmul_output_mode=3),
    ],
    "CastLike": [call(ROW, np.zeros(1, each)) for each in (np.float16, np.int8, np.bool_)],
    "CenterCropPad": [call(ROWS, np.int64([5, 3]))],
    "Clip": [call(ROW), call(ROW, ()), call(ROW, None, ()), call(ROW, (), ())],
    "DepthToSpace": [call(IMAGE, blocksize=2)],
    "DynamicQuantizeLinear": [call((3,), outputs=3)],
    "Gelu": [call(ROW), call(ROW, approximate="tanh")],
    "Gemm": [
        call((3, 2), (2, 3), (3, 3)),
        call((3, 2), (2, 3), (3, 3), beta=0.0),
    ],
    "GroupNormalization": [call((3, 2, 2), (2,), (2,), num_groups=2)],
    "LayerNormalization": [call(ROWS, (2,), (2,), outputs=3)],
    "MeanVarianceNormalization": [call(ROWS, axes=[1])],
    "NegativeLogLikelihoodLoss": [
        call((3, 2), LABELS, (2,), reduction=each, ignore_index=0) for each in ("none", "mean")
    ],
    "RMSNormalization": [call(ROWS, (2,))],
    "Range": [call((), np.float32(3), np.float32(8)), call(np.float32(0), np.float32(3), ())],
    "ReduceLogSum": [call(ROWS, LAST)],
    "ReduceLogSumExp": [call(ROWS, LAST), call(INTEGERS, LAST)],
    "RotaryEmbedding": [call(HEADS, (2, 2, 1), (2, 2, 1))],
    "Shrink": [
        call(ROW, bias=1.0),
        call(ROW, bias=1.0, lambd=-2.0),
        call(INTEGERS, bias=-2.0, lambd=1.5),
        call(INTEGERS, bias=0.5),
    ],
    "SoftmaxCrossEntropyLoss": [
        call((3, 2), LABELS, (2,), outputs=2, reduction=each, ignore_index=0) for each in ("none", "sum")
    ],
    "SpaceToDepth": [call(IMAGE, blocksize=2)],
}


class Gap(NamedTuple):
    """One element that the body decides and we do not, with the inputs and attributes of its node."""

    inputs: list
    attrs: dict
    output: int
    at: tuple
    body: float

    @property
    def x(self):
        return self.inputs[0][self.at]


def has_a_limit(gap):
    return np.isinf(gap.x) and np.isnan(gap.body)


def beside_infinity(gap):
    return np.isposinf(gap.inputs[0][gap.at[0]]).any()


def infinite_scale(gap):
    return gap.output == 0 and np.isinf(gap.inputs[1][gap.at[1]])


# What stays open although a body decides it, and why. Each is a row of docs/reference/spec.md.
STILL_OPEN: dict[str, dict[str, Callable[[Gap], bool]]] = {
    "Celu": {
        "the text takes a maximum of NaN": lambda gap: np.isnan(gap.x),
        "the text differs if alpha is negative": lambda gap: gap.attrs.get("alpha", 1) < 0,
    },
    "Clip": {
        "the text takes a maximum of NaN": lambda gap: np.isnan(gap.body),
        "the text's default limits are finite": lambda gap: np.isinf(gap.x) and gap.body == gap.x,
    },
    "GroupNormalization": {"the scale may be folded into the mean": infinite_scale},
    "HardSwish": {"the function has a limit": has_a_limit},
    "LayerNormalization": {
        "the scale may be folded into the mean": infinite_scale,
        "a running mean gives NaN": lambda gap: gap.output == 1 and np.isinf(gap.body),
    },
    "LogSoftmax": {
        "the text gives -inf beside an infinity": beside_infinity,
        "the text's probability underflows": lambda gap: gap.body < -80,
    },
    "ReduceLogSumExp": {"opset 28 withdrew integers": lambda gap: gap.inputs[0].dtype == np.int32},
    "Shrink": {
        "the text gives two results": lambda gap: abs(gap.x) < -gap.attrs.get("lambd", 0),
        "the text does not truncate": lambda gap: gap.x.dtype == np.int32 and gap.attrs["bias"] % 1,
    },
    "Softmax": {"the text gives 0 beside an infinity": beside_infinity},
    "Softsign": {"the function has a limit": has_a_limit},
    "Swish": {"the function has a limit": has_a_limit},
}


def versions():
    """For each operator, the opsets from which on it has a body, or another one."""
    found = defaultdict(set)
    for spec in defs.get_all_schemas_with_history():
        if not spec.domain and spec.name in MEANINGS:
            for opset in spec.all_function_opset_versions:
                opset = max(opset, spec.since_version, OLDEST_OPSET)
                current = defs.get_schema(spec.name, opset).since_version == spec.since_version
                if current and opset <= NEWEST_OPSET:
                    found[spec.name].add(opset)
    return found


def expanded(op, opset, inputs, example):
    """The graph of the operator's function body, for these inputs and the example's attributes."""
    spec = defs.get_schema(op, opset)
    names = ["" if each is None else f"x{i}" for i, each in enumerate(inputs)]
    node = helper.make_node(op, names, [f"y{i}" for i in range(example.outputs)], **example.attrs)
    types = [
        onnx.TypeProto()
        if each is None
        else helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(each.dtype), each.shape)
        for each in inputs
    ]
    version = max(each for each in spec.all_function_opset_versions if each <= opset)
    if version in spec.context_dependent_function_opset_versions:
        wire = [each.SerializeToString() for each in types]
        text = spec.get_context_dependent_function_with_opset_version(version, node.SerializeToString(), wire)
    else:
        text = spec.get_function_with_opset_version(version)
    function = onnx.FunctionProto.FromString(text)
    defaults = (each.default_value for name, each in spec.attributes.items() if name not in example.attrs)
    node.attribute.extend(each for each in defaults if each.name)
    node.domain = function.domain = "body"
    del function.opset_import[:]
    function.opset_import.append(helper.make_opsetid("", opset))
    graph = helper.make_graph(
        [node],
        op,
        [helper.make_value_info(name, kind) for name, kind in zip(names, types) if name],
        [helper.make_empty_tensor_value_info(name) for name in node.output],
    )
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("body", 1)]
    model = helper.make_model(graph, opset_imports=imports, functions=[function])
    model = onnx.shape_inference.infer_shapes(onnx.inliner.inline_local_functions(model))
    del model.graph.output[:]
    return from_model(model)


def drawn(rng, shape, odds):
    plain = rng.integers(-6, 7, shape) / 2
    return np.asarray(np.where(rng.random(shape) < odds, rng.choice(SPECIAL, shape), plain), np.float32)


def gaps(op, opset, example):
    """Yields what the body decides and we do not. Where both decide, their bounds must overlap."""
    rng, graph, compared = np.random.default_rng(0), None, 0
    for turn in range(ROUNDS):
        odds = (0.6, 0.3, 0.1)[turn % 3]
        inputs = [drawn(rng, each, odds) if isinstance(each, tuple) else each for each in example.inputs]
        graph = graph or expanded(op, opset, inputs, example)
        try:
            scope = evaluate(graph, {f"x{i}": each for i, each in enumerate(inputs)})
        except Undefined:
            continue
        try:
            results = run(op, *inputs, opset=opset, outputs=example.outputs, **example.attrs)
        except Undefined:
            results = [scope[f"y{index}"].unless(True) for index in range(example.outputs)]
        for index, ours in enumerate(results if isinstance(results, list) else [results]):
            body = scope[f"y{index}"]
            assert (ours.dtype, ours.shape) == (body.dtype, body.shape)
            near = np.abs(ours.data.astype(float) - body.data) <= ours.err + body.err
            alike = near | (ours.data == body.data) | (ours.nan & body.nan) | ours.undecided | body.undecided
            assert alike.all(), (opset, inputs, example.attrs, ours.data, body.data)
            compared += 1
            for at in map(tuple, np.argwhere(ours.undecided & ~body.undecided)):
                yield Gap(inputs, example.attrs, index, at, body.data[at])
    assert compared


@pytest.fixture
def lenient(monkeypatch):
    """Some bodies have a branch that is invalid unless it is taken, or give Range a vector for a scalar."""
    strict = MEANINGS["Range"].function

    def range_(*operands, **attrs):
        return strict(*(each.reshape(()) for each in operands), **attrs)

    def taken(condition, then_branch, else_branch):
        return (then_branch if condition.exact().item() else else_branch)()

    monkeypatch.setitem(MEANINGS, "If", Meaning(taken, frozenset()))
    monkeypatch.setitem(MEANINGS, "Range", Meaning(range_, frozenset()))


@pytest.mark.usefixtures("lenient")
@pytest.mark.parametrize(("op", "opsets"), sorted(versions().items()), ids=sorted(versions()))
def test_what_a_function_body_decides_is_not_open(op, opsets):
    excuses, used = STILL_OPEN.get(op, {}), set()
    for opset, example in product(sorted(opsets), CALLS[op]):
        for gap in gaps(op, opset, example):
            reasons = {reason for reason, covers in excuses.items() if covers(gap)}
            assert reasons, (opset, gap)
            used |= reasons
    assert used == excuses.keys()
