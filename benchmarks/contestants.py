"""One run of `fuzz run` or of NNSmith on cores of its own, and what it cost. Linux only."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import onnx
import psutil
from clock import spent

from backends.host.environments import interpreter
from backends.host.process import NO_TELEMETRY, ONE_THREAD
from backends.protocol import Backend
from corpus.errors import UserError
from corpus.proto import from_model
from fuzz.graphs.cut import Draft
from fuzz.store.runs import read_run
from oracles.evaluate import Trace, make_trace

OLD = "onnxruntime==1.20.1"
_NNSMITH = Backend(
    name="nnsmith",
    package="nnsmith",
    requirements=("nnsmith[onnx]", "torch", "setuptools", OLD),
    runner=Path(__file__).with_name("run_nnsmith.py"),
)


@dataclass
class Run:
    """`reports` has the time of each report and its case, which is None if the reference cannot judge it."""

    seconds: float = 0.0
    cpu: float = 0.0
    cpu_in_compiler: float = 0.0
    worker_memory: int = 0
    cases: int = 0
    reports: list[tuple[float, Trace | None]] = field(default_factory=list)

    @property
    def rate(self) -> float:
        return self.cases / self.seconds


def _watch(command: Sequence[str], out: Path, cores: Collection[int], variables: Mapping[str, str]) -> Run:
    """The compiler is all that runs below a worker: the runner, its tools and the repro scripts."""
    out.mkdir(parents=True, exist_ok=True)
    run, began, before = Run(), time.monotonic(), 0.0
    own: dict[int, float] = {}
    with (out / "log.txt").open("a") as log:
        top = psutil.Popen(
            ["taskset", "--cpu-list", ",".join(map(str, cores)), *command],
            stdout=log,
            stderr=log,
            cwd=out,
            env={**os.environ, **ONE_THREAD, **NO_TELEMETRY, **variables},
        )
    while top.returncode is None:
        with suppress(psutil.Error):
            total = sum(map(spent, [top, *top.children(recursive=True)]))
            run.cpu, before = run.cpu + max(total - before, 0), total  # a killed orphan takes its time along
            for each in [top, *top.children()]:
                own[each.pid] = max(spent(each, reaped=False), own.get(each.pid, 0))
                run.worker_memory = max(run.worker_memory, each.memory_info().rss if each != top else 0)
        with suppress(psutil.TimeoutExpired):
            top.wait(0.5)
    run.seconds, run.cpu_in_compiler = time.monotonic() - began, run.cpu - sum(own.values())
    return run


def fuzz(out: Path, cores: Collection[int], flags: str, variables: Mapping[str, str] = {}) -> Run:
    command = [str(Path(sys.executable).with_name("fuzz")), "run", "--out=.", f"--jobs={len(cores)}"]
    run = _watch([*command, *flags.split()], out, cores, variables)
    report, findings = read_run(out)
    run.cases = sum(tally.passed + tally.failed for tally in report.backends.values())
    run.reports = [
        (entry.seconds, make_trace(each.case.graph, each.case.inputs))
        for entry, each in zip(report.findings, findings)
    ]
    return run


def nnsmith(out: Path, core: int, seconds: int, seed: int, variables: Mapping[str, str] = {}) -> Run:
    """Its clock starts at its first case, so its start is free. If it dies, it is started again."""
    run, python = Run(), interpreter(_NNSMITH, "0.1.0")
    while (left := round(seconds - run.seconds)) > seconds / 20:
        part, seed = out / f"{run.cases}", seed + 1000
        options = "model.type=onnx backend.type=onnxruntime fuzz.root=bugs"
        options += f" fuzz.time={left}s fuzz.seed={seed}"
        _watch([python, str(_NNSMITH.runner), *options.split()], part, [core], variables)
        if not (part / "cases.txt").exists():
            raise UserError(f"NNSmith did not start; see {part / 'log.txt'}")
        lines = [list(map(float, line.split())) for line in (part / "cases.txt").read_text().splitlines()]
        (_, probing, began), (_, inside, ended) = lines[0], lines[-1]
        run.reports += [(run.seconds + at - began, case) for at, case in _reports(part / "bugs")]
        run.cases += len(lines)
        run.seconds += ended - began
        run.cpu_in_compiler += inside - probing
    run.cpu = run.seconds
    return run


def nnsmith_nodes(out: Path) -> list[int]:
    return [
        int(line.split()[0]) for each in out.glob("*/cases.txt") for line in each.read_text().splitlines()
    ]


def _reports(folder: Path) -> Iterator[tuple[float, Trace | None]]:
    for path in sorted(folder.glob("*/model.onnx"), key=lambda each: each.stat().st_mtime):
        feed = pickle.loads(path.with_name("oracle.pkl").read_bytes())["input"]
        yield path.stat().st_mtime, Draft(from_model(onnx.load(path)), [feed]).traced()


def first_case(out: Path) -> float:
    """Seconds from the command until its compiler is warm and takes the first case."""
    command = [str(Path(sys.executable).with_name("fuzz")), "run", "--cases=1", "--jobs=1", f"--out={out}"]
    began = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        times = [time.monotonic() - began for line in process.stdout or () if line.startswith("Testing")]
    return times[0]
