"""`fuzz check`."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from backends.host.targets import Target
from corpus.errors import UserError
from corpus.program import Program
from fuzz.cli import flags
from fuzz.cli.examining import TIMEOUT, Accepted, Dims, Inputs, input_sets, progress_on, record, uncapped
from fuzz.cli.reporting import beside_run, reporting
from fuzz.findings.blame import blame
from fuzz.findings.confirming import choose_repro
from fuzz.findings.investigation import finding_of, last_verdict, minimizer_for
from fuzz.judging.judge import Judge, Status
from fuzz.judging.program_judge import ProgramJudge
from fuzz.store.ledger import Ledger
from fuzz.user_models import answer, explaining
from fuzz.user_models.checking import Account, Check
from fuzz.user_models.differences import Tolerance
from fuzz.user_models.examination import Examination
from fuzz.user_models.filing import file_finding
from fuzz.user_models.loading import Model, load_model
from fuzz.user_models.modules import ModuleCheck, checked, is_module, user_program
from fuzz.user_models.probe import asking
from fuzz.user_models.sizes import Sizes, combinations
from reports.terminal import Terminal

STYLES = {"passed": "bold green", "failed": "bold red"}


def check(
    model: Annotated[
        str, Argument(help="An .onnx or .onnxtxt file, or FILE.py:FUNCTION for a PyTorch module.")
    ],
    backend: flags.Backends = None,
    inputs: Inputs = None,
    dim: Dims = None,
    timeout: flags.Timeout = TIMEOUT,
    out: flags.Out = flags.OUT,
    baseline: Annotated[
        str | None, Option(metavar="SPEC", help="Also compare with this release or compiler.")
    ] = None,
    tolerance: Accepted = None,
    config: flags.ConfigFile = None,
    command: flags.Command = None,
) -> None:
    """Say whether a model's outputs are right on a compiler, and if not, which node goes wrong first."""
    limit, asked = flags.seconds(timeout, "--timeout"), combinations(dim or ())
    loaded = None if is_module(model) else load_model(Path(model))
    if inputs and not loaded:
        raise UserError("a module's inputs come from its function, so --inputs does not apply")
    if tolerance and not loaded:
        raise UserError("a module is held to the rounding of eager mode, so --tolerance does not apply")
    if command is not None and not loaded:
        raise UserError("--command is for ONNX models, and this is a PyTorch module")
    targets = flags.targets(backend or (None if loaded else ["torch-compile"]), config, command)
    old = uncapped(flags.target(baseline, config)) if baseline else None
    with reporting("check", beside_run(out, "check"), config.published if config else ()) as (
        ledger,
        terminal,
    ):
        for target in map(uncapped, targets):
            with ExitStack() as stack:
                if loaded:
                    judge = stack.enter_context(_judge(target, limit))
                    other = stack.enter_context(_judge(old, limit)) if old else None
                    session, accepted = judge.session, Tolerance.parse(tolerance)
                    status = _check(loaded, inputs, asked, accepted, judge, other, ledger, terminal)
                else:
                    new = stack.enter_context(ProgramJudge(target, limit))
                    before = stack.enter_context(ProgramJudge(old, limit)) if old else None
                    session = new.session
                    status = _check_module(user_program(model), asked, new, before, ledger, terminal)
            record(ledger.report, target.label, session.version, status, model)


def _judge(target: Target, limit: float) -> Judge:
    return Judge.open(replace(target, configs=target.usual_configs), limit)


def _name(judge: Judge | ProgramJudge) -> str:
    return f"{judge.target.label} {judge.session.version}"


def _check_module(
    program: Program,
    asked: Sequence[Sizes],
    judge: ProgramJudge,
    baseline: ProgramJudge | None,
    ledger: Ledger,
    terminal: Terminal,
) -> Status:
    checker = ModuleCheck(program, judge, terminal)
    status = checker.run(asked)
    if checker.failed:
        finding = checked(judge, *checker.failed)
        terminal.say(" ".join(note for topic, note in finding.notes.items() if topic != "origin"))
        folder = file_finding(finding, ledger, judge.target.label)
        terminal.say(f"Written to {folder}, with your file. fuzz reduce shrinks it.")
    if baseline:
        before = ModuleCheck(program, baseline, terminal).run(asked)
        new, old = (
            {"passed": "is right", "failed": "is wrong"}.get(x, "got no verdict") for x in (status, before)
        )
        terminal.say(f"{_name(judge)} {new}, and the baseline, {_name(baseline)}, {old}.", "bold")
    return status


