"""Read the equation of an Einsum, and write it in other ways."""

import re
from collections.abc import Iterator, Sequence
from string import ascii_lowercase

IMPLICIT, UPPER_CASE = "an implicit output", "upper-case letters"
_USUAL_LETTERS = ascii_lowercase[8:]  # from i, as in "ij,jk->ik"


def terms(equation: str) -> list[str]:
    """The subscripts of each operand, and last those of the result."""
    return re.split(",|->", _explicit(equation).replace(" ", ""))


def joined(parts: Sequence[str]) -> str:
    """The reverse of `terms`."""
    return f"{','.join(parts[:-1])}->{parts[-1]}"


def has_upper_case(equation: str) -> bool:
    return equation.lower() != equation


def _explicit(equation: str) -> str:
    once = "".join(sorted(each for each in equation if each.isalpha() and equation.count(each) == 1))
    return equation if "->" in equation else f"{equation}->{'...' * ('...' in equation)}{once}"


def _spelled_out(equation: str, ranks: Sequence[int]) -> str:
    """With letters for the ellipsis. `ranks` are those of the operands."""
    parts = terms(equation)
    counts = [rank - len(term) + 3 if "..." in term else 0 for term, rank in zip(parts, ranks)]
    letters = "".join(each for each in ascii_lowercase if each not in equation)[: max(counts)]
    return joined(
        [
            term.replace("...", letters[len(letters) - count :])
            for term, count in zip(parts, [*counts, len(letters)])
        ]
    )


def respellings(equation: str, ranks: Sequence[int]) -> Iterator[tuple[str, str]]:
    """Each feature that the equation could do without, in words, and the equation without it."""
    explicit = _explicit(equation)
    if " " in equation:
        yield "spaces", equation.replace(" ", "")
    if explicit != equation:
        yield IMPLICIT, explicit
    if has_upper_case(equation):  # the letters keep their order, which sets that of an implicit result
        letters = sorted(set(filter(str.isalpha, equation)))
        yield UPPER_CASE, equation.translate(dict(zip(map(ord, letters), ascii_lowercase)))
    if "..." in equation:
        yield "an ellipsis", _spelled_out(equation, ranks)


def with_usual_letters(equation: str) -> str:
    """Letters keep their case. In an implicit equation they keep their order too, which sets the result's."""
    letters = list(dict.fromkeys(filter(str.isalpha, equation)))
    ordered = letters if "->" in equation else sorted(letters)
    usual = _USUAL_LETTERS if len(letters) <= len(_USUAL_LETTERS) else ascii_lowercase
    return equation.translate(
        {ord(old): new.upper() if old.isupper() else new for old, new in zip(ordered, usual)}
    )


def oddity(equation: str) -> tuple[int, int]:
    """How many features it could do without, and how long it is."""
    features = (" " in equation, "->" not in equation, has_upper_case(equation), "..." in equation)
    return sum(features), len(equation)
