"""For people's own test suites."""

import atexit
from collections.abc import Callable
from typing import Any, TypeVar

from hypothesis import currently_in_test_context, reject

from backends.host import targets
from backends.host.targets import Target
from backends.protocol import Backend
from corpus.case import Case
from corpus.finding import Finding
from corpus.program import Program
from fuzz.findings import programs
from fuzz.findings.investigation import minimized
from fuzz.findings.titles import title
from fuzz.judging.judge import Judge
from fuzz.judging.program_judge import ProgramJudge
from oracles.evaluate import make_trace
from reports import wording
from reports.repro import repro_files

AnyJudge = TypeVar("AnyJudge", Judge, ProgramJudge)
_JUDGES: list[tuple[object, str | Backend, float, Any]] = []  # a list, since a `Backend` has no hash


def _judge(make: Callable[[Target, float], AnyJudge], backend: str | Backend, timeout: float) -> AnyJudge:
    for *key, judge in _JUDGES:
        if key == [make, backend, timeout]:
            return judge
    judge = make(targets.of(backend) if isinstance(backend, Backend) else targets.resolve(backend), timeout)
    _JUDGES.append((make, backend, timeout, judge))
    atexit.register(judge.close)
    return judge


def _on_graph(case: Case, judge: Judge) -> tuple[str, Finding | None]:
    verdict = judge(trace := make_trace(case.graph, case.inputs))
    return verdict.status, minimized(judge, trace, verdict) if verdict.status == "failed" else None


def _on_program(program: Program, judge: ProgramJudge) -> tuple[str, Finding | None]:
    verdict = judge.excused(program, judge(program))
    return verdict.status, programs.minimized(judge, program, verdict) if verdict.status == "failed" else None


def assert_correct(
    case: Case | Program, backend: str | Backend | None = None, *, timeout: float = 20
) -> None:
    """Raise AssertionError, with a minimized graph and its repro, if the backend gets the case wrong.

    `backend` is a spec, as for `--backend`, or a `Backend`. The compiler runs in a child process that lasts
    from one call to the next. A case that it does not support is no failure: within `@given` it is discarded.
    The default backend is ONNX Runtime for a graph, and `torch.compile` for a program.
    """
    __tracebackhide__ = True
    if isinstance(case, Program):
        status, finding = _on_program(case, _judge(ProgramJudge, backend or "torch-compile", timeout))
    else:
        status, finding = _on_graph(case, _judge(Judge.open, backend or "onnxruntime", timeout))
    if finding:
        parts = [title(finding), wording.graph_text(finding), wording.side_by_side(finding)]
        raise AssertionError("\n\n".join([*parts, repro_files(finding, parts[0])["repro.py"].decode()]))
    if status != "passed" and currently_in_test_context():
        reject()
