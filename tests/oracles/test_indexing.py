"""Gathers and scatters, against values worked out by hand."""

import numpy as np
import pytest
from single_node import decided, run

from oracles.value import Invalid, Undefined


def test_an_index_is_checked_even_if_the_result_is_empty():
    with pytest.raises(Invalid):
        run("Gather", np.zeros((2, 0)), [2])


def test_a_negative_index_can_repeat_a_positive_one():
    with pytest.raises(Undefined):
        run("ScatterElements", [1, 2, 3], [2, -1], [10, 20])
    assert decided(run("ScatterElements", [1, 2, 3], [2, -1], [10, 20], reduction="add")) == [1, 2, 33]


def test_an_integer_mean_counts_the_data_and_rounds_down():
    assert decided(run("ScatterND", [-1, 5], [[0], [0]], [-2, -1], reduction="mean", opset=29)) == [-2, 5]


def test_a_nan_is_open_only_where_it_meets_a_maximum():
    result = run("ScatterElements", [np.nan, np.nan, 1.0], [0, 2], [1.0, 4.0], reduction="max")
    assert result.undecided.tolist() == [True, False, False]
    assert result.data[2] == 4


def test_one_hot_truncates_float_indices_and_depth():
    assert decided(run("OneHot", [-1.7, 0.9, 2.0], 2.5, [5, 7])) == [[5, 7], [7, 5], [5, 5]]


def test_non_zero_of_a_scalar_has_no_rows():
    assert run("NonZero", 3).shape == (0, 1)


def test_a_circular_cache_wraps():
    result = run("TensorScatter", [[0, 0, 0]], [[1, 2]], [5], axis=1, mode="circular", opset=24)
    assert decided(result) == [[2, 0, 1]]
