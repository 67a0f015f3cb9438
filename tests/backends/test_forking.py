"""A crash costs a fork of the warm compiler, unless that has threads of its own."""

from dataclasses import replace

import numpy as np
import pytest

from backends.host.session import Session
from backends.host.targets import resolve

RUNNER = """
import os, threading, time
import numpy as np

LOADED_IN, built = os.getpid(), []

def build(model, level):
    if os.environ.get("THREAD"):
        threading.Thread(target=time.sleep, args=[600], daemon=True).start()
    built.append(model)
    if model == b"crash":
        os.abort()
    return lambda inputs: [np.array([LOADED_IN, len(built)])]
"""
WARM_UPS = 2


@pytest.fixture
def session(request, tmp_path):
    (tmp_path / "runner.py").write_text(RUNNER)
    target = resolve("onnxruntime")
    backend = replace(target.backend, runner=tmp_path / "runner.py")
    with Session(replace(target, backend=backend, environment=getattr(request, "param", {})), 60) as opened:
        yield opened


def run(session, model):
    return session.run(model, [{"x": np.zeros(100_000)}], {"level": ""})


@pytest.mark.parametrize(("session", "forks"), [({}, True), ({"THREAD": "1"}, False)], indirect=["session"])
def test_after_a_crash_the_compiler_has_seen_no_case(session, forks):
    loaded_in, _ = run(session, b"fine").outputs[0][0]
    for _ in range(2):
        assert run(session, b"crash").failure.message == "the process died with signal SIGABRT"
        again, models = run(session, b"fine").outputs[0][0]
        assert (again == loaded_in, models) == (forks, WARM_UPS + 1 if forks else 1)
        assert session.forks == forks


def test_a_script_runs_in_a_copy_that_has_seen_no_case_and_leaves_no_trace(session):
    run(session, b"fine")
    fresh = f"import fuzz_runner as r; assert len(r.built) == {WARM_UPS}; r.built.clear()"
    for text, passes in ((fresh, True), ("assert False", False), ("import os; os.abort()", False)):
        assert (session.script_failure("repro.py", {"repro.py": text.encode()}, 60) is None) == passes
        assert run(session, b"fine").outputs[0][0][1] == WARM_UPS + 1


def test_the_log_of_a_script_has_the_cause_of_its_error(session):
    text = b"raise TypeError('outer') from ValueError('the telling words')"
    assert "ValueError: the telling words" in session.script_failure("repro.py", {"repro.py": text}, 60).log
