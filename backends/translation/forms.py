"""A library's table of forms.

A form is a plain function with the parameters of the operator's meaning. Inputs arrive as a `Tensor` or
None, and it returns the source of one expression for each output. Besides `opset` and `outputs`, it may
ask for `let`, which puts an expression into a variable and returns the variable's name.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

Form = Callable[..., str | Sequence[str]]
Let = Callable[[str], str]
Function = TypeVar("Function", bound=Callable[..., Any])


class Forms(dict[str, Form]):
    """By operator. `reasons` says why the operators in each of its values have none."""

    def __init__(self, reasons: Mapping[str, str]) -> None:
        self.lacking = {op: reason for reason, ops in reasons.items() for op in ops.split()}

    def form(self, *ops: str) -> Callable[[Function], Function]:
        def register(function: Function) -> Function:
            self.update(dict.fromkeys(ops, function))
            return function

        return register

    def same_name(self, module: str, ops: str) -> None:
        """Register unary operators whose function has the same name in lower case."""
        self.template(**{op: f"{module}.{op.lower()}({{}})" for op in ops.split()})

    def template(self, **texts: str) -> None:
        """Register forms that only substitute their operands into a format string."""
        for op, text in texts.items():
            self[op] = lambda *operands, text=text: text.format(*operands)
