"""Attention and RotaryEmbedding, against values worked out by hand."""

import numpy as np
import pytest
from test_normalization import check, run

from oracles.value import Undefined

Q, K, V = [[[[0], [0]]]], [[[[1], [1], [1]]]], [[[[2], [4], [9]]]]


def test_causal_alignment_follows_the_cache():
    check(run("Attention", Q, K, V, is_causal=1, opset=24).reshape(2), [2, 3])
    for length, expected in ((3, [3, 5]), (1, [0, 2])):
        y = run("Attention", Q, K, V, None, None, None, np.int64([length]), is_causal=1, opset=24)
        check(y.reshape(2), expected)


def test_a_mask_of_width_one_is_open_once_masks_are_padded():
    mask = np.array([[True], [False]])
    check(run("Attention", Q, K, V, mask, opset=23).reshape(2), [5, 0])
    with pytest.raises(Undefined):
        run("Attention", Q, K, V, mask, opset=24)


def test_mode_zero_comes_before_the_softcap():
    *_, scores = run("Attention", [[[[3]]]], K, V, softcap=1.0, opset=23, outputs=4)
    check(scores.reshape(3), [3, 3, 3])


@pytest.mark.parametrize(("interleaved", "expected"), [(0, [-3, -4, 1, 2, 5, 6]), (1, [-2, 1, -4, 3, 5, 6])])
def test_a_partial_quarter_turn(interleaved, expected):
    operands = [[[[1, 2, 3, 4, 5, 6]]]], [[[0, 0]]], [[[1, 1]]]
    y = run("RotaryEmbedding", *operands, interleaved=interleaved, rotary_embedding_dim=4, opset=23)
    check(y.reshape(6), expected)