def _check(
    model: Model,
    inputs: Path | None,
    asked: Sequence[Sizes],
    tolerance: Tolerance,
    judge: Judge,
    baseline: Judge | None,
    ledger: Ledger,
    terminal: Terminal,
) -> Status:
    for each in filter(None, (judge, baseline)):
        each.session.start()
    terminal.started(judge.target.label, judge.session.version)
    own, witness = asking(judge, model.graph), asking(baseline, model.graph) if baseline else None
    sets = input_sets(
        model, inputs, asked, (lambda *x: witness(*x) or own(*x)) if witness else own, ledger, terminal
    )
    if not sets:
        return "undecided"
    progress = progress_on(terminal, ledger)
    examination = Examination(judge, model, tolerance, progress, witness)
    result, comparison = examination.run(sets.subjects, sets.asked), list[str]()
    if baseline:
        # The sizes that matter most come first, since only there is each node judged.
        subjects = list(dict.fromkeys([result.trial.subject, *sets.subjects]))
        old = Examination(baseline, model, Tolerance(), progress).run(subjects, 1, with_defaults=False)
        theirs = {each.subject: each.compiled for each in old.trials}
        gaps = (
            examination.differences(theirs.get(each.subject, {}), each.compiled) for each in result.trials
        )
        gap = tolerance.worst(each for found in gaps for each in found)
        comparison += answer.parting(result, old, (_name(judge), _name(baseline)), gap)
    terminal.say(answer.headline(result, tolerance), STYLES.get(result.status, "bold yellow"))
    for line in (
        *comparison,
        *answer.table(result, tolerance),
        *answer.costs(result, judge.backend, tolerance),
        *sets.notes,
        *explaining.details(result.account),
    ):
        terminal.say(line)
    account = result.account
    if account.status == "failed" and account.isolated:
        _file(account, result.check, judge, ledger, terminal)
    elif account.status == "failed" and account.culprit:
        terminal.say("It could not be shown in a small case of its own, so no finding was written.")
    return result.status


def _file(account: Account, checker: Check, judge: Judge, ledger: Ledger, terminal: Terminal) -> None:
    """Write a finding that has as few nodes as possible, but still has the user's own tensors."""
    assert account.isolated
    trace, verdict = account.isolated
    minimizer = minimizer_for(judge, trace, verdict, steady=True)
    minimizer.fewer_nodes()
    trace, verdict = minimizer.best, last_verdict(judge, minimizer, verdict, steady=True)
    finding = finding_of(judge, minimizer, verdict, finished=False)
    if len(trace.graph.operators()) > 1:
        terminal.say(f"It takes these nodes together: {finding.pattern.graph}.")
    if limit := judge.limit_met(trace, finding.failure):
        finding.notes["limit"] = f"This is a limit that the compiler does not enforce: {limit}."
        terminal.say(finding.notes["limit"])
    if finding.explanation:
        terminal.say(finding.explanation)
    if finding.failure.kind != "timeout":
        blame(finding, judge, trace)
        choose_repro(finding, judge)
    if finding.blame:
        terminal.say(f"It goes away without {finding.blame}.")
    if finding.workaround:
        changed = {k: v for k, v in finding.workaround.items() if finding.setup.settings.get(k) != v}
        setting = ", ".join(f"{key}={value!r}" for key, value in changed.items())
        cured = checker.cured_by(finding.workaround)
        terminal.say(f"Workaround, tried on {'the whole model' if cured else 'these nodes only'}: {setting}")
    finding.notes["origin"] = "This case has names and weights of the model that it was cut from."
    folder = file_finding(finding, ledger, judge.target.label)
    terminal.say(f"Written to {folder}, with your names and weights. fuzz reduce takes them out.")
