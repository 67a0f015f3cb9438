"""Candidates whose Einsum has a plainer or a shorter equation."""

from collections.abc import Iterator
from functools import partial

from corpus.failure import Failure
from corpus.graph import Array
from fuzz.graphs.cut import Draft
from fuzz.graphs.editing import leaves, mapped
from fuzz.graphs.equations import joined, respellings, terms
from fuzz.grouping.conditions import NodeInCase, nodes_in
from oracles.evaluate import Trace


def _without_letter(term: str, letter: str, array: Array) -> Array:
    """The first slice along each axis of that letter. An ellipsis stands for the axes that it has."""
    index = tuple(
        ... if each == "." else 0 if each == letter else slice(None) for each in term.replace("...", ".")
    )
    return array[index]


def _shorter(at: NodeInCase, equation: str) -> Iterator[Draft]:
    """Without one operand, one letter, or one diagonal. An implicit output stays implicit."""

    def written(parts: list[str]) -> dict[str, str]:
        return {"equation": joined(parts) if "->" in equation else ",".join(parts[:-1])}

    (*operands, result), inputs = terms(equation), at.node.inputs
    for index in range(len(operands)) if len(operands) > 1 else ():
        rest = operands[:index] + operands[index + 1 :]
        kept = "".join(each for each in result if each in "".join(rest))
        yield at.edited(inputs=inputs[:index] + inputs[index + 1 :], attrs=written([*rest, kept]))
    has_elements = all(value.size for each in at.inputs for value in each.values)
    for letter in dict.fromkeys(filter(str.isalpha, equation)) if has_elements else ():
        changes = {
            name: partial(_without_letter, term, letter)
            for name, term in zip(inputs, operands)
            if letter in term
        }
        if changes.keys() <= leaves(at.draft).keys():
            draft = at.edited(attrs=written([each.replace(letter, "") for each in (*operands, result)]))
            yield mapped(draft, changes)
        for index, (name, term) in enumerate(zip(inputs, operands)):
            if term.count(letter) > 1 and name in leaves(at.draft):
                marked = term.replace(letter, "*", 1)
                parts = [*operands[:index], marked.replace("*", ""), *operands[index + 1 :], result]
                yield mapped(at.edited(attrs=written(parts)), {name: partial(_without_letter, marked, "*")})


def equations(trace: Trace, failure: Failure) -> Iterator[Draft]:
    for at in nodes_in(trace).values():
        if equation := at.node.attrs.get("equation"):
            others = respellings(equation, [each.values[0].rank for each in at.inputs])
            yield from (at.edited(attrs={"equation": other}) for _, other in others)
            yield from _shorter(at, equation)
