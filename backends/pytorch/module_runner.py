"""A user's own PyTorch module, for `fuzz check`: in eager mode, or on one of the PyTorch backends.

The "model" is a request in JSON. The function that `build` returns takes the sizes of the dynamic
dimensions, and gives the module's outputs as a flat list.
"""

import copy
import inspect
import json
import os
import runpy
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils import _pytree as tree


class Example(NamedTuple):
    """`axes` has, for each input, the `Dim` of each dynamic axis."""

    module: torch.nn.Module
    inputs: tuple
    dynamic_shapes: Any
    names: list[str]
    axes: list[dict[int, Any]]


@cache
def example(path: str, function: str, folder: str) -> Example:
    scratch = os.getcwd()
    sys.path.insert(0, str(Path(path).parent))
    sys.dont_write_bytecode = True
    os.chdir(folder)
    try:
        torch.manual_seed(0)
        found = runpy.run_path(path, run_name="fuzz_module")
        if not callable(found.get(function)):
            raise LookupError(f"it has no function {function}")
        made = found[function]()
    finally:
        os.chdir(scratch)
    if not (isinstance(made, tuple | list) and len(made) in (2, 3) and isinstance(made[0], torch.nn.Module)):
        raise TypeError(f"{function} must return (module, inputs) or (module, inputs, dynamic_shapes)")
    module, inputs, shapes = made[0], made[1], made[2] if made[2:] else None
    inputs = tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,)
    if not all(isinstance(each, torch.Tensor) for each in inputs):
        raise TypeError("the example inputs must be a tuple of tensors")
    names = list(inspect.signature(module.forward).parameters)[: len(inputs)]
    names += [f"input{index}" for index in range(len(names), len(inputs))]
    specs = [shapes.get(name) for name in names] if isinstance(shapes, dict) else shapes
    static, axes = (None, torch.export.Dim.STATIC), []
    for spec in specs or [None] * len(names):
        dims = spec.items() if isinstance(spec, dict) else enumerate(spec or ())
        axes.append({axis: dim for axis, dim in dims if not isinstance(dim, int) and dim not in static})
    return Example(module.eval(), inputs, shapes, names, axes)


def _root(name: str, axis: int, dim: Any) -> tuple[str, Any]:
    """The dimension that this one is derived from, or itself. `Dim.AUTO` has no name of its own."""
    root = getattr(dim, "root", dim)
    return getattr(root, "__name__", f"{name}.{axis}"), root


def dimensions(given: Example) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for name, tensor, axes in zip(given.names, given.inputs, given.axes):
        for axis, dim in axes.items():
            key, root = _root(name, axis, dim)
            size, most = tensor.shape[axis], getattr(root, "max", None)
            if root is not dim:
                size = next(each for each in range(size * 2 + 64) if dim.fn(each) == size)
            least, most = int(getattr(root, "min", 0) or 0), most if isinstance(most, int) else None
            found.setdefault(key, {"size": size, "min": least, "max": most, "input": name, "axis": axis})
    return found


def sized(given: Example, sizes: dict[str, int]) -> tuple:
    """Resize the example inputs by repeating or dropping elements, so that their values stay valid."""
    tensors = []
    for name, tensor, axes in zip(given.names, given.inputs, given.axes):
        for axis, dim in axes.items():
            key, root = _root(name, axis, dim)
            size = sizes[key] if root is dim else int(dim.fn(sizes[key]))
            tensor = tensor.index_select(axis, torch.arange(size) % tensor.shape[axis])
        tensors.append(tensor.detach().clone())
    return tuple(tensors)


def import_model(module: torch.nn.Module, inputs: tuple, shapes: Any) -> torch.export.ExportedProgram:
    return torch.export.export(module, inputs, dynamic_shapes=shapes)


def steps(given: Example) -> tuple[torch.fx.GraphModule, list[torch.fx.Node]]:
    """The exported graph, and its nodes that give a tensor."""
    module = import_model(given.module, given.inputs, given.dynamic_shapes).module(check_guards=False)
    nodes = [node for node in module.graph.nodes if node.op == "call_function"]
    return module, [node for node in nodes if isinstance(node.meta.get("val"), torch.Tensor)]


