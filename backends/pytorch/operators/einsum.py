"""Einsum and Det."""

from backends.pytorch.expressions import torch_type
from backends.pytorch.registry import form, template
from backends.translation.expressions import Tensor, call
from corpus.dtypes import is_float

template(Det="torch.linalg.det({})")


@form("Einsum")
def einsum(*operands: Tensor, equation: str) -> str:
    """PyTorch may add integers up in int64."""
    dtype = operands[0].dtype
    if is_float(dtype) or dtype == "int64":
        return call("torch.einsum", repr(equation), *operands)
    wide = call("torch.einsum", repr(equation), *(f"{x}.long()" for x in operands))
    return f"{wide}.to({torch_type(dtype)})"
