"""The program that a compiler lives in, and the format of its pipes.

It may run on another interpreter with other versions of everything, so it imports only the standard
library and NumPy, and no pickle crosses the pipe. A message is a length, a JSON header, and raw arrays.
"""

from __future__ import annotations

import faulthandler
import importlib.metadata
import importlib.util
import json
import os
import platform
import resource
import sys
import traceback
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np


def encode(header: dict[str, Any], arrays: Sequence[np.ndarray] = ()) -> bytes:
    text = json.dumps({**header, "arrays": [(a.dtype.str, a.shape, a.nbytes) for a in arrays]}).encode()
    return b"".join([len(text).to_bytes(8, "little"), text, *(a.tobytes() for a in arrays)])


def decode(read: Callable[[int], bytes]) -> tuple[dict[str, Any], list[np.ndarray]]:
    header = json.loads(read(int.from_bytes(read(8), "little")))
    arrays = [
        np.frombuffer(read(size), dtype).reshape(shape).copy() for dtype, shape, size in header["arrays"]
    ]
    return header, arrays


def as_array(data: bytes) -> np.ndarray:
    return np.frombuffer(data, np.uint8)


def _load(name: str, path: str) -> ModuleType:
    spec: Any = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@cache
def _tools(path: str) -> ModuleType:
    """Loaded when first needed, so that a restart after a crash does not pay for their imports."""
    return _load("fuzz_tools", path)


class _Server:
    def __init__(self, send: Callable[..., None]) -> None:
        self.send = send
        self.runner: Any = None
        self.sources = 0

    def start(self, request: dict[str, Any], arrays: list[np.ndarray]) -> None:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if request["memory"] and sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_DATA, (request["memory"], request["memory"]))
        self.runner = _load("fuzz_runner", request["runner"])
        versions = {"Python": platform.python_version()}
        for package in request["packages"]:
            found = next(iter(importlib.metadata.distributions(name=package)), None)
            # A developer's own build is often on the path without being installed.
            version = found.version if found else getattr(sys.modules.get(package), "__version__", None)
            if version:
                versions[package] = version
        self.send({"versions": versions})

    def _arguments(self, request: dict[str, Any], arrays: list[np.ndarray]) -> tuple[Any, ...]:
        if not request["source"]:
            return (arrays[0].tobytes(),)
        # A real file with a new name each time, since tracers read and cache the source.
        Path(f"case{self.sources}.py").unlink(missing_ok=True)
        self.sources += 1
        path = Path(f"case{self.sources}.py").resolve()
        path.write_bytes(arrays[0].tobytes())
        return _load("fuzz_case", str(path)).Model(), [a.copy() for a in arrays[1 : 1 + request["inputs"]]]

    def run(self, request: dict[str, Any], arrays: list[np.ndarray]) -> None:
        built = self.runner.build(*self._arguments(request, arrays), **request["settings"])
        if isinstance(built, bytes):
            self.send({"rewritten": True}, [as_array(built)])
            return
        self.send({})
        count = request["inputs"]
        for index in range(request["sets"]):
            outputs = [
                np.asarray(each) for each in built(arrays[1 + index * count : 1 + (index + 1) * count])
            ]
            if any(each.dtype.hasobject for each in outputs):
                raise TypeError("an output is not a tensor")
            self.send({}, outputs)

    def tool(self, request: dict[str, Any], arrays: list[np.ndarray]) -> None:
        function = getattr(_tools(request["tools"]), request["name"], None)
        arguments = self._arguments(request, arrays)
        self.send({"result": function and function(self.runner, *arguments, **request["settings"])})


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever the compiler prints goes to its log
    faulthandler.enable()

    def send(header: dict[str, Any], arrays: Sequence[np.ndarray] = ()) -> None:
        replies.write(encode(header, arrays))
        replies.flush()

    server = _Server(send)
    while requests.peek(1):
        request, arrays = decode(requests.read)
        try:
            getattr(server, request["do"])(request, arrays)
        except Exception as error:
            frames = [frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)]
            sys.stdout.flush()
            send({"error": f"{type(error).__name__}: {error}", "importing": "import_model" in frames})


if __name__ == "__main__":
    main()
