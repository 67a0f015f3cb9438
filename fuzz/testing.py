"""For people's own test suites."""

import atexit

from hypothesis import currently_in_test_context, reject

from backends.host import targets
from backends.protocol import Backend
from corpus.case import Case
from fuzz.findings.investigation import minimized
from fuzz.findings.titles import title
from fuzz.judging.judge import Judge
from oracles.evaluate import make_trace
from reports import wording
from reports.repro import repro_files

_JUDGES: list[tuple[str | Backend, float, Judge]] = []  # a list, since a `Backend` has no hash


def _judge(backend: str | Backend, timeout: float) -> Judge:
    for *key, judge in _JUDGES:
        if key == [backend, timeout]:
            return judge
    judge = Judge.open(
        targets.of(backend) if isinstance(backend, Backend) else targets.resolve(backend), timeout
    )
    _JUDGES.append((backend, timeout, judge))
    atexit.register(judge.close)
    return judge


def assert_correct(case: Case, backend: str | Backend = "onnxruntime", *, timeout: float = 20) -> None:
    """Raise AssertionError, with a minimized graph and its repro, if the backend gets the case wrong.

    `backend` is a spec, as for `--backend`, or a `Backend`. The compiler runs in a child process that lasts
    from one call to the next. A case that it does not support is no failure: within `@given` it is discarded.
    """
    __tracebackhide__ = True
    judge, trace = _judge(backend, timeout), make_trace(case.graph, case.inputs)
    verdict = judge(trace)
    if verdict.status == "failed":
        finding = minimized(judge, trace, verdict)
        parts = [title(finding), wording.graph_text(finding), wording.side_by_side(finding)]
        raise AssertionError("\n\n".join([*parts, repro_files(finding, parts[0])["repro.py"].decode()]))
    if verdict.status != "passed" and currently_in_test_context():
        reject()
