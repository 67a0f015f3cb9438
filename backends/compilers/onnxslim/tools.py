"""The model that onnxslim returns, and its passes."""

from typing import Any

import onnx


def ir(runner: Any, model: bytes, **settings: Any) -> dict[str, str]:
    return {"rewritten.onnxtxt": onnx.printer.to_text(onnx.load_from_string(runner.build(model, **settings)))}


def passes(runner: Any, model: bytes, **settings: Any) -> list[str]:
    # Imported here, so that a release which keeps them elsewhere loses only this tool.
    from onnxslim.core.optimization import OptimizationSettings
    from onnxslim.core.pattern.registry import get_fusion_patterns

    return [*get_fusion_patterns(), *OptimizationSettings.keys(), "shape_inference"]
