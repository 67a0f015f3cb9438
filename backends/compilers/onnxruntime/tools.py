"""ONNX Runtime's optimized model, and the names of its optimizers."""

import os
import re
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any

import onnx
import onnxruntime as ort

# The rules within the rule-based transformers, which no log names. A release ignores names that it lacks.
_RULES = (
    "ConvAddFusion ConvMulFusion ConvBNFusion DivMulFusion FuseReluClip GemmSumFusion GemmTransposeFusion "
    "LabelEncoderFusion MatMul_BatchNormalization_Fusion NotWhereFusion Pad_Fusion ClipQuantRewrite "
    "ReluQuantRewrite CastChainElimination CastElimination EliminateDropout EliminateIdentity "
    "EliminateSlice ExpandElimination NoopElimination PreShapeNodeElimination UnsqueezeElimination"
).split()
_TRIVIAL = '<ir_version: 7, opset_import: ["": 13]> main (float[1] x) => (float[1] y) { y = Neg(x) }'
_CPU = "CPUExecutionProvider"


def _optimized(runner: ModuleType, model: bytes, settings: dict) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "optimized.onnx"))
        runner.build(model, **{**settings, "external_data": False, "save_to": path})
        return onnx.load(path)


def ir(runner: ModuleType, model: bytes, **settings: Any) -> dict[str, str]:
    return {"optimized.onnxtxt": onnx.printer.to_text(_optimized(runner, model, settings))}


def survivors(runner: ModuleType, model: bytes, level: str, **settings: Any) -> list[str]:
    """The tensors that can be made outputs without stopping a fusion.

    ORT_ENABLE_ALL renames the tensors that it moves to a blocked layout, so this reads the model from the
    level below. It then leaves out the one further fusion: a Conv with the sum and the Relu after it.
    """
    level = "ORT_ENABLE_EXTENDED" if level == "ORT_ENABLE_ALL" else level
    nodes = _optimized(runner, model, {**settings, "level": level}).graph.node
    sums = [node for node in nodes if node.op_type in ("Add", "Sum")]
    convolved = {name for node in nodes if node.op_type == "Conv" for name in node.output}
    rectified = {node.input[0] for node in nodes if node.op_type == "Relu"}
    fused = convolved & {name for node in sums for name in node.input}
    fused |= rectified & {node.output[0] for node in sums if fused & {*node.input}}
    return [name for node in nodes for name in node.output if name not in fused]


def _transformers(level: str, provider: str) -> list[str]:
    """The graph transformers in running order. A trivial model is used, as the failing one may not load."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = getattr(ort.GraphOptimizationLevel, level)
    options.log_severity_level = 0
    stderr = os.dup(2)
    with tempfile.TemporaryFile("w+") as log:
        os.dup2(log.fileno(), 2)
        try:
            ort.InferenceSession(onnx.parser.parse_model(_TRIVIAL).SerializeToString(), options, [provider])
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        log.seek(0)
        return list(dict.fromkeys(re.findall(r"GraphTransformer (\S+) modified", log.read())))


def passes(runner: ModuleType, model: bytes, level: str, provider: str = _CPU, **_: Any) -> list[str]:
    if level == "ORT_DISABLE_ALL":
        return []
    # Turning off a pass that prepares a fusion also stops the fusion, so fusions and late passes come first.
    names = [*reversed(_transformers(level, provider)), *_RULES]
    return sorted(names, key=lambda name: ("RuleBased" in name, "Fus" not in name))
