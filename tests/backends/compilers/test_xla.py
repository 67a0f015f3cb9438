"""XLA through the translation to JAX."""

import numpy as np
import pytest
from real_compilers import session_of, traced

from backends.jax.function import translate
from backends.jax.registry import FORMS
from backends.protocol import Unsupported
from fuzz.judging.judge import Judge
from fuzz.judging.passes import passes_on
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import STANDARD, Options

X = {"x": np.float32([[1, -2], [3, 4]])}


@pytest.fixture(scope="module")
def judge():
    with Judge(session_of("xla")) as opened:
        yield opened


def test_every_standard_operator_has_a_form_or_a_reason():
    assert FORMS.keys() | FORMS.lacking.keys() == STANDARD - {"Constant"}
    assert len(FORMS) >= 100 and FORMS.keys().isdisjoint(FORMS.lacking)


def test_the_source_is_what_a_person_would_write():
    text = "(float[2,2] x) => (float[2] y) <float c = {2}> { t = Mul(x, c) y = ReduceSum<keepdims = 0>(t) }"
    trace = traced(text, X)
    assert translate(trace.case, trace.types).endswith(
        "def model(x):\n    t = x * 2.0\n    y = jnp.sum(t, axis=(0, 1))\n    return (y,)\n"
    )


def test_each_form_agrees_with_the_reference(judge):
    right = set()
    for op in sorted(FORMS):
        source = CaseGenerator(
            Options.checked([op], dtypes=["float32", "int32", "uint8", "bool"], max_nodes=1), 1
        )
        for trace in (source[index] for index in range(40)):
            try:
                encoded = judge.encode(trace)
            except Unsupported:
                continue
            if all(each.size for each in trace.values[0].values()) and len(trace.values) == 1:
                assert not judge.one(encoded, trace.case, "", {}).failure, encoded.decode()
                right.add(op)
                break
    assert len(right) >= len(FORMS) - 2


def test_what_is_wrong_without_jit_too_is_not_blamed_on_xla(judge):
    trace = traced("(float[2,2] x) => (float[2,2] y) { y = Abs(x) }", X)
    trace.case.expected[0]["y"].value[0, 0] += 1
    assert judge(trace).status == "undecided"


def test_it_shows_its_hlo_and_the_passes_that_change_it(judge):
    trace = traced("(float[2,2] x) => (float[2,2] y) { t = Exp(x) u = Exp(x) y = Div(t, u) }", X)
    assert "stablehlo.exponential" in judge.ir(trace, {})["stablehlo.mlir"]
    assert passes_on(judge, trace)["algsimp"] and not passes_on(judge).get("algsimp")
