"""What the ONNX exporters start from and what they write, and their switches."""

from contextlib import suppress
from types import ModuleType
from typing import Any

import onnx
import torch


def ir(runner: ModuleType, module: Any, inputs: list, dynamo: bool) -> dict[str, str]:
    """If the export fails, the files from the steps before the error are still returned."""
    files = {}
    with suppress(Exception):
        if dynamo:
            files["exported_program.txt"] = str(runner.export(module, tuple(map(torch.tensor, inputs))))
        model = onnx.load_from_string(runner.build(module, inputs, dynamo))
        files["exported.onnxtxt"] = onnx.printer.to_text(model)
    return files


def passes(runner: ModuleType, module: Any, inputs: list, dynamo: bool) -> list[str]:
    return ["optimize" if dynamo else "do_constant_folding"]
