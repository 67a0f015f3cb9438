"""The table of PyTorch forms, and of the operators that have none.

A form is a plain function with the parameters of the operator's meaning. Inputs arrive as a `Tensor` or
None, and it returns the source of one expression for each output. Besides `opset` and `outputs`, it may
ask for `let`, which puts an expression into a variable and returns the variable's name.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Form = Callable[..., str | Sequence[str]]
Let = Callable[[str], str]
Function = TypeVar("Function", bound=Callable[..., Any])

FORMS: dict[str, Form] = {}

_REASONS = {
    "a subgraph's tensors have no known types, and tracers take only restricted control flow": "If Loop Scan",
    "it is in torchvision, not in PyTorch": "DeformConv NonMaxSuppression RoiAlign",
    "PyTorch's recurrent layers fix the activations, and have no clipping or peepholes": "GRU LSTM RNN",
    "PyTorch has no public kernel for it, and its quantized tensors are deprecated": (
        "ConvInteger DynamicQuantizeLinear QLinearConv QLinearMatMul"
    ),
    "PyTorch counts its indices within each channel, and ONNX's may point into any": "MaxUnpool",
    "`torch.unique` always sorts, and gives no first indices": "Unique",
    "in PyTorch it is a block of many calls and not one operator": ("Attention RotaryEmbedding"),
    "PyTorch's transforms give complex tensors, which a case does not have": "DFT STFT",
}
NO_FORM = {op: reason for reason, ops in _REASONS.items() for op in ops.split()}


def form(*ops: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        FORMS.update(dict.fromkeys(ops, function))
        return function

    return register


def same_name(module: str, ops: str) -> None:
    """Register unary operators whose PyTorch function has the same name in lower case."""
    template(**{op: f"{module}.{op.lower()}({{}})" for op in ops.split()})


def template(**texts: str) -> None:
    """Register forms that only substitute their operands into a format string."""
    for op, text in texts.items():
        FORMS[op] = lambda *operands, text=text: text.format(*operands)
