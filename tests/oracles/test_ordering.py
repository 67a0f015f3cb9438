"""Sorts and running totals, against values worked out by hand."""

import numpy as np
import pytest
from single_node import decided, run

from corpus.dtypes import FLOAT32
from oracles.value import Undefined, Value


def test_top_k_gives_a_tie_to_the_lower_index():
    values, indices = run("TopK", np.int8([-128, 7, 7]), [3], outputs=2)
    assert (decided(values), decided(indices)) == ([7, 7, -128], [1, 2, 0])


def test_the_order_of_an_unsorted_top_k_is_open():
    x = np.float32([3, 9, 1, 7, 5, 8])
    assert [decided(each) for each in run("TopK", x, [4], sorted=0, outputs=2)] == [[None] * 4] * 2
    assert [decided(each) for each in run("TopK", x, [1], sorted=0, outputs=2)] == [[9], [1]]


def test_a_wide_bound_contests_every_place_that_it_reaches():
    values, indices = run("TopK", Value([9, 5, 4, 3, 1], [0, 2.5, 0, 0, 0], FLOAT32), [5], outputs=2)
    assert decided(indices) == [0, None, None, None, 4]
    assert values.err.tolist() == [0, 2.5, 1, 0.5, 0]


def test_unique_slices_keep_the_order_of_first_occurrence():
    results = run("Unique", [[2, 1, 2], [0, 5, 0]], axis=1, sorted=0, outputs=4)
    assert [decided(each) for each in results] == [[[2, 1], [0, 5]], [0, 1], [0, 1, 0], [2, 1]]


def test_unique_is_open_if_elements_may_be_equal():
    with pytest.raises(Undefined):
        run("Unique", Value([1, 1.1], 0.1, FLOAT32))


def test_an_exclusive_total_never_sees_its_own_element():
    assert decided(run("CumSum", [np.inf, 2, 3], 0, exclusive=1, reverse=1)) == [5, 3, 0]
    assert decided(run("CumProd", [2, 0, 3], 0, exclusive=1, opset=26)) == [1, 2, 0]


def test_boxes_are_suppressed_only_above_the_threshold():
    boxes, scores = np.float32([[[0, 0, 2, 2], [2, 3, 0, 1]]]), np.float32([[[0.5, 0.9]]])  # overlap 1/3
    assert decided(run("NonMaxSuppression", boxes, scores, 9, np.float32(0.33))) == [[0, 0, 1]]
    assert decided(run("NonMaxSuppression", boxes, scores, 9, np.float32(0.34))) == [[0, 0, 1], [0, 0, 0]]
