"""Softmax and the normalizations, against values worked out by hand."""

import numpy as np
import pytest

from corpus.graph import Node
from oracles.evaluate import apply
from oracles.value import Invalid, Value


def run(op, *inputs, opset=21, outputs=1, **attrs):
    """The node's outputs. A list becomes float32, and None an absent input."""
    arrays = [np.float32(each) if isinstance(each, list) else each for each in inputs]
    scope = {f"x{i}": Value.of(each) for i, each in enumerate(arrays) if each is not None}
    names = tuple("" if each is None else f"x{i}" for i, each in enumerate(arrays))
    node = Node(op, names, tuple(f"y{i}" for i in range(outputs)), attrs)
    results = list(apply(node, scope, opset).values())
    return results if outputs > 1 else results[0]


def check(value, expected, bound=1e-4):
    np.testing.assert_allclose(value.data, expected, rtol=1e-5, atol=1e-7)
    assert value.err.max() < bound


def test_old_softmax_spans_every_axis_from_the_given_one():
    x = np.zeros((1, 2, 2), np.float32)
    check(run("Softmax", x, axis=1, opset=11), np.full(x.shape, 0.25))
    check(run("Softmax", x, axis=1, opset=13), np.full(x.shape, 0.5))
    check(run("Hardmax", x, opset=11), [[[1, 0], [0, 0]]])


@pytest.mark.parametrize("mask", [-np.inf, np.finfo(np.float32).min])
def test_a_masked_score_is_decided(mask):
    check(run("Softmax", [1, mask, 1]), [0.5, 0, 0.5])


def test_a_row_with_an_infinite_score_is_undecided():
    assert run("Softmax", [np.inf, 1]).undecided.all()


def test_log_softmax_is_open_where_the_probability_underflows():
    check(run("LogSoftmax", [0, -80]), [0, -80], 1e-3)
    assert run("LogSoftmax", [0, -200]).undecided.tolist() == [False, True]


def test_a_large_mean_is_held_only_against_a_stable_formula():
    x = [30000, 30001, 30002, 30003]
    check(run("LayerNormalization", x, [1] * 4), np.array([-1.5, -0.5, 0.5, 1.5]) / 1.25001**0.5, 0.1)
    assert run("InstanceNormalization", [[x]], [1], [0]).undecided.all()


def test_training_mode_uses_the_population_variance():
    operands = [[1], [3]], [1], [0], [4], [3]
    y, mean, var = run("BatchNormalization", *operands, epsilon=3.0, momentum=0.5, training_mode=1, outputs=3)
    check(y, [[-0.5], [0.5]])
    check(mean, [3])
    check(var, [2])


def test_a_zero_norm_gives_zero():
    check(run("LpNormalization", [[0, 0], [-1, 3]], p=1), [[0, 0], [-0.25, 0.75]])


def test_scale_may_not_widen_the_input():
    with pytest.raises(Invalid):
        run("LayerNormalization", [[1], [2]], [1, 1])


def test_a_norm_of_whole_numbers_need_not_be_exact():
    result = run("LpNormalization", [-2, 14], p=1)
    assert abs(np.float32(0.87499994) - result.data[1]) <= result.err[1] < 1e-6
