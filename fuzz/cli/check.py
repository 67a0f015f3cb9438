"""`fuzz check`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from backends.host.targets import Target
from corpus.errors import UserError
from corpus.graph import TensorType
from corpus.program import Program
from corpus.report import Report, Tally
from fuzz.cli import flags
from fuzz.cli.reporting import beside_run, reporting
from fuzz.findings.blame import blame
from fuzz.findings.investigation import finding_of, last_verdict, minimizer_for
from fuzz.judging.judge import Judge, Status
from fuzz.judging.program_judge import ProgramJudge
from fuzz.store.ledger import Ledger
from fuzz.user_models import explaining
from fuzz.user_models.checking import Account, Check
from fuzz.user_models.filing import file_finding
from fuzz.user_models.inputs import given, made_up, parse_dims
from fuzz.user_models.loading import Model, load_model
from fuzz.user_models.modules import ModuleCheck, checked, is_module, user_program
from fuzz.user_models.probe import asking
from fuzz.user_models.subject import ModelFault, Subject, first_sound
from reports.terminal import Terminal

TIMEOUT = "5m"
Inputs = Annotated[
    Path | None, Option(metavar="FILE.npz", help="Or a test_data_set_0 folder. [default: made-up inputs]")
]
Dims = Annotated[list[str] | None, Option("--dim", metavar="NAME=SIZE", help="Size a named dimension.")]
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
) -> None:
    """Say whether a model is compiled rightly, and if not, which node goes wrong first."""
    limit, dims = flags.seconds(timeout, "--timeout"), parse_dims(dim or ())
    loaded = None if is_module(model) else load_model(Path(model))
    if inputs and not loaded:
        raise UserError("a module's inputs come from its function, so --inputs does not apply")
    targets = uncapped(flags.targets(backend or ["onnxruntime" if loaded else "torch-compile"]))
    with reporting("check", beside_run(out, "check")) as (ledger, terminal):
        for target in targets:
            if loaded:
                with Judge.open(replace(target, configs=target.usual_configs), limit) as judge:
                    session, status = judge.session, _check(loaded, inputs, dims, judge, ledger, terminal)
            else:
                with ProgramJudge(target, limit) as program_judge:
                    session = program_judge.session
                    status = _check_module(user_program(model), dims, program_judge, ledger, terminal)
            record(ledger.report, target.label, session.version, status, model)


def record(report: Report, label: str, version: str, status: Status, model: object) -> None:
    """Count the verdict on a user's model. A failure is red even if no finding could be made of it."""
    report.backends.setdefault(label, Tally(version)).count(status)
    if status == "failed" and not any(each.is_new and label in each.seen_on for each in report.findings):
        report.failures.append(f"{model} fails on {label}.")


def uncapped(targets: Sequence[Target]) -> list[Target]:
    """Lift the memory limit, which is meant for generated cases. A real model may need more."""
    return [replace(target, memory=None) for target in targets]


def progress_on(terminal: Terminal, ledger: Ledger) -> Callable[[str], None]:
    return lambda text: terminal.status(f"{ledger.seconds:.0f}s: {text}", ledger.seconds)


def subject_of(
    model: Model, inputs: Path | None, dims: dict[str, int], judge: Judge, terminal: Terminal
) -> Subject | None:
    """Evaluate the model on the reference. Return None if the spec leaves its behaviour undefined."""
    if inputs and dims:
        raise UserError("--dim sizes made-up inputs, so it does not go with --inputs")
    graph = model.graph
    feeds = iter([given(graph, inputs)]) if inputs else made_up(graph, dims)
    try:
        subject = first_sound(graph, feeds, asking(judge, graph))
    except ModelFault as fault:
        terminal.say(explaining.surroundings(fault.subject, fault.node))
        hint = "" if inputs or not graph.inputs else " The inputs were made up; --inputs gives real ones."
        reason = f"at {explaining.named(fault.node)}: {fault}.{hint}"
        if fault.invalid:
            raise UserError(f"the model itself is invalid on these inputs, {reason}") from fault
        terminal.say(f"No verdict: the model itself is at fault, {reason}", "bold yellow")
        return None
    if not inputs and graph.inputs:
        shapes = ", ".join(f"{name}: {TensorType.of(array)}" for name, array in subject.feed.items())
        terminal.say(f"Made-up inputs: {shapes}")
    return subject


def _check_module(
    program: Program, dims: dict[str, int], judge: ProgramJudge, ledger: Ledger, terminal: Terminal
) -> Status:
    checker = ModuleCheck(program, judge, terminal)
    status = checker.run(dims)
    if checker.failed:
        finding = checked(judge, *checker.failed)
        terminal.say(" ".join(note for topic, note in finding.notes.items() if topic != "origin"))
        folder = file_finding(finding, ledger, judge.target.label)
        terminal.say(f"Written to {folder}, with your file. fuzz reduce shrinks it.")
    return status


def _check(
    model: Model, inputs: Path | None, dims: dict[str, int], judge: Judge, ledger: Ledger, terminal: Terminal
) -> Status:
    judge.session.start()
    terminal.started(judge.target.label, judge.session.version)
    subject = subject_of(model, inputs, dims, judge, terminal)
    if not subject:
        return "undecided"
    checker = Check(judge, subject, model.written, progress_on(terminal, ledger))
    account = checker.run()
    for line in explaining.details(account):
        terminal.say(line)
    if account.status == "failed" and account.isolated:
        _file(account, checker, judge, ledger, terminal)
    elif account.status == "failed" and account.culprit:
        terminal.say("It could not be shown in a small case of its own, so no finding was written.")
    terminal.say(explaining.headline(account), STYLES.get(account.status, "bold yellow"))
    return account.status


def _file(account: Account, checker: Check, judge: Judge, ledger: Ledger, terminal: Terminal) -> None:
    """Write a finding that has as few nodes as possible, but still has the user's own tensors."""
    assert account.isolated
    trace, verdict = account.isolated
    minimizer = minimizer_for(judge, trace, verdict)
    minimizer.fewer_nodes()
    trace, verdict = minimizer.best, last_verdict(judge, minimizer, verdict)
    finding = finding_of(judge, minimizer, verdict, finished=False)
    if len(trace.graph.operators()) > 1:
        terminal.say(f"It takes these nodes together: {finding.pattern.graph}.")
    if finding.explanation:
        terminal.say(finding.explanation)
    if finding.failure.kind != "timeout":
        blame(finding, judge, trace)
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
