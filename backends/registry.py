"""The backends by name: ours, and those that other packages add through the entry point `fuzz.backends`."""

from functools import cache
from importlib import import_module, metadata
from pkgutil import iter_modules

import backends.compilers
from backends import command
from backends.protocol import Backend
from corpus.errors import UserError, spelled, unknown

_OTHER_NAMES = {
    "ort": "onnxruntime",
    "ov": "openvino",
    "apache-tvm": "tvm",
    "jax": "xla",
    "tflite": "litert",
    "cv2": "opencv",
    "inductor": "torch-compile",
    "onnx-simplifier": "onnxsim",
}


@cache
def bundled() -> dict[str, Backend]:
    names = [each.name for each in iter_modules(backends.compilers.__path__) if each.ispkg]
    found = [import_module(f"backends.compilers.{name}").BACKEND for name in names]
    return {backend.name: backend for backend in found}


def names() -> list[str]:
    return sorted({*bundled(), *metadata.entry_points(group="fuzz.backends").names})


@cache
def proper_name(name: str) -> str | None:
    """The name of the backend that a person means, as by ONNXRuntime or ort. None if there is none."""
    return name if name in bundled() else spelled(name, names(), _OTHER_NAMES)


@cache
def find(name: str) -> Backend:
    name = proper_name(name) or name
    if name in bundled():
        return bundled()[name]
    if name == command.NAME:
        return command.BACKEND
    for entry in metadata.entry_points(group="fuzz.backends", name=name):
        try:
            backend = entry.load()
        except Exception as error:
            raise UserError(f"the backend {name} does not load from {entry.value}: {error}") from error
        if not isinstance(backend, Backend) or backend.name != name:
            raise UserError(f"{entry.value} is not a fuzz.Backend named {name!r}")
        return backend
    raise unknown("backend", name, names())
