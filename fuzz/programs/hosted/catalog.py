"""Read PyTorch's own database of operators into plain data. No other module touches that private database.

Importing it takes ten seconds and changes PyTorch's global settings, so this runs once for each release, in a
process of its own.
"""

import sys
import unittest
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from types import ModuleType
from typing import Any

import torch

from .undefined import Undefined
from .watch import Watch

_TYPES = "float32 float64 float16 bfloat16 int64 int32 int16 int8 uint8 bool".split()
# The results of these are not unique, or lie in memory that was never written. `as_strided` has a form of its
# own, since the database's samples reach outside their views. The native forms do not check their arguments.
_LEFT_OUT = "svd eig qr pca lstsq ldl masked. native_ empty resize unsafe as_strided hash ops.aten".split()
_LEFT_OUT += ["dropout"]  # unless it is random, PyTorch leaves open whether it returns its input or a copy
_MOST_SAMPLES, _MOST_READ, _MOST_ELEMENTS, _MOST_LISTED = 16, 64, 2000, 64


def _database() -> list[Any]:
    """It imports a test library that PyTorch does not require, but uses that only for a base class."""
    stand_in: Any = ModuleType("expecttest")
    stand_in.TestCase = unittest.TestCase
    sys.modules.setdefault("expecttest", stand_in)
    from torch.testing._internal.common_methods_invocations import op_db

    return list(op_db)


def _plain(value: Any) -> Any:
    """A tensor becomes a description, and a value that JSON lacks becomes its source."""
    if isinstance(value, torch.Tensor):
        dtype = str(value.dtype).removeprefix("torch.")
        if dtype not in _TYPES or value.layout != torch.strided or value.numel() > _MOST_ELEMENTS:
            raise ValueError("not a tensor for a program")
        finite = (data := value.double())[data.isfinite()]
        span = [finite.min().item(), finite.max().item()] if finite.numel() else [0, 1]
        listed = 0 < value.numel() <= _MOST_LISTED and finite.numel() == value.numel()
        values = value.tolist() if listed and not value.is_floating_point() else None
        return {"shape": list(value.shape), "dtype": dtype, "span": span, "values": values}
    if isinstance(value, tuple | list):
        return [_plain(each) for each in value]
    if isinstance(value, torch.dtype | torch.memory_format) and "complex" not in str(value):
        return {"source": str(value)}
    if isinstance(value, float) and not torch.tensor(value).isfinite():
        return {"source": f"float('{value}')"}
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise ValueError("it has no source")


def _function(name: str) -> Any:
    found: Any = torch
    for part in name.split("."):
        found = getattr(found, part, None)
    return found if callable(found) and not isinstance(found, type) else None


def _samples(entry: Any, function: Callable, dtype: torch.dtype) -> Iterator[dict[str, Any]]:
    """Those that eager mode runs as they will be written, and whose results are real and not random."""
    with suppress(Exception):
        for sample in islice(entry.sample_inputs("cpu", dtype), _MOST_READ):
            arguments = [sample.input, *sample.args]
            keywords = {k: v for k, v in sample.kwargs.items() if k not in ("device", "requires_grad")}
            with suppress(Exception, Undefined):
                plain = {"args": _plain(arguments), "kwargs": {k: _plain(v) for k, v in keywords.items()}}
                state = torch.get_rng_state()
                with Watch():
                    result = function(*arguments, **keywords)
                results = result if isinstance(result, tuple | list) else [result]
                real = all(str(each.dtype)[6:] in _TYPES and each.layout == torch.strided for each in results)
                if (
                    real
                    and any(each.numel() for each in results)
                    and torch.equal(state, torch.get_rng_state())
                ):
                    yield plain


def catalog() -> dict[str, Any]:
    """By name: how to call the operator, its types and forms, and sample arguments."""
    warnings.simplefilter("ignore")
    found: dict[str, Any] = {}
    for entry in _database():
        name, function = entry.name, _function(entry.name)
        types = [each for each in _TYPES if getattr(torch, each) in entry.supported_dtypes("cpu")]
        callee = function or getattr(torch.Tensor, name, None)
        if (
            name.startswith("_")
            or any(each in name for each in _LEFT_OUT)
            or not types
            or not callable(callee)
        ):
            continue
        torch.manual_seed(0)
        samples = list(_samples(entry, callee, getattr(torch, types[0])))
        facts = {
            "call": f"torch.{name}".replace("torch.nn.functional.", "F.") if function else None,
            "types": types,
            "in_place": "." not in name
            and hasattr(torch.Tensor, f"{name}_")
            and entry.inplace_variant is not None,
            "out": bool(function and entry.supports_out),
            "gradient": bool(entry.supports_autograd),
            "elementwise": type(entry).__name__ in ("UnaryUfuncInfo", "BinaryUfuncInfo"),
        }
        if samples:
            kept = found.setdefault(name, {**facts, "samples": []})["samples"]
            kept += samples[:: -(-len(samples) // _MOST_SAMPLES)]
    return found
