"""Look into a module that is no plain list of statements, by exporting it."""

import json
import re
from collections.abc import Iterator
from typing import Any

import torch

from ..outline import Input, Outline
from ..syntax import tensor_source
from .examples import Example, input_names


def _root(name: str, axis: int, dim: Any) -> tuple[str, Any]:
    """The dimension that this one is derived from, or itself. `Dim.AUTO` has no name of its own."""
    root = getattr(dim, "root", dim)
    return getattr(root, "__name__", f"{name}.{axis}"), root


def _dynamic_axes(given: Example) -> Iterator[tuple[int, str, int, Any]]:
    """The position and name of an input, an axis, and its `Dim`."""
    names, shapes = input_names(given), given.shapes or ()
    for position, spec in enumerate(
        [shapes.get(name) for name in names] if isinstance(shapes, dict) else shapes
    ):
        for axis, dim in spec.items() if isinstance(spec, dict) else enumerate(spec or ()):
            if not isinstance(dim, int) and dim not in (None, torch.export.Dim.STATIC):
                yield position, names[position], axis, dim


def dimensions(given: Example) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for position, name, axis, dim in _dynamic_axes(given):
        (key, root), shape = _root(name, axis, dim), list(given.first[position].shape)
        size, most = shape[axis], getattr(root, "max", None)
        if root is not dim:
            size = next(each for each in range(size * 2 + 64) if dim.fn(each) == size)
        limits = {"min": int(getattr(root, "min", 0) or 0), "max": most if isinstance(most, int) else None}
        found.setdefault(key, {"size": size, **limits, "input": name, "axis": axis, "shape": shape})
    return found


def resizing(given: Example, sizes: dict[str, int]) -> list[list[int]]:
    """The `sizes` of a call that gives the dimensions these values."""
    changes = []
    for position, name, axis, dim in _dynamic_axes(given):
        key, root = _root(name, axis, dim)
        size = sizes[key] if root is dim else int(dim.fn(sizes[key]))
        changes += [[position, axis, size]] * (size != given.first[position].shape[axis])
    return changes


def steps(given: Example) -> tuple[torch.fx.GraphModule, list[torch.fx.Node]]:
    """The exported graph, and its nodes that give a tensor."""
    exported = torch.export.export(given.module, given.first, dynamic_shapes=given.shapes)
    module = exported.module(check_guards=False)
    nodes = [node for node in module.graph.nodes if node.op == "call_function"]
    return module, [node for node in nodes if isinstance(node.meta.get("val"), torch.Tensor)]


def step_names(given: Example) -> list[str]:
    names = []
    for node in steps(given)[1]:
        source = [line.strip() for line in (node.stack_trace or "").splitlines() if line.strip(" ^~")][-2:]
        names.append(" ".join([f"{node.name} = {node.target}", *[f"({': '.join(source)})"] * bool(source)]))
    return names


def truncated(given: Example, count: int) -> Example:
    """With a module of the first `count` nodes, which returns what later nodes would have read."""
    module, nodes = steps(given)
    graph, kept, copies = torch.fx.Graph(), nodes[:count], dict[Any, Any]()
    for node in module.graph.nodes:
        copies[node] = graph.node_copy(node, copies.__getitem__)
        if node is kept[-1]:
            break
    graph.output(tuple(copies[n] for n in kept if n is kept[-1] or not copies.keys() >= n.users.keys()))
    shapes = given.shapes
    if isinstance(shapes, dict):  # by position, since the new module may have other names
        shapes = [shapes.get(name) for name in input_names(given)]
    return given._replace(module=torch.fx.GraphModule(module, graph), shapes=shapes)


def _random_like(tensor: torch.Tensor) -> str:
    data, dtype = tensor.detach().double().nan_to_num(0, 0, 0), str(tensor.dtype).removeprefix("torch.")
    span = (data.min().item(), data.max().item()) if data.numel() else (0, 1)
    return tensor_source(list(tensor.shape), dtype, span, not tensor.is_floating_point())


def flattened(given: Example, call: int) -> Outline:
    """The ATen operators of one call, with random inputs and weights, and none of the module's names."""
    exported = torch.export.export(given.module, given.inputs[call])
    module, names = exported.module(check_guards=False), dict[Any, str]()
    passed = iter(torch.utils._pytree.tree_leaves(given.inputs[call]))
    inputs, body = list[Input](), list[str]()

    def source(value: Any) -> str:
        if isinstance(value, torch.fx.Node):
            return names[value]
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(source, value))}]"
        if isinstance(value, torch.device):
            return json.dumps(str(value))
        return re.sub(r"^(-?)(inf|nan)$", r"\1torch.\2", repr(value))

    for node in module.graph.nodes:
        if node.op in ("placeholder", "get_attr"):
            value = (
                next(passed)
                if node.op == "placeholder"
                else torch.fx.graph_module._get_attr(module, node.target)
            )
            wanted = ".requires_grad_()" * (given.differentiates and getattr(value, "requires_grad", False))
            made = _random_like(value) + wanted if isinstance(value, torch.Tensor) else repr(value)
            names[node] = f"x{len(inputs)}"
            inputs.append(Input(names[node], made, len(inputs)))
        elif node.op == "call_function":
            arguments = [*map(source, node.args), *(f"{k}={source(v)}" for k, v in node.kwargs.items())]
            names[node] = f"t{len(body)}"
            is_item = node.target.__name__ == "getitem"
            text = (
                "{}[{}]".format(*arguments) if is_item else f"torch.ops.{node.target}({', '.join(arguments)})"
            )
            body.append(f"{names[node]} = {text}")
        elif node.op == "output":
            outputs = tuple(map(source, torch.utils._pytree.tree_leaves(node.args)))
    return Outline(tuple(inputs), tuple(body), outputs).pruned()
