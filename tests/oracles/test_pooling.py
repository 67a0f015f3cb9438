"""Pools, against values worked out by hand."""

import numpy as np
import pytest

from oracles.operators.pooling import average_pool, lp_pool, lrn, max_pool
from oracles.value import Undefined, Value


def image(values):
    return Value.of(np.float32([[values]]))


def decided(y):
    return np.where(y.undecided, None, y.data).ravel().tolist()


@np.errstate(all="ignore")
def test_padding_never_wins_a_maximum():
    y, indices = max_pool(image([-np.inf, -2]), kernel_shape=[2], pads=[1, 1], opset=17, outputs=2)
    assert decided(y) == [-np.inf, -2, -2]
    assert decided(indices) == [0, 1, 1]


def test_the_index_of_a_tie_is_open():
    _, indices = max_pool(image([3, 3, 1]), kernel_shape=[2], opset=17, outputs=2)
    assert decided(indices) == [None, 1]


def test_column_major_indices():
    _, indices = max_pool(image([[0, 9, 0], [0, 0, 0]]), 1, kernel_shape=[2, 3], opset=17, outputs=2)
    assert decided(indices) == [2]


def test_a_window_that_starts_in_the_padding_is_dropped_from_opset_22():
    attrs = {"kernel_shape": [2], "strides": [2], "pads": [0, 1], "ceil_mode": 1, "outputs": 1}
    assert decided(max_pool(image([1, 2]), opset=22, **attrs)[0]) == [2]
    with pytest.raises(Undefined):
        max_pool(image([1, 2]), opset=21, **attrs)


@pytest.mark.parametrize(("count_include_pad", "right"), [(0, [3, 6]), (1, [3, None])])
def test_the_divisor_of_a_window_that_overhangs(count_include_pad, right):
    y = average_pool(
        image([2, 4, 6]), count_include_pad, kernel_shape=[2], strides=[2], ceil_mode=1, opset=19
    )
    assert decided(y) == right


def test_a_norm_takes_magnitudes():
    assert decided(lp_pool(image([-3, 4]), 1, kernel_shape=[2])) == [7]


def test_an_even_lrn_window_reaches_forward():
    y = lrn(Value.of(np.float32([[[1], [2]]])), size=2, alpha=2, beta=1, bias=0)
    assert decided(y) == [1 / 5, 2 / 4]
