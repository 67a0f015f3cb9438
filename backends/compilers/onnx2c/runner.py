import ctypes
import functools
import mmap
import multiprocessing
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx

PROGRAM = os.environ.get("ONNX2C", "onnx2c")
C_TYPES = {"float": "float32", "double": "float64", "_Float16": "float16"}


def ending(status: int) -> str:
    return signal.Signals(-status).name if status < 0 else f"exit status {status}"


def flags(passes: Sequence[str], disabled: Sequence[str], sizes: Mapping[str, int]) -> list[str]:
    enabled = ",".join(name for name in passes if name not in disabled)
    return ["-l0", "-p", enabled or "none", *(f"-d{name}:{size}" for name, size in sizes.items())]


def generate(model: bytes, options: Sequence[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.onnx").write_bytes(model)
        command = [PROGRAM, *options, "model.onnx"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode or "Ignoring attribute" in done.stderr:
        words = re.sub(r"^[\d .-]+", "", done.stderr, flags=re.MULTILINE)  # without the time of day
        # A debug build aborts on purpose after each error that it reports, which is no crash.
        reported = re.match(r"(?s).*?\[Fatal\][^\n]*", words)
        raise RuntimeError(reported[0] if reported else f"{words}onnx2c ended with {ending(done.returncode)}")
    return done.stdout


def shared(array: np.ndarray) -> np.ndarray:
    """A copy that a forked process can write to."""
    copy = np.ndarray(array.shape, array.dtype, mmap.mmap(-1, array.nbytes + mmap.PAGESIZE))
    copy[...] = array
    return copy


@functools.lru_cache(4)
def compile_c(source: str) -> Callable:
    folder = tempfile.TemporaryDirectory()
    Path(folder.name, "model.c").write_text(source)
    command = "cc -shared -fPIC -Werror=implicit-function-declaration -o model.so model.c -lm".split()
    done = subprocess.run(
        command, cwd=folder.name, env={**os.environ, "LC_ALL": "C"}, capture_output=True, text=True
    )
    if done.returncode:
        errors = re.findall(r"(?<=\d: )error: .*", done.stderr) or [done.stderr]  # else it is the linker's
        raise RuntimeError(f"the generated C does not compile: {errors[0].partition('; did you')[0]}")
    signature = re.findall(r"^void entry\((.*)\)", source, re.MULTILINE)[-1]
    parameters = [
        (tuple(map(int, re.findall(r"\d+", dims))), C_TYPES.get(kind, kind.removesuffix("_t")))
        for kind, dims in re.findall(r"(\w+) \*?tensor_\w*([\[\]\d]*)", signature)
    ]

    def call(*arrays: np.ndarray) -> None:
        ctypes.CDLL(f"{folder.name}/model.so").entry(*(ctypes.c_void_p(a.ctypes.data) for a in arrays))

    def run(inputs: list[np.ndarray]) -> list[np.ndarray]:
        # 77 shows the elements that are never written.
        outputs = [shared(np.full(shape, 77, dtype)) for shape, dtype in parameters[len(inputs) :]]
        # In a process of its own, so that a stray write cannot reach a later run.
        process = multiprocessing.get_context("fork").Process(
            target=call, args=[*map(shared, inputs), *outputs]
        )
        process.start()
        process.join()
        if process.exitcode:
            raise RuntimeError(f"the generated code ended with {ending(process.exitcode)}")
        return outputs

    return run


def build(model: bytes, passes: Sequence[str], disabled: Sequence[str] = ()) -> Callable:
    graph = onnx.load_from_string(model).graph
    named = {
        dim.dim_param: (index, axis)
        for index, each in enumerate(graph.input)
        for axis, dim in enumerate(each.type.tensor_type.shape.dim)
        if dim.dim_param
    }

    def compiled(sizes: Mapping[str, int]) -> Callable:
        source = generate(model, flags(passes, disabled, sizes))
        run = compile_c(re.sub(r"// Command Line: .*", "", source))  # so that equal code compiles once
        # As a parameter in C, a scalar and an array of one element are the same.
        scalars = [i for i, each in enumerate(graph.output) if not each.type.tensor_type.shape.dim]
        return lambda inputs: [
            each.reshape(()) if i in scalars and each.shape == (1,) else each
            for i, each in enumerate(run(inputs))
        ]

    if not named:
        return compiled({})

    def run_at_its_sizes(inputs: list[np.ndarray]) -> list[np.ndarray]:
        sizes = {name: inputs[index].shape[axis] for name, (index, axis) in named.items()}
        return compiled(sizes)(inputs)

    return run_at_its_sizes
