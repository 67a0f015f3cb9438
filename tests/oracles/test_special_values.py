"""What the text and the function bodies settle about special values, and what leaves only the values open."""

import numpy as np
import pytest
from single_node import decided, run

from corpus.dtypes import FLOAT32
from oracles.value import Undefined, Value

NAN, INF = np.nan, np.inf


def assert_is(value, right):
    assert not value.undecided.any()
    np.testing.assert_allclose(value.data, right, rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(
    ("op", "right"),
    [("LeakyRelu", NAN), ("PRelu", NAN), ("Elu", NAN), ("Selu", NAN), ("ThresholdedRelu", 0), ("Shrink", 0)],
)
def test_an_activation_of_nan_is_what_its_function_body_gives(op, right, dtype):
    x = np.array([NAN], dtype)
    expected = run(op, x, *[np.array([0.5], dtype)] * (op == "PRelu")).expected()
    assert not expected.wrong_elements(np.array([right], dtype)).any()
    assert expected.wrong_elements(np.array([NAN if right == 0 else 0], dtype)).all()


@pytest.mark.parametrize("op", ["LeakyRelu", "Elu", "ThresholdedRelu", "Shrink", "HardSwish", "Softmax"])
def test_an_undecided_element_is_not_taken_for_the_nan_that_it_holds(op):
    assert decided(run(op, Value([NAN], INF, FLOAT32))) == [None]


def test_prelu_ignores_the_slope_from_zero_up():
    assert_is(run("PRelu", np.float32([0, 2, -2]), np.float32([INF, NAN, INF])), [0, 2, -INF])


@pytest.mark.parametrize("op", ["HardSwish", "Swish", "Mish", "Gelu"])
def test_a_gated_activation_is_open_only_where_its_formula_misses_the_limit(op):
    result = run(op, np.float32([INF, NAN, -INF]), opset=24)
    assert_is(result[:2], [INF, NAN])
    assert result.undecided[2]


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax"])
def test_softmax_of_a_row_with_nan_or_without_a_finite_element_is_nan(op):
    assert_is(run(op, np.float32([[1, NAN], [-INF, -INF]])), np.full((2, 2), NAN))


def test_the_range_of_log_sum_exp_grows_with_its_function_body():
    x = np.float32([[200, 0], [1000, 0], [INF, 0]])
    found = {
        opset: decided(run("ReduceLogSumExp", x, [1], keepdims=0, opset=opset)) for opset in (17, 18, 29)
    }
    assert found == {17: [None, None, None], 18: [200, None, INF], 29: [200, 1000, INF]}


def test_the_function_body_truncates_an_integer_norm():
    assert decided(run("ReduceL2", np.int32([2, 3]), opset=18)) == [3]
    assert decided(run("ReduceL2", np.int32([2, 3]), opset=17)) == [None]


def test_the_roundings_of_a_function_body_are_right():
    x, alpha = np.float32(np.arange(1, 50) / 7), np.float32(0.3)
    assert (x / alpha * alpha != x).any()
    assert not run("Celu", x, alpha=float(alpha)).expected().wrong_elements(x / alpha * alpha).any()
    narrow = np.float64(np.sqrt(np.float32([13])))
    for opset, wrong in ((17, True), (18, False)):
        assert run("ReduceL2", np.float64([2, 3]), opset=opset).expected().wrong_elements(narrow) == wrong


def test_a_normalization_over_no_element_is_wholly_open():
    with pytest.raises(Undefined):
        run("LayerNormalization", np.zeros((2, 0), FLOAT32), np.zeros(0, FLOAT32))


IMAGE = np.arange(25, dtype=np.float32).reshape(1, 1, 5, 5)
WHOLE = IMAGE.astype(np.int32)
ONLY_A_SHAPE = {
    "Resize at scale 0.5": (lambda: run("Resize", IMAGE, None, np.float32([1, 1, 0.5, 0.5])), (1, 1, 2, 2)),
    "Resize of integers": (
        lambda: run("Resize", WHOLE, None, None, [1, 1, 7, 3], mode="linear"),
        (1, 1, 7, 3),
    ),
    "GridSample of integers": (
        lambda: run("GridSample", WHOLE, np.zeros((1, 2, 3, 2), FLOAT32)),
        (1, 1, 2, 3),
    ),
    "Gemm of integers": (lambda: run("Gemm", WHOLE[0, 0, :2], WHOLE[0, 0], alpha=0.5), (2, 5)),
    "Erf of integers": (lambda: run("Erf", WHOLE, opset=12), (1, 1, 5, 5)),
    "ReduceLogSum of integers": (lambda: run("ReduceLogSum", WHOLE, [3]), (1, 1, 5, 1)),
    "the mean of nothing": (lambda: run("ReduceMean", IMAGE[..., :0], [3]), (1, 1, 5, 1)),
}


@pytest.mark.parametrize("name", ONLY_A_SHAPE)
def test_a_shape_is_decided_although_its_values_are_open(name):
    compute, shape = ONLY_A_SHAPE[name]
    result = compute()
    assert result.shape == shape
    assert result.undecided.all()
