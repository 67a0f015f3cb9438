"""Run a model at every size and with the compiler's own defaults, and decide whether it survives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from backends.protocol import Settings
from corpus.dtypes import is_float
from corpus.failure import Failure
from corpus.graph import Array, Node
from corpus.proto import to_model
from fuzz.graphs.queries import working_nodes
from fuzz.judging.judge import Judge, Status
from fuzz.user_models.audit import Waiver
from fuzz.user_models.checking import Account, Check
from fuzz.user_models.differences import Difference, Tolerance, differences
from fuzz.user_models.loading import Model
from fuzz.user_models.locating import shortest
from fuzz.user_models.probe import Probe, Seen
from fuzz.user_models.randomness import can_pin, pinned
from fuzz.user_models.subject import RANDOM, Opaque, Subject
from oracles.value import format_of

DEFAULTS = "nothing set"  # the name of the run with all of the compiler's own defaults
# Further sizes are judged node by node if an output's error is so many times that at the first size, and is
# more than so many units in the last place.
_UNUSUAL, _ULPS = 10, 16
# In a model with more nodes, the search for where a loss of accuracy begins takes longer than all the rest.
_LONGEST = 1000


@dataclass(eq=False)
class Trial:
    """One input set. By configuration, `runs` has the model's outputs, and `found` their differences.

    A trial is `asked` if the user chose its inputs or sizes, or if it is the first.
    """

    subject: Subject
    asked: bool
    runs: dict[str, Seen] = field(default_factory=dict)
    found: dict[str, list[Difference]] = field(default_factory=dict)

    @property
    def exact(self) -> list[Difference]:
        """The differences in all configurations but the compiler's defaults."""
        return [each for config, found in self.found.items() if config != DEFAULTS for each in found]

    @property
    def has_run(self) -> bool:
        return not any(seen.failure for seen in self.runs.values())

    @property
    def compiled(self) -> Mapping[str, Array]:
        """The outputs of the most optimizing configuration that ran, without the lossy defaults."""
        ran = [seen.tensors for config, seen in self.runs.items() if config != DEFAULTS and not seen.failure]
        return ran[-1] if ran else {}


@dataclass
class Result:
    """`account` is the judgment of single nodes in `trial`, which is the one that failed, or else the first.

    `excess` is the configuration in which the outputs go past the tolerance although no node is wrong, and
    `onset` the first node at which a tensor does so. `costs` says what each lossy default does on its own.
    """

    status: Status
    trials: list[Trial]
    trial: Trial
    account: Account
    check: Check
    excess: str | None = None
    onset: Node | None = None
    costs: dict[str, Difference | Failure | None] = field(default_factory=dict)
    refused: list[Trial] = field(default_factory=list)


