"""Run a program statement by statement, and describe each variable for the minimizer."""

from collections.abc import Mapping
from typing import Any

import torch

from ..outline import Outline
from ..syntax import assigns
from .examples import example, load
from .observing import plain_control_flow
from .undefined import storage

_MOST_LISTED = 48


def _facts(value: Any) -> dict[str, Any]:
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided or value.is_complex():
        is_number = isinstance(value, bool | int | float)
        return {"number": repr(value)} if is_number else {}
    finite = (data := value.detach().double())[data.isfinite()]
    return {
        "shape": list(value.shape),
        "dtype": str(value.dtype).removeprefix("torch."),
        "strides": list(value.stride()),
        "plain": value.is_contiguous() and not value.storage_offset(),
        "storage": storage(value),
        "gradient": value.requires_grad,
        "span": [finite.min().item(), finite.max().item()] if finite.numel() else [0, 1],
        "whole": bool((finite == finite.round()).all()),
        "finite": finite.numel() == value.numel(),
        "values": repr(value.tolist()) if 0 < value.numel() <= _MOST_LISTED else None,
    }


def describe(outline: Outline) -> Mapping[str, Any]:
    """`variables` has each one as it was made. `writes` has the storages that each statement writes to."""
    program = load(outline.source)
    given = example(program)
    passed = dict(zip((each.name for each in outline.inputs), given.first))
    scope = {**vars(program), **passed, "self": given.module}
    variables, writes, kept = {name: _facts(value) for name, value in passed.items()}, [], []
    with torch.set_grad_enabled(given.differentiates), plain_control_flow():
        for statement in outline.body:
            known = [(each, each._version) for each in scope.values() if isinstance(each, torch.Tensor)]
            exec(statement, scope)
            writes.append(sorted({storage(each) for each, version in known if each._version != version}))
            variables |= {
                name: _facts(scope.get(name)) for name in assigns(statement) if name not in variables
            }
            kept.append(known)  # so that no storage's address is used twice
    return {"variables": variables, "writes": writes}
