"""Resize and the sampling operators, against values worked out by hand."""

import numpy as np
import pytest
import single_node

from oracles.operators.resize import resize
from oracles.operators.sampling import grid_sample, roi_align
from oracles.value import Undefined, Value


def floats(values):
    return Value.of(np.float32(values))


def decided(y):
    return np.where(y.undecided, None, y.data).ravel().tolist()


@pytest.mark.parametrize(
    ("rounding", "right"), [("round_prefer_floor", [1, 3]), ("round_prefer_ceil", [2, 4])]
)
def test_an_exact_tie_is_decided(rounding, right):
    assert (
        decided(resize(floats([1, 2, 3, 4]), None, floats([0.5]), nearest_mode=rounding, opset=13)) == right
    )


def test_a_tie_that_rounding_may_tip_is_open():
    assert decided(resize(floats([1, 2]), sizes=Value.of([3]), opset=13)) == [1, None, 2]


def test_a_fractional_length_is_open_unless_the_formula_speaks_of_it():
    x, scales = floats([0, 10]), floats([1.25])
    symmetric = {"mode": "linear", "coordinate_transformation_mode": "half_pixel_symmetric"}
    assert decided(resize(x, None, scales, opset=19, **symmetric)) == pytest.approx([1, 9])
    assert decided(resize(x, None, scales, mode="linear", opset=19)) == [None, None]


def test_a_crop_that_keeps_the_length_still_crops():
    attrs = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": -1}
    y = resize(floats([0, 10]), floats([0.5, 1.5]), None, Value.of([2]), "linear", opset=13, **attrs)
    assert decided(y) == [5, -1]
    assert y.err.max() < 1e-5


@pytest.mark.parametrize(("padding", "right"), [("zeros", 0), ("border", 4), ("reflection", 2)])
def test_grid_padding(padding, right):
    y = grid_sample(floats([[[1, 2, 4]]]), floats([[[2]]]), "linear", padding, 1, opset=20)
    assert decided(y) == [right]


@pytest.mark.parametrize(("opset", "right"), [(20, 1), (16, None)])
def test_a_grid_tie_goes_to_the_even_index_from_opset_20(opset, right):
    assert decided(grid_sample(floats([[[[1, 2]]]]), floats([[[[0, 0]]]]), "nearest", opset=opset)) == [right]


@pytest.mark.parametrize(("opset", "right"), [(16, 0), (13, 5)])
def test_regions_are_shifted_by_default_from_opset_16(opset, right):
    y = roi_align(floats([[[[0, 10]]]]), floats([[0, 0, 1, 1]]), Value.of([0]), opset=opset)
    assert decided(y) == [right]


def test_a_point_moved_to_the_border_may_meet_an_infinite_neighbour():
    x, grid = np.float32([[[[3, -np.inf]], [[3, 4]]]]), np.float32([[[[-2, 1]]]])
    assert single_node.run("GridSample", x, grid, padding_mode="border").undecided.ravel().tolist() == [
        True,
        False,
    ]


def test_a_shifted_region_is_open_if_it_is_scaled_too():
    operands = floats(np.ones((1, 1, 4, 4))), floats([[2, 2, 6, 6]]), Value.of([0])
    with pytest.raises(Undefined):
        roi_align(*operands, spatial_scale=0.5, opset=16)
    assert decided(roi_align(*operands, spatial_scale=0.5, opset=13)) == [1]


def test_the_neighbours_of_an_infinity_are_open_in_nearest_mode_too():
    y = resize(floats([1, 2, np.inf]), sizes=Value.of([6]), opset=13)
    assert decided(y) == [1, 1, None, None, None, None]


@pytest.mark.parametrize(("inset", "is_wrong"), [(0, False), (1e-6, False), (1e-5, True)])
def test_a_linear_kernel_may_stop_just_short_of_the_last_element(inset, is_wrong):
    y = resize(floats([1, 0]), None, floats([2]), mode="linear", opset=13).expected()
    last = np.float32(1) - (np.float32(1) - np.float32(inset))
    assert y.wrong_elements(np.float32([1, 0.75, 0.25, last])).tolist() == [False, False, False, is_wrong]
