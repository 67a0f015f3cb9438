"""The element types of tensors. Ask this table about a type, and never NumPy's `dtype.kind`.

NumPy gives bfloat16, int4 and most 8-bit floats the kind "V", so they would pass for the wrong thing.
"""

from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

from corpus.errors import spelled

DType = np.dtype[Any]

# The kind of each type: f for floats, i and u for signed and unsigned integers, and b for bool.
_TABLE = {
    "f": "float32 float64 float16 bfloat16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz",
    "i": "int32 int64 int8 int16 int4",
    "u": "uint8 uint16 uint32 uint64 uint4",
    "b": "bool",
}
_KINDS = {np.dtype(name): kind for kind, names in _TABLE.items() for name in names.split()}

#: NumPy's own types, which every backend gets. The minimizer tries them in this order.
DTYPES: tuple[DType, ...] = tuple(dtype for dtype in _KINDS if dtype.isbuiltin == 1)
FLOAT32, FLOAT64, FLOAT16, INT32, INT64, *_, BOOL = DTYPES
BFLOAT16, INT8, UINT8, INT4, UINT4 = map(np.dtype, ("bfloat16", "int8", "uint8", "int4", "uint4"))
HALVES = (FLOAT16, BFLOAT16)
FLOAT8S = tuple(dtype for dtype in _KINDS if dtype.name.startswith("float8"))
#: These only store quantized values. No input or output of a generated model has one of them.
LOW_BIT = (INT4, UINT4, *FLOAT8S)
#: The types that the reference computes with.
ALL_DTYPES = (*DTYPES, BFLOAT16, *LOW_BIT)

# What ONNX, C, PyTorch and MLIR call these types. They disagree on the width of "int", so it is left out.
_OTHER_NAMES = {
    **{"float": "float32", "single": "float32", "double": "float64", "half": "float16", "bf16": "bfloat16"},
    "float8": "float8_e4m3fn",
    **{"long": "int64", "short": "int16", "boolean": "bool"},
    **{f"{short}{bits}": f"float{bits}" for short in ("f", "fp") for bits in (16, 32, 64)},
    **{f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
}


def dtype_named(name: str) -> DType | None:
    """The type that a person means by a name such as Float32, fp16 or double."""
    found = spelled(name, [dtype.name for dtype in _KINDS], _OTHER_NAMES)
    return np.dtype(found) if found else None


def kind_of(dtype: DType) -> str:
    """The letter from the table, or "?" for any other type, such as strings."""
    return _KINDS.get(dtype, "?")


def is_float(dtype: DType) -> bool:
    return _KINDS.get(dtype) == "f"


def is_integer(dtype: DType) -> bool:
    return _KINDS.get(dtype) in ("i", "u")


def is_signed(dtype: DType) -> bool:
    return _KINDS.get(dtype) == "i"


def is_unsigned(dtype: DType) -> bool:
    return _KINDS.get(dtype) == "u"


@cache
def limits(dtype: DType) -> Any:
    """The type's `min` and `max`. A float also has `eps`, `tiny` and the rest of NumPy's `finfo`."""
    return ml_dtypes.finfo(dtype) if is_float(dtype) else ml_dtypes.iinfo(dtype)
