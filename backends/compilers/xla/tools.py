"""The HLO before and after XLA's passes, and which of those change it."""

import re
import tempfile
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import jax


def ir(runner: ModuleType, function: Any, inputs: list, **settings: Any) -> dict[str, str]:
    lowered = jax.jit(function).lower(*inputs)
    files = {"stablehlo.mlir": lowered.as_text()}
    with suppress(Exception):  # the finding may be that it does not compile
        text = lowered.compile().as_text() or ""
        files["optimized_hlo.txt"] = re.sub(r"(?s)\nFileNames\n.*?\n\n\n|, metadata=\{[^}]*\}", "", text)
    return files


def fired(runner: ModuleType, function: Any, inputs: list, **settings: Any) -> dict[str, bool]:
    """With ".*", XLA dumps only after a pass that has changed the module, and names the next pass."""
    with tempfile.TemporaryDirectory() as folder:
        jax.jit(function).lower(*inputs).compile({"xla_dump_to": folder, "xla_dump_hlo_pass_re": ".*"})
        steps = [
            re.search(r"\.after_(.+)\.before_(.+)\.txt$", each.name)
            for each in sorted(Path(folder).iterdir())
        ]
    changed = {step[2]: False for step in steps if step} | {step[1]: True for step in steps if step}
    return {name: value for name, value in changed.items() if "pipeline-" not in name}


def passes(runner: ModuleType, function: Any, inputs: list, **settings: Any) -> list[str]:
    return [name for name, changed in fired(runner, function, inputs).items() if changed]
