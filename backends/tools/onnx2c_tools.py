"""The C that onnx2c prints, and its passes."""

from collections.abc import Sequence
from typing import Any

import onnx


def ir(runner: Any, model: bytes, passes: Sequence[str], disabled: Sequence[str] = ()) -> dict[str, str]:
    """The C names its own command line and the commit of onnx2c. Tools get no inputs, and so no sizes."""
    inputs = onnx.load_from_string(model).graph.input
    if any(dim.dim_param for each in inputs for dim in each.type.tensor_type.shape.dim):
        return {}
    source = runner.generate(model, runner.flags(passes, disabled, {}))
    return {"model.c": source.replace(f"Command Line: {runner.PROGRAM} ", "Command Line: onnx2c ", 1)}


def passes(runner: Any, model: bytes, passes: Sequence[str], disabled: Sequence[str] = ()) -> list[str]:
    return list(passes)
