"""Einsum and Det."""

import math
import re
from functools import partial
from string import ascii_letters

import numpy as np

from oracles.bounds import KERNEL_ULPS, kernel_ulps, products, summed
from oracles.registry import meaning
from oracles.value import NoReference, Value, defined, format_of, require, rounded

_TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")
# Below this many products, looking for a BLAS call costs more than it saves.
_WORTH_PLANNING = 50_000
_MOST_PRODUCTS = 20_000_000


def _parse(equation: str, operands: tuple[Value, ...]) -> tuple[list[str], str, dict[str, int]]:
    """Returns the terms and the output, with spare letters for the ellipsis, and each letter's size."""
    left, arrow, output = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    require(len(terms) == len(operands) and all(map(_TERM.fullmatch, [*terms, output])), "bad equation")
    spans = {x.rank - len(term) + 3 for term, x in zip(terms, operands) if "..." in term}
    require(len(spans) <= 1 and min(spans, default=0) >= 0, "each ellipsis stands for the same rank")
    dots = "".join(letter for letter in ascii_letters if letter not in equation)[: max(spans, default=0)]
    if not arrow:
        output = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    defined(not dots or "..." in output, "the spec does not say whether an ellipsis can be summed")
    terms, output = [term.replace("...", dots) for term in terms], output.replace("...", dots)
    sizes: dict[str, int] = {}
    for term, x in zip(terms, operands):
        require(len(term) == x.rank, "a term does not match its operand's rank")
        for letter, size in zip(term, x.shape):
            known = sizes.setdefault(letter, size)
            defined(known == size or letter in dots, "only an ellipsis is said to broadcast")
            defined({known, size} != {0, 1}, "shape inference broadcasts 0 and 1 to 1, and NumPy to 0")
            sizes[letter] = np.broadcast_shapes(known, size)[0]
    require(len(set(output)) == len(output) and set(output) <= set(sizes), "bad output term")
    return terms, output, sizes


@meaning("Einsum")
def einsum(*operands: Value, equation: str) -> Value:
    terms, output, sizes = _parse(equation, operands)
    count = math.prod(size for letter, size in sizes.items() if letter not in output)
    work, dtype = math.prod(sizes.values()), operands[0].dtype
    if len(operands) == 1:
        contract = partial(np.einsum, f"{terms[0]}->{output}")
        return operands[0].map(contract) if count == 1 else summed(contract, operands[0], count)
    if len(operands) > 2 and work > _MOST_PRODUCTS:
        raise NoReference("a large Einsum of more than two operands")
    # Operands may be contracted in any order, so nothing may cancel before the last step.
    result, letters = operands[0], terms[0]
    for term, x in zip(terms[1:-1], operands[1:-1]):
        both = "".join(dict.fromkeys(letters + term))
        result, letters = products(partial(np.einsum, f"{letters},{term}->{both}"), result, x, 1), both
    contract = partial(np.einsum, f"{letters},{terms[-1]}->{output}", optimize=work > _WORTH_PLANNING)
    result = products(contract, result, operands[-1], count)
    if not result.is_float or (len(operands) == 2 and set(terms[0]) ^ set(terms[1]) <= set(output)):
        return result
    # Another order has other partial results, which may overflow, or be flushed and then scaled up.
    _, tiny, largest, _ = format_of(dtype)
    peaks = sorted(np.abs(x.data).max(initial=1, where=np.isfinite(x.data)) for x in operands)
    reach = count * math.prod(peaks[1:])
    flushed = np.where(result.err > 0, tiny * reach, 0)
    return Value(result.data, result.err + flushed, dtype, result.latent).unless(reach > largest)


@meaning("Det")
def det(x: Value) -> Value:
    """A stable factorization is exact for a nearby matrix, so we bound how far the singular values move."""
    require(x.rank >= 2 and x.shape[-1] == x.shape[-2], "Det takes square matrices")
    order = x.shape[-1]
    defined(order, "the spec does not give the determinant of an empty matrix")
    ulp, tiny, largest, _ = format_of(x.dtype)
    usable = (np.abs(x.data) + x.err < largest**0.5).all((-2, -1))
    x = x.map(lambda a: np.where(usable[..., None, None], a, 0))
    singular = np.linalg.svd(x.data, compute_uv=False)
    nearby = np.linalg.norm(x.err + (order + 1) * ulp * np.abs(x.data) + tiny, axis=(-2, -1))
    raised = singular + nearby[..., None]
    err = raised.prod(-1) - singular.prod(-1)
    if order <= 4:  # small matrices may be expanded by cofactors
        err = err + order * ulp * np.abs(x.data).sum(-1).prod(-1)
    # No minor exceeds this, by Hadamard's inequality.
    reach = np.maximum(np.linalg.norm(x.data, axis=-1), 1).prod(-1)
    # Some kernels add up the logarithms of the pivots.
    ulps = kernel_ulps(x.dtype, KERNEL_ULPS) + order + np.abs(np.log(raised + tiny)).sum(-1)
    result = rounded(x.dtype, np.linalg.det(x.data), err + tiny * reach, ulps=ulps)
    return result.unless(~usable | (reach > largest / 2))
