"""The exported program, and the operators that the converter makes of it."""

from contextlib import suppress
from types import ModuleType
from typing import Any

import torch
from ai_edge_litert._pywrap_analyzer_wrapper import ModelAnalyzer


def ir(runner: ModuleType, module: Any, inputs: list, **settings: Any) -> dict[str, str]:
    """If the conversion fails, the file from the step before it is still returned."""
    files = {}
    with suppress(Exception):
        files["exported_program.txt"] = str(torch.export.export(module, tuple(map(torch.tensor, inputs))))
        files["operators.txt"] = ModelAnalyzer(runner.import_model(module, inputs), False, False)
    return files
