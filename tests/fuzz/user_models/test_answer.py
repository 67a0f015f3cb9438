"""What `fuzz check` says of a model's outputs: tolerance, defaults, sizes and baselines."""

import json

import numpy as np
import pytest
from commands import PLANTED, fuzz, report
from made_up_models import deep, parsed, save
from onnx import TensorProto, helper
from real_compilers import session_of

from corpus.errors import UserError
from corpus.proto import from_model
from fuzz.user_models.differences import Difference, Tolerance
from fuzz.user_models.inputs import made_up
from fuzz.user_models.sizes import combinations

INVERSE = "(float[3,3] x) => (float[3,3] y) { [inverse] a = com.microsoft.Inverse(x) y = Neg(a) }"


def answer(done):
    return done.stdout.splitlines()[1]


def with_builds(folder, **faults):
    """A config with one build of ONNX Runtime for each keyword, whose value is its planted fault."""
    builds = {
        key: {
            "spec": "onnxruntime",
            "label": key,
            "environment": {"PYTHONPATH": str(PLANTED), "PLANTED": fault},
        }
        for key, fault in faults.items()
    }
    (folder / "builds.yaml").write_text(json.dumps(builds))
    return "--config", "builds.yaml"


def test_a_fault_in_the_last_digits_is_a_note_unless_the_user_minds(tmp_path):
    model = save(tmp_path, deep(2, "{1} = Cosh({0})"))
    done = fuzz("check", model, cwd=tmp_path, faults="cosh_off_faintly")
    assert done.returncode == 0 and answer(done).startswith("Passed: the outputs are right to within")
    assert "Note: 1 node is off in the last digits (1 Cosh)" in done.stdout
    done = fuzz("check", model, "--tolerance", 0, cwd=tmp_path, faults="cosh_off_faintly")
    assert done.returncode == 1 and "the first wrong node is Cosh" in answer(done)


def test_a_faint_fault_does_not_hide_a_later_one_which_the_user_may_accept(tmp_path):
    model = save(tmp_path, deep(2, "h = Cosh({0}) {1} = Erf(h)"))
    done = fuzz("check", model, cwd=tmp_path, faults="cosh_off_faintly,erf_off")
    assert done.returncode == 1 and "differs by up to" in answer(done) and "wrong node is Erf" in answer(done)
    done = fuzz("check", model, "--tolerance", "10%", cwd=tmp_path, faults="cosh_off_faintly,erf_off")
    assert done.returncode == 0 and "wrong, with the outputs within your tolerance (1 Erf)" in done.stdout


def test_a_lossy_default_is_named_and_fails_past_the_tolerance(tmp_path):
    codes = np.random.default_rng(0).integers(1, 8, (32, 2))
    codes[0] = 0
    model = parsed(
        """(float[1,32] x) => (float[1,2] y) <float[1,2] s = {1, 1}>
        { t = DequantizeLinear<axis = 0, block_size = 32>(w, s) [product] y = MatMul(x, t) }""",
        opset=21,
    )
    model.ir_version = 10
    model.graph.initializer.append(
        helper.make_tensor("w", TensorProto.INT4, codes.shape, codes.ravel().tolist())
    )
    np.savez(tmp_path / "in.npz", x=np.array([[1000] + [1] * 31], np.float32))
    arguments = ("check", save(tmp_path, model), "--inputs", "in.npz")
    done = fuzz(*arguments, cwd=tmp_path)
    assert done.returncode == 1
    assert "with the compiler's defaults" in answer(done) and "MatMul 'product'" in answer(done)
    assert "By default, session.qdq_matmulnbits_accuracy_level" in done.stdout
    assert "By default, WeightBiasQuantization" not in done.stdout
    assert fuzz(*arguments, "--tolerance", 1000, cwd=tmp_path).returncode == 0


def test_an_integer_that_is_cut_fails_and_a_narrowed_float_does_not(tmp_path):
    with session_of("openvino"):
        pass
    for dtype, kind, status in ((np.int64, "int64", 1), (np.float64, "double", 0)):
        model = save(
            tmp_path, f"({kind}[2] x) => ({kind}[2] y) <int64 axis = {{0}}> {{ y = CumSum(x, axis) }}"
        )
        np.savez(tmp_path / "in.npz", x=np.array([2**31 + 5, 1], dtype))
        done = fuzz("check", model, "--inputs", "in.npz", "--backend", "openvino", cwd=tmp_path)
        assert done.returncode == status and "limit that the compiler" in done.stdout


def test_each_dimension_is_tried_large_unless_it_is_listed(tmp_path):
    model = save(tmp_path, "(float[batch,length] x) => (float[batch,length] y) { y = Softsign(x) }")
    done = fuzz("check", model, cwd=tmp_path, faults="softsign_off_when_long")
    assert done.returncode == 1 and "length=256" in answer(done)
    for sizes, status in (("1,100", 0), ("1, 101", 1)):
        done = fuzz("check", model, "--dim", f"length={sizes}", cwd=tmp_path, faults="softsign_off_when_long")
        assert done.returncode == status
    assert all(f"batch={size}," in done.stdout for size in (1, 4, 37, 256))


