"""The element types of tensors. Ask this table about a type, and never NumPy's `dtype.kind`.

NumPy gives bfloat16, int4 and most 8-bit floats the kind "V", so they would pass for the wrong thing.
"""

from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

DType = np.dtype[Any]

# Each row has a type and its kind: f for floats, i and u for signed and unsigned integers, and b for bool.
# The reference computes with these. The most ordinary come first, and the minimizer tries them in this order.
_WITH_REFERENCE = {
    np.float32: "f",
    np.float64: "f",
    np.float16: "f",
    np.int32: "i",
    np.int64: "i",
    np.int8: "i",
    np.int16: "i",
    np.uint8: "u",
    np.uint16: "u",
    np.uint32: "u",
    np.uint64: "u",
    np.bool_: "b",
}
# These occur only inside users' models.
_OTHERS = {ml_dtypes.bfloat16: "f", ml_dtypes.float8_e4m3fn: "f", ml_dtypes.int4: "i", ml_dtypes.uint4: "u"}
_KINDS = {np.dtype(each): kind for each, kind in (*_WITH_REFERENCE.items(), *_OTHERS.items())}

DTYPES: tuple[DType, ...] = tuple(map(np.dtype, _WITH_REFERENCE))
FLOAT32, FLOAT64, FLOAT16, INT32, INT64, *_, BOOL = DTYPES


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
