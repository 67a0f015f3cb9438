"""For people's own test suites."""

import atexit
from functools import cache

from hypothesis import currently_in_test_context, reject

from backends.targets import resolve
from corpus.case import Case
from fuzz.investigation import minimized
from fuzz.judge import Judge
from oracles.evaluate import trace
from reports import wording
from reports.repro import repro_files


@cache
def _judge(spec: str, timeout: float) -> Judge:
    judge = Judge.open(resolve(spec), timeout)
    atexit.register(judge.close)
    return judge


def assert_correct(case: Case, backend: str = "onnxruntime", *, timeout: float = 20) -> None:
    """Raise AssertionError, with a minimized graph and its repro, if the backend gets the case wrong.

    `backend` is a spec, as for `--backend`. The compiler runs in a child process that lasts from one call
    to the next. A case that it does not support is no failure: within `@given` it is discarded.
    """
    __tracebackhide__ = True
    judge, source = _judge(backend, timeout), trace(case.graph, case.inputs)
    verdict = judge(source)
    if verdict.status == "failed":
        finding = minimized(judge, source, verdict)
        parts = [wording.title(finding), wording.graph_text(finding), wording.side_by_side(finding)]
        raise AssertionError("\n\n".join([*parts, repro_files(finding)["repro.py"].decode()]))
    if verdict.status != "passed" and currently_in_test_context():
        reject()
