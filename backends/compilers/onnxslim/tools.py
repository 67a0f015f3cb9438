"""The names of the passes of onnxslim."""

from typing import Any


def passes(runner: Any, model: bytes, **settings: Any) -> list[str]:
    # Imported here, so that a release which keeps them elsewhere loses only this tool.
    from onnxslim.core.optimization import OptimizationSettings
    from onnxslim.core.pattern.registry import get_fusion_patterns

    return [*get_fusion_patterns(), *OptimizationSettings.keys(), "shape_inference"]
