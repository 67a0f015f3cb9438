"""Blocks, windows and bits, against values worked out by hand."""

import numpy as np
import pytest
from onnx import TensorProto
from single_node import decided, run

from oracles.value import Invalid, Undefined


@pytest.mark.parametrize(("mode", "row"), [("DCR", [0, 2]), ("CRD", [0, 1])])
def test_space_to_depth_undoes_depth_to_space(mode, row):
    x = np.arange(8).reshape(1, 8, 1, 1)
    spread = run("DepthToSpace", x, blocksize=2, mode=mode)
    assert decided(spread[0, 0, 0]) == row
    assert decided(run("SpaceToDepth", spread, blocksize=2, mode=mode, opset=28)) == x.tolist()


def test_an_odd_difference_falls_on_the_right():
    assert decided(run("CenterCropPad", [1, 2, 3], [2])) == [1, 2]
    assert decided(run("CenterCropPad", [1, 2, 3], [4])) == [1, 2, 3, 0]


def test_the_bits_of_a_zero_or_a_nan_are_open():
    result = run("BitCast", np.float16([1, 0, np.nan]), to=TensorProto.UINT16, opset=26)
    assert decided(result) == [0x3C00, None, None]


@pytest.mark.parametrize(
    ("mode", "pads", "right"),
    [
        ("wrap", [-1, 1], [2, 3, None]),
        ("wrap", [2, -1], [None, None, 1, 2]),
        ("reflect", [-1, 1], [2, 3, 2]),
        ("edge", [2, -1], [1, 1, 1, 2]),
    ],
)
def test_whether_an_axis_is_cut_before_it_is_padded_is_open(mode, pads, right):
    assert decided(run("Pad", [1, 2, 3], pads, mode=mode)) == right


def test_a_reflection_longer_than_the_axis_is_open():
    assert decided(run("Pad", [1, 2, 3], [0, 2], mode="reflect")) == [1, 2, 3, 2, 1]
    for pads in ([0, 3], [-1, 2]):
        with pytest.raises(Undefined):
            run("Pad", [1, 2, 3], pads, mode="reflect")


def test_a_backward_start_before_the_first_element_is_clamped_only_from_opset_13():
    operands = [1, 2], [-5], [-5], [0], [-1]
    assert decided(run("Slice", *operands, opset=13)) == [1]
    with pytest.raises(Undefined):
        run("Slice", *operands, opset=12)


def test_integer_gemm_is_open_where_floats_lose_digits():
    assert decided(run("Gemm", [[1], [2**53 + 1]], [[1]])) == [[1], [None]]


def test_an_operand_without_a_name_is_invalid_where_it_is_not_optional():
    with pytest.raises(Invalid, match="without a name"):
        run("Concat", [1], None, axis=0)
