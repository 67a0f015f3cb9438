"""One backend within one worker, for PyTorch programs: judge each, count it, and say which bug it shows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from backends.host.process import Stopped
from corpus.finding import Finding
from corpus.program import PYTORCH, Program
from corpus.report import MERELY_SLOW, NO_TIME, OWN_FAULT
from fuzz.campaign.messages import Done, Event, Found, Replayed
from fuzz.campaign.triage import PATIENCE, Unfiled
from fuzz.findings import programs
from fuzz.grouping.bugs import Bug, broadest_first
from fuzz.judging.program_judge import ProgramJudge, ProgramVerdict
from fuzz.known.review import Replay
from fuzz.store.saved import refiled_program
from fuzz.strategies.program_generator import ProgramGenerator, ProgramOptions


class ProgramHunter:
    def __init__(
        self,
        judge: ProgramJudge,
        baseline: ProgramJudge | None,
        options: ProgramOptions,
        seed: int,
        stop: Callable[[], bool],
        tell: Callable[[Event], None],
    ) -> None:
        self.judge, self.label = judge, judge.target.label
        self._generator = ProgramGenerator(judge.session, options, seed)
        self._baseline, self._stop, self._tell = baseline, stop, tell
        self._bugs: dict[Bug, str] = {}  # with their IDs

    def learn(self, id: str, bug: Bug) -> None:
        if (bug.pattern.backend, bug.pattern.language) == (self.judge.backend.name, PYTORCH):
            self._bugs.setdefault(bug, id)

    def hunt(self, index: int, done: Done, aim: str = "", parent: Sequence[int] = ()) -> None:
        """Nothing is counted if the run ends before the program has a verdict."""
        judge, tally = self.judge, done.tally(self.label)
        drawn, lineage = self._generator.descendant(parent, index) if aim else (self._generator[index], [])
        program, config = drawn.program, drawn.config
        if config not in judge.configs or judge.target.program_configs or not judge.programs.effects:
            config = list(judge.configs)[index % len(judge.configs)]
        shortcut, known = judge.shortcut(drawn.depth), None
        # To end a slow compile would cost a new start of PyTorch, so it gets all the patience at once.
        # What fails under a shortcut is run again in any case, so the passes are watched there at no risk.
        watched = {**shortcut, "watch": []} if shortcut and judge.programs.watches else shortcut
        verdict = judge(program, config, watched, PATIENCE * judge.session.timeout)
        passes = judge.passes(program, config) if aim and not shortcut else verdict.passes
        if shortcut and verdict.status == "failed":
            try:
                self._try_passes(program, verdict)
                program, verdict = programs.confirmed(
                    judge, program, verdict, shortcut, self._stop, self._covering
                )
            except programs.Known as error:
                known = self._bugs[error.bug]
        else:
            verdict = judge.excused(program, verdict)
        tally.count(verdict.status)
        tally.count_passes(passes)
        done.fired += [lineage] if passes.get(aim) else []
        done.generated += 1
        done.decided += 1 if verdict.status in ("failed", "unsupported") else verdict.decided
        for op, dtypes in drawn.operators.items():
            done.operators.setdefault(op, set()).update(dtypes)
            if verdict.status == "passed":
                tally.count_operator(op, "passed")
        if verdict.status == "failed":
            reason = OWN_FAULT
            with done.logging_faults(f"{self.label}, a failure of this program:\n{program}"):
                try:
                    done.hits[self.label, known or self._explain(program, verdict)] += 1
                    return
                except Unfiled as error:
                    reason = str(error)
            tally.count_unfiled(reason)

    def _explain(self, program: Program, verdict: ProgramVerdict) -> str:
        """The ID of the bug that the program shows. Raises `Unfiled` if it shows none."""
        judge, failure = self.judge, verdict.failure
        assert failure
        try:
            if failure.kind == "timeout":
                verdict = judge(program, failure.config, limit=PATIENCE * judge.session.timeout)
                if verdict.status != "failed":
                    raise Unfiled(MERELY_SLOW)
            self._try_passes(program, verdict)
            return self._file(programs.minimized(judge, program, verdict, self._stop, self._covering))
        except programs.Known as known:
            return self._bugs[known.bug]
        except Stopped as error:
            if failure.kind == "timeout":
                raise Unfiled(NO_TIME) from error
            return self._file(programs.as_it_is(judge, program, verdict))

    def _try_passes(self, program: Program, verdict: ProgramVerdict) -> None:
        """Raises `Known` if a bug is known by its pass alone, and the program passes without that pass."""
        judge, failure = self.judge, verdict.failure
        assert failure
        for bug in {e.blame: e for e in self._bugs if e.blame and e.mechanism == e.blame}.values():
            without = {**(judge.shortcut(0) or {}), "disabled": [bug.blame]}
            if (
                bug.signature == failure.signature
                and judge(program, failure.config, without).status == "passed"
            ):
                raise programs.Known(bug)

    def _covering(self, seen: Bug, proved: bool = True) -> Bug | None:
        """Before its conditions are proved, a program matches only a bug whose conditions it all has."""

        def covers(bug: Bug) -> bool:
            if proved or bug.rough:
                return bug.covers(seen)
            if bug.mechanism and len(seen.pattern.labels) > len(bug.pattern.labels):
                return False  # what points to the mechanism may yet be removed
            needed = bug.pattern.conditions
            same = replace(seen, pattern=replace(seen.pattern, conditions=needed))
            return (
                (bool(needed) or bug.names_cause) and needed <= seen.pattern.conditions and bug.covers(same)
            )

        return min(filter(covers, self._bugs), key=broadest_first, default=None)

    def _file(self, finding: Finding[Program], replayed: bool = False) -> str:
        if not replayed and (known := self._covering(Bug.of(finding))):
            return self._bugs[known]
        shared = self._baseline_shares(finding)
        programs.investigate(finding, self.judge)
        if not replayed and (known := self._covering(Bug.of(finding))):  # now that its pass is known
            return self._bugs.setdefault(Bug.of(finding), self._bugs[known])
        self.learn(finding.id, Bug.of(finding))
        self._tell(Found(self.label, finding, shared, replayed))
        return finding.id

    def _baseline_shares(self, finding: Finding[Program]) -> bool:
        if not self._baseline:
            return False
        name = f"The baseline, {self._baseline.target.spec},"
        words = "could not be asked before the run ended."
        with suppress(Stopped):
            verdict = self._baseline(finding.case, finding.failure.config)
            if verdict.status == "passed":
                return False
            failure = verdict.failure if verdict.status == "failed" else None
            if failure and failure.sort == finding.failure.sort:
                return True
            words = "fails on this case in another way." if failure else "gave no verdict on it."
        finding.notes["baseline"] = f"{name} {words}"
        return False

    def replay(self, replay: Replay, done: Done) -> None:
        """A known bug or an earlier finding keeps its ID. Any other failure is triaged as usual."""
        judge, program, stated, earlier = self.judge, replay.draft, replay.stated, replay.finding
        assert isinstance(program, Program)
        stated = stated if stated and stated.bug.pattern.backend == judge.backend.name else None
        verdict = judge(program, stated.bug.pattern.config) if stated else judge.everywhere(program)
        failure = verdict.failure if verdict.status == "failed" else None
        if stated and verdict.status == "passed" and not (earlier and earlier.flaky):
            self._tell(
                Replayed(self.label, stated.id, judge.backend.name, earlier.setup.version if earlier else "")
            )
        elif finding := stated and failure and refiled_program(stated, judge, program, verdict):
            if replay.known and replay.known.covers(judge.session.version):
                self._tell(Found(self.label, finding, replayed=True))
            else:
                self._file(finding, replayed=True)
        elif failure:
            try:
                done.hits[self.label, self._explain(program, verdict)] += 0
            except Unfiled as error:
                done.warnings.append(f"On {self.label}, a saved case gave no finding: {error}.")
