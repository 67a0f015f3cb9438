"""Einsum and Det."""

import math

from corpus.graph import MAX_ELEMENTS
from fuzz.strategies.builder import Builder, skip_if
from fuzz.strategies.registry import strategy

# The letters are unsorted and of mixed case, since an implicit output is sorted by ASCII value.
_ALPHABETS = ("ijklmnopqrst", "bhqdkacefgxy", "zayxbwcvdues", "aBAbZczCdDeE")


@strategy("Einsum", weight=5)
def einsum(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(0, 4))
    spare = list(g.pick(_ALPHABETS))
    sizes: dict[str, int] = {}

    def letter(size: int) -> str:
        sizes[spare[0]] = size
        return spare.pop(0)

    dotted = g.chance(0.3)
    start = g.pick((0, 0, g.below(x.rank + 1))) if dotted else 0
    end = g.integer(start, x.rank) if dotted else 0
    first: list[str] = []
    for size in x.shape[:start] + x.shape[end:]:
        diagonal = [each for each in first if sizes[each] == size]
        first.append(g.pick(diagonal) if diagonal and g.chance(0.25) else letter(size))
    terms = [(first[:start] + ["..."] * dotted + first[start:], x)]
    for _ in range(g.pick((1, 1, 1, 1, 0, 0, 2))):
        term = [each for each in g.shuffled(list(sizes)) if g.chance(0.6)][:3]
        for _ in range(g.pick((1, 1, 0, 2))):
            new = g.pick(term) if term and g.chance(0.1) else letter(g.dim())
            term.insert(g.below(len(term) + 1), new)
        shape = [sizes[each] for each in term]
        if dotted and g.chance(0.7):
            at = g.pick((0, 0, g.below(len(term) + 1)))
            shape[at:at] = [g.pick((size, size, g.dim() if size == 1 else 1)) for size in x.shape[start:end]]
            term.insert(at, "...")
        terms.insert(g.pick((len(terms), len(terms), 0)), (term, g.like(x.dtype, shape)))
    skip_if(math.prod(sizes.values()) * math.prod(x.shape[start:end]) > 5 * MAX_ELEMENTS, "too large")
    comma, arrow = g.pick(((",", "->"),) * 3 + ((", ", " -> "),))
    equation = comma.join("".join(term) for term, _ in terms)
    if not equation or g.chance(0.75):
        output = [each for each in g.shuffled(list(sizes)) if g.chance(0.65)][:5]
        if dotted:
            output.insert(g.pick((0, 0, g.below(len(output) + 1))), "...")
        equation += arrow + "".join(output)
    g.add(op, *(tensor for _, tensor in terms), equation=equation)


@strategy("Det")
def det(g: Builder, op: str) -> None:
    dtypes = g.types(op)
    x = g.existing(lambda t: t.dtype in dtypes and t.rank >= 2 and 0 < t.shape[-1] == t.shape[-2] <= 17, 0.95)
    order = min(g.dim(1), 17)
    g.add(op, x or g.fresh(g.type_among(dtypes), (*g.shape((0, 2)), order, order)))
