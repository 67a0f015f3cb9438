"""OpenVINO's IR, the kernels that the CPU plug-in chose, and its one optimizer that has a switch."""

import tempfile
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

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
