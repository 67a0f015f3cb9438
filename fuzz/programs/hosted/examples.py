"""Load a program's file, and make its module and the inputs of each call."""

import inspect
import linecache
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from types import ModuleType
from typing import Any, NamedTuple

import torch

Call = Mapping[str, Any]
_NUMBERS = count()


class Example(NamedTuple):
    """`inputs` has the arguments of each call, and `shapes` is the `dynamic_shapes` of `torch.export`."""

    module: torch.nn.Module
    first: tuple
    shapes: Any
    calls: Sequence[Call]
    inputs: list[tuple]

    @property
    def differentiates(self) -> bool:
        wanted = any(getattr(each, "requires_grad", False) for each in self.first)
        return wanted or any(call.get("training") for call in self.calls)


@contextmanager
def _beside(path: str, folder: str) -> Iterator[None]:
    """A user's file may import its neighbours, and open files from the folder in which `fuzz` was started."""
    scratch = os.getcwd()
    if path and os.path.dirname(path) not in sys.path:
        sys.path.insert(0, os.path.dirname(path))
        sys.dont_write_bytecode = True
    os.chdir(folder or scratch)
    try:
        yield
    finally:
        os.chdir(scratch)


def load(source: str, path: str = "", folder: str = "") -> ModuleType:
    """Each program is a module with a name of its own, since PyTorch's tracers read and cache its source."""
    for name in [name for name in sys.modules if name.startswith("fuzz_program_")]:
        linecache.cache.pop(sys.modules.pop(name).__file__ or "", None)
    module = ModuleType(f"fuzz_program_{next(_NUMBERS)}")
    file = module.__file__ = path or f"{module.__name__}.py"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    sys.modules[module.__name__] = module
    with _beside(path, folder):
        exec(compile(source, file, "exec"), vars(module))
    return module


def arguments_of(call: Call) -> dict[str, Any]:
    return {key: value for key, value in call.items() if key not in ("training", "sizes")}


def _built(program: Any, arguments: Call) -> tuple[torch.nn.Module, tuple, Any]:
    if not callable(getattr(program, "build", None)):
        raise LookupError("it has no function build")
    torch.manual_seed(0)
    made = program.build(**arguments)
    if not (isinstance(made, tuple | list) and len(made) in (2, 3) and isinstance(made[0], torch.nn.Module)):
        raise TypeError("its function must return (module, inputs) or (module, inputs, dynamic_shapes)")
    inputs = tuple(made[1]) if isinstance(made[1], tuple | list) else (made[1],)
    return made[0], inputs, made[2] if made[2:] else None


def _resized(inputs: tuple, sizes: Sequence[Sequence[int]]) -> tuple:
    """Repeat or drop elements, so that the values stay valid. `sizes` has an input, an axis and a size."""
    tensors = list(inputs)
    for position, axis, size in sizes:
        old = tensors[position]
        new = old.detach().index_select(axis, torch.arange(size, device=old.device) % old.shape[axis])
        tensors[position] = new.requires_grad_(old.requires_grad)
    return tuple(tensors)


def example(program: ModuleType, path: str = "", folder: str = "") -> Example:
    """Each call has inputs of its own, since the program may write to them."""
    calls = getattr(program, "CALLS", None) or [{}]
    with _beside(path, folder):
        made = [_built(program, arguments_of(call)) for call in calls]
    inputs = [_resized(each[1], call.get("sizes", ())) for each, call in zip(made, calls)]
    return Example(made[0][0].train(bool(calls[0].get("training"))), *made[0][1:], calls, inputs)


def input_names(given: Example) -> list[str]:
    names = list(inspect.signature(given.module.forward).parameters)[: len(given.first)]
    return names + [f"input{index}" for index in range(len(names), len(given.first))]
