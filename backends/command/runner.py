import os
import signal
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable

import numpy as np
import onnx

REFUSAL = 77  # the exit status by which a program says that it does not support the model


def call(words: list[str], folder: str) -> None:
    """With no shell. The last line on stderr is taken for the reason of a failure."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONSAFEPATH"}
    done = subprocess.run(words, cwd=folder, env=environment, stderr=subprocess.PIPE, errors="replace")
    sys.stderr.write(done.stderr)
    reason = done.stderr.strip().rpartition("\n")[2] or f"the command exits with status {done.returncode}"
    if done.returncode < 0:
        raise RuntimeError(f"the command ends with {signal.Signals(-done.returncode).name}")
    if done.returncode:
        raise (NotImplementedError if done.returncode == REFUSAL else RuntimeError)(reason)


def build(model: bytes, command: list[str], folder: str) -> Callable:
    graph = onnx.load_from_string(model).graph
    constants = {each.name for each in graph.initializer}
    names = [each.name for each in graph.input if each.name not in constants]

    def run(inputs: list[np.ndarray]) -> list[np.ndarray]:
        with tempfile.TemporaryDirectory() as scratch:
            files = {"{model}": "model.onnx", "{inputs}": "inputs.npz", "{outputs}": "outputs.npz"}
            with open(f"{scratch}/model.onnx", "wb") as file:
                file.write(model)
            with zipfile.ZipFile(f"{scratch}/inputs.npz", "w") as archive:  # np.savez reserves some names
                for name, array in zip(names, inputs):
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.save(member, array)
            words = command
            for mark, name in files.items():
                words = [each.replace(mark, f"{scratch}/{name}") for each in words]
            call(words, folder)
            if not zipfile.is_zipfile(f"{scratch}/outputs.npz"):
                raise RuntimeError("the command exits with 0, but has written no .npz file to {outputs}")
            with np.load(f"{scratch}/outputs.npz") as outputs:
                if missing := [each.name for each in graph.output if each.name not in outputs]:
                    raise RuntimeError(f"the command has written no output named {missing[0]!r}")
                return [outputs[each.name] for each in graph.output]

    return run