def truncated(given: Example, count: int) -> torch.nn.Module:
    """A module of the first `count` nodes, which returns the tensors that the later nodes would have read."""
    module, nodes = steps(given)
    graph, kept, copies = torch.fx.Graph(), nodes[:count], dict[Any, Any]()
    for node in module.graph.nodes:
        copies[node] = graph.node_copy(node, copies.__getitem__)
        if node is kept[-1]:
            break
    graph.output(tuple(copies[n] for n in kept if n is kept[-1] or not copies.keys() >= n.users.keys()))
    return torch.fx.GraphModule(module, graph)


def _described(node: torch.fx.Node) -> str:
    source = [line.strip() for line in (node.stack_trace or "").splitlines() if line.strip(" ^~")][-2:]
    return " ".join([f"{node.name} = {node.target}", *([f"({': '.join(source)})"] if source else [])])


def _compiled(module: torch.nn.Module, given: Example, backend: str, settings: dict[str, Any]) -> Callable:
    if backend == "float64":
        wide = copy.deepcopy(module).double()
        return lambda *inputs: wide(*(each.double() if each.is_floating_point() else each for each in inputs))
    if backend == "nudged":
        return lambda *inputs: module(*map(_nudged, inputs))
    if backend == "torch-eager":
        return module
    if backend == "torch-compile":
        torch.compiler.reset()
        torch.compiler.config.recompile_limit = 256  # beyond this limit, new sizes would run in eager mode
        compiled = torch.compile(module, dynamic=settings["dynamic"])
        compiled(*(each.clone() for each in given.inputs))  # the first call compiles
        return compiled
    shapes = given.dynamic_shapes
    if isinstance(shapes, dict):  # by position, since a truncated module may have other names
        shapes = [shapes.get(name) for name in given.names]
    if backend == "executorch":
        runner = runpy.run_path(str(Path(__file__).parents[1] / "compilers" / "executorch" / "runner.py"))
        lowered = runner["lower"](import_model(module, given.inputs, shapes), **settings)
        program = runner["Runtime"].get().load_program(lowered.buffer)
        method = program.load_method("forward")
        return lambda *inputs, program=program: method.execute([each.contiguous() for each in inputs])
    exported = torch.onnx.export(import_model(module, given.inputs, shapes), verbose=False)
    model = torch.frombuffer(bytearray(exported.model_proto.SerializeToString()), dtype=torch.uint8)
    return lambda *inputs: [model, *inputs]  # the fuzzer evaluates the model on its reference


def _nudged(tensor: torch.Tensor) -> torch.Tensor:
    """Change each element by a few ulps, which shows how sensitive the outputs are to rounding."""
    if not tensor.is_floating_point():
        return tensor
    return tensor * (1 + torch.finfo(tensor.dtype).eps * torch.randint(-4, 5, tensor.shape)).to(tensor.dtype)


def _array(value: Any) -> np.ndarray:
    tensor = torch.as_tensor(value).detach()
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy().copy()


def build(model: bytes, **settings: Any) -> Callable:
    request = json.loads(model)
    given = example(request["path"], request["function"], request["folder"])
    if request["backend"] in ("describe", "steps"):
        inputs = {name: list(each.shape) for name, each in zip(given.names, given.inputs)}
        facts: Any = {"dimensions": dimensions(given), "inputs": inputs}
        if request["backend"] == "steps":
            facts = [_described(node) for node in steps(given)[1]]
        return lambda _: [np.frombuffer(json.dumps(facts).encode(), np.uint8)]
    module = truncated(given, request["nodes"]) if request["nodes"] else copy.deepcopy(given.module)
    with torch.no_grad():
        function = _compiled(module, given, request["backend"], settings)

    @torch.no_grad()
    def run(arrays: list[np.ndarray]) -> list[np.ndarray]:
        inputs = sized(given, dict(zip(dimensions(given), arrays[0].tolist())))
        return [_array(each) for each in tree.tree_leaves(function(*inputs)) if each is not None]

    return run
