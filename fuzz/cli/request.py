"""The options of `fuzz run`, which its report keeps for `--resume`, and the plan that they make."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

import msgspec

from backends.host.targets import Target
from backends.support import Support
from corpus.errors import UserError
from corpus.files import reading
from corpus.program import ONNX, PYTORCH
from corpus.report import Report
from fuzz.campaign.messages import Plan
from fuzz.cli import flags
from fuzz.cli.config import Config
from fuzz.cli.examining import TIMEOUT, uncapped
from fuzz.cli.languages import Selection
from fuzz.cli.passes import pass_named
from fuzz.judging.judge import Judge
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import Options
from fuzz.strategies.program_generator import ProgramOptions
from fuzz.strategies.skeleton import Skeleton
from fuzz.user_models.loading import load_model
from fuzz.user_models.probe import asking
from fuzz.user_models.stripping import skeletons


@dataclass(frozen=True, kw_only=True)
class Request:
    """Each field holds the value of one flag, in a type that JSON can store."""

    backend: list[str] | None
    time: str | None
    cases: int | None
    seed: int | None
    jobs: int | None
    timeout: str
    config: str | None
    ops: list[str] | None
    exclude_ops: list[str] | None
    dtypes: list[str] | None
    opset: int | None
    max_nodes: int | None
    via: str | None
    known: str | None
    baseline: str | None
    corpus: list[str]
    shard: str
    ray: str | None
    pack: bool
    language: list[str] | None = None
    sizes: list[str] | None = None
    like: list[str] | None = None
    aim: str | None = None
    command: str | None = None

    def continuing(self, out: Path, given: set[str]) -> Self:
        """Take over the options of the run in `out`, except for those that the user has `given` again."""
        path = out / "report.json"
        report = Report.read(path)
        if not report.progress.flags:
            raise UserError(f"{path} was not written by fuzz run, so there is nothing to resume")
        limits = {"time", "cases"}
        given = given | limits if given & limits else given
        with reading(path):
            saved = {"language": [ONNX], **report.progress.flags, "seed": report.seed}
            return replace(self, **{name: value for name, value in saved.items() if name not in given})

    @property
    def budget(self) -> float | None:
        return flags.seconds(self.time, "--time") if self.time else None if self.cases else 60.0

    def part(self) -> tuple[int, int]:
        match = re.fullmatch(r"(\d+)/(\d+)", self.shard.strip())
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise UserError(f"--shard takes I/N with I from 1 to N, such as 2/4, not {self.shard!r}")
        return int(match[1]), int(match[2])

    def plan(self, config: Config | None) -> Plan:
        chosen = Selection(
            self.language, self.ops, self.exclude_ops, self.dtypes, self.opset, self.max_nodes, self.sizes
        )
        targets, seed = flags.targets(self.backend, config, self.command), flags.seed_or_random(self.seed)
        if self.command is not None:
            targets[-1] = replace(targets[-1], declared=self._claims())
        languages = {
            each.label: chosen.languages(each, graphs_only=bool(self.via or self.like)) for each in targets
        }
        if self.aim and self.via:
            raise UserError("--aim does not go with --via; give the rewriter as --backend to aim at its pass")
        if self.aim:  # a case is mutated within its language, and programs reach more of Inductor's passes
            languages = {label: each[-1:] for label, each in languages.items()}
        options = chosen.graph_options({language for each in languages.values() for language in each})
        taking = [each for each in targets if PYTORCH in languages[each.label]]
        if self.via and taking:
            raise UserError("--via passes on graphs, so it does not go with --language pytorch")
        if self.like and (taking or self.opset or self.sizes):
            flag = "--language pytorch" if taking else "--opset" if self.opset else "--sizes"
            raise UserError(f"--like takes its graphs from the model, so it does not go with {flag}")
        timeout = flags.seconds(self.timeout, "--timeout")
        via = _rewriter(self.via, targets, config) if self.via else None
        baseline = flags.target(self.baseline, config) if self.baseline else None
        for_programs = chosen.program_options(taking) if taking else ProgramOptions()
        plan = Plan(options, seed, tuple(targets), timeout, via, baseline, self.pack, languages, for_programs)
        aims = [pass_named(self.aim, each) for each in targets] if self.aim else [""]
        plan = replace(plan, aim=aims[0], like=tuple(_stripped(self.like or (), targets[0])))
        for each in {plan.options_for(each.label) for each in targets}:
            CaseGenerator(each, seed, plan.like)[0]  # raises now if the options allow no graph
        return plan

    def _claims(self) -> Support:
        """For a command, the options stand for what it supports, so that minimizing keeps within them too."""
        options = Options.checked(self.ops, dtypes=self.dtypes)
        return Support(
            operators=options.ops if self.ops else None,
            dtypes=[each.name for each in options.dtypes + options.low_bit] if self.dtypes else None,
            opsets=[self.opset] if self.opset else None,
        )

    def identity(self, plan: Plan) -> dict[str, Any]:
        """The options that determine the cases, which a resumed run must therefore keep."""
        options = plan.options
        used = sorted({language for each in plan.languages.values() for language in each})
        programs = {
            "--language": used,
            "options for programs": msgspec.json.encode(plan.program_options).decode(),
        }
        return {
            **(programs if PYTORCH in used else {}),
            **({"--sizes": options.large_every} if self.sizes else {}),
            **({"--like": sha256(repr(plan.like).encode()).hexdigest()} if plan.like else {}),
            **({"--aim": plan.aim} if plan.aim else {}),
            "--seed": plan.seed,
            "--backend": sorted(target.label for target in plan.targets),
            "--via": plan.via and plan.via.label,
            "--shard": "{}/{}".format(*self.part()),
            "--ops": sorted(options.ops) if ONNX in used else [],
            "--dtypes": [dtype.name for dtype in options.dtypes + options.low_bit],
            "--opset": options.opset,
            "--max-nodes": options.max_nodes,
        }


def _stripped(paths: Sequence[str], target: Target) -> Iterator[Skeleton]:
    """The compiler evaluates the nodes that no reference can, so that the nodes after them can be used."""
    for path in map(Path, paths):
        model = load_model(path)
        with Judge.open(uncapped(target), flags.seconds(TIMEOUT, "--timeout")) as judge:
            yield from skeletons(path, model, asking(judge, model.graph))


def _rewriter(spec: str, targets: list[Target], config: Config | None) -> Target:
    target = flags.target(spec, config)
    if not target.backend.rewriter:
        raise UserError(f"--via takes a rewriter or an exporter, such as onnxsim, and {spec} is neither")
    return replace(target, label=f"via {spec}") if any(t.label == target.label for t in targets) else target
