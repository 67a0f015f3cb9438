"""The public names, as another project's tests use them."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from commands import fuzz as command
from hypothesis import Phase, given, settings

import fuzz
from corpus.errors import UserError

RUNNER = """
import numpy as np


def build(model, factor):
    return lambda inputs: [np.array(inputs[0] * factor)]
"""
NEGATIONS = fuzz.strategies.cases(ops=["Neg"], dtypes=["float32"], opset=17, max_nodes=1)
FEW = settings(deadline=None, database=None, derandomize=True, max_examples=8, phases=[Phase.generate])


def test_a_backend_needs_no_entry_point_and_a_failing_case_is_shown_as_its_graph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("runner.py").write_text(RUNNER)
    right = fuzz.Backend(name="mine", package="mine", runner=Path("runner.py"), configs={"a": {"factor": -1}})

    @FEW
    @given(case=NEGATIONS)
    def check(backend, case):
        if case.graph.inputs and len(case.graph.nodes) == 1:
            fuzz.assert_correct(case, backend)

    check(right)
    with pytest.raises(AssertionError, match="def build") as caught:
        check(replace(right, configs={"a": {"factor": 3}}))
    assert "= Neg (" in "".join(caught.value.__notes__)
    with pytest.raises(UserError, match="an unknown setting 'facter'; mine takes factor"):
        check(replace(right, configs={"a": {"facter": -1}}))


def project(folder, *files):
    for name in files:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("MINE = 1")


def python(folder, code, *options):
    return subprocess.run([sys.executable, *options, "-c", code], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("imports", ["fuzz, backends.npu, reports", "backends.npu, reports, fuzz"])
def test_a_project_may_have_packages_with_the_names_of_ours(tmp_path, imports):
    project(tmp_path, "backends/npu.py", "corpus/__init__.py", "reports.py")
    (tmp_path / "backends" / "runner.py").write_text(RUNNER)
    (tmp_path / "backends" / "__init__.py").write_text("""from pathlib import Path
from fuzz import Backend
WRONG = Backend(name="npu", package="npu", runner=Path("backends/runner.py"), configs={"a": {"factor": 3}})
""")
    code = f"""import {imports}
from hypothesis import find, settings
print(backends.npu.MINE + reports.MINE)
cases = fuzz.strategies.cases(ops=["Neg"], dtypes=["float32"], opset=17, max_nodes=1)
quick = settings(phases=["generate"], derandomize=True)
case = find(cases, lambda each: any(x.any() for x in each.inputs[0].values()), settings=quick)
fuzz.assert_correct(case, backends.WRONG)"""
    done = python(tmp_path, code)
    assert done.stdout == "2\n" and "AssertionError" in done.stderr and "def build" in done.stderr, (
        done.stderr
    )


def test_a_module_with_the_name_of_ours_is_named_with_the_way_round(tmp_path, monkeypatch):
    project(tmp_path, "backends/__init__.py", "backends/registry.py")
    message = python(tmp_path, "import fuzz").stderr.splitlines()[-1]
    assert all(each in message for each in (str(tmp_path / "backends"), "backends.registry", "python -P"))
    assert python(tmp_path, "import fuzz", "-P").returncode == 0
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    done = command("run", "--ops", "Neg", "--cases", 4, "--seed", 1, "--opset", 17, "--jobs", 1, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
