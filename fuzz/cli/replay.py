"""`fuzz replay`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from corpus.files import BUNDLED
from corpus.report import Fixed, Tally
from fuzz.cli import flags
from fuzz.cli.reporting import beside_run, reporting
from fuzz.findings import programs as findings
from fuzz.findings.doubts import keep_doubt
from fuzz.findings.investigation import investigate, minimized
from fuzz.judging.judge import Judge, Verdict
from fuzz.judging.program_judge import ProgramJudge
from fuzz.store.ledger import Ledger
from fuzz.store.saved import (
    Saved,
    case_folders,
    load,
    passes,
    reading_of,
    refiled,
    refiled_program,
    smallest_of,
)
from reports.terminal import Terminal
from reports.wording import gist

_STYLES = {"failed": "red", "fixed": "green"}


def replay(
    paths: Annotated[
        list[Path] | None, Argument(help="Cases, findings or run folders. [default: the bundled corpus]")
    ] = None,
    backend: flags.Backends = None,
    timeout: flags.Timeout = flags.TIMEOUT,
    out: flags.Out = flags.OUT,
    config: flags.ConfigFile = None,
    command: flags.Command = None,
) -> None:
    """Run saved cases again: which still fail, and which are fixed.

    Without --backend, a finding runs on the backend that it was found on, as installed today.
    """
    cases = [load(folder) for folder in case_folders(paths or [BUNDLED])]
    limit = flags.seconds(timeout, "--timeout")
    is_chosen = bool(backend) or command is not None
    targets = flags.targets(
        backend if is_chosen else sorted({_home(saved) for saved in cases}), config, command
    )
    published = config.published if config else ()
    with reporting("replay", beside_run(out, "replay"), published) as (ledger, terminal):
        for target in targets:
            own = [saved for saved in cases if is_chosen or _home(saved) == target.backend.name]
            programs = [saved for saved in own if saved.program and target.backend.programs]
            graphs = [saved for saved in own if not saved.program]
            if graphs or not programs:
                with Judge.open(target, limit) as judge:
                    _start(judge, ledger, terminal)
                    for saved in graphs:
                        with reading_of(saved.finding):
                            _replay(saved, judge, ledger, terminal)
            if programs:
                with ProgramJudge(target, limit) as program_judge:
                    _start(program_judge, ledger, terminal)
                    for saved in programs:
                        _replay_program(saved, program_judge, ledger, terminal)


def _start(judge: Judge | ProgramJudge, ledger: Ledger, terminal: Terminal) -> None:
    judge.session.start()
    if judge.target.label not in ledger.report.backends:
        ledger.report.backends[judge.target.label] = Tally(judge.session.version)
        terminal.started(judge.target.label, judge.session.version)


def _home(saved: Saved) -> str:
    if saved.stated:
        return saved.stated.bug.pattern.backend
    return "torch-compile" if saved.program else "onnxruntime"


def _is_fixed(saved: Saved, verdict: Verdict) -> bool:
    """A kept bug does not say in which configuration it failed, so it must pass in all."""
    if saved.finding:
        return passes(saved.finding, verdict)
    return {verdict.status, *verdict.configs.values()} == {"passed"}


def _replay(saved: Saved, judge: Judge, ledger: Ledger, terminal: Terminal) -> None:
    label, smallest = judge.target.label, smallest_of(saved)
    verdict = judge(smallest.trace) if smallest.trace else None
    if smallest is not saved and verdict and verdict.status != "failed":
        verdict = judge(saved.trace) if saved.trace else None  # a fix must cure both forms
    else:
        saved = smallest
    status: str = verdict.status if verdict else "undecided"
    ledger.report.backends[label].count(status)
    if saved.trace and verdict and status == "failed":
        earlier = saved.stated and refiled(saved.stated, judge, saved.trace, verdict)
        finding = earlier or minimized(judge, saved.trace, verdict)
        investigate(finding, judge)
        if saved.finding and (earlier or saved.finding.ordinary):
            keep_doubt(saved.finding, finding)
        ledger.add(finding, label)
        ledger.count(finding.id, label)
    elif verdict and saved.stated and _home(saved) == judge.backend.name and _is_fixed(saved, verdict):
        ledger.report.fixed.append(Fixed(saved.stated.id, _home(saved), judge.session.version, label=label))
        status = "fixed"
    _say(
        saved,
        status,
        gist(verdict.failure.message) if verdict and verdict.failure else saved.reason,
        terminal,
    )


def _replay_program(saved: Saved, judge: ProgramJudge, ledger: Ledger, terminal: Terminal) -> None:
    assert saved.program
    label, program = judge.target.label, saved.program
    stated = saved.stated if _home(saved) == judge.backend.name else None
    judge.session.renew()
    verdict = judge(program, stated.bug.pattern.config) if stated else judge.everywhere(program)
    status: str = verdict.status
    ledger.report.backends[label].count(status)
    if status == "failed":
        finding = (stated and refiled_program(stated, judge, program, verdict)) or findings.minimized(
            judge, program, verdict
        )
        findings.investigate(finding, judge)
        ledger.add(finding, label)
        ledger.count(finding.id, label)
    elif status == "passed" and stated and not (saved.finding and saved.finding.flaky):
        ledger.report.fixed.append(Fixed(stated.id, judge.backend.name, judge.session.version, label=label))
        status = "fixed"
    _say(saved, status, gist(verdict.failure.message if verdict.failure else verdict.reason), terminal)


def _say(saved: Saved, status: str, detail: str, terminal: Terminal) -> None:
    line = f"  {status:12}{saved.folder.name}"
    terminal.say(f"{line}: {detail}" if detail else line, _STYLES.get(status, ""))
