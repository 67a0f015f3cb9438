"""The exported program, and the instructions that ExecuTorch makes of it."""

import io
import re
from contextlib import suppress
from types import ModuleType
from typing import Any

from executorch.exir.print_program import print_program


def ir(runner: ModuleType, module: Any, inputs: list, xnnpack: bool) -> dict[str, str]:
    """As far as the lowering gets."""
    files = {}
    with suppress(Exception):
        exported = runner.import_model(module, inputs)
        files["exported_program.txt"] = str(exported)
        text = io.StringIO()
        print_program(runner.lower(exported, xnnpack).executorch_program, out=text)
        files["instructions.txt"] = re.sub(r"\x1b\[[0-9;]*m", "", text.getvalue())
    return files
