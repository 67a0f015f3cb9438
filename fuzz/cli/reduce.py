"""`fuzz reduce`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from backends.command import BY_EXIT_STATUS
from backends.command import NAME as COMMAND
from backends.host.commands import command_target
from backends.host.targets import Target
from corpus.errors import UserError
from corpus.files import PROGRAM, is_case
from corpus.finding import Finding
from corpus.program import Program
from fuzz.cli import flags
from fuzz.cli.config import Config
from fuzz.cli.examining import (
    TIMEOUT,
    Accepted,
    Dims,
    Inputs,
    InputSets,
    input_sets,
    progress_on,
    record,
    uncapped,
)
from fuzz.cli.reporting import beside_run, reporting
from fuzz.findings.investigation import investigate
from fuzz.graphs.cut import Draft
from fuzz.judging.judge import Judge, Status
from fuzz.judging.program_judge import ProgramJudge
from fuzz.store.ledger import Ledger
from fuzz.store.saved import Saved, load
from fuzz.user_models import answer, explaining
from fuzz.user_models.differences import Tolerance
from fuzz.user_models.examination import Examination
from fuzz.user_models.filing import file_finding
from fuzz.user_models.loading import Model, load_model
from fuzz.user_models.locating import FailingCase
from fuzz.user_models.modules import ModuleCheck, is_module, reduced, user_program
from fuzz.user_models.probe import Probe, asking
from fuzz.user_models.reducing import BEST, Reduction
from fuzz.user_models.sizes import Sizes, combinations
from reports.terminal import Terminal
from reports.wording import counted


def reduce(
    model: Annotated[Path, Argument(help="An ONNX file, FILE.py:FUNCTION, or the folder of a finding.")],
    backend: flags.Backends = None,
    command: Annotated[
        str | None,
        Option(
            metavar='"CMD {model}"',
            help="In place of a backend. Without {outputs}, a non-zero exit means that it still fails.",
        ),
    ] = None,
    inputs: Inputs = None,
    dim: Dims = None,
    time: Annotated[
        str | None, Option(metavar="DURATION", help="Then write what there is. [default: no limit]")
    ] = None,
    timeout: flags.Timeout = TIMEOUT,
    out: flags.Out = flags.OUT,
    tolerance: Accepted = None,
    config: flags.ConfigFile = None,
) -> None:
    """Shrink a failing model to a finding of a few nodes, without its weights and names."""
    limit, asked = flags.seconds(timeout, "--timeout"), combinations(dim or ())
    published = config.published if config else frozenset()
    budget = flags.seconds(time, "--time") if time else float("inf")
    if model.is_dir() and not is_case(model):
        raise UserError(f"{model} is not a finding: it has no model.onnx")
    saved = load(model) if model.is_dir() else None
    if is_module(str(model)) or (saved and saved.program):
        if command is not None or inputs:
            raise UserError("--command and --inputs are for ONNX models, and this is a PyTorch module")
        program = user_program(str(model / PROGRAM if saved else model))
        target = _target(
            backend or (None if saved and saved.finding else ["torch-compile"]), None, saved, config
        )
        return _reduce_module(
            program, ProgramJudge(target, limit), asked, budget, beside_run(out, "reduce"), published
        )
    files = (model / "model.onnxtxt", model / "model.onnx") if saved else ()
    # A generated finding has no weights or names to remove, and may have types that a user's model may not.
    is_generated = saved and saved.finding and saved.trace and "origin" not in saved.finding.notes
    loaded = None if is_generated else load_model(next((each for each in files if each.exists()), model))
    if saved and not inputs and not dim and (model / "inputs.npz").exists():
        inputs = model / "inputs.npz"
    target = _target(backend, command, saved, config)
    if saved and saved.finding and saved.finding.ordinary:
        raise UserError(f"{model} is about a result that the spec leaves open, and is minimal already")
    out = beside_run(out, "reduce")
    with reporting("reduce", out, published) as (ledger, terminal), Judge.open(target, limit) as judge:
        reduction = Reduction(judge, out, lambda: ledger.seconds > budget, progress_on(terminal, ledger))
        status: Status = "undecided"
        try:
            _start(judge, terminal)
            terminal.say(f"The best so far is kept in {out / BEST}")
            start: FailingCase | None = None
            if saved and saved.finding and saved.trace:
                judge.ignores_limits = "limit" in saved.finding.notes
                verdict = judge(saved.trace)
                status, start = verdict.status, (saved.trace, verdict)
            elif loaded and (
                sets := input_sets(loaded, inputs, asked, asking(judge, loaded.graph), ledger, terminal)
            ):
                examination = Examination(
                    judge, loaded, Tolerance.parse(tolerance), progress_on(terminal, ledger)
                )
                status, start = _first_case(loaded, sets, examination, judge, reduction, terminal)
            if status != "failed":
                reason = "it does not fail" if status == "passed" else "no verdict"
                terminal.say(f"Nothing to reduce: {reason}.")
            elif start:
                finding = reduction.finding(*start, loaded.graph if loaded else None)
                _finish(finding, judge, reduction, ledger, terminal)
            else:
                terminal.say("It fails, but no part of it could be made to fail on its own.", "bold red")
        except KeyboardInterrupt:
            reduction.interrupted = True
        ledger.report.interrupted = reduction.interrupted
        record(ledger.report, target.label, judge.session.version, status, model)


def _reduce_module(
    program: Program,
    judge: ProgramJudge,
    asked: list[Sizes],
    budget: float,
    out: Path,
    published: frozenset[str],
) -> None:
    with reporting("reduce", out, published) as (ledger, terminal), judge:
        judge.session.start()
        checker = ModuleCheck(program, judge, terminal)
        status = checker.run(asked, until_failure=True)
        if checker.failed:
            finding = reduced(judge, *checker.failed, lambda: ledger.seconds > budget)
            folder = file_finding(finding, ledger, judge.target.label)
            terminal.finding(ledger.report.findings[-1], finding, ledger.out)
            result = (
                f"{counted(len(finding.case.statements), 'statement')}, after {counted(judge.runs, 'run')}"
            )
            terminal.say(
                f"{'Reduced to' if finding.minimized else 'Not yet minimal:'} {result}: {folder}", "bold"
            )
        record(ledger.report, judge.target.label, judge.session.version, status, program.path)


def _target(
    specs: list[str] | None, command: str | None, saved: Saved | None, config: Config | None
) -> Target:
    """Choose the backend. A program or interpreter is never run just because a finding names it."""
    if len(specs or ()) + (command is not None) > 1:
        raise UserError("fuzz reduce takes one --backend or one --command")
    if command is not None:
        return command_target(command, by_exit_status=True)
    if not specs and saved and saved.finding:
        name, setup = saved.finding.pattern.backend, saved.finding.setup
        if name == COMMAND:
            raise UserError("this finding came from --command; give that again")
        specs = [setup.spec if setup.spec.startswith(f"{name}==") else name]
    return uncapped(flags.targets(specs, config)[0])


def _start(judge: Judge, terminal: Terminal) -> None:
    """A command gets no warm-up, since it may rightly reject the trivial model that is used for it."""
    is_command = judge.backend is BY_EXIT_STATUS
    judge.session.start(warm_up=not is_command)
    if not is_command:
        terminal.started(judge.target.label, judge.session.version)


def _first_case(
    model: Model,
    sets: InputSets,
    examination: Examination,
    judge: Judge,
    reduction: Reduction,
    terminal: Terminal,
) -> tuple[Status, FailingCase | None]:
    for note in sets.notes:
        terminal.say(note)
    if judge.backend is BY_EXIT_STATUS:
        subject = sets.subjects[0]
        probe = Probe(judge, subject, *next(iter(judge.target.configs.items())))
        failure = probe(Draft(subject.graph, [subject.feed]), model.written, outputs=False).failure
        return ("failed", reduction.by_error(subject, failure, None)) if failure else ("passed", None)
    result = examination.run(sets.subjects, sets.asked, with_defaults=False)
    account, subject = result.account, result.trial.subject
    terminal.say(answer.headline(result, examination.tolerance))
    if account.status != "failed" or not account.failure:
        for line in explaining.details(account):
            terminal.say(line)
        return result.status, None
    if account.isolated or account.failure.is_wrong_result:
        return "failed", account.isolated
    return "failed", reduction.by_error(subject, account.failure, account.culprit)


def _finish(finding: Finding, judge: Judge, reduction: Reduction, ledger: Ledger, terminal: Terminal) -> None:
    if not reduction.interrupted and finding.case.compared:
        # Someone who reduces a model of their own wants its failure, and no other form of it.
        investigate(finding, judge, worsen="origin" not in finding.notes)
    folder = file_finding(finding, ledger, judge.target.label)
    reduction.discard()
    terminal.finding(ledger.report.findings[-1], finding, ledger.out)
    for note in finding.notes.values():
        terminal.say(note)
    nodes, size = counted(len(finding.case.graph.operators()), "node"), (folder / "model.onnx").stat().st_size
    result = f"{nodes} and {size:,} bytes, after {counted(judge.runs, 'run')} in {ledger.seconds:.0f}s"
    terminal.say(f"{'Reduced to' if finding.minimized else 'Not yet minimal:'} {result}: {folder}", "bold")
