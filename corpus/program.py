"""A PyTorch program: the text of a file whose function `build` returns a module and its inputs."""

import ast
from dataclasses import dataclass
from functools import cached_property

ONNX, PYTORCH = LANGUAGES = ("onnx", "pytorch")


@dataclass(frozen=True, repr=False)
class Program:
    """`path` and `folder` are set for a user's own file, which may read what lies beside it."""

    source: str
    path: str = ""
    folder: str = ""

    @cached_property
    def statements(self) -> list[range]:
        """The lines of each statement in the last `forward` of a module, counted from 0, without `return`."""
        functions = (each for each in ast.walk(ast.parse(self.source)) if isinstance(each, ast.FunctionDef))
        forwards = [each for each in functions if each.name == "forward" and not each.decorator_list]
        body = forwards[-1].body if forwards else []
        body = body[:-1] or body
        return [range(each.lineno - 1, each.end_lineno or each.lineno) for each in body]

    def __repr__(self) -> str:
        return self.source
