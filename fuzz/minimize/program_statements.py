"""Candidates with fewer statements. They need not be valid, since eager mode checks each."""

import ast
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from fuzz.programs.outline import Input, Outline
from fuzz.programs.syntax import assigns, reads, tensor_source, tuple_source
from fuzz.programs.variables import Described


def fresh(facts: Mapping[str, Any], outline: Outline, plain: bool = False, dtype: str | None = None) -> str:
    """The source of a random tensor like the one described. Unless `plain`, its axes have the same order."""
    if "number" in facts:
        return str(facts["number"])
    shape, (low, high), dtype = facts["shape"], facts["span"], dtype or facts["dtype"]
    sizes = ["n" if each == outline.parameters.get("n") else each for each in shape]
    order = sorted(range(len(shape)), key=lambda axis: (-facts["strides"][axis], axis))
    order = sorted(order) if plain or facts["plain"] or 0 in facts["strides"] else order
    if dtype == "bool":
        low, high = 0, 1
    elif low == high and "float" in dtype:
        low, high = min(low, 1), max(high, 4)
    whole = (facts["whole"] and abs(low) + abs(high) < 1e6) or "float" not in dtype
    span = (max(low, 0), max(high, 1)) if dtype == "uint8" else (low, high)
    source = tensor_source(
        [sizes[axis] for axis in order], dtype, None if low < 0 < high and not whole else span, whole
    )
    if order != sorted(order):
        source += (
            ".t()" if len(order) == 2 else f".permute{tuple_source([order.index(e) for e in sorted(order)])}"
        )
    return source + ".requires_grad_()" * (facts["gradient"] and "float" in dtype)


def literal(facts: Mapping[str, Any], outline: Outline) -> str:
    """The very values, if they are few."""
    if not facts.get("values"):
        return fresh(facts, outline)
    values = facts["values"].replace("nan", "torch.nan").replace("inf", "torch.inf")
    return f"torch.tensor({values}, dtype=torch.{facts['dtype']})" + ".requires_grad_()" * facts["gradient"]


def only(case: Described, kept: Collection[int], outputs: Collection[str], exact: bool = False) -> Outline:
    """Only these statements. Each variable that they read from the others becomes an input."""
    outline = case.outline
    body = tuple(each for index, each in enumerate(outline.body) if index in kept)
    gone = [name for index, each in enumerate(outline.body) if index not in kept for name in assigns(each)]
    known = {*(each.name for each in outline.inputs), *(name for each in body for name in assigns(each))}
    needed = [name for name in dict.fromkeys(gone) if name not in known and case.variables.get(name)]
    make = literal if exact else fresh
    inputs = [Input(name, make(case.variables[name], outline), 50 + n) for n, name in enumerate(needed)]
    results = tuple(each for each in outputs if each not in gone or each in known)
    read = {name for each in (*body, *results) for name in reads(each)}
    unread = [name for each in body for name in assigns(each) if name not in read and case.tensors([name])]
    changed = replace(
        outline,
        inputs=(*outline.inputs, *inputs),
        body=body,
        outputs=(*results, *unread[-1:] * (not results)),
    )
    return changed.pruned()


def needed_for(case: Described, names: Collection[str], end: int | None = None) -> set[int]:
    """The statements before `end` that make these variables, or write to memory that one of them reads."""
    wanted, kept = set(names), set[int]()
    for index, statement in reversed(list(enumerate(case.outline.body[:end]))):
        storages = {each["storage"] for each in case.tensors(list(wanted)).values()}
        if (
            wanted.intersection(assigns(statement))
            or storages.intersection(case.writes[index])
            or "self." in statement.partition("=")[0]
        ):
            kept.add(index)
            wanted.update(reads(statement))
    return kept


def results_of(case: Described, index: int) -> list[str]:
    """The variables in which the work of a statement shows."""
    statement = case.outline.body[index]
    written = [
        k for k, each in case.tensors(reads(statement)).items() if each["storage"] in case.writes[index]
    ]
    return [name for name in assigns(statement) if case.variables.get(name)] + written[:1]


