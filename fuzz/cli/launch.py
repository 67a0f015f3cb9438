"""Set up a campaign from the options of `fuzz run`, and run it to its end."""

import os
from contextlib import closing
from dataclasses import asdict
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from corpus.errors import UserError
from corpus.files import reading
from corpus.finding import Finding
from fuzz.campaign.aiming import Breeder
from fuzz.campaign.coordinator import Coordinator
from fuzz.campaign.messages import Plan
from fuzz.campaign.pool import LocalPool, Pool
from fuzz.campaign.schedule import Schedule
from fuzz.cli.config import Config
from fuzz.cli.reporting import reporting
from fuzz.cli.request import Request
from fuzz.known.entries import read_known
from fuzz.known.review import Review
from fuzz.store.ledger import Ledger
from fuzz.store.runs import changed_versions, report_in


def launch(request: Request, config: Config | None, out: Path, resume: bool) -> None:
    config = config or (Config(request.config) if request.config else None)
    part, parts = request.part()
    if request.ray and not find_spec("ray"):
        raise UserError("--ray needs Ray\nTo fix it: install fuzz with its extra, as in pip install '.[ray]'")
    known = read_known(Path(request.known)) if request.known else []
    review = Review(known, [Path(each) for each in request.corpus])
    plan = request.plan(config)
    identity = request.identity(plan)
    schedules = {target.label: Schedule.of_shard(request.cases, part - 1, parts) for target in plan.targets}
    with reporting("run", out, config.published if config else ()) as (ledger, terminal):
        earlier = _take_up(ledger, identity, schedules, review) if resume else []
        if not resume and (previous := report_in(out)):
            review.fixed_before = previous.fixed
        report = ledger.report
        given_seed = report.progress.flags.get("seed") if resume else request.seed
        report.command, report.seed, report.generated_with = "run", plan.seed, library_versions()
        report.progress.run, report.progress.flags = identity, asdict(request) | {"seed": given_seed}
        report.progress.fixed_before = list(review.fixed_before)
        terminal.say(f"Seed {plan.seed}, writing to {out}")
        for warning in review.warnings():
            terminal.warn(warning)
        if parts > 1 and request.seed is None:
            terminal.warn("shards split the same cases only if each is given the same --seed")
        if resume and request.budget and report.seconds >= request.budget:
            terminal.warn(f"this run has had {report.seconds:.0f}s already; a longer --time extends it")
        replays = {each.label: list(review.replays(each, terminal.warn)) for each in plan.targets}
        if plan.via:
            replays[plan.via.label] = [each for each in review.replays(plan.via, terminal.warn) if each.known]
        breeders = {
            label: Breeder(schedule, plan.seed, report.progress.kept.setdefault(label, []))
            for label, schedule in (schedules if plan.aim else {}).items()
        }
        coordinator = Coordinator(
            ledger, review, schedules, replays, request.budget, terminal, earlier, breeders
        )
        pool = _pool(request, plan)  # before our signal handlers are set, since Ray sets its own
        with coordinator.noting_signals(), closing(pool):
            coordinator.run(pool)


def library_versions() -> dict[str, str]:
    """Another release of any of these may make other cases of the same seed."""
    return {name: metadata.version(name) for name in ("hypothesis", "numpy", "onnx")}


def _pool(request: Request, plan: Plan) -> Pool:
    if request.ray:
        from fuzz.campaign.ray_pool import RayPool

        return RayPool(plan, request.ray, request.jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return LocalPool(plan, request.jobs or cores)


def _take_up(
    ledger: Ledger, identity: dict[str, Any], schedules: dict[str, Schedule], review: Review
) -> list[Finding]:
    findings = ledger.resume()
    report = ledger.report
    with reading(ledger.out / "report.json"):
        if changed := [
            flag
            for flag in {**report.progress.run, **identity}
            if identity.get(flag) != report.progress.run.get(flag)
        ]:
            raise UserError(f"the run in {ledger.out} had another {changed[0]}; leave that or --resume off")
        for label, saved in report.progress.schedules.items():
            schedules[label].restore(saved)
    for name, before, now in changed_versions(report.generated_with, library_versions()):
        report.warnings.append(
            f"The run began with {name} {before} and went on with {now}, "
            "so its seed may not give its cases again."
        )
    review.fixed_before = report.progress.fixed_before
    for entry in report.findings:
        entry.regression = False
    review.review_all(zip(report.findings, findings), report)
    return findings
