"""An element is decided only if a wrong result in it would have been noticed."""

import numpy as np
import pytest
from made_up_models import parsed, save
from real_compilers import session_of, traced

from backends.host.session import Outcome
from corpus.case import Expected
from fuzz.graphs.cut import draft_of
from fuzz.judging.judge import Judge
from fuzz.judging.packing import Packer
from fuzz.user_models.audit import audit
from fuzz.user_models.checking import Check
from fuzz.user_models.loading import load_model
from fuzz.user_models.probe import asking
from fuzz.user_models.subject import first_sound

MATMUL = "(float16[8,256] a, float16[256,8] b) => (float16[8,8] y) { y = MatMul(a, b) }"
SUM = "(float[100000] a) => (float[1] y) { y = ReduceSum(a) }"
HALVED = "(float[1,1,5,5] a) => (float[1,1,2,2] y) <float[4] s = {1, 1, 0.5, 0.5}> { y = Resize(a, , s) }"


def normal(dtype, **shapes):
    rng = np.random.default_rng(0)
    return {name: rng.standard_normal(shape).astype(dtype) for name, shape in shapes.items()}


FACTORS = normal(np.float16, a=(8, 256), b=(256, 8))
LONG_SUMS = pytest.mark.parametrize(
    ("text", "feed"), [(MATMUL, FACTORS), (SUM, normal(np.float32, a=100_000))], ids=["MatMul", "ReduceSum"]
)


@pytest.fixture(scope="module")
def ort():
    with session_of("onnxruntime") as session:
        yield Judge(session)


@pytest.mark.parametrize(
    ("values", "bounds", "sharp"),
    [
        ([1, 1, 1], [0.09, 0.11, np.inf], [True, False, False]),
        ([0, 1, 2], [0.01, 0.01, 0.01], [True, True, True]),
        ([1, 1, 1e30], [0.5, 0.5, 1e20], [False, False, True]),
        ([0, 0], [1e-7, 0.5], [True, False]),
        ([1e-39, 1e-39], [1e-38, 1e-38], [False, False]),
        ([np.nan, np.inf, np.inf], [0, 0, np.inf], [True, True, False]),
    ],
)
def test_a_bound_is_held_against_the_element_and_its_neighbours(values, bounds, sharp):
    assert Expected(np.float32(values), np.float64(bounds)).sharp.tolist() == sharp


@LONG_SUMS
def test_a_long_sum_is_compared_but_does_not_pass(ort, text, feed):
    trace = traced(text, feed)
    assert (trace.case.compared, trace.case.decided) == (1, 0)
    verdict = ort(trace)
    assert (verdict.status, verdict.clean) == ("undecided", True)


def test_a_long_sum_does_not_pass_in_a_pack_either(ort):
    cases = [traced(MATMUL, FACTORS), traced(MATMUL, {name: np.ones_like(a) for name, a in FACTORS.items()})]
    verdicts = dict(Packer(ort).verdicts(cases))
    assert [verdicts[each].status for each in cases] == ["undecided", "passed"]


@pytest.mark.parametrize(
    ("text", "feed", "output", "kind"),
    [
        (MATMUL, FACTORS, np.full((8, 8), 1000, np.float16), "value"),
        (HALVED, normal(np.float32, a=(1, 1, 5, 5)), np.zeros((1, 1, 3, 3), np.float32), "shape"),
    ],
)
def test_a_case_without_a_decided_element_can_fail(ort, monkeypatch, text, feed, output, kind):
    monkeypatch.setattr(ort, "run", lambda *arguments: Outcome([[output]]))
    trace = draft_of(traced(text, feed)).traced()
    assert not trace.case.decided
    assert ort(trace).failure.kind == kind


def checked(ort, folder, text, feed):
    written, graph = load_model(folder / save(folder, parsed(text)))
    return first_sound(graph, [feed], asking(ort, graph)), written


@LONG_SUMS
def test_a_check_passes_a_long_sum_only_if_it_is_near_the_reference(ort, tmp_path, text, feed):
    subject, written = checked(ort, tmp_path, text, feed)
    assert Check(ort, subject, written, lambda text: None).run().status == "passed"
    result = audit(subject, {"y": subject.values["y"] * np.float16(1.1)}, lambda node: True)
    assert (result.judged, result.wrong) == (set(), None)


def test_a_large_bias_does_not_make_the_sum_before_it_judged(ort, tmp_path):
    text = MATMUL.replace("b) =>", "b, float16 c) =>").replace(
        "y = MatMul(a, b)", "t = MatMul(a, b) y = Add(t, c)"
    )
    subject, _ = checked(ort, tmp_path, text, FACTORS | {"c": np.array(2000, np.float16)})
    judged = audit(subject, {"y": subject.values["y"]}, lambda node: True).judged
    assert [node.op for node in judged] == ["Add"]
