"""Quantization, against values worked out by hand."""

import numpy as np
import pytest
from single_node import decided, run

from oracles.value import Invalid


def test_a_tie_goes_to_even_before_the_zero_point_is_added():
    assert decided(run("QuantizeLinear", np.float32([1, 3, 5]), np.float32(2), np.uint8(1))) == [1, 3, 3]


def test_a_tie_is_open_if_the_reciprocal_of_the_scale_is_inexact():
    assert decided(run("QuantizeLinear", np.float32([4.5, 4.6]), np.float32(3))) == [None, 2]


def test_infinities_saturate_and_nan_is_open():
    x = np.float32([np.inf, -np.inf, np.nan])
    assert decided(run("QuantizeLinear", x, np.float32(0.1), np.int8(0))) == [127, -128, None]


def test_the_scale_has_the_type_of_the_input_from_opset_19_to_22():
    with pytest.raises(Invalid):
        run("QuantizeLinear", np.float16([1]), np.float32(1), opset=21)
    assert decided(run("QuantizeLinear", np.float16([1]), np.float32(1), opset=23)) == [1]


def test_the_last_block_may_be_short():
    result = run(
        "DequantizeLinear", np.int8([[1, 2, 3]]), np.float32([[2, 10]]), np.int8([[0, 1]]), block_size=2
    )
    assert decided(result) == [[2, 4, 20]]
    assert result.err.max() < 1e-4 * 10  # of a step


def test_a_vector_of_zero_points_goes_with_the_rows_of_a():
    a, b = np.uint8([[1, 2], [3, 4]]), np.uint8([[1, 0], [0, 1]])
    assert decided(run("MatMulInteger", a, b, np.uint8([1, 5]))) == [[0, 1], [-2, -1]]


def test_dynamic_quantization_of_zeros_has_a_scale_of_one():
    assert [decided(each) for each in run("DynamicQuantizeLinear", np.float32([0]), outputs=3)] == [[0], 1, 0]
