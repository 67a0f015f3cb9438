"""Further domains, types and sizes: who gets them, and that a fault which needs one is found and shrunk."""

import re
import shutil

import numpy as np
import pytest
from commands import fuzz, report, repro_fails

from backends.protocol import Backend
from backends.registry import find
from corpus.dtypes import ALL_DTYPES, DTYPES
from corpus.files import read_finding
from corpus.graph import is_large
from corpus.microsoft import OPERATORS
from corpus.operators import ON_SEQUENCES
from corpus.proto import from_model, to_model
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import Options
from oracles.value import is_internal

ORT = find("onnxruntime")


def sample(options, count):
    source = CaseGenerator(options, seed=2)
    return [source[index * 7] for index in range(count)]


def facts(traces):
    values = [value for each in traces for value in each.values[0].values()]
    ops = {op for each in traces for op in each.graph.operators()}
    return ops, {each.dtype for each in values}, max(max(each.shape, default=0) for each in values)


def test_a_backend_gets_only_what_it_declares():
    plain = Backend(name="plain", runner=ORT.runner, package="onnxruntime")
    for options in (Options.checked(), Options.checked().on(plain)):
        assert options.ops.isdisjoint({*OPERATORS, *ON_SEQUENCES})
        assert (options.dtypes, options.low_bit, bool(options.large_every)) == (DTYPES, (), False)
    traces = sample(Options.checked().on(ORT), 1200)
    ops, dtypes, longest = facts(traces)
    assert len(ops & OPERATORS.keys()) >= 30 and ops & ON_SEQUENCES and longest >= 1024
    assert len(dtypes) >= len(ALL_DTYPES) - 2
    assert not any(
        is_internal(each.values[0][name])
        for each in traces
        for name in (*each.graph.inputs, *each.graph.outputs)
    )
    assert all(to_model(from_model(each.case.model)) == each.case.model for each in traces)


def test_what_the_user_lists_is_not_added_to():
    options = Options.checked(["gelu", "FastGelu"], dtypes=["float32"], sizes=["small"]).on(ORT)
    assert options.ops == {"Gelu", "com.microsoft.FastGelu"}
    assert (options.dtypes, options.low_bit, options.large_every) == (DTYPES[:1], (), 0)
    assert Options.checked(exclude_ops=["com.microsoft"]).on(ORT).ops.isdisjoint(OPERATORS)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--sizes", "larg"], "unknown size 'larg'; the nearest is 'large'"),
        (["--sizes", "large", "--ops", "Det"], "--sizes large needs one of these operators"),
        (["--dtypes", "int4"], "int4 only holds quantized values"),
        (["--backend", "onnx-reference", "--ops", "MatMulNBits"], "does not declare the domain"),
    ],
)
def test_a_choice_that_leaves_nothing_is_an_error(tmp_path, flags, words):
    done = fuzz("run", *flags, cwd=tmp_path)
    assert done.returncode == 2 and words in done.stderr


def test_large_cases_are_large_and_decided():
    traces = sample(Options.checked(sizes=["large"]).on(ORT), 40)
    assert np.mean([any(is_large(v.shape) for v in each.values[0].values()) for each in traces]) > 0.6
    assert np.mean([each.case.decided for each in traces]) > 0.95


def test_deep_cases_are_deep_and_decided():
    traces = sample(Options.checked(max_nodes=140), 20)
    assert 110 < max(len(each.graph.operators()) for each in traces) <= 140
    assert np.mean([each.case.decided for each in traces]) > 0.95


def planted(tmp_path, fault, *flags):
    fuzz("run", *flags, "--seed", 1, "--jobs", 1, cwd=tmp_path, faults=fault)
    folders = [tmp_path / "fuzz-out" / each["path"] for each in report(tmp_path / "fuzz-out")["findings"]]
    (folder,) = folders
    if large := next(folder.glob("large.npz"), None):
        shutil.copy(large, tmp_path)
    assert repro_fails(folder, tmp_path, fault)
    return read_finding(folder), folder


def test_a_fault_past_a_size_shrinks_to_that_size_and_its_repro_stands_alone(tmp_path):
    flags = "--sizes", "large", "--ops", "MatMul", "--dtypes", "float32", "--cases", 30
    finding, folder = planted(tmp_path, "last_term_dropped", *flags)
    assert sorted(each.size for each in finding.case.inputs[0].values()) == [513, 513]
    assert finding.pattern.when == [("shape", "large")]
    assert "at a size of 513" in (folder / "issue.md").read_text()
    assert "np.resize(" in (folder / "repro.py").read_text() and not (folder / "large.npz").exists()


def test_a_bfloat16_sum_that_is_truncated_shows(tmp_path):
    flags = "--ops", "Add", "--dtypes", "bfloat16", "--max-nodes", 1, "--opset", 17, "--cases", 30
    finding, _ = planted(tmp_path, "bfloat16_add_truncates", *flags)
    assert finding.pattern.when == [("dtype", "bfloat16")]
    assert all(each.size <= 6 for each in finding.case.inputs[0].values())


def test_swapped_nibbles_shrink_to_one_byte(tmp_path):
    flags = "--ops", "DequantizeLinear", "--dtypes", "float32,int8,int4", "--opset", 21, "--cases", 60
    finding, _ = planted(tmp_path, "nibbles_swapped", *flags)
    assert [each.size for each in finding.case.graph.constants.values() if each.dtype == "int4"] == [2]


def test_a_race_is_a_finding_with_its_rate(tmp_path):
    flags = "--ops", "Add", "--dtypes", "float32", "--sizes", "large", "--opset", 17, "--cases", 6
    finding, folder = planted(tmp_path, "add_races_on_threads", *flags)
    assert not finding.flaky and finding.pattern.config == "threads"
    assert re.search(r"1[34] of 40 further runs failed", (folder / "issue.md").read_text())


def test_any_session_option_can_be_given(tmp_path):
    options = "{execution_mode: ORT_PARALLEL, enable_mem_pattern: false, session.disable_prepacking: 1}"
    build = f"spec: onnxruntime, configs: {{mine: {{level: ORT_ENABLE_ALL, options: {options}}}}}"
    config = f"backend: [{{{build}}}]"
    (tmp_path / "fuzz.yaml").write_text(config)
    flags = "--config", "fuzz.yaml", "--ops", "Relu", "--dtypes", "float32", "--opset", 17, "--cases", 5
    assert fuzz("run", *flags, cwd=tmp_path).returncode == 0
    (tmp_path / "fuzz.yaml").write_text(config.replace("enable_mem", "no_mem"))
    done = fuzz("run", *flags, cwd=tmp_path)
    assert done.returncode == 2 and "no_mem_pattern" in done.stderr
