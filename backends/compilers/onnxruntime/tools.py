"""ONNX Runtime's optimized model, the names of its optimizers, and which of them change a model."""

import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import onnx

# The rules within the rule-based transformers, which no log names. Each has the operators that a model needs
# for it, with a bar between alternatives. A release ignores names that it lacks.
_RULES = {
    "Level1_RuleBasedTransformer": {
        "ConvAddFusion": "Conv Add",
        "ConvMulFusion": "Conv Mul",
        "ConvBNFusion": "Conv BatchNormalization",
        "DivMulFusion": "Div Mul",
        "FuseReluClip": "Relu Clip",
        "GemmSumFusion": "Gemm Sum",
        "GemmTransposeFusion": "Gemm|MatMul Transpose",
        "LabelEncoderFusion": "LabelEncoder",
        "MatMul_BatchNormalization_Fusion": "MatMul BatchNormalization",
        "NotWhereFusion": "Not Where",
        "Pad_Fusion": "Pad Conv|MaxPool|AveragePool",
        "CastChainElimination": "Cast",
        "CastElimination": "Cast",
        "EliminateDropout": "Dropout",
        "EliminateIdentity": "Identity",
        "EliminateSlice": "Slice",
        "ExpandElimination": "Expand",
        "NoopElimination": "Add|Sub|Mul|Div",
        "PreShapeNodeElimination": "Cast Shape",
        "UnsqueezeElimination": "Unsqueeze",
    },
    "Level2_RuleBasedTransformer": {
        "ClipQuantRewrite": "Clip QuantizeLinear",
        "ReluQuantRewrite": "Relu QuantizeLinear",
        "GemmTransposeFusion": "Gemm|MatMul Transpose",
    },
}
_EVERY_RULE = list(dict.fromkeys(rule for rules in _RULES.values() for rule in rules))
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


def _transformers(runner: ModuleType, model: bytes, settings: dict) -> tuple[Callable, dict[str, bool]]:
    """What `build` returns, and for each graph transformer in running order whether it changed the model."""
    options = {**(settings.get("options") or {}), "log_severity_level": 1}
    start = os.fstat(2).st_size
    built = runner.build(model, **{**settings, "options": options})
    log = os.pread(2, os.fstat(2).st_size - start, start).decode(errors="replace")
    changed: dict[str, bool] = {}
    for name, modified in re.findall(r"GraphTransformer (\S+) modified: (\d)", log):
        changed[name] = changed.get(name) or modified == "1"
    return built, changed


def _operators(graph: onnx.GraphProto) -> set[str]:
    bodies = (each.g for node in graph.node for each in node.attribute if each.type == each.GRAPH)
    return {node.op_type for node in graph.node}.union(*map(_operators, bodies))


def watched(runner: ModuleType, model: bytes, **settings: Any) -> tuple[Callable, dict[str, bool]]:
    """A rule has fired if its transformer still changes the model with all other rules off."""
    built, changed = _transformers(runner, model, settings)
    for transformer in [each for each in _RULES if each in changed]:
        present = _operators(onnx.load_from_string(model).graph) if changed[transformer] else set()
        for rule, needs in _RULES[transformer].items():
            changed.setdefault(rule, False)
            if present and all(present.intersection(each.split("|")) for each in needs.split()):
                off = [*settings.get("disabled", ()), *(each for each in _EVERY_RULE if each != rule)]
                with suppress(Exception):  # without the others, a node may be left that has no kernel
                    changed[rule] |= _transformers(runner, model, {**settings, "disabled": off})[1][
                        transformer
                    ]
    return built, changed


def fired(runner: ModuleType, model: bytes, **settings: Any) -> dict[str, bool]:
    return watched(runner, model, **settings)[1]


def passes(runner: ModuleType, model: bytes, level: str, provider: str = _CPU, **others: Any) -> list[str]:
    """They are read off a trivial model, as the failing one may not load."""
    if level == "ORT_DISABLE_ALL":
        return []
    trivial = onnx.parser.parse_model(_TRIVIAL).SerializeToString()
    # Turning off a pass that prepares a fusion also stops the fusion, so fusions and late passes come first.
    _, transformers = _transformers(runner, trivial, {"level": level, "provider": provider})
    names = [*reversed(transformers), *_EVERY_RULE]
    return sorted(names, key=lambda name: ("RuleBased" in name, "Fus" not in name))
