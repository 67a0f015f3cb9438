"""Convolutions, against values worked out by hand."""

import numpy as np
import pytest

from oracles.operators.convolution import col2im, conv, conv_integer, conv_transpose
from oracles.value import Invalid, Undefined, Value


def row(*values, dtype=np.float32):
    return Value.of(np.array([[values]], dtype))


@pytest.mark.parametrize(("auto_pad", "right"), [("SAME_UPPER", [21, 32, 3]), ("SAME_LOWER", [10, 21, 32])])
def test_odd_padding_goes_to_the_named_side(auto_pad, right):
    y = conv(row(1, 2, 3), row(1, 10), auto_pad=auto_pad)
    assert y.data.ravel().tolist() == right
    assert not y.err.any()


def test_same_never_crops():
    assert conv(row(1, 2, 3), row(1), strides=[3], auto_pad="SAME_UPPER").data.item() == 1


def test_an_infinite_weight_over_padding_is_undecided():
    assert conv(row(1), row(np.inf, 1), pads=[1, 0]).undecided.all()


def test_weights_must_fit_the_groups():
    with pytest.raises(Invalid):
        conv(row(1, 2), row(1), group=2)


@pytest.mark.parametrize(
    ("auto_pad", "right"), [("SAME_UPPER", [1, 10, 102, 20]), ("NOTSET", [10, 102, 20, 200])]
)
def test_output_shape_crops_the_start_unless_same_upper(auto_pad, right):
    y = conv_transpose(row(1, 2), row(1, 10, 100), strides=[2], output_shape=[4], auto_pad=auto_pad, opset=17)
    assert y.data.ravel().tolist() == right


def test_same_with_output_padding_is_open():
    with pytest.raises(Undefined):
        conv_transpose(row(1), row(1, 1, 1), strides=[2], output_padding=[1], auto_pad="SAME_UPPER", opset=17)


def test_integer_padding_is_the_zero_point():
    x, w = row(7, dtype=np.uint8), row(1, 1, dtype=np.uint8)
    assert conv_integer(x, w, Value.of(np.uint8(5)), pads=[1, 0]).data.item() == 2


def test_col2im_adds_blocks_that_overlap():
    columns = Value.of(np.float32([[[1, 2], [10, 20]]]))
    assert col2im(columns, Value.of([1, 3]), Value.of([1, 2])).data.ravel().tolist() == [1, 12, 20]


def test_an_infinity_in_the_hole_of_a_dilated_filter_is_undecided():
    assert conv(row(1, np.inf, 3), row(1, 1), dilations=[2]).undecided.all()
    assert conv(row(1, 2, 3), row(1, 1), dilations=[2]).exact().item() == 4
