"""The regression tests that stand beside a repro."""

import os
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from real_compilers import session_of, traced
from uv import find_uv_bin

from backends.host.environments import install_arguments
from corpus.failure import Failure
from corpus.pattern import Condition
from fuzz.findings.confirming import offered_setups
from fuzz.findings.investigation import finding_for, pattern_for
from fuzz.judging.judge import Judge, Verdict
from reports.regression import regression_files

X = np.float32([[-1, 2, np.inf], [4, -5, 6]])
# The part of ONNX Runtime's harness that the tests call, with its signatures.
OP_TESTER = """#include <cstdint>
#include <limits>
#include <string>
#include <vector>
#define TEST(suite, name) void suite##_##name()
struct OpTester {
  OpTester(const char*, int);
  template <class T> void AddAttribute(std::string, T);
  template <class T>
  void AddInput(const char*, std::initializer_list<int64_t>, std::initializer_list<T>, bool = false);
  template <class T> void AddOutput(const char*, std::initializer_list<int64_t>, std::initializer_list<T>);
  template <class T> void AddOptionalInputEdge();
  void SetOutputAbsErr(const char*, float);
  void Run();
};
"""


def files_for(judge, trace, conditions=()):
    config = list(judge.target.usual_configs)[-1]
    verdict = Verdict("failed", Failure("error", "run", "it broke", config))
    pattern = pattern_for(judge, trace, (), verdict)
    found = finding_for(judge, trace, verdict, replace(pattern, conditions=frozenset(conditions)))
    return regression_files(replace(found, setup=offered_setups(found, judge)[0]))


@pytest.mark.parametrize("name", ["onnxruntime", "tvm", "torch-eager"])
def test_a_test_in_python_passes_only_if_the_result_is_right(name, tmp_path):
    traces = [traced("(float[2,3] x) => (float[2,3] y) { y = Abs(x) }", {"x": X}) for _ in range(2)]
    traces[1].case.expected[0]["y"].value[0, 0] += 1
    with Judge(session_of(name)) as judge:
        harness = install_arguments(["pytest", "expecttest"])  # which those projects' test suites have
        install = [
            find_uv_bin(),
            "pip",
            "install",
            "-q",
            f"--python={judge.target.python}",
            "--target=harness",
        ]
        subprocess.run([*install, *harness], cwd=tmp_path, check=True)
        # If CI is set, PyTorch's harness takes this for its own CI, and wants to write reports.
        runs, variables = [], {**os.environ, "PYTHONPATH": "harness", "CI": ""}
        for trace in traces:
            files = files_for(judge, trace, [Condition("config", "optimized")])
            (tmp_path / "regression_test.py").write_bytes(files["regression_test.py"])
            command = [judge.target.python, "regression_test.py"]
            runs.append(subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True))
    right, wrong = runs
    assert right.returncode == 0, right.stdout + right.stderr
    assert wrong.returncode == 1 and "AssertionError" in wrong.stdout + wrong.stderr


@pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")
def test_a_test_of_one_kernel_is_valid_cpp():
    pad = """(float[2,3] x) => (float[2,5] y) <int64[2] p = {1, 1}, int64[1] a = {-1}>
        { y = Pad<mode = "edge">(x, p, "", a) }"""
    lowest = "(int64[2] x, int64 z) => (bool[2] y) { y = Less(x, z) }"
    traces = [
        traced(pad, {"x": X}),
        traced(lowest, {"x": np.int64([-(2**63), 1]), "z": np.array(0)}),
        traced("(float[0] x) => (float[0] y) { y = Elu<alpha = 2.0>(x) }", {"x": X[0, :0]}),
        traced("(double[1] x) => (double[1] y) { y = Exp(x) }", {"x": np.ones(1)}),
    ]
    with Judge(session_of("onnxruntime")) as judge:
        tests = [files_for(judge, each)["regression_test.cc"].decode() for each in traces]
    assert 'test.AddInput<int64_t>("p", {2}, {1, 1}, true /* is_initializer */);' in tests[0]
    command = ["c++", "-std=c++17", "-fsyntax-only", "-Werror", "-xc++", "-"]
    done = subprocess.run(command, input="".join([OP_TESTER, *tests]), capture_output=True, text=True)
    assert not done.returncode, done.stderr
