"""`fuzz run`."""

import os
import re
from contextlib import closing
from dataclasses import replace
from typing import Annotated, Any

from typer import Exit, Option

from backends.targets import Target, resolve
from corpus.errors import UserError
from corpus.report import Report
from fuzz.campaign.coordinator import Coordinator
from fuzz.campaign.messages import Plan
from fuzz.campaign.pool import LocalPool
from fuzz.campaign.schedule import Schedule
from fuzz.cli import flags
from fuzz.ledger import Ledger
from fuzz.strategies.options import MAX_NODES
from fuzz.strategies.source import Source
from reports.terminal import Terminal


def run(
    backend: flags.Backends = None,
    time: Annotated[
        str | None,
        Option(metavar="DURATION", help="Such as 90s, 10m or 6h. [default: 60s, or none with --cases]"),
    ] = None,
    cases: Annotated[int | None, Option(min=1, help="Stop after this many cases, over all shards.")] = None,
    seed: flags.Seed = None,
    jobs: Annotated[
        int | None, Option(min=1, max=1024, help="Parallel workers. [default: one for each core]")
    ] = None,
    timeout: flags.Timeout = flags.TIMEOUT,
    out: flags.Out = flags.OUT,
    ops: flags.Ops = None,
    exclude_ops: flags.ExcludeOps = None,
    dtypes: flags.Dtypes = None,
    opset: flags.Opset = None,
    max_nodes: flags.MaxNodes = MAX_NODES,
    via: Annotated[
        str | None, Option(metavar="SPEC", help="Pass each case through this rewriter first.")
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="SPEC", help="Only what this backend gets right counts as new.")
    ] = None,
    shard: Annotated[str, Option(metavar="I/N", help="Take part I of N, counted from 1.")] = "1/1",
    resume: Annotated[bool, Option("--resume", help="Carry on the run in --out.")] = False,
    pack: Annotated[bool, Option(help="Give slow compilers many cases in one model.")] = True,
) -> None:
    """Fuzz compilers, and write a repro for each bug."""
    options = flags.options(ops, exclude_ops, dtypes, opset, max_nodes)
    budget = flags.seconds(time, "--time") if time else None if cases else 60.0
    part, parts = _shard(shard, seed, resume)
    targets = flags.targets(backend)
    plan = Plan(
        options,
        flags.seed_or_random(seed),
        tuple(targets),
        flags.seconds(timeout, "--timeout"),
        _rewriter(via, targets) if via else None,
        resolve(baseline) if baseline else None,
        pack,
    )
    Source(options, plan.seed)[0]  # refuses options that make no graph
    schedules = {target.label: Schedule(cases, part - 1, parts) for target in targets}
    with (
        Ledger(out, Report(plan.seed, progress={"run": _identity(plan, shard)})) as ledger,
        Terminal() as terminal,
    ):
        if resume and (out / "report.json").exists():
            plan = _resumed(ledger, plan, seed, shard, schedules)
        terminal.say(f"Seed {plan.seed}, writing to {out}")
        with closing(LocalPool(plan, jobs or _cores())) as pool:
            coordinator = Coordinator(pool, ledger, schedules, budget, terminal)
            try:
                coordinator.run()
            finally:
                if ledger.report.cases or ledger.report.findings or ledger.report.interrupted:
                    coordinator.checkpoint(final=True)
        coordinator.checkpoint(final=True)
    terminal.summary(ledger.report, out)
    raise Exit(_status(ledger.report))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _shard(text: str, seed: int | None, resume: bool) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UserError(f"--shard takes I/N with I from 1 to N, such as 2/4, not {text!r}")
    return int(match[1]), int(match[2])


def _rewriter(spec: str, targets: list[Target]) -> Target:
    target = resolve(spec)
    if not target.backend.rewriter:
        raise UserError(f"--via takes a rewriter or an exporter, such as onnxsim, and {spec} is neither")
    return replace(target, label=f"via {spec}") if any(t.label == target.label for t in targets) else target


def _identity(plan: Plan, shard: str) -> dict[str, Any]:
    """What a resumed run must keep, or it would get other cases."""
    options = plan.options
    return {
        "--backend": [target.label for target in plan.targets],
        "--via": plan.via and plan.via.label,
        "--shard": shard,
        "--ops": sorted(options.ops),
        "--dtypes": [dtype.name for dtype in options.dtypes],
        "--opset": options.opset,
        "--max-nodes": options.max_nodes,
    }


def _resumed(
    ledger: Ledger, plan: Plan, seed: int | None, shard: str, schedules: dict[str, Schedule]
) -> Plan:
    ledger.resume()
    report = ledger.report
    if report.seed is None or "run" not in report.progress:
        raise UserError(f"{ledger.out} was not written by fuzz run, so there is nothing to resume")
    before = {**report.progress["run"], "--seed": report.seed}
    now = {**_identity(plan, shard), "--seed": report.seed if seed is None else seed}
    if changed := [flag for flag in now if now[flag] != before.get(flag)]:
        raise UserError(
            f"the run in {ledger.out} had another {changed[0]}; give the same one, or leave --resume off"
        )
    for label, saved in report.progress.get("schedules", {}).items():
        schedules[label].restore(saved)
    return replace(plan, seed=report.seed)


def _status(report: Report) -> int:
    if report.interrupted:
        return 130
    if report.classes()["new"]:
        return 1
    for label, tally in report.backends.items():
        if tally.cases and not (tally.passed or tally.failed):
            raise UserError(f"{label} supported none of the {tally.cases} cases")
    return 0
