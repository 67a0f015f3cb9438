"""`fuzz run --like`."""

import pickle
import re
import zipfile

import numpy as np
import pytest
from commands import fuzz, report
from made_up_models import attention, deep, parsed, save
from onnx import numpy_helper

from corpus.proto import invalidity
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import Options
from fuzz.user_models.loading import load_model
from fuzz.user_models.stripping import skeletons


def stripped(folder, model):
    path = folder / save(folder, model)
    return skeletons(path, load_model(path), lambda node, operands: None)


def weights_of(model):
    arrays = [numpy_helper.to_array(each).ravel() for each in model.graph.initializer]
    return np.concatenate([*(each for each in arrays if each.dtype == np.float32), np.float32([0.1432198])])


def leaks(data, weights):
    """Whether the bytes hold two weights in a row, or one in decimals, or the learned scalar."""
    pairs = np.frombuffer(weights[: len(weights) // 2 * 2].tobytes(), np.uint64)
    words = (
        np.frombuffer(data[at : at + (len(data) - at) // 8 * 8], np.uint64) for at in range(min(8, len(data)))
    )
    printed = np.array(re.findall(rb"-?0\.\d{7,}", data), "S30").astype(np.float32)
    return (
        any(np.isin(each, pairs).any() for each in words)
        or np.isin(printed, weights).any()
        or weights[-1].tobytes() in data
    )


def test_a_fault_at_the_real_head_size_is_found_and_nothing_of_the_model_is_written(tmp_path):
    model = attention()
    arguments = ("--like", save(tmp_path, model), "--cases", 32, "--seed", 1, "--jobs", 1)
    done = fuzz("run", *arguments, cwd=tmp_path, faults="attention_off_at_head_32")
    findings = report(tmp_path / "fuzz-out")["findings"]
    assert done.returncode == 1 and any(
        {"Softmax", "MatMul", "Reshape"} <= {*each["ops"]} for each in findings
    )
    weights = weights_of(model)
    assert leaks((tmp_path / "model.onnx").read_bytes(), weights) and leaks(
        str(weights[:9].tolist()).encode(), weights
    )
    for path in filter(lambda each: each.is_file(), (tmp_path / "fuzz-out").rglob("*")):
        data = path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                data = b"".join(map(archive.read, archive.namelist()))
        assert b"secret" not in data and not leaks(data, weights), path


def test_workers_get_no_name_and_no_weight(tmp_path):
    data = pickle.dumps(stripped(tmp_path, attention()))
    assert b"secret" not in data and not leaks(data, weights_of(attention()))
    assert np.float64(np.float32(0.1432198)).byteswap().tobytes() not in data


def test_parts_of_several_models_are_valid_varied_and_repeatable(tmp_path):
    like = stripped(tmp_path, attention()) + stripped(tmp_path, deep(2))
    first, again = (CaseGenerator(Options.checked(exclude_ops=["Erf"]), 3, like) for _ in range(2))
    traces = [first[index] for index in range(0, 600, 5)]
    assert not any(invalidity(each.case.model) for each in traces)
    assert traces[7].case.model == again[35].case.model
    ops = {op for each in traces for op in each.graph.operators()}
    assert {"Softmax", "LayerNormalization", "Identity"} <= ops and "Erf" not in ops
    shapes = {array.shape for each in traces for array in each.graph.constants.values() if array.ndim == 2}
    assert {(128, 128), (16, 16)} < shapes and shapes - {(128, 128), (16, 16), (50, 16)}


@pytest.mark.parametrize(
    ("flags", "opset", "cause"),
    [(("--opset", 13), 18, "--opset"), (("--ops", "Conv"), 18, "no node of the model"), ((), 9, "opset 9")],
)
def test_what_cannot_be_varied_is_refused(tmp_path, flags, opset, cause):
    model = save(tmp_path, parsed("(float[2] x) => (float[2] y) { y = Neg(x) }", opset))
    done = fuzz("run", "--like", model, *flags, cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr
