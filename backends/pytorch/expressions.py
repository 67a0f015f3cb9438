"""PyTorch's own spelling of types, constants and padding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import helper

from backends.translation.expressions import Dim, Tensor, call, literal, need
from corpus.dtypes import DType, is_float
from corpus.graph import Array

# PyTorch documents its wider unsigned types as having only limited support in eager mode.
_DTYPES = frozenset("float16 float32 float64 int8 int16 int32 int64 uint8 bool".split())


def torch_type(dtype: DType | int) -> str:
    """Returns the source code of PyTorch's type, given NumPy's type or ONNX's code for one."""
    name = helper.tensor_dtype_to_np_dtype(dtype).name if isinstance(dtype, int) else dtype.name
    need(name in _DTYPES, f"tensors of {name}")
    return f"torch.{name}"


def tensor_literal(array: Array) -> str:
    dtype = torch_type(array.dtype)
    if not array.size:
        return f"torch.zeros({array.shape}, dtype={dtype})"
    if is_float(array.dtype):
        short = array.astype(str).astype(np.float64)  # 0.1 instead of 0.10000000149011612
        # PyTorch rounds to float16 by way of float32.
        through = short.astype(np.promote_types(array.dtype, np.float32)).astype(array.dtype)
        array = np.where(through == array, short, array.astype(np.float64))
    return f"torch.tensor({literal(array.tolist())}, dtype={dtype})"


def padded(x: Tensor | str, widths: Sequence[tuple[Dim, Dim]], **keywords: Any) -> str:
    """`widths` is for the last axes, in their order. `F.pad` takes them last axis first."""
    amounts = [amount for pair in reversed(widths) for amount in pair]
    while amounts[-2:] == [0, 0] and "mode" not in keywords:
        del amounts[-2:]
    return call("F.pad", x, tuple(amounts), **keywords) if amounts else str(x)