class Examination:
    def __init__(
        self,
        judge: Judge,
        model: Model,
        tolerance: Tolerance,
        progress: Callable[[str], None],
        baseline: Opaque | None = None,
    ) -> None:
        self._judge, self._model, self.tolerance = judge, model, tolerance
        self._progress, self._baseline = progress, baseline
        self._written = model.written
        self._steady: list[str] = []  # the outputs that are the same in every run

    def run(self, subjects: Sequence[Subject], asked: int, with_defaults: bool = True) -> Result:
        """The first `asked` subjects have the inputs or sizes that the user chose."""
        trials = [Trial(subject, index < asked) for index, subject in enumerate(subjects)]
        self._pin(subjects[0])
        for config, settings in self._judge.target.configs.items():
            self._run(trials, config, settings)
        refused = [each for each in trials if not each.asked and all(x.refused for x in each.runs.values())]
        trials = [each for each in trials if each not in refused]
        result = self._first_failure(trials)
        result.refused = [] if result.status == "unsupported" else refused
        if not result.account.failure:
            if with_defaults and self._judge.backend.defaults is not None:
                self._run(trials, DEFAULTS, self._with(list(self._judge.backend.lossy)))
            self._weigh(result)
        return result

    def _first_failure(self, trials: list[Trial]) -> Result:
        """Judge the nodes at the first size, and wherever the outputs are unusual. The worst come first."""
        examined = [trials[0], *(each for each in trials[1:] if self._is_unusual(each, trials[0]))]
        results = {}
        for trial in sorted(examined, key=lambda each: each.has_run and self.tolerance.accepts(each.exact)):
            results[trial] = self._judged(trial, trials)
            if (account := results[trial].account).failure:
                is_blind = account.status == "failed" and not account.judged and trials[0] not in results
                return self._with_first(results[trial]) if is_blind and trials[0].has_run else results[trial]
        doubtful = [
            v for k, v in results.items() if v.status == "undecided" and not self.tolerance.accepts(k.exact)
        ]
        return doubtful[0] if doubtful else results[trials[0]]

    def _with_first(self, result: Result) -> Result:
        """An error at a later size says nothing of the nodes, so they are still judged at the first."""
        first = self._judged(result.trials[0], result.trials)
        if first.status == "failed":
            return first
        judged, nodes = set().union(*first.account.judged.values()), working_nodes(first.trial.subject.graph)
        result.account.notes.append(
            f"At the first size, {len(judged):,} of {len(nodes):,} nodes were judged right."
        )
        return result

    def _pin(self, subject: Subject) -> None:
        """Outputs can be compared only if the compiler draws the same random numbers as the reference."""
        graph, random = self._model.graph, [k for k, v in subject.unjudged.items() if v == RANDOM]
        if self._judge.runs_onnx and graph.opset >= 11 and any(map(can_pin, graph.nodes)):
            dtypes = {name: kind.dtype for name, kind in subject.types.items()}
            self._written = to_model(pinned(graph, dtypes)).SerializeToString()
            random = [node for node in random if not (can_pin(node) and node in graph.nodes)]
        varying = subject.downstream(random)
        self._steady = [name for name in graph.outputs if name not in varying]

    def _with(self, lossy: list[str]) -> Settings:
        return {**(self._judge.backend.defaults or {}), **({"lossy": lossy} if lossy else {})}

    def _run(self, trials: Sequence[Trial], config: str, settings: Settings) -> None:
        self._progress(f"running the model ({config})")
        probe = Probe(self._judge, trials[0].subject, config, settings)
        for trial, seen in zip(trials, probe.in_turn([each.subject for each in trials], self._written)):
            trial.runs[config] = seen
            trial.found[config] = self.differences(trial.subject.values, seen.tensors)

    def differences(self, expected: Mapping[str, Array], actual: Mapping[str, Array]) -> list[Difference]:
        return differences({name: expected[name] for name in self._steady if name in expected}, actual)

    def _is_unusual(self, trial: Trial, first: Trial) -> bool:
        usual = max((each.share for each in first.exact), default=0)

        def limit(name: str) -> float:
            dtype = trial.subject.values[name].dtype
            return max(_UNUSUAL * usual, _ULPS * format_of(dtype).ulp) if is_float(dtype) else 0

        has_error = any(seen.failure and not first.runs[k].failure for k, seen in trial.runs.items())
        is_blind = len(self._steady) < len(self._model.graph.outputs)
        return has_error or is_blind or any(each.share > limit(each.output) for each in trial.exact)

    def _judged(self, trial: Trial, trials: list[Trial]) -> Result:
        """Judge each node. A waiver holds only while the outputs are within the tolerance."""
        tolerance, found = self.tolerance, trial.exact
        is_within = len(self._steady) == len(self._model.graph.outputs) and tolerance.accepts(found)
        if not all(each.has_run and not any(x.flaw for x in each.exact) for each in trials):
            self._judge.session.renew()  # since a run that went wrong may have damaged the process
        waivers: set[Waiver] = {"faint", "limit"}
        waivers |= {"accepted"} if tolerance.chosen and tolerance.limit and is_within else set()
        # An integer that a compiler has cut is wrong, however few elements it reaches.
        is_within &= tolerance.chosen or not any(each.discrete for each in found)
        while True:
            self._judge.ignores_limits = "limit" not in waivers
            check = Check(
                self._judge, trial.subject, self._model.written, self._progress, waivers, self._baseline
            )
            account = check.run(trial.runs if self._written is self._model.written else None)
            used = {waiver for waiver, _ in account.waived.values()}
            if account.failure or not used or (is_within and tolerance.limit):
                return Result(account.status, trials, trial, account, check)
            waivers = waivers - {"limit"} if "limit" in used else set()

    def _weigh(self, result: Result) -> None:
        """Hold the outputs to the tolerance. The default one leaves a model's own sensitivity out of it."""
        tolerance, moved = self.tolerance, list[tuple[Trial, list[Difference]]]()
        for trial in result.trials:
            shipped = trial.runs.get(DEFAULTS, Seen())
            moved.append((trial, self.differences(trial.compiled, shipped.tensors)))
            for config, found in trial.found.items():
                counts = tolerance.chosen or (config == DEFAULTS and not tolerance.accepts(moved[-1][1]))
                is_broken = config == DEFAULTS and shipped.failure and trial.compiled
                if not result.excess and (is_broken or (counts and not tolerance.accepts(found))):
                    result.status, result.excess, result.trial = "failed", config, trial
        if result.excess:
            result.onset = self._onset(result.trial, result.excess)
        worst = max(moved, key=lambda each: max(map(tolerance.measure, each[1]), default=0))[0]
        trial = result.trial if result.excess == DEFAULTS else worst
        if DEFAULTS in trial.runs:
            result.costs = dict.fromkeys(self._judge.backend.lossy)
            if trial.runs[DEFAULTS].failure or any(each.amount for _, found in moved for each in found):
                result.costs = {name: self._cost(name, trial) for name in result.costs}

    def _onset(self, trial: Trial, config: str) -> Node | None:
        """A mask may turn from huge to infinite without harm, so that counts only if an output does too."""
        subject, configs = trial.subject, self._judge.target.configs
        settings = self._with(list(self._judge.backend.lossy)) if config == DEFAULTS else configs[config]
        probe, is_flawed = (
            Probe(self._judge, subject, config, settings),
            any(x.flaw for x in trial.found[config]),
        )

        def exceeds(nodes: Sequence[Node]) -> bool:
            self._progress(f"running the first {len(nodes):,} nodes ({config})")
            seen = probe(subject.part(nodes))
            found = (each for each in differences(subject.values, seen.tensors) if is_flawed or not each.flaw)
            return bool(seen.failure) if trial.runs[config].failure else not self.tolerance.accepts(found)

        nodes = [node for node in subject.nodes if subject.unjudged.get(node) != RANDOM]
        return shortest(nodes, exceeds)[-1] if len(nodes) <= _LONGEST and exceeds(nodes) else None

    def _cost(self, name: str, trial: Trial) -> Difference | Failure | None:
        alone = replace(trial, runs={}, found={})
        self._run([alone], name, self._with([name]))
        seen = alone.runs[name]
        worst = self.tolerance.worst(self.differences(trial.compiled, seen.tensors))
        noise = max((each.amount for each in trial.exact), default=0)  # more threads may add in another order
        return seen.failure or (worst if worst and worst.amount > 2 * noise else None)
