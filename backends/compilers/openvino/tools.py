"""OpenVINO's IR, the kernels that the CPU plug-in chose, and what its passes did."""

import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import openvino as ov


def _kernels(runner: ModuleType, model: Any, properties: Any) -> list[str]:
    keys = ("layerType", "primitiveType", "runtimePrecision", "originalLayersNames")
    nodes = runner.compile_model(model, (), properties).get_runtime_model().get_ordered_ops()
    rows = [[node.get_rt_info()[key].astype(str) for key in keys] for node in nodes]
    return ["\t".join(row) for row in (keys, *rows)]


def ir(runner: ModuleType, model: bytes, properties: Any = None) -> dict[str, str]:
    imported = runner.import_model(model)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.xml")
        ov.save_model(imported, path, compress_to_fp16=False)
        files = {path.name: path.read_text()}
    with suppress(RuntimeError):  # the finding may be that the model does not compile
        files["kernels.txt"] = "\n".join(_kernels(runner, imported, properties)) + "\n"
    return files


def passes(runner: ModuleType, model: bytes, **_: Any) -> list[str]:
    return ["Snippets"]


def fired(runner: ModuleType, model: bytes, **settings: Any) -> dict[str, bool]:
    """The profile marks each pass with + or -. The matchers within one GraphRewrite share their line."""
    start = os.fstat(2).st_size
    with mock.patch.dict(os.environ, OV_ENABLE_PROFILE_PASS="1"):
        runner.build(model, **settings)
    log = os.pread(2, os.fstat(2).st_size - start, start).decode(errors="replace")
    changed: dict[str, bool] = {}
    for name, sign in re.findall(r"(?m)^ +(?:\S+::)?(\w+) +\d+ms ([+-])$", log):
        changed[name] = changed.get(name) or sign == "+"
    return changed


def stopped_in(runner: ModuleType, model: bytes, **settings: Any) -> str | None:
    """A matcher puts its name into its error. The profile prints a pass only once that has ended."""
    try:
        runner.compile_model(runner.import_model(model), (), settings.get("properties"))
    except RuntimeError as error:
        return next(reversed(re.findall(r"\[(?:\S+::)?(\w+)\] END: node", str(error))), None)
    return None
