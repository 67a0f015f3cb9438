import random
from collections import Counter

import onnx
import onnxruntime
import pytest

from backends.registry import find
from corpus.proto import invalidity
from corpus.schema import OLDEST_OPSET
from fuzz.strategies import disturb, graphs
from fuzz.strategies.builder import Builder, Skip
from fuzz.strategies.computed import compute
from fuzz.strategies.options import MAX_NODES, Options
from fuzz.strategies.registry import FUSIONS, grow

OPTIONS = Options.checked()


def builder(seed, opset=17, options=OPTIONS):
    rng = random.Random(seed)
    return Builder(lambda strategy: rng.randbytes(16), options, opset, compute)


@pytest.mark.parametrize("name", sorted(FUSIONS))
def test_a_fusion_gives_valid_models_across_opsets(name):
    fusion, options = FUSIONS[name], OPTIONS.on(find("onnxruntime"))
    opsets = [n for n in range(OLDEST_OPSET, fusion.until + 1) if builder(0, n, options).allows(*fusion.ops)]
    builders = [builder(seed, opset, options) for seed, opset in enumerate(opsets)]
    drawn = [g for g in builders if grow(g, [FUSIONS[name]])]
    assert len(drawn) >= len(opsets) / 3 > 0
    assert [problem for g in drawn if (problem := invalidity(graphs.finished(g).case.model))] == []


@pytest.mark.parametrize(
    ("name", "fused"),
    [
        ("layer_norm", "LayerNormalization"),
        ("rms_norm", "SimplifiedLayerNormalization"),
        ("skip_layer_norm", "SkipLayerNormalization"),
        ("gelu", "BiasGelu"),
        ("tanh_gelu", "FastGelu"),
        ("swish", "QuickGelu"),
        ("matmul_add", "Gemm"),
        ("scaled_matmul", "FusedMatMul"),
        ("gemm_activation", "FusedGemm"),
        ("conv_activation", "FusedConv"),
        ("quantized_conv", "QLinearConv"),
        ("dynamic_quantized_matmul", "DynamicQuantizeMatMul"),
        ("unbind", "Split"),
        ("focus", "SpaceToDepth"),
    ],
)
def test_the_usual_form_is_one_that_onnx_runtime_fuses(name, fused, monkeypatch, tmp_path):
    monkeypatch.setattr(disturb, "_COUNTS", (0,))
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    settings.optimized_model_filepath = str(tmp_path / "optimized.onnx")

    def optimized(seed):
        g = builder(seed, options=Options.checked(dtypes=["float32", "int64", "int32", "uint8", "int8"]))
        if not grow(g, [FUSIONS[name]]):
            return []
        g.add("Identity", g.add("Transpose", g.pool[-1]))  # some rules spare a graph output
        onnxruntime.InferenceSession(graphs.finished(g).case.model.SerializeToString(), settings)
        return [node.op_type for node in onnx.load(settings.optimized_model_filepath).graph.node]

    assert any(fused in optimized(seed) for seed in range(20))


def centered(seed, *planned):
    """A small fusion with a place for every kind of disturbance, and what can be seen of it."""
    g = builder(seed, options=Options.checked(exclude_ops=["Constant", "Neg"]))
    g.dtype, g.computed_odds, g.style = OPTIONS.dtypes[0], 0, "small"
    p = disturb.Sketch(g, ["ReduceMean", "Sub", "Mul"], planned)
    x = p.operand(2)
    p("Mul", p("Sub", x, p("ReduceMean", x, axes=[-1], keepdims=1)), 3)
    nodes = {node.op: node for node in g.nodes}
    factors = list(g.constants.values())
    return {
        "attribute": nodes["ReduceMean"].attrs != {"axes": [-1], "keepdims": 1},
        "dtype": x.dtype != "float32",
        "rank": x.rank != 2,
        "empty": x.size == 0,
        "constant shape": any(factor.ndim for factor in factors),
        "constant value": any((factor != 3).any() for factor in factors),
        "input": not factors,
        "order": nodes["Mul"].inputs[0] in g.constants,
        "other operand": nodes["Sub"].inputs[0] in set(g.inputs) - {x.name},
        "idle": len(g.nodes) > 3 and not any(n.outputs[0] not in read(g) for n in g.nodes[:-1]),
        "second use": any(node.outputs[0] not in read(g) for node in g.nodes[:-1]),
    }


def read(g):
    return {name for node in g.nodes for name in node.reads}


@pytest.mark.parametrize("kind", sorted(set(disturb.KINDS)))
def test_a_disturbance_lands_only_when_planned(kind):
    landed = Counter()
    for seed in range(60):
        assert not centered(seed)[kind]
        try:
            landed[centered(seed, kind)[kind]] += 1
        except Skip:
            continue
    assert landed[True] >= 5


def test_only_a_backend_that_fuses_layers_gets_more_nodes_than_usual():
    def longest(options):
        return max(each.nodes for each in graphs.menu_of(options, 13).fusions)

    assert longest(OPTIONS.on(find("onnxruntime"))) > MAX_NODES
    assert longest(OPTIONS) == longest(OPTIONS.on(find("iree"))) == 0
    assert longest(Options.checked(max_nodes=MAX_NODES).on(find("onnxruntime"))) == 0
