"""From a failing program to a finding: minimize it, find its stage and pass, and confirm its repro."""

import platform
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from backends.host.process import Stopped
from backends.protocol import Settings, Stage
from corpus.finding import Finding, Setup
from corpus.pattern import Pattern
from corpus.program import PYTORCH, Program
from fuzz.findings.blame import curing
from fuzz.findings.titles import title
from fuzz.grouping.bugs import Bug
from fuzz.grouping.program_patterns import pattern_of
from fuzz.judging.program_judge import ProgramJudge, ProgramVerdict
from fuzz.minimize.program_minimizer import ProgramMinimizer
from fuzz.programs.outline import Outline
from fuzz.programs.session import START_LIMIT
from fuzz.programs.variables import Described
from reports.repro import repro_files


class Known(Exception):
    """The program that is being minimized shows this bug, so there is no need to go on."""

    def __init__(self, bug: Bug) -> None:
        self.bug = bug


def finding_for(
    judge: ProgramJudge, program: Program, verdict: ProgramVerdict, pattern: Pattern
) -> Finding[Program]:
    failure, backend, session = verdict.failure, judge.backend, judge.session
    assert failure
    only_for_speed = [name for name in backend.environment if name.startswith("TORCHINDUCTOR_")]
    setup = Setup(
        spec=judge.target.spec,
        versions={
            name: each for name, each in session.versions.items() if name != "onnx" or backend.rewriter
        },
        version=session.version,
        platform=platform.platform(),
        runner=verdict.driver,
        settings=dict(judge.configs[failure.config]),
        environment={k: v for k, v in judge.target.environment.items() if k not in only_for_speed},
        timeout=session.timeout,
        issue_template=backend.issue_template,
        home=backend.home,
    )
    explanation = backend.explain(failure.message, failure.log) if backend.explain else None
    culprit, configs = len(program.statements) - 1, {failure.config: "failed"}
    return Finding("", pattern, program, {}, failure, culprit, setup, configs, explanation=explanation)


def as_it_is(judge: ProgramJudge, program: Program, verdict: ProgramVerdict) -> Finding[Program]:
    """The finding for a program that is not minimized."""
    outline = Outline.parse(program.source)
    labels = frozenset((outline.operators() if outline else None) or ["forward"])
    pattern = Pattern(judge.backend.name, labels, frozenset(), frozenset(), PYTORCH)
    return finding_for(judge, Program(program.source), verdict, pattern)


def minimized(
    judge: ProgramJudge,
    program: Program,
    verdict: ProgramVerdict,
    stop: Callable[[], bool] = lambda: False,
    covering: Callable[[Bug, bool], Bug | None] = lambda bug, proved: None,
    screened: ProgramVerdict | None = None,
) -> Finding[Program]:
    """Raises `Known` once `covering` gives a bug. It is told whether the conditions are proved yet.

    If the screen fails too, it stands in for the compiler, which then confirms the result.
    """
    failure, outline = verdict.failure, Outline.parse(program.source)
    assert failure
    case = outline and Described.of(outline, judge.session)
    if not case or failure.kind == "timeout":
        return as_it_is(judge, program, verdict)
    screen = judge.programs.screen
    screened = screened or (judge(program, failure.config, screen) if screen else None)
    for settings, start in [(screen, screened), (None, verdict)]:
        if start and start.status == "failed":
            search = _Search(judge, case, verdict, start, settings, stop, covering)
            if finding := search.run():
                return finding
    return replace(as_it_is(judge, program, verdict), flaky=True)


class _Search:
    """One attempt to minimize a program. With the further `settings`, it fails as in `start`."""

    def __init__(
        self,
        judge: ProgramJudge,
        case: Described,
        verdict: ProgramVerdict,
        start: ProgramVerdict,
        settings: Settings | None,
        stop: Callable[[], bool],
        covering: Callable[[Bug, bool], Bug | None],
    ) -> None:
        assert verdict.failure and start.failure
        self._judge, self._failure, self._covering, self._settings = (
            judge,
            verdict.failure,
            covering,
            settings,
        )
        self._config = verdict.failure.config
        self._minimizer = ProgramMinimizer(case, start.failure, self._try, judge.session, stop)

    def _try(self, program: Program) -> ProgramVerdict:
        return self._judge(program, self._config, self._settings)

    @property
    def _pattern(self) -> Pattern:
        config = None if self._config == self._judge.first_config else self._config
        return pattern_of(self._judge.backend.name, self._minimizer.best, config)

    def _check(self, proved: bool = False) -> bool:
        if known := self._covering(Bug.seen(self._pattern, self._failure), proved):
            raise Known(known)
        return False

    def run(self) -> Finding[Program] | None:
        """None if the result does not fail on the compiler itself."""
        judge, minimizer, finished = self._judge, self._minimizer, False
        with suppress(Stopped):
            minimizer.fewer_statements(self._check)
            if self._config != judge.first_config:
                plain = judge(Program(minimizer.best.outline.source), judge.first_config, self._settings)
                self._config = judge.first_config if plain.fails_like(minimizer.failure) else self._config
            self._check()
            minimizer.fewer_conditions()
            self._check(proved=True)
            minimizer.shrink()
            finished = True
        program = Program(minimizer.best.outline.source)
        judge.session.renew()
        verdict = judge.excused(program, judge(program, self._config))
        if verdict.status != "failed":
            return None
        return replace(finding_for(judge, program, verdict, self._pattern), minimized=finished)


def investigate(finding: Finding[Program], judge: ProgramJudge, program: Program | None = None) -> None:
    """Run the repro, and find the stage and the pass, for as long as the run lasts.

    `program` is the finding's case at its place among a user's files.
    """
    with suppress(Stopped):
        if not program and not finding.flaky and finding.failure.kind != "timeout":
            files = repro_files(finding, title(finding))
            finding.flaky = not judge.session.script_failure("repro.py", files, START_LIMIT)
        if not finding.flaky and finding.failure.kind != "timeout":
            _blame(finding, judge, program or finding.case)
    finding.id = finding.id or Bug.of(finding).id


def _blame(finding: Finding[Program], judge: ProgramJudge, program: Program) -> None:
    config, stages = finding.failure.config, judge.programs.stages

    def fails(stage: Stage) -> bool:
        return judge(program, config, stage.settings).status == "failed"

    if not stages:
        return
    index = next((index for index, each in enumerate(stages[:-1]) if fails(each)), len(stages) - 1)
    stage = stages[index]
    finding.blame = stage.name
    finding.notes["stage"] = f"The first stage that fails is {stage.name}."
    passing = [
        f'backend="{each.settings["backend"]}"'
        for each in stages[:index]
        if each.settings != judge.programs.screen
    ]
    finding.notes["stage"] += f" It passes with {', '.join(passing)}." * bool(passing)

    def status(passes: Sequence[str], settings: Settings = stage.settings) -> str:
        verdict = judge(program, config, {**settings, "disabled": list(passes)})
        return {"passed": "cured", "failed": "same"}.get(verdict.status, "broken")

    culprits = curing(stage.passes, status, budget=8)
    if len(culprits) == 1 and (not stage.settings or status(culprits, {}) == "cured"):
        finding.blame, finding.workaround = (
            culprits[0],
            {**finding.setup.settings, "disabled": list(culprits)},
        )
        own = {k: v for k, v in finding.workaround.items() if k not in ("device", "threads")}
        finding.notes["pass"] = (
            f"It goes away with {judge.programs.source(**own).removeprefix('compiled = ')}."
        )
