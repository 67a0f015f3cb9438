"""Call a program, and note all that its caller can see afterwards."""

import copy
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import combinations
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import torch
from torch.utils import _pytree as tree

from .examples import Example, input_names
from .undefined import Undefined, overlap
from .watch import Watch


class Item(NamedTuple):
    """One tensor or number. `kind` is that of a failure in it, and `path` is its expression in a repro.

    A path holds {outputs}, {inputs} or {model}. `strides` leaves out the dimensions of length 1.
    """

    kind: str
    name: str
    path: str
    value: torch.Tensor
    is_number: bool = False
    strides: tuple[int, ...] = ()


class Observation(NamedTuple):
    """What one call left behind. `shared` has the pairs of items that overlap in memory, by position."""

    outputs: list[Item]
    effects: list[Item]
    shared: set[tuple[int, int]]

    @property
    def items(self) -> list[Item]:
        return self.outputs + self.effects


def _item(kind: str, name: str, path: str, value: Any) -> Item:
    tensor = torch.as_tensor(value, dtype=torch.float64 if isinstance(value, float) else None).detach()
    tensor = tensor.to_dense() if tensor.layout != torch.strided else tensor
    strides = tuple(stride for stride, size in zip(tensor.stride(), tensor.shape) if size > 1)
    is_number = isinstance(value, bool | int | float)
    return Item(kind, name, path, tensor.to("cpu", copy=True), is_number, strides if tensor.numel() else ())


def cotangent(output: torch.Tensor) -> torch.Tensor:
    """Whole numbers that differ between neighbours, so that a gradient in the wrong place shows."""
    return (torch.arange(output.numel(), device=output.device) % 5 + 1).view(output.shape)


def observed(result: Any) -> list[tuple[str, Any]]:
    kinds = torch.Tensor | np.ndarray | np.generic | bool | int | float
    return [
        (tree.keystr(path), e) for path, e in tree.tree_flatten_with_path(result)[0] if isinstance(e, kinds)
    ]


def observe(
    function: Callable, given: Example, index: int, effects: bool, watch: AbstractContextManager | None = None
) -> Observation:
    """Make one of the example's calls. Without `effects`, only the outputs are looked at."""
    module, inputs, watch = given.module, given.inputs[index], watch or nullcontext()
    if effects:
        module.train(bool(given.calls[index].get("training")))
    differentiates = effects and given.differentiates
    with torch.set_grad_enabled(differentiates), watch:
        results = observed(function(*inputs))
    outputs = [_item("value", f"output {n}", f"{{outputs}}{p}", e) for n, (p, e) in enumerate(results)]
    if not effects:
        return Observation(outputs, [], set())
    tensors = [
        (f"the input {name}", f"{{inputs}}[{position}]", each)
        for position, (name, each) in enumerate(zip(input_names(given), inputs))
        if isinstance(each, torch.Tensor)
    ]
    tensors += [
        (f"the buffer {k}", f"{{model}}.get_buffer({k!r})", each) for k, each in module.named_buffers()
    ]
    items = [_item("mutation", *each) for each in tensors]
    every = enumerate([*(each for _, each in results), *(each for *_, each in tensors)])
    strided = [(n, each) for n, each in every if getattr(each, "layout", None) == torch.strided]
    shared = {(m, n) for (m, a), (n, b) in combinations(strided, 2) if m < len(outputs) and overlap(a, b)}
    if differentiates:
        with watch:
            _backward([each for _, each in results])
        tensors += [
            (f"the parameter {k}", f"{{model}}.get_parameter({k!r})", p) for k, p in module.named_parameters()
        ]
        for name, path, each in tensors:
            if each.is_leaf and each.requires_grad:
                # A compiled graph may give zeros where eager mode gives no gradient at all.
                gradient = torch.zeros_like(each) if each.grad is None else each.grad
                items.append(_item("gradient", f"the gradient of {name}", f"{path}.grad", gradient))
    return Observation(outputs, items, shared)


def _backward(results: list[Any]) -> None:
    if wanted := [each for each in results if getattr(each, "requires_grad", False)]:
        torch.autograd.backward(wanted, [cotangent(each).to(each.dtype) for each in wanted])


def _cond(predicate: Any, if_true: Callable, if_false: Callable, operands: tuple = ()) -> Any:
    """As PyTorch documents it, with its restrictions. Both branches run, since neither may have an effect."""
    results = if_true(*operands), if_false(*operands)
    first, second = ([e for _, e in observed(each) if isinstance(e, torch.Tensor)] for each in results)
    layouts = [[(each.dtype, each.shape, each.stride()) for each in side] for side in (first, second)]
    is_view = any(overlap(a, b) for a in first + second for b in operands if isinstance(b, torch.Tensor))
    if layouts[0] != layouts[1] or is_view or torch.as_tensor(predicate).dtype != torch.bool:
        raise Undefined("torch.cond needs a boolean, and two branches that make new tensors of one layout")
    return results[0] if predicate else results[1]


@contextmanager
def plain_control_flow() -> Iterator[None]:
    """Eager mode's own `torch.cond` calls Dynamo, which is under test."""
    with mock.patch.object(torch, "cond", _cond):
        yield


def copied(given: Example) -> Example:
    """Tensors that shared their storage still do."""
    module, inputs = copy.deepcopy((given.module, given.inputs))
    return given._replace(module=module, inputs=inputs)


def in_eager_mode(given: Example, effects: bool, watch: Watch | None = None) -> list[Observation]:
    """Every call, on a copy of the example."""
    given, state = copied(given), torch.get_rng_state()
    with plain_control_flow():
        seen = [observe(given.module, given, index, effects, watch) for index in range(len(given.calls))]
    if not torch.equal(state, torch.get_rng_state()):
        raise Undefined("it draws random numbers")
    return seen
