"""From a failing program to a finding: minimize it, find its stage and pass, and confirm its repro."""

import platform
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from backends.host.process import Stopped
from backends.processor import operating_system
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
        system=operating_system(),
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


Covering = Callable[[Bug, bool], Bug | None]


def _described(judge: ProgramJudge, program: Program, verdict: ProgramVerdict) -> Described | None:
    """None if the program cannot be minimized."""
    outline = verdict.failure and verdict.failure.kind != "timeout" and Outline.parse(program.source)
    return Described.of(outline, judge.session) if outline else None


def confirmed(
    judge: ProgramJudge,
    program: Program,
    verdict: ProgramVerdict,
    shortcut: Settings,
    stop: Callable[[], bool],
    covering: Covering,
) -> tuple[Program, ProgramVerdict]:
    """The whole compiler's verdict on a program that fails with a shortcut, or on the part that fails.

    Most such programs show a bug that is known, so this looks for one first, and raises `Known`.
    """
    assert verdict.failure
    config, smaller = verdict.failure.config, []
    if case := _described(judge, program, verdict):
        search = _Search(judge, case, verdict, verdict, shortcut, stop, covering)
        with suppress(Stopped):
            search.simplify()
        smaller = [search.program]
    for each in (*smaller, program):
        if (verdict := judge.excused(each, judge(each, config))).status == "failed":
            break
    return each, verdict


def minimized(
    judge: ProgramJudge,
    program: Program,
    verdict: ProgramVerdict,
    stop: Callable[[], bool] = lambda: False,
    covering: Covering = lambda bug, proved: None,
) -> Finding[Program]:
    """Raises `Known` once `covering` gives a bug. It is told whether the conditions are proved yet.

    A shortcut that fails too stands in for the compiler, which then confirms the result.
    """
    failure, case = verdict.failure, _described(judge, program, verdict)
    assert failure
    if not case:
        return as_it_is(judge, program, verdict)
    # Only an error can tell a dry run from the screen.
    for settings in (*judge.shortcuts[: 1 if failure.is_wrong_result else None], None):
        start = judge(program, failure.config, settings) if settings else verdict
        search = start.status == "failed" and _Search(judge, case, verdict, start, settings, stop, covering)
        if search and (finding := search.run()):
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
        covering: Covering,
    ) -> None:
        assert verdict.failure and start.failure
        self._judge, self._settings, self._covering = judge, settings, covering
        self._failure, self._config = verdict.failure, verdict.failure.config
        self._minimizer = ProgramMinimizer(case, start.failure, self._try, judge.session, stop)

    def _try(self, program: Program) -> ProgramVerdict:
        return self._judge(program, self._config, self._settings)

    @property
    def program(self) -> Program:
        return Program(self._minimizer.best.outline.source)

    @property
    def _pattern(self) -> Pattern:
        config = None if self._config == self._judge.first_config else self._config
        return pattern_of(self._judge.backend.name, self._minimizer.best, config)

    def _check(self, proved: bool = False) -> bool:
        if known := self._covering(Bug.seen(self._pattern, self._failure), proved):
            raise Known(known)
        return False

    def _try_first_config(self) -> None:
        first = self._judge.first_config
        if self._config != first and self._judge(self.program, first, self._settings).fails_like(
            self._minimizer.failure
        ):
            self._config = first

    def simplify(self) -> None:
        """Remove all that the bug does not need. Only sizes and names are left as they were."""
        self._minimizer.fewer_statements(self._check)
        self._try_first_config()
        self._check()
        self._minimizer.fewer_conditions()
        self._check(proved=True)

    def run(self) -> Finding[Program] | None:
        """None if the result does not fail on the compiler itself."""
        judge, finished = self._judge, False
        with suppress(Stopped):
            self.simplify()
            self._minimizer.shrink()
            finished = True
        judge.session.renew()
        verdict = judge.excused(self.program, judge(self.program, self._config))
        if verdict.status != "failed":
            return None
        return replace(finding_for(judge, self.program, verdict, self._pattern), minimized=finished)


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
    if judge.programs.watches and (
        stage.settings == judge.programs.screen or finding.blame == "pattern_matcher"
    ):
        _blame_within(finding, judge, program, stage.settings)


def _blame_within(
    finding: Finding[Program], judge: ProgramJudge, program: Program, settings: Settings
) -> None:
    """Leave out the passes and patterns that changed the program, most of which have no option."""
    config = finding.failure.config

    def status(passes: Sequence[str]) -> str:
        verdict = judge(program, config, {**settings, "watch": list(passes)})
        return {"passed": "cured", "failed": "same"}.get(verdict.status, "broken")

    fired = [name for name, changed in judge.passes(program, config).items() if changed]
    if len(culprits := curing(fired, status, budget=8)) == 1 and culprits[0] != finding.blame:
        finding.within = culprits[0]
        finding.notes["within"] = f"It also goes away if Inductor leaves out only {finding.within}."
