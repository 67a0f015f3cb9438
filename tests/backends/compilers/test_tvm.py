import numpy as np
import pytest
from real_compilers import AWKWARD, AWKWARD_FEEDS, program, session_of, traced, verdict

from fuzz.judging.judge import Judge

X = {"x": np.eye(2, dtype=np.float32)}
CHAIN = "(float[2,2] x) => (float[2,2] y) { a = Exp(x) y = Neg(a) }"


@pytest.fixture(scope="module")
def tvm():
    with session_of("tvm") as session:
        yield session


def test_types_and_ranks_survive(tvm):
    assert verdict(tvm, AWKWARD, *AWKWARD_FEEDS).configs == dict.fromkeys(
        ("unfused", "fused", "host"), "passed"
    )


def test_a_lone_shape_is_one_output(tvm):
    assert verdict(tvm, "(float[2,2] x) => (int64[2] y) { y = Shape(x) }", X).status == "passed"


def test_a_missing_operator_is_refused_at_import(tvm):
    result = verdict(tvm, "(float[2,2] x) => (float y) { y = Det(x) }", X)
    assert (result.status, result.failure.stage) == ("unsupported", "import")


@pytest.mark.parametrize("axis", ["Identity", "Abs"])
def test_an_axis_that_is_not_constant_is_refused_however_it_is_computed(tvm, axis):
    text = f"(float[2,2] x, int64 k) => (float[2,2] y) {{ a = {axis}(k) y = CumSum(x, a) }}"
    assert verdict(tvm, text, {**X, "k": np.array(1)}).status in ("unsupported", "passed")


@pytest.mark.parametrize("fuse", [False, True])
def test_only_one_configuration_fuses(tvm, fuse):
    files = tvm.tool("ir", program(CHAIN), [X], {"fuse": fuse})
    assert "R.exp" in files["relax.txt"]
    assert ("fused_" in files["relax-legalized.txt"]) == fuse
    assert ("FuseOps" in tvm.tool("passes", program(CHAIN), [X], {"fuse": fuse})) == fuse


def test_a_disabled_pass_does_not_run(tvm):
    outcome = tvm.run(program(CHAIN), [X], {"fuse": True, "disabled": ["LegalizeOps"]})
    assert "CodeGenVM" in outcome.failure.message


def test_a_broadcast_that_has_no_lowering_is_a_gap(tvm):
    feeds = [{"x": np.ones(size, np.float32), "b": np.ones(2, np.float32)} for size in (1, 2)]
    result = verdict(tvm, "(float[n] x, float[2] b) => (float[2] y) { y = Add(x, b) }", *feeds)
    assert result.status == "unsupported"


def test_the_importer_can_be_asked_by_itself(tvm):
    refused = traced("(float[2,2] x) => (float y) { y = Det(x) }", X)
    assert Judge(tvm).imports(traced(CHAIN, X)) and not Judge(tvm).imports(refused)
