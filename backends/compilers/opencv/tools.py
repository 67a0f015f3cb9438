"""The layers that OpenCV makes of a model."""

from types import ModuleType
from typing import Any


def ir(runner: ModuleType, model: bytes, **settings: Any) -> dict[str, str]:
    return {"network.txt": runner.import_model(model).dump()}
