"""RNN, GRU and LSTM, against values worked out by hand."""

import numpy as np
import pytest
from test_normalization import check, run

from oracles.value import Undefined

ONE = [[[1]]]


def test_a_reversed_sequence_starts_at_its_own_end():
    x, lengths = [[[1]], [[2]], [[50]]], np.int32([2])
    y, last = run("RNN", x, ONE, ONE, None, lengths, direction="reverse", activations=["Relu"], outputs=2)
    check(y[:2].reshape(2), [3, 2])
    check(last, [[[3]]])
    assert y[2].undecided.all()


def test_alphas_count_only_where_both_readings_agree():
    attrs = {"direction": "bidirectional", "activations": ["Relu", "LeakyRelu"]}
    check(run("RNN", [[[-4]]], ONE * 2, ONE * 2, activation_alpha=[0.5, 0.5], **attrs).reshape(2), [0, -2])
    with pytest.raises(Undefined):
        run("RNN", [[[-4]]], ONE * 2, ONE * 2, activation_alpha=[0.5, 0.25], **attrs)


def test_thresholded_relu_defaults_to_one():
    check(run("RNN", [[[0.5], [2]]], ONE, ONE, activations=["ThresholdedRelu"]).reshape(2), [0, 2])


@pytest.mark.parametrize(("linear", "expected"), [(0, 2), (1, 1)])
def test_the_reset_gate_scales_the_bias_only_if_linear(linear, expected):
    zeros, bias = [[[0]] * 3], [[0, 0, 0, 0, 0, 4]]
    y = run("GRU", ONE, zeros, zeros, bias, activations=["Sigmoid", "Relu"], linear_before_reset=linear)
    check(y.reshape(()), expected)


def test_coupled_gates_are_open():
    with pytest.raises(Undefined):
        run("LSTM", ONE, [[[1]] * 4], [[[1]] * 4], input_forget=1)
