"""What `fuzz check` and `fuzz reduce` share: their flags, and the input sets of a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from typer import Option

from backends.host.targets import Target
from corpus.errors import UserError
from corpus.graph import TensorType
from corpus.report import Report, Tally
from fuzz.judging.judge import Status
from fuzz.store.ledger import Ledger
from fuzz.user_models import explaining
from fuzz.user_models.differences import Tolerance
from fuzz.user_models.inputs import given, made_up
from fuzz.user_models.loading import Model
from fuzz.user_models.sizes import Sizes, Spread, words
from fuzz.user_models.subject import ModelFault, Opaque, Subject, first_sound
from reports.terminal import Terminal

TIMEOUT = "5m"
Inputs = Annotated[
    Path | None, Option(metavar="FILE.npz", help="Or a test_data_set_0 folder. [default: made-up inputs]")
]
Dims = Annotated[
    list[str] | None,
    Option(
        "--dim", metavar="NAME=SIZE,SIZE", help="Size a named dimension. [default: 1, small, odd and large]"
    ),
]


def _tolerance(text: str | None) -> str | None:
    """Checked in a callback, so that a wrong one in a config file is reported with its line."""
    Tolerance.parse(text)
    return text


Accepted = Annotated[
    str | None,
    Option(
        metavar="0.01|2%",
        callback=_tolerance,
        help=f"The difference in outputs that you accept. [default: {Tolerance()}, for lossy defaults]",
    ),
]


@dataclass
class InputSets:
    """The first `asked` subjects have the user's inputs or sizes. `notes` say what was made up."""

    subjects: list[Subject]
    asked: int
    notes: list[str] = field(default_factory=list)


def input_sets(
    model: Model,
    inputs: Path | None,
    asked: Sequence[Sizes],
    opaque: Opaque,
    ledger: Ledger,
    terminal: Terminal,
) -> InputSets | None:
    """Evaluate the model on the reference. Return None if the spec leaves its behaviour undefined."""
    if inputs and asked[0]:
        raise UserError("--dim sizes made-up inputs, so it does not go with --inputs")
    graph, progress, subjects = model.graph, progress_on(terminal, ledger), list[Subject]()
    for sizes in asked:
        at = f" at {words(sizes)}" if sizes else ""
        progress(f"computing the reference{at}")
        feeds = iter([given(graph, inputs)]) if inputs else made_up(graph, sizes, padded=bool(subjects))
        try:
            subjects.append(first_sound(graph, feeds, opaque))
        except ModelFault as fault:
            terminal.say(explaining.surroundings(fault.subject, fault.node))
            hint = (
                ""
                if inputs or not graph.inputs
                else f" The inputs were made up{at}; --inputs gives real ones."
            )
            reason = f"at {explaining.named(fault.node)}: {fault}.{hint}"
            if fault.invalid:
                raise UserError(f"the model itself is invalid on these inputs, {reason}") from fault
            terminal.say(f"No verdict: the model itself is at fault, {reason}", "bold yellow")
            return None
    sets = InputSets(subjects, len(subjects))
    if not inputs and graph.inputs:
        shapes = [f"{name}: {TensorType.of(array)}" for name, array in subjects[0].feed.items()]
        more = f", and {len(shapes) - 4} more" if len(shapes) > 5 else ""
        sets.notes.append(f"Made-up inputs: {', '.join(shapes[: 4 if more else 5])}{more}")
        spread = Spread(model, subjects[0], opaque, progress)
        sets.subjects += spread.subjects(asked)
        if spread.left_out:
            sets.notes.append(f"The model is not defined at {'; '.join(map(words, spread.left_out))}.")
    return sets


def record(report: Report, label: str, version: str, status: Status, model: object) -> None:
    """Count the verdict on a user's model. A failure is red even if no finding could be made of it."""
    report.backends.setdefault(label, Tally(version)).count(status)
    if status == "failed" and not any(each.is_new and label in each.seen_on for each in report.findings):
        report.failures.append(f"{model} fails on {label}.")


def uncapped(target: Target) -> Target:
    """Lift the memory limit, which is meant for generated cases. A real model may need more."""
    return replace(target, memory=None)


def progress_on(terminal: Terminal, ledger: Ledger) -> Callable[[str], None]:
    return lambda text: terminal.status(f"{ledger.seconds:.0f}s: {text}", ledger.seconds)