@pytest.mark.parametrize(
    ("text", "tried"),
    [
        ("(float[a,b] x) => (float[b] y) <int64[1] z = {0}> { y = Squeeze(x, z) }", "b=256"),
        ("(float[a] x, float[b] w) => (float[a] y) { y = PRelu(x, w) }", "a=37"),
        ("(float[a,b] x) => (float[1,b] y) { y = Neg(x) }", "b=256"),
    ],
)
def test_sizes_at_which_the_model_is_not_defined_are_left_out(tmp_path, text, tried):
    done = fuzz("check", save(tmp_path, text), cwd=tmp_path)
    assert done.returncode == 0 and tried in done.stdout and "a=256, b=4" not in done.stdout


def test_a_decoders_mask_covers_its_cache_and_is_padded():
    graph = from_model(
        parsed(
            """(int64[b,new] ids, int64[b,total] mask, float[b,2,past_length,4] key) => (int64[b,new] y)
            { y = Neg(ids) }"""
        )
    )
    mask = next(made_up(graph, {"b": 2, "new": 2, "past_length": 4}, padded=True))["mask"]
    assert mask.tolist() == [[1] * 6, [1, 1, 1, 1, 0, 0]]


def test_random_draws_are_pinned_for_the_outputs_and_held_to_their_distribution(tmp_path):
    model = save(tmp_path, "(float[n,64] x) => (float[n,64] y) { r = RandomNormalLike(x) y = Add(x, r) }")
    done = fuzz("check", model, cwd=tmp_path)
    assert done.returncode == 0 and "the outputs are right" in answer(done)
    done = fuzz("check", model, cwd=tmp_path, faults="normal_draws_shifted")
    assert done.returncode == 3 and "does not draw from its distribution" in done.stdout


@pytest.mark.parametrize(
    ("new", "old", "status", "words"),
    [
        ("erf_off", "", 1, "They part at Erf (output 'secret_middle'): backend "),
        ("", "erf_off", 0, "They part at Erf (output 'secret_middle'): the baseline, "),
        ("erf_off", "erf_off", 1, "Both are wrong at Erf"),
        ("", "", 0, "the outputs are the same"),
    ],
)
def test_a_baseline_shows_which_side_is_wrong(tmp_path, new, old, status, words):
    model = save(tmp_path, deep(4, "{1} = Erf({0})"))
    done = fuzz("check", model, *with_builds(tmp_path, backend=new, baseline=old), cwd=tmp_path)
    assert done.returncode == status and words in done.stdout
    assert len(report(tmp_path / "fuzz-out")["findings"]) == status


def test_a_baseline_judges_what_no_reference_can(tmp_path):
    model = save(tmp_path, INVERSE)
    done = fuzz("check", model, cwd=tmp_path)
    assert done.returncode == 3 and answer(done).startswith("No verdict: 1 of 2 nodes could not be judged")
    done = fuzz("check", model, *with_builds(tmp_path, backend="", baseline=""), cwd=tmp_path)
    assert (
        done.returncode == 0
        and "Held against the baseline, to a thousandth: 1 com.microsoft.Inverse" in done.stdout
    )
    done = fuzz("check", model, *with_builds(tmp_path, backend="inverse_off", baseline=""), cwd=tmp_path)
    assert done.returncode == 1 and "They part at Inverse 'inverse'" in done.stdout.replace(
        "com.microsoft.", ""
    )


@pytest.mark.parametrize(
    ("expected", "actual", "amount", "share"),
    [
        (np.float32([1, -4, np.nan, np.inf]), np.float32([2, -4, np.nan, np.inf]), 1, 0.25),
        (np.float32([1, 2]), np.float32([1, np.nan]), np.inf, np.inf),
        (np.float32([1, 2]), np.float32([[1, 2]]), np.inf, np.inf),
        (np.int64([2**60, -1]), np.int64([2**60 + 1, -1]), 1, 0.5),
        (np.int8([-128, 0]), np.int8([127, 0]), 255, 255 / 128),
        (np.array(True), np.array(False), 1, 1),
        (np.float32([]), np.float32([]), 0, 0),
    ],
)
def test_differences(expected, actual, amount, share):
    difference = Difference.of("y", expected, actual)
    assert (difference.amount, difference.share) == (amount, share)


@pytest.mark.parametrize("text", ["", "-1", "nan", "inf", "1,5", "%", "tight"])
def test_a_bad_tolerance_is_named(text):
    with pytest.raises(UserError, match="--tolerance takes"):
        Tolerance.parse(text)


def test_lists_of_sizes():
    assert combinations(["a=1, 2,", "b = 3", "a=2"]) == [{"a": 1, "b": 3}, {"a": 2, "b": 3}]
    for texts in (["a="], ["a=1,x"], ["7"], [f"{name}=1,2,3,4" for name in "abc"]):
        with pytest.raises(UserError, match="--dim"):
            combinations(texts)
