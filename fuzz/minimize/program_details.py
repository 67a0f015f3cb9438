"""Candidates with plainer calls, inputs, expressions and sizes."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fuzz.grouping.program_patterns import TYPE_CLASSES
from fuzz.minimize.program_statements import fresh, renamed
from fuzz.programs.outline import Outline
from fuzz.programs.syntax import assigns, reads
from fuzz.programs.variables import Described

#: What stands for any operator that only has to compute a new tensor, or to write one, plainest first.
FILLERS = ("{result} = {operand}.clone()", "{result} = {operand} + 1")
WRITE = "{operand}.add_(1)"


def _with_input(outline: Outline, name: str, source: str) -> Outline:
    inputs = (each._replace(source=source) if each.name == name else each for each in outline.inputs)
    return replace(outline, inputs=tuple(inputs)).pruned()


def _everywhere(outline: Outline, old: str, new: str) -> Outline:
    def change(text: str) -> str:
        return re.sub(old, new, text)

    inputs = tuple(each._replace(source=change(each.source)) for each in outline.inputs)
    body, members = tuple(map(change, outline.body)), tuple(map(change, outline.members))
    return replace(outline, inputs=inputs, body=body, members=members)


def calls(case: Described) -> Iterator[Outline]:
    """Fewer calls, no training and no gradients."""
    outline = case.outline
    for index in reversed(range(len(outline.calls))) if len(outline.calls) > 1 else ():
        yield replace(outline, calls=outline.calls[:index] + outline.calls[index + 1 :]).pruned()
    if any(each.get("training") for each in outline.calls):
        yield replace(
            outline, calls=tuple({k: v for k, v in e.items() if k != "training"} for e in outline.calls)
        ).pruned()
    yield _everywhere(outline, r"\.requires_grad_\(\)", "")


def inputs(case: Described) -> Iterator[Outline]:
    """Contiguous and finite inputs with memory of their own: all of them, each, and then each quality."""
    outline, tensors = case.outline, case.inputs
    storages = [each["storage"] for each in tensors.values()]
    odd = [
        k for k, e in tensors.items() if not (e["plain"] and e["finite"]) or storages.count(e["storage"]) > 1
    ]
    for names in [odd] * (len(odd) > 1) + [[each] for each in reversed(odd)]:
        changed = outline
        for name in names:
            changed = _with_input(changed, name, fresh(tensors[name], outline, plain=True))
        yield changed
    for name in (k for k, each in tensors.items() if not (each["plain"] or each["finite"])):
        source = next(each.source for each in outline.inputs if each.name == name)
        yield _with_input(outline, name, fresh(tensors[name], outline))
        yield _with_input(outline, name, f"{source}.contiguous()")
    for name, facts in tensors.items():
        if not facts["shape"] or 0 in facts["shape"]:
            grown = {**facts, "shape": [each or 2 for each in facts["shape"]] or [2], "plain": True}
            yield _with_input(outline, name, fresh({**grown, "strides": grown["shape"]}, outline))


def types(case: Described) -> Iterator[Outline]:
    """Each type as float32, or else as the plainest of its kind."""
    outline = case.outline
    for old in dict.fromkeys(re.findall(r"torch\.(\w+)", outline.source)):
        if old in TYPE_CLASSES:
            yield _everywhere(outline, rf"torch\.{old}\b", "torch.float32")
        if TYPE_CLASSES.get(old) == "narrow integer" or old == "bool":
            yield _everywhere(outline, rf"torch\.{old}\b", "torch.int32")


def fillers(case: Described) -> Iterator[Outline]:
    """In a program of several statements, each one as the plainest that does the same sort of work."""
    outline = case.outline
    for index, statement in enumerate(outline.body if len(outline.body) > 1 else ()):
        made, operands = case.tensors(assigns(statement)), case.tensors(reads(statement))
        options = [
            WRITE.format(operand=k) for k, e in operands.items() if e["storage"] in case.writes[index]
        ][:1]
        for result, facts in made.items() if len(made) == 1 and not options else ():
            alike = [name for name, each in operands.items() if each["shape"] == facts["shape"]]
            is_view = any(each["storage"] == facts["storage"] for each in operands.values())
            options = [
                each.format(result=result, operand=name)
                for name in alike[:1]
                for each in FILLERS
                if not is_view
            ]
        for option in options:
            yield replace(outline, body=(*outline.body[:index], option, *outline.body[index + 1 :])).pruned()


def _instead(node: ast.AST) -> Iterator[Any]:
    """What may replace one node: a block's statements, a call without a keyword, or an operand."""
    match node:
        case ast.If(body=body, orelse=orelse):
            yield from filter(None, (body, orelse))
        case ast.With(body=body) | ast.For(body=body):
            yield body
        case ast.Call(function, arguments, keywords):
            yield from (
                ast.Call(function, arguments, [k for k in keywords if k is not each]) for each in keywords
            )
    operands = [getattr(node, "left", None), getattr(node, "operand", None)]
    if isinstance(node, ast.Call):
        operands = [getattr(node.func, "value", None), *node.args[:1]]
    for each in operands:
        if (
            each
            and not isinstance(each, ast.Constant)
            and not re.fullmatch(r"(torch|F|math|self)[\w.]*", ast.unparse(each))
        ):
            yield each


class _Swap(ast.NodeTransformer):
    def __init__(self, old: ast.AST, new: Any) -> None:
        self._old, self._new = old, new

    def visit(self, node: ast.AST) -> Any:
        return self._new if node is self._old else self.generic_visit(node)


def _smaller(text: str) -> Iterator[str]:
    """A statement keeps one operation, since to remove that is the work of other passes."""
    for position, node in enumerate(ast.walk(first := ast.parse(text))):
        for choice, new in enumerate(_instead(node)):
            is_own = node is getattr(first.body[0], "value", None)
            if not is_own or isinstance(new, ast.Call | ast.BinOp | ast.UnaryOp):
                old = list(ast.walk(tree := ast.parse(text)))[position]
                yield ast.unparse(_Swap(old, list(_instead(old))[choice]).visit(tree))


def expressions(case: Described) -> Iterator[Outline]:
    outline = case.outline
    for field in ("body", "members"):
        texts = getattr(outline, field)
        for index, text in enumerate(texts):
            for each in _smaller(text):
                changed = (*texts[:index], *map(ast.unparse, ast.parse(each).body), *texts[index + 1 :])
                yield replace(outline, **{field: changed}).pruned()  # type: ignore[arg-type]


def sizes(case: Described) -> Iterator[Outline]:
    """Each length of an input as a smaller one, wherever the number stands but in the range of `randint`."""
    lengths = {size for each in case.inputs.values() for size in each["shape"] if size > 3}
    for size in sorted(lengths, reverse=True):
        yield _everywhere(case.outline, rf"(?<![\w.-])(?<!randint\(){size}(?![\w.]|, \()", "3")


def tidied(case: Described) -> Iterator[Outline]:
    """With plain names and one seed, or else with plain names alone."""
    outline = case.outline
    passed = [each.name for each in outline.inputs if each.name not in outline.parameters]
    made = [name for each in outline.body for name in assigns(each) if name not in (*passed, "_", "i")]
    names = dict(zip(passed, ("x", "y", "z") if len(passed) < 4 else (f"x{n}" for n in range(len(passed)))))
    names |= {name: f"t{number}" for number, name in enumerate(dict.fromkeys(made), 1)}
    named = renamed(outline, names)
    yield replace(named, inputs=tuple(e._replace(seed=None if n else 0) for n, e in enumerate(named.inputs)))
    yield named
