"""The child process that hosts a compiler, and the format of its messages.

It may run on another interpreter with other versions of everything, so it imports only the standard
library and NumPy, and no pickle crosses its socket. A message is a length, a JSON header, and raw arrays.
"""

from __future__ import annotations

import faulthandler
import gc
import importlib.metadata
import importlib.util
import inspect
import json
import os
import platform
import resource
import runpy
import socket
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import numpy as np


def encode(header: dict[str, Any], arrays: Sequence[np.ndarray] = ()) -> bytes:
    kinds = [(a.dtype.name if a.dtype.isbuiltin == 2 else a.dtype.str, a.shape, a.nbytes) for a in arrays]
    text = json.dumps({**header, "arrays": kinds}).encode()
    return b"".join([len(text).to_bytes(8, "little"), text, *(a.tobytes() for a in arrays)])


def decode(read: Callable[[int], bytes]) -> tuple[dict[str, Any], list[np.ndarray]]:
    header = json.loads(read(int.from_bytes(read(8), "little")))
    if any(dtype == "bfloat16" for dtype, _, _ in header["arrays"]):
        importlib.import_module("ml_dtypes")  # which comes with onnx, and teaches NumPy the name
    views = (np.frombuffer(read(size), dtype).reshape(shape) for dtype, shape, size in header["arrays"])
    return header, [view.copy() for view in views]


def as_array(data: bytes) -> np.ndarray:
    return np.frombuffer(data, np.uint8)


def _load(name: str, path: str) -> ModuleType:
    spec: Any = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@cache
def _tools(path: str) -> ModuleType:
    """Load a backend's tools on first use, so that a restart after a crash does not pay for their imports."""
    return _load("fuzz_tools", path)


class _Server:
    def __init__(self, descriptor: int, runner: Any = None) -> None:
        self.channel, self.runner = socket.socket(fileno=descriptor), runner
        self.channel.set_inheritable(False)
        self.sources = 0

    def send(self, header: dict[str, Any], arrays: Sequence[np.ndarray] = ()) -> None:
        self.channel.sendall(encode(header, arrays))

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

    def parameters(self, request: dict[str, Any], arrays: list[np.ndarray]) -> None:
        """Describe the settings of `build`, which are its parameters after those that hold the case."""
        every = list(inspect.signature(self.runner.build).parameters.values())
        every = every[1 if request["loader"] == "load_model" else 2 :]
        named = [each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        required = [each.name for each in named if each.default is each.empty]
        takes_any = any(each.kind is each.VAR_KEYWORD for each in every)
        self.send({"names": [each.name for each in named], "required": required, "any": takes_any})

    def load_model(self, request: dict[str, Any], arrays: list[np.ndarray]) -> tuple[Any, ...]:
        return (arrays[0].tobytes(),)

    def load_module(self, request: dict[str, Any], arrays: list[np.ndarray]) -> tuple[Any, ...]:
        source, examples = self._load_source(request, arrays)
        return source.Model(), examples

    def load_function(self, request: dict[str, Any], arrays: list[np.ndarray]) -> tuple[Any, ...]:
        source, examples = self._load_source(request, arrays)
        return source.model, examples

    def _load_source(self, request: dict[str, Any], arrays: list[np.ndarray]) -> tuple[Any, list[np.ndarray]]:
        # Each module gets a real file with a new name, since PyTorch's tracers read and cache its source.
        for old in Path().glob("case*.py"):
            old.unlink()
        self.sources += 1
        path = Path(f"case{os.getpid()}_{self.sources}.py").resolve()
        path.write_bytes(arrays[0].tobytes())
        return _load("fuzz_case", str(path)), [a.copy() for a in arrays[1 : 1 + request["inputs"]]]

    def run(self, request: dict[str, Any], arrays: list[np.ndarray]) -> None:
        arguments, passes = getattr(self, request["loader"])(request, arrays), None
        if "tools" in request:
            built, passes = _tools(request["tools"]).watched(self.runner, *arguments, **request["settings"])
        else:
            built = self.runner.build(*arguments, **request["settings"])
        if isinstance(built, bytes):
            self.send({"rewritten": True}, [as_array(built)])
            return
        self.send({"passes": passes})
        count = request["inputs"]
        for index in range(request["sets"]):
            inputs = arrays[1 + index * count : 1 + (index + 1) * count]
            outputs = [np.asarray(each) for each in built(inputs)]
            if any(each.dtype.hasobject for each in outputs):
                raise TypeError("an output is not a tensor")
            self.send({}, outputs)

    def tool(self, request: dict[str, Any], arrays: list[np.ndarray]) -> None:
        function = getattr(_tools(request["tools"]), request["name"], None)
        arguments = getattr(self, request["loader"])(request, arrays)
        self.send({"result": function and function(self.runner, *arguments, **request["settings"])})

    def call(self, request: dict[str, Any], arrays: list[np.ndarray]) -> None:
        """Call a function in a module of the runner, which is then a package. Arrays go both ways."""
        module, _, name = request["name"].rpartition(".")
        function = getattr(importlib.import_module(f"fuzz_runner.{module}"), name)
        result = function(**request["arguments"], **({"arrays": arrays} if arrays else {}))
        self.send({"result": result}, result.pop("arrays", ()))

    def script(self, request: dict[str, Any], arrays: list[np.ndarray]) -> None:
        try:
            runpy.run_path(request["path"], run_name="__main__")
        except Exception:
            traceback.print_exc()  # with the errors that caused it, whose words may identify the failure
            raise
        self.send({})

    def keep(self, request: dict[str, Any], arrays: list[np.ndarray]) -> None:
        """Stop serving requests. From now on, fork a warmed-up copy to serve each socket that arrives.

        A fork keeps only the calling thread, so a compiler that has started other threads is not forked.
        """
        idle = sum(each.name == "tqdm_monitor" for each in threading.enumerate())
        alone = len(list(Path("/proc/self/task").glob("*"))) - idle == 1
        self.send({"keeps": alone})
        importlib.import_module("numpy.testing")  # or each fork that runs a repro would import it again
        gc.freeze()
        while alone:
            (descriptor,) = socket.recv_fds(self.channel, 1, 1)[1]
            sys.stdout.flush()
            if not (copy := os.fork()):
                self.channel.close()
                _serve(_Server(descriptor, self.runner))
            os.close(descriptor)
            self.send({"status": os.waitstatus_to_exitcode(os.waitpid(copy, 0)[1])})


def _serve(server: _Server) -> NoReturn:
    requests: Any = server.channel.makefile("rb")
    while requests.peek(1):
        request, arrays = decode(requests.read)
        try:
            getattr(server, request["do"])(request, arrays)
        except Exception as error:
            sys.stdout.flush()
            stack = traceback.walk_tb(error.__traceback__)
            frames = [(frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in stack]
            server.send({"error": f"{type(error).__name__}: {error}", "frames": frames})
    os._exit(0)


def main() -> None:
    server = _Server(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever the compiler prints goes to its log
    faulthandler.enable()
    _serve(server)


if __name__ == "__main__":
    main()
