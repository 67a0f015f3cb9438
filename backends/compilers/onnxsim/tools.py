"""The model that onnxsim returns, and its passes."""

from typing import Any

import onnx
from onnxsim import onnxsim_cpp2py_export


def ir(runner: Any, model: bytes, **settings: Any) -> dict[str, str]:
    return {"rewritten.onnxtxt": onnx.printer.to_text(onnx.load_from_string(runner.build(model, **settings)))}


def passes(runner: Any, model: bytes, **settings: Any) -> list[str]:
    """onnxsim's own passes join the list during its first run, which starting a session has made."""
    return [*onnxsim_cpp2py_export._list_optimizers(), *runner.STAGES]
