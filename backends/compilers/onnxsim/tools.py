"""The names of the passes of onnxsim."""

from typing import Any

from onnxsim import onnxsim_cpp2py_export


def passes(runner: Any, model: bytes, **settings: Any) -> list[str]:
    """onnxsim's own passes join the list during its first run, which starting a session has made."""
    return [*onnxsim_cpp2py_export._list_optimizers(), *runner.STAGES]
