"""The C that onnx2c prints, its passes and its version."""

import re
import subprocess
from collections.abc import Sequence
from typing import Any

import onnx


def ir(runner: Any, model: bytes, passes: Sequence[str], disabled: Sequence[str] = ()) -> dict[str, str]:
    """The generated C, which states onnx2c's command line and commit.

    A model with named dimensions gives no file, since a tool gets no inputs from which to size them.
    """
    inputs = onnx.load_from_string(model).graph.input
    if any(dim.dim_param for each in inputs for dim in each.type.tensor_type.shape.dim):
        return {}
    source = runner.generate(model, runner.flags(passes, disabled, {}))
    return {"model.c": source.replace(f"Command Line: {runner.PROGRAM} ", "Command Line: onnx2c ", 1)}


def passes(runner: Any, model: bytes, passes: Sequence[str], disabled: Sequence[str] = ()) -> list[str]:
    return list(passes)


def versions(runner: Any, model: bytes) -> dict[str, str]:
    """onnx2c has no releases, so its commit serves as its version."""
    own, cc = (subprocess.check_output([each, "--version"], text=True) for each in (runner.PROGRAM, "cc"))
    commit = re.search(r"Commit: (\w+)", own)
    return {"onnx2c": commit[1] if commit else "unknown", "cc": cc.partition("\n")[0].removeprefix("cc ")}
