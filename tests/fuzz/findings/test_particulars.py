"""The edge case that a title names."""

import numpy as np
import pytest
from real_compilers import traced

from fuzz.findings.particulars import particular
from fuzz.grouping.conditions import nodes_in

SLICE = (
    "(float[1,2,2,2] x) => (float[] y) <int64[1] a = {{{}}}, int64[1] b = {{1}}> {{ y = Slice(x, a, b, b) }}"
)
LOOP = """(float[1,2,2,2] x) => (float[] y) <int64 n = {{{}}}>
    {{ y = Loop(n, "", x) <body = b (int64 i, bool c, float[] v) => (bool d, float[] w)
    {{ d = Identity(c) w = Neg(v) }}> }}"""


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (SLICE.format(-3), "with a start out of range"),
        (SLICE.format(-1), ""),
        (LOOP.format(0), "with zero iterations"),
        (LOOP.format(2), ""),
    ],
)
def test_a_phrase_is_given_only_where_it_is_true(text, phrase):
    (at,) = nodes_in(traced(text, {"x": np.ones((1, 2, 2, 2), np.float32)})).values()
    assert particular(at) == phrase
