"""Einsum and Det, against values worked out by hand."""

import numpy as np
import pytest
from test_normalization import check, run

from oracles.value import NoVerdict


def test_an_implicit_output_puts_capitals_first():
    check(run("Einsum", [[1, 2]], equation="aB"), [[1], [2]])


def test_three_operands_with_a_diagonal():
    check(run("Einsum", [[1, 9], [9, 2]], [3, 4], [1, 10], equation="ii,i,j->j"), [11, 110])


@pytest.mark.parametrize(
    ("equation", "shapes"), [("i,i", [(1,), (2,)]), ("...i->i", [(2, 2)]), ("...,...", [(2,), (2, 2)])]
)
def test_what_only_some_libraries_accept_has_no_verdict(equation, shapes):
    with pytest.raises(NoVerdict):
        run("Einsum", *(np.ones(shape, np.float32) for shape in shapes), equation=equation)


def test_a_singular_matrix_is_zero_within_rounding():
    check(run("Det", [[[1, 2], [3, 4]], [[1, 2], [2, 4]]]), [-2, 0])
