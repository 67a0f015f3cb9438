"""A program in parts that can be edited one by one, and the file that those parts make."""

import ast
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from .syntax import operators, reads, tuple_source

_IMPORTS = {"math": "import math", "torch": "import torch", "F": "import torch.nn.functional as F"}


class Input(NamedTuple):
    """`source` may read earlier inputs. With a `seed`, its values stay the same when another input goes."""

    name: str
    source: str
    seed: int | None = None

    @property
    def lines(self) -> list[str]:
        seeding = [f"torch.manual_seed({self.seed})"] * (self.seed is not None)
        return seeding + [f"{self.name} = {self.source}"] * (self.name != self.source)


@dataclass(frozen=True)
class Outline:
    """`members` are the statements of `__init__`, and `definitions` stand above the model's class.

    `parameters` are those of `build`, with their defaults. Each of `calls` has other values for them, and may
    have `training`.
    """

    inputs: tuple[Input, ...]
    body: tuple[str, ...]
    outputs: tuple[str, ...]
    members: tuple[str, ...] = ()
    definitions: tuple[str, ...] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)
    calls: tuple[Mapping[str, Any], ...] = ()

    @property
    def source(self) -> str:
        names = [each.name for each in self.inputs]
        forward = [*self.body, f"return {', '.join(self.outputs)}".strip()]
        methods = [_block(f"def forward({', '.join(['self', *names])}):", forward)]
        if self.members:
            methods.insert(0, _block("def __init__(self):", ["super().__init__()", *self.members]) + "\n")
        defaults = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        setup = [line for each in self.inputs for line in each.lines]
        parts = [
            *self.definitions,
            _block("class Model(torch.nn.Module):", methods),
            _block(f"def build({defaults}):", [*setup, f"return Model(), {tuple_source(names)}"]),
            *[f"CALLS = {list(self.calls)!r}"] * bool(self.calls),
        ]
        imports = [line for name, line in _IMPORTS.items() if re.search(rf"\b{name}\.", "\n".join(parts))]
        return "\n\n\n".join(["\n".join(imports), *parts]) + "\n"

    def operators(self, statements: Iterable[str] | None = None) -> list[str]:
        """A layer goes by the name of its class."""
        classes = dict(re.findall(r"(?m)^self\.(\w+) = (?:\w+\.)*(\w+)\(", "\n".join(self.members)))
        found = (op for each in (self.body if statements is None else statements) for op in operators(each))
        return list(dict.fromkeys(classes.get(op, op) for op in found))

    def pruned(self) -> Self:
        """Without the inputs, layers, definitions and parameters that nothing reads."""
        code = "\n".join((*self.body, *self.outputs))
        members = tuple(e for e in self.members if set(_members(e)[:1]) <= set(_members(code)))
        needed, inputs = set(reads(code)), list[Input]()
        for each in reversed(self.inputs):
            if each.name in needed:
                inputs.insert(0, each)
                needed.update(reads(each.source))
        needed.update(name for each in (*members, *self.definitions) for name in reads(each))
        definitions = tuple(e for e in self.definitions if (_defined(e) or "") in {"", *needed})
        used = {name for each in inputs for name in reads(each.source)}
        parameters = {name: value for name, value in self.parameters.items() if name in used}
        calls = [{k: v for k, v in each.items() if k in (*parameters, "training")} for each in self.calls]
        parts = {"inputs": tuple(inputs), "members": members, "definitions": definitions}
        return replace(self, **parts, parameters=parameters, calls=tuple(calls * (calls != [{}])))  # type: ignore[arg-type]

    @classmethod
    def parse(cls, source: str) -> Self | None:
        """None unless the file has one module class without arguments, and a `build` of plain assignments."""
        try:
            tree = ast.parse(source)
            (build,) = (e for e in tree.body if isinstance(e, ast.FunctionDef) and e.name == "build")
            model, inputs = _built(build, tree)
            methods = {each.name: each for each in model.body if isinstance(each, ast.FunctionDef)}
            forward, setup = methods.pop("forward"), methods.pop("__init__", None)
            defaults = zip(build.args.args, map(ast.literal_eval, build.args.defaults), strict=True)
            parameters = {each.arg: value for each, value in defaults}
            names = [each.arg for each in forward.args.args[1:]]
            made = tuple(_inputs(build, dict(zip(names, inputs, strict=True)), model))
            calls = [
                ast.literal_eval(e.value) for e in tree.body if isinstance(e, ast.Assign) and _is_calls(e)
            ]
        except (SyntaxError, ValueError, KeyError):
            return None
        *body, last = forward.body
        if methods or not isinstance(last, ast.Return):
            return None
        returned = last.value.elts if isinstance(last.value, ast.Tuple) else filter(None, [last.value])
        members = [text for text in _texts(setup.body if setup else ()) if not text.startswith("super(")]
        rest = _texts(each for each in tree.body if each not in (build, model) and not _is_calls(each))
        definitions = tuple(each for each in rest if each not in _IMPORTS.values())
        texts = tuple(_texts(body)), tuple(_texts(returned)), tuple(members), definitions
        return cls(made, *texts, parameters, tuple(calls[-1] if calls else ()))


def _block(head: str, statements: Iterable[str]) -> str:
    return f"{head}\n" + textwrap.indent("\n".join(statements), "    ")


def _members(text: str) -> list[str]:
    return re.findall(r"\bself\.\w+", text)


def _defined(text: str) -> str | None:
    found = re.match(r"(?:class |def )(\w+)|(\w+) = ", text)
    return found[1] or found[2] if found else None


def _is_calls(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "CALLS"


def _texts(nodes: Iterable[ast.AST]) -> list[str]:
    """Without docstrings."""
    return [
        ast.unparse(e) for e in nodes if not (isinstance(e, ast.Expr) and isinstance(e.value, ast.Constant))
    ]


def _built(build: ast.FunctionDef, tree: ast.Module) -> tuple[ast.ClassDef, list[ast.expr]]:
    match build.body[-1]:
        case ast.Return(ast.Tuple([ast.Call(ast.Name(name), [], []), ast.Tuple(inputs)])):
            (model,) = (e for e in ast.walk(tree) if isinstance(e, ast.ClassDef) and e.name == name)
            return model, inputs
    raise ValueError("build does not end in `return Model(), (...)`")


def _inputs(build: ast.FunctionDef, passed: Mapping[str, ast.expr], model: ast.ClassDef) -> Iterator[Input]:
    """The variables of `build` that have the names of `forward`'s parameters. Others are not allowed."""
    assigned: dict[str, Input] = {}
    seed = None
    for statement in build.body[:-1]:
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(attr="manual_seed"), [ast.Constant(int(number))])):
                seed = number
            case ast.Assign([ast.Name(name)], value) if name in passed and ast.unparse(passed[name]) == name:
                assigned[name], seed = Input(name, ast.unparse(value), seed), None
            case _ if statement is not model:
                raise ValueError("build does more than make the inputs")
    for name, value in passed.items():
        yield assigned.get(name) or Input(name, ast.unparse(value), seed)
        seed = seed if name in assigned else None