def slices(case: Described, wrong: Collection[str]) -> Iterator[Outline]:
    """What the `wrong` variables need. If none is known, what each output or write needs."""
    outline = case.outline
    if wrong:
        yield only(case, needed_for(case, wrong), [each for each in outline.outputs if each in wrong])
        return
    ends = [[each] for each in outline.outputs]
    ends += [results_of(case, index) for index, storages in enumerate(case.writes) if storages]
    parts = {frozenset(needed_for(case, [n for each in end for n in reads(each)])): end for end in ends}
    for kept in sorted(parts, key=len):
        if not any(kept < other for other in parts):
            yield only(case, kept, parts[kept])


def ends(case: Described) -> Iterator[Outline]:
    """The last statement alone, and then the first half and the second."""
    count = len(case.outline.body)
    yield only(case, [count - 1], results_of(case, count - 1))
    if count > 3:
        half = range(count // 2 + 1)
        yield only(case, half, [name for index in half[-2:] for name in results_of(case, index)])
        yield only(case, range(count // 2 - 1, count), case.outline.outputs)


def cuts(case: Described) -> Iterator[Outline]:
    """Without one statement, from the last to the first. Its readers get its operand, or a new input."""
    outline, every = case.outline, range(len(case.outline.body))
    for index in reversed(every):
        statement, rest = outline.body[index], [each for each in every if each != index]
        made, operands = case.tensors(assigns(statement)), case.tensors(reads(statement))
        computed = [name for name in operands if name not in case.inputs]
        is_output = not set(made).isdisjoint(outline.outputs)
        yield only(case, rest, [*outline.outputs, *computed[:1] * is_output])
        for name, facts in made.items() if len(made) == 1 else ():
            alike = [
                k
                for k, each in operands.items()
                if (each["shape"], each["dtype"]) == (facts["shape"], facts["dtype"])
            ]
            if operand := next(iter(alike or [each for each in computed if not is_output]), None):
                yield renamed(
                    replace(outline, body=tuple(outline.body[each] for each in rest)), {name: operand}
                )
        if (
            made
            and not is_output
            and any(not each["finite"] or "int" in each["dtype"] for each in made.values())
        ):
            yield only(case, rest, outline.outputs, exact=True)
    for name in outline.outputs if len(outline.outputs) > 1 else ():
        yield replace(outline, outputs=tuple(each for each in outline.outputs if each != name)).pruned()


def renamed(outline: Outline, names: Mapping[str, str]) -> Outline:
    def change(text: str) -> str:
        tree = ast.parse(text)
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                node.id = names.get(node.id, node.id)
        return ast.unparse(tree)

    inputs = tuple(
        Input(names.get(name, name), change(source), seed) for name, source, seed in outline.inputs
    )
    outputs = tuple(dict.fromkeys(map(change, outline.outputs)))
    return replace(outline, inputs=inputs, body=tuple(map(change, outline.body)), outputs=outputs).pruned()


def one_call_each(outline: Outline) -> Outline:
    """With a variable for each inner call, as generated programs have."""
    body: list[str] = []

    def lift(node: ast.expr) -> ast.expr:
        lower(node)
        if not isinstance(node, ast.Call | ast.BinOp) or not set(reads(ast.unparse(node))) - {
            "float",
            "int",
            "math",
        }:
            return node
        body.append(f"v{len(body)}_ = {ast.unparse(node)}")
        return ast.Name(f"v{len(body) - 1}_")

    def lower(node: ast.AST) -> None:
        if isinstance(node, ast.Call):
            if isinstance(node.func, ast.Attribute):
                lower(node.func)
            node.args = [lift(each) for each in node.args]
        elif isinstance(node, ast.BinOp):
            node.left, node.right = lift(node.left), lift(node.right)
        elif isinstance(node, ast.Attribute | ast.Subscript):
            node.value = lift(node.value)
        elif isinstance(node, ast.Assign | ast.Expr):
            lower(node.value)

    for statement in outline.body:
        lower(tree := ast.parse(statement).body[0])
        body.append(ast.unparse(tree))
    outputs = tuple(ast.unparse(lift(ast.parse(each, mode="eval").body)) for each in outline.outputs)
    return replace(outline, body=tuple(body), outputs=outputs)
