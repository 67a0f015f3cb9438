"""The names of the passes of onnxsim."""

from typing import Any

from onnxsim import onnxsim_cpp2py_export


def passes(runner: Any, model: bytes, **settings: Any) -> list[str]:
    """onnxsim registers its own passes during its first run, which the session's warm-up has done."""
    return [*onnxsim_cpp2py_export._list_optimizers(), *runner.STAGES]
