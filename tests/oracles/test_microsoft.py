"""The meanings of ONNX Runtime's own operators, against two compilers and against values worked by hand."""

import re
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import onnx
import pytest
from commands import fuzz
from onnxruntime.capi import onnxruntime_pybind11_state as state
from single_node import decided, run

from backends.host.targets import resolve
from benchmarks.sharpness import cases_of
from corpus.dtypes import DTYPES
from corpus.errors import UserError
from corpus.microsoft import OPERATORS, ms
from corpus.operators import ON_SEQUENCES
from corpus.schema import attribute_value, schema
from fuzz.judging.judge import Judge
from oracles.evaluate import make_trace
from oracles.value import NoReference, NoVerdict, Undefined

PAGE = (Path(__file__).parents[2] / "docs" / "reference" / "operators.md").read_text("utf-8")
IN_OPENVINO = [
    ms(name) for names in re.findall(r"(?m)^\| (.*?) \|.*\| OpenVINO \|$", PAGE) for name in names.split(", ")
]


@pytest.fixture(scope="module")
def judges():
    opened = {}

    def judge(name):
        try:
            return opened.get(name) or opened.setdefault(name, Judge.open(resolve(name), 60))
        except UserError as error:
            pytest.skip(str(error))

    yield judge
    for each in opened.values():
        each.close()


def each_status(judge, op, count):
    cases = islice((each for each in cases_of(op, 0, DTYPES) if each.graph.opset < 24), count)
    return (judge(make_trace(each.graph, each.inputs), [judge.first_config]).status for each in cases)


@pytest.mark.parametrize("op", sorted({*OPERATORS, *ON_SEQUENCES}))
def test_onnx_runtime_mostly_agrees(judges, op):
    """It has bugs of its own, but a wrong meaning would fail on most cases."""
    found = Counter(each_status(judges("onnxruntime"), op, 30))
    assert found["passed"] >= 12 and found["failed"] <= found["passed"] * (0.7 if "QLinear" in op else 0.15)


@pytest.mark.parametrize("op", IN_OPENVINO)
def test_openvino_agrees_on_some_cases(judges, op):
    """Its importer lacks many forms of these operators."""
    passes = (status for status in each_status(judges("openvino"), op, 80) if status == "passed")
    assert len(list(islice(passes, 2))) == 2


@pytest.mark.parametrize("op", sorted(OPERATORS))
def test_a_signature_is_that_of_the_installed_release(op):
    domain, _, name = op.rpartition(".")
    (theirs,) = (e for e in state.get_all_operator_schema() if (e.domain, e.name) == (domain, name))
    ours = schema(op, 21)
    assert list(ours.inputs) == [each.name for each in theirs.inputs][: len(ours.inputs)]
    assert all(
        ("Optional" in str(theirs.inputs[i].option)) == (i in ours.optional) for i in range(len(ours.inputs))
    )
    assert ours.required == {name for name, each in theirs.attributes.items() if each.required}
    for name, kind in ours.attributes.items():
        default = onnx.AttributeProto.FromString(theirs.attributes[name]._default_value)
        assert int(theirs.attributes[name].type) == kind
        assert ours.defaults.get(name) == (attribute_value(default) if default.type else None)


def test_the_first_weight_of_a_byte_is_in_its_low_bits():
    packed, scales = np.full((1, 1, 8), 0xA3, np.uint8), np.float32([2])
    y = run(ms("MatMulNBits"), np.eye(2, dtype="f"), packed, scales, K=2, N=1, block_size=16)
    assert decided(y) == [[(3 - 8) * 2], [(10 - 8) * 2]]


def attend(v, past, ends, total, **attrs):
    lengths = np.int32([ends - 1]), np.int32(total)
    heads = {"num_heads": 1, "kv_num_heads": 1}
    return run(ms("GroupQueryAttention"), v * 0, v * 0, v, *past, *lengths, outputs=3, **heads, **attrs)


VALUES = np.float32([1, 2, 4, 8]).repeat(8).reshape(1, 4, 8)


def test_a_local_window_counts_the_current_token():
    y, _, _ = attend(VALUES, (None, None), 4, 4, local_window_size=2)
    np.testing.assert_allclose(y.data[0, :, 0], [1, 1.5, 3, 6])


def test_a_decoding_step_gives_what_a_longer_prompt_gives():
    _, *cache = attend(VALUES[:, :3], (None, None), 3, 3)
    step, _, _ = attend(VALUES[:, 3:], cache, 4, 4)
    np.testing.assert_allclose(step.data[0, 0], attend(VALUES, (None, None), 4, 4)[0].data[0, 3])


def test_a_cache_with_more_than_the_past_and_too_little_room_gives_no_verdict():
    _, *cache = attend(VALUES[:, :3], (None, None), 3, 3)
    with pytest.raises(Undefined, match="a cache holds"):
        attend(VALUES[:, :2], cache, 4, 4)


BLOCKS_OF_512 = """<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
main (float[2,512] x) => (float[2,1] y) <uint8[1,1,256] w = {%s}, float[1] scales = {0.5}> {
  y = com.microsoft.MatMulNBits<K = 512, N = 1, block_size = 512>(x, w, scales)
}""" % ",".join(map(str, range(256)))  # noqa: UP031
LOCAL_WINDOW = """<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
main (float[1,5,8] x) => (float[1,5,8] y) <int32[1] last = {4}, int32 total = {5}> {
  y, keys, values = com.microsoft.GroupQueryAttention<num_heads = 1, kv_num_heads = 1, local_window_size = 2>(
    x, x, x, "", "", last, total)
}"""


@pytest.mark.parametrize("text", [BLOCKS_OF_512, LOCAL_WINDOW], ids=["blocks", "window"])
@pytest.mark.parametrize(("release", "status"), [("1.23.2", 1), ("1.32.0", 0)])
def test_check_fails_two_public_bugs_on_the_release_that_has_them(judges, tmp_path, text, release, status):
    judges(spec := f"onnxruntime=={release}")
    onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
    done = fuzz("check", "model.onnx", "--backend", spec, cwd=tmp_path)
    assert done.returncode == status, done.stdout


def test_an_attribute_that_we_do_not_know_gives_no_verdict():
    with pytest.raises(NoReference, match="with sliding_window_cache"):
        attend(VALUES, (None, None), 4, 4, sliding_window_cache=1)


def test_a_name_of_the_standard_keeps_its_own_meaning():
    x, scale = np.float32([[1, 2], [3, 4]]), np.float32([1, 0.5])
    assert decided(run("QuantizeLinear", x, scale)) == [[1, 4], [3, 8]]
    assert decided(run(ms("QuantizeLinear"), x, scale, axis=0)) == [[1, 2], [6, 8]]


@pytest.mark.parametrize("shape", [(1,), (1, 8), (4, 3), (4, 16)])
def test_rotary_caches_must_fit_even_if_nothing_is_rotated(shape):
    def with_caches(cache):
        v, lengths = VALUES.repeat(2, axis=2), (np.int32([3]), np.int32(4))
        operands = (v, v, v, None, None, *lengths, cache, cache)
        return run(ms("GroupQueryAttention"), *operands, outputs=3, num_heads=1, kv_num_heads=1)

    assert with_caches(np.ones((4, 8), "f"))[0].shape == (1, 4, 16)
    with pytest.raises(NoVerdict, match="the caches"):
        with_caches(np.ones(shape, "f"))
