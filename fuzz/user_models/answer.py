"""Say whether a model's outputs are right and by how much they differ, alone or beside a baseline."""

from collections.abc import Iterator

from backends.protocol import Backend
from corpus.failure import Failure
from fuzz.user_models import explaining
from fuzz.user_models.differences import Difference, Tolerance
from fuzz.user_models.examination import DEFAULTS, Result, Trial
from fuzz.user_models.explaining import named
from fuzz.user_models.sizes import sizes_of, words
from reports.wording import gist


def _label(trial: Trial) -> str:
    return words(sizes_of(trial.subject))


def _at(result: Result) -> str:
    return f" at {_label(result.trial)}" if len(result.trials) > 1 and _label(result.trial) else ""


def headline(result: Result, tolerance: Tolerance) -> str:
    account, trial = result.account, result.trial
    if result.excess:
        worst = tolerance.worst(trial.found[result.excess])
        how = (
            "with the compiler's defaults"
            if result.excess == DEFAULTS
            else f"in the configuration {result.excess}"
        )
        what = f"the output {worst}{_at(result)}, and the tolerance is {tolerance}"
        if trial.runs[result.excess].failure:
            what = f"the model does not run{_at(result)}"
        return f"FAILED: {how}, {what}." + (
            f" The first tensor past it comes from {named(result.onset)}." if result.onset else ""
        )
    if account.failure:
        seen, worst = trial.runs.get(account.failure.config), tolerance.worst(trial.exact)
        outputs = (
            f"the output {worst}" if worst and worst.amount else "the outputs are right" if worst else ""
        )
        outputs = "the model does not run" if seen and seen.failure else outputs
        is_general = account.failure.stage != "run"
        return explaining.headline(account, outputs if is_general or not outputs else outputs + _at(result))
    found = [each for trial in result.trials for each in trial.exact]
    if not (worst := tolerance.worst(found)):
        return explaining.headline(account)
    if not tolerance.accepts(found):
        cause = "no node is wrong, but through rounding or what the spec leaves open, " * (
            result.status == "passed"
        )
        return explaining.headline(account, f"{cause}the output {worst}")
    figure = f"to within {max(each.amount for each in found):.2g}" if worst.amount else "exactly"
    if result.status != "passed":
        return explaining.headline(account, f"if those are right, so are the outputs, {figure}")
    return explaining.headline(account, f"the outputs are right{' ' if worst.amount else ', '}{figure}")


def _cell(trial: Trial, config: str, tolerance: Tolerance) -> str:
    if trial.runs[config].failure:
        return "refused" if trial.runs[config].refused else "error"
    worst = tolerance.worst(trial.found[config])
    return "not compared" if not worst else "wrong" if worst.flaw else f"{worst.amount:.2g}"


def table(result: Result, tolerance: Tolerance) -> Iterator[str]:
    """The largest difference from the reference, for each input set and configuration."""
    configs = list(result.trials[0].runs)
    if not any(found for trial in result.trials for found in trial.found.values()):
        return
    rows = [["difference from the reference", *configs]]
    for index, trial in enumerate(result.trials):
        label = _label(trial) or ("with padded masks" if index else "these inputs")
        rows.append([label, *(_cell(trial, config, tolerance) for config in configs)])
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        yield "    " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip()
    for trial in result.refused:
        failure = next(iter(trial.runs.values())).failure
        assert failure
        yield f"The compiler refuses the model at {_label(trial)}: {gist(failure.message, 160)}"


def costs(result: Result, backend: Backend, tolerance: Tolerance) -> Iterator[str]:
    shipped = result.trial.runs.get(DEFAULTS)
    if shipped and shipped.failure:
        yield f"{DEFAULTS}: {gist(shipped.failure.message, 400)}"
    for name, cost in result.costs.items():
        if cost:
            effect = f"It fails: {gist(cost.message)}" if isinstance(cost, Failure) else _moved(cost)
            yield f"By default, {name} {backend.lossy[name]}. {effect}"
    if result.costs and not result.excess:
        is_free = not any(result.costs.values())
        yield (
            "No lossy default costs any accuracy here."
            if is_free
            else f"That is within the tolerance of {tolerance}."
        )


def _moved(cost: Difference) -> str:
    return f"With it, {cost}." if cost.flaw else f"That moves {cost.output!r} by up to {cost.size}."


def parting(new: Result, old: Result, names: tuple[str, str], gap: Difference | None) -> Iterator[str]:
    """Where a compiler and its baseline part, and which of them is wrong. `gap` is between their outputs."""
    ours, theirs = names[0], f"the baseline, {names[1]},"
    if gap:
        yield f"Against {theirs} " + (f"the output {gap}." if gap.amount else "the outputs are the same.")
    wrong, was_wrong = (
        each.account.culprit if each.account.status == "failed" else None for each in (new, old)
    )
    if wrong and was_wrong and wrong.outputs == was_wrong.outputs:
        yield f"Both are wrong at {named(wrong)}, so that is no regression."
        return
    # Each input set has its own nodes for the branches that it takes, so nodes are matched by their results.
    order = {node.outputs: index for index, node in enumerate(new.account.subject.graph.nodes)}
    if was_wrong and (not wrong or order.get(was_wrong.outputs, 0) < order[wrong.outputs]):
        verdict = "is right" if new.status == "passed" or wrong else "is not shown to be wrong"
        yield f"They part at {named(was_wrong)}: {theirs} is wrong, and {ours} {verdict} there."
    elif (
        wrong
        and wrong in new.account.subject.unjudged
        and new.account.failure
        and new.account.failure.is_wrong_result
    ):
        yield f"They part at {named(wrong)}. No reference has that operator, so {ours} is taken to be wrong."
    elif wrong:
        right = {node.outputs for judged in old.account.judged.values() for node in judged}
        verdict = "is right" if wrong.outputs in right else "got no verdict"
        yield f"They part at {named(wrong)}: {ours} is wrong, and {theirs} {verdict} there."
    elif old.status in ("failed", "unsupported"):
        yield f"On {theirs} the answer is: {headline(old, Tolerance())}"
