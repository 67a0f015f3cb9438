"""The equation of an Einsum is left with only what the failure needs."""

import numpy as np
import pytest
from real_compilers import traced

from corpus.failure import Failure
from fuzz.graphs.equations import terms, with_usual_letters
from fuzz.judging.judge import Verdict
from fuzz.minimize.minimizer import Minimizer

WRONG = Failure("value", "run", "wrong")


def has_diagonal(equation):
    return any(term.count(each) > 1 for term in terms(equation) for each in term if each.isalpha())


@pytest.mark.parametrize(
    ("fails", "left"),
    [
        (has_diagonal, "ii->"),
        (lambda equation: equation.lower() != equation, "I->I"),
        (lambda equation: "..." in equation, "...i->..."),
    ],
)
def test_operands_letters_and_spellings_go_unless_the_failure_needs_them(fails, left):
    def judge(trace):
        equations = [node.attrs["equation"] for node in trace.graph.nodes if node.op == "Einsum"]
        return Verdict("failed", WRONG) if any(map(fails, equations)) else Verdict("passed")

    text = """(float[2,3,3,4] x, float[4,5] z) => (float[] y) {
        y = Einsum<equation = "...aaB, Bq -> q...B">(x, z) }"""
    feed = {"x": np.ones((2, 3, 3, 4), np.float32), "z": np.ones((4, 5), np.float32)}
    minimizer = Minimizer(traced(text, feed), WRONG, judge)
    assert minimizer.run()
    assert [node.attrs["equation"] for node in minimizer.best.graph.nodes] == [left]


@pytest.mark.parametrize(("equation", "usual"), [("zB,Ba->az", "iJ,Jk->ki"), ("za", "ji"), ("aZ", "jI")])
def test_other_letters_leave_the_result_as_it_is(equation, usual):
    assert with_usual_letters(equation) == usual
    operands = [np.arange(4).reshape(2, 2)] * (equation.count(",") + 1)
    np.testing.assert_array_equal(np.einsum(usual, *operands), np.einsum(equation, *operands))
