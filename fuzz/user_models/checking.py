"""Decide whether a model is compiled correctly, and if not, which node goes wrong first."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from corpus.failure import Failure
from corpus.graph import Array, Node
from corpus.operators import SHAPE_READERS
from fuzz.graphs.cut import Draft
from fuzz.judging.judge import Judge, Status, Verdict
from fuzz.user_models.audit import Audit, Waiver, audit, excess, is_near, rms
from fuzz.user_models.locating import FailingCase, fewest, is_reworded, isolated, refusals, shortest
from fuzz.user_models.probe import Probe, Seen
from fuzz.user_models.subject import RANDOM, Opaque, Subject
from oracles.compare import Mismatch
from oracles.value import Value

# The limit for `excess`. A correct compile gives about 1, and an Erf that is off by 0.1% about 1000.
_SUSPICIOUS = 30
# The nodes between exposed tensors. Two runs offset by half of this keep any fusion of half as many whole.
_STRETCH = 8


@dataclass
class Account:
    """The result of a check. `subject` holds the compiler's own values for the tensors that were observed."""

    subject: Subject
    status: Status = "passed"
    failure: Failure | None = None
    culprit: Node | None = None
    #: A few nodes that also fail outside the model.
    isolated: FailingCase | None = None
    #: The error that a later node raised because of the culprit's wrong result.
    complaint: tuple[Node, Failure] | None = None
    refused: dict[Node, Failure] = field(default_factory=dict)
    disputed: dict[Node, Mismatch] = field(default_factory=dict)
    waived: dict[Node, tuple[Waiver, Mismatch]] = field(default_factory=dict)
    #: The nodes that were found right, for each configuration.
    judged: dict[str, set[Node]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def unjudged(self) -> list[Node]:
        """The nodes that an output depends on, and that got no verdict in any configuration."""
        graph, judged = self.subject.graph, set().union(*self.judged.values())
        needed = graph.ancestors(graph.outputs)
        return [node for node in needed if node.operator != "Constant" and node not in judged]


class Check:
    """A wrong node for which there is one of the `waivers` does not end the check.

    `baseline` evaluates the nodes that no reference can.
    """

    def __init__(
        self,
        judge: Judge,
        subject: Subject,
        written: bytes,
        progress: Callable[[str], None],
        waivers: Collection[Waiver] = (),
        baseline: Opaque | None = None,
    ) -> None:
        self._judge, self._subject, self._written, self._progress = judge, subject, written, progress
        self._waivers, self._baseline = waivers, baseline
        self._probes = {k: Probe(judge, subject, k, v) for k, v in judge.target.configs.items()}
        self._sound: dict[str, Array] = {}  # the tensors of a run in which every one of them was right
        self._account = Account(subject)

    def run(self, made: Mapping[str, Seen] | None = None) -> Account:
        """`made` has runs of the untouched model, by configuration, that need not be made again."""
        account, whole = self._account, Draft(self._subject.graph, [self._subject.feed])
        runs = {}
        for config, probe in self._probes.items():
            self._progress(f"running the model ({config})")
            runs[config] = made[config] if made else probe(whole, self._written)
        verdict = self._judge.combined({config: _verdict(seen) for config, seen in runs.items()})
        for config, seen in runs.items():
            probe = self._probes[config]
            if verdict.configs[config] == "failed":
                assert seen.failure
                self._find_error(probe, seen.failure)
            elif not seen.failure:
                self._find_wrong(probe, self._subject.nodes, seen)
            elif verdict.status == "unsupported":
                self._progress("finding the nodes that are refused")
                account.status, account.failure = "unsupported", seen.failure
                account.refused = refusals(probe)
            else:
                self._note(config, "the model is refused, and was not judged.")
            if self._account.failure:
                return self._account
        for config, judged in account.judged.items():
            judged |= self._right_by_outputs(runs[config]) if account.unjudged else set()
        predicted = set().union(*account.judged.values()) - {
            node for node, reason in self._subject.unjudged.items() if reason == RANDOM
        }
        if account.disputed or account.unjudged or not predicted:
            account.status = "undecided"
        return account

    def cured_by(self, settings: dict[str, object]) -> bool:
        """Whether nothing in the whole model fails with these settings."""
        target = self._judge.target
        self._judge.target = replace(target, configs={"workaround": settings})
        try:
            again = Check(
                self._judge, self._subject, self._written, self._progress, self._waivers, self._baseline
            )
            return not again.run().failure
        finally:
            self._judge.target = target

    def _right_by_outputs(self, untouched: Seen) -> set[Node]:
        """The nodes that could not be exposed, but lead to an output that is near the reference's."""
        subject = self._subject
        needed = {
            name
            for name, array in untouched.tensors.items()
            if name in subject.types and is_near(Value.of(subject.values[name]), array)
        }
        right = set[Node]()
        for node in reversed(subject.nodes):
            if not needed.isdisjoint(node.outputs) and node not in subject.unjudged:
                right.update([node] if self._sound.keys().isdisjoint(node.outputs) else ())
                needed.update(() if node.operator in SHAPE_READERS else node.reads)
        return right

    def _note(self, config: str, text: str) -> None:
        self._account.notes.append(f"{config}: {text}")

    def _find_error(self, probe: Probe, failure: Failure) -> None:
        """Locate an error. The node that raises it may only have received an earlier node's wrong result."""
        subject, account = self._subject, self._account
        known = [node for node in subject.nodes if not subject.values.keys().isdisjoint(node.outputs)]
        rebuilt = probe(subject.part(known))
        if not rebuilt.failure or not is_reworded(rebuilt.failure, failure):
            for node in (each for each in subject.nodes if subject.values.keys().isdisjoint(each.outputs)):
                if is_reworded(probe.refusal_of(node), failure):
                    return self._blame(node, failure)
            account.status, account.failure = "failed", failure
            account.notes.append(
                "The error needs the file as it is written, with its functions, declared shapes and untaken "
                "branches, or it needs an earlier run at other sizes."
            )
            return
        signature = rebuilt.failure.signature

        def fails(draft: Draft) -> bool:
            self._progress(f"running {len(draft.graph.nodes):,} of the nodes ({probe.config})")
            error = probe(draft, outputs=False).failure
            return error is not None and error.signature == signature

        *before, node = nodes = shortest(known, lambda each: fails(subject.part(each)))
        earlier = Check(self._judge, subject, self._written, self._progress, self._waivers, self._baseline)
        if subject.results(before):
            earlier._find_wrong(probe, before, probe(subject.part(before)))
        # A wrong node is to blame only if the error goes away once its result is put right.
        wrong = earlier._account
        if wrong.failure and not fails(subject.part([each for each in nodes if each is not wrong.culprit])):
            self._account = replace(wrong, complaint=(node, failure))
            return
        failure = probe(subject.part(nodes), outputs=False).failure or failure
        self._blame(node, failure, lambda: fewest(subject, nodes, fails))

    def _blame(self, node: Node, failure: Failure, part: Callable[[], Draft] | None = None) -> None:
        """Hold an error against a node, unless the compiler had the right to reject it."""
        subject, account, judge = self._subject, self._account, self._judge
        account.status, account.failure, account.culprit = "failed", failure, node
        if node in subject.excused:
            account.status = "undecided"
            account.notes.append(f"The compiler may reject this node, since {subject.excused[node]}.")
        elif part and (trace := part().traced()):
            verdict = judge(trace, {failure.config, judge.first_config})
            account.isolated = (trace, verdict) if verdict.fails_like(failure) else None
        self._hear_excuses()

    def _find_wrong(self, probe: Probe, nodes: Sequence[Node], untouched: Seen) -> None:
        """Locate a wrong result. Exposing tensors prevents fusions, so the `untouched` run is checked too."""
        subject, account, config = self._subject, self._account, probe.config
        survivors = probe.survivors(self._written) if self._sound else None
        shown = [name for name in subject.results(nodes) if survivors is None or name in survivors]
        shown += [name for name in subject.results(nodes) if name in untouched.tensors]
        self._progress(f"judging {len(nodes):,} nodes ({config})")
        exposed = probe(subject.part(nodes, shown)) if shown else Seen()
        if exposed.failure:
            exposed = self._up_to_error(probe, nodes, set(shown))
        judged = account.judged[config] = self._audit(probe, exposed).judged
        if account.failure:
            return
        self._sound = self._sound or exposed.tensors
        steady = {name: array for name, array in untouched.tensors.items() if name not in subject.random}
        same = all(_identical(array, exposed.tensors.get(name)) for name, array in steady.items())
        if len(steady) < len(untouched.tensors):
            same &= survivors is not None or len(account.judged) == 1
        if same and all(each <= judged for each in account.judged.values()):
            return
        if not same:
            carried = self._audit(probe, untouched).judged
            if account.failure or carried >= judged:
                judged |= carried
                return
        for offset in (0, _STRETCH // 2):
            self._progress(f"judging overlapping stretches ({config})")
            ends = subject.crossings(nodes, _STRETCH, offset)
            judged |= self._audit(probe, probe(subject.part(nodes, ends))).judged
            if account.failure:
                return
        self._compare_errors(probe, nodes, steady)

    def _up_to_error(self, probe: Probe, nodes: Sequence[Node], shown: set[str]) -> Seen:
        """Expose as many of the first nodes as will run. The error may follow from a wrong one among them."""
        subject, last = self._subject, Seen()

        def fails(first: Sequence[Node]) -> bool:
            nonlocal last
            self._progress(f"running the first {len(first):,} nodes ({probe.config})")
            seen = probe(subject.part(first, [name for name in subject.results(first) if name in shown]))
            last = last if seen.failure else seen
            return bool(seen.failure)

        count = len(shortest(nodes, fails))
        self._note(probe.config, f"with its tensors exposed, only the first {count - 1:,} nodes run.")
        return last

    def _audit(self, probe: Probe, seen: Seen) -> Audit:
        account = self._account
        subject = replace(self._subject, values={**self._subject.values, **seen.tensors})
        like = Failure("value", "run", "", probe.config)

        def alone(node: Node) -> FailingCase | None:
            return isolated(self._judge, subject, subject.ancestry(node, seen.tensors), like)

        def waiver(node: Node, mismatch: Mismatch, is_faint: bool) -> Waiver | None:
            if is_faint and "faint" in self._waivers:
                return "faint"
            if mismatch.kind != "value":
                return None
            backend = self._judge.backend
            if "limit" in self._waivers and (backend.screen or backend.screen_values):
                # With the reference's operands, since the compiler may have cut those already.
                stretch = self._subject.part(subject.ancestry(node, seen.tensors)).traced()
                if stretch and self._judge.limit_met(stretch, like):
                    return "limit"
            return "accepted" if "accepted" in self._waivers else None

        result = audit(self._subject, seen.tensors, lambda node: bool(alone(node)), waiver, self._baseline)
        account.disputed |= result.disputed
        account.waived = result.waived | account.waived
        if result.wrong:
            node, (kind, output, message, actual) = result.wrong
            # From the wrong node on, the compiler's tensors may have any shape, so the reference's are used.
            later = self._subject.results(subject.nodes[subject.nodes.index(node) :])
            subject.values |= {name: self._subject.values[name] for name in later}
            account.subject, account.status, account.culprit = subject, "failed", node
            account.failure = Failure(kind, "run", message, probe.config, output=output, actual=actual)
            account.isolated = alone(node)
            self._hear_excuses()
        return result

    def _hear_excuses(self) -> None:
        """Withdraw a failure that may not be the compiler's fault. For an isolated case the judge did so."""
        account = self._account
        if account.isolated or not account.culprit:
            return
        screens = self._judge.backend.screen or self._judge.backend.screen_values
        alone = account.subject.part([account.culprit]).traced() if screens else None
        if alone and (excuse := self._judge.excuse(alone, account.failure)) and excuse.failure:
            account.status = "undecided"
            account.notes.append(f"The node is beyond a limit of the compiler's: {excuse.failure.message}")
        elif self._judge.control:
            account.status = "undecided"
            account.notes.append("The translation to PyTorch may be at fault, and not the compiler.")

    def _compare_errors(self, probe: Probe, nodes: Sequence[Node], outputs: dict[str, Array]) -> None:
        """Where error bounds are too wide, look for an unusual error. Only an isolated case proves a bug."""
        subject, account, config = self._subject, self._account, probe.config

        def worst(tensors: dict[str, Array]) -> float:
            names = (tensors.keys() & self._sound.keys()) - subject.random
            return max((excess(subject.values[k], self._sound[k], tensors[k]) for k in names), default=0)

        ratio = worst(outputs)
        if ratio <= _SUSPICIOUS or "accepted" in self._waivers:
            if ratio:
                self._note(config, self._closeness(outputs, ratio))
            return
        self._progress(f"locating a large error ({config})")
        node = shortest(nodes, lambda part: worst(probe(subject.part(part)).tensors) > _SUSPICIOUS)[-1]
        account.culprit = node
        account.isolated = isolated(self._judge, subject, [node], Failure("value", "run", "", config))
        if account.isolated:
            account.status, account.failure = "failed", account.isolated[1].failure
        else:
            account.status = "undecided"
            account.notes.append(
                f"{config}: the untouched model's error is {ratio:.3g} times that of the run that was judged "
                "node by node, from the marked node on. No bound proves it wrong, and rounding that tips a "
                "step can do the same."
            )

    def _closeness(self, outputs: dict[str, Array], ratio: float) -> str:
        start = "the stretches do not cover all of the untouched model"
        pairs = [(self._subject.values[k], self._sound[k]) for k in outputs.keys() & self._sound.keys()]
        if any(a.shape == b.shape and rms(1.0 * a - b) * _SUSPICIOUS > rms(a) for a, b in pairs):
            noisy = "rounding moves its outputs so much that they show no fault in a longer fusion"
            return f"{start}, and {noisy}."
        return f"{start}. Its error is {ratio:.2g} times that of the run that was judged node by node."


def _verdict(seen: Seen) -> Verdict:
    return Verdict("unsupported" if seen.refused else "failed" if seen.failure else "passed", seen.failure)


def _identical(one: Array, other: Array | None) -> bool:
    return other is not None and one.dtype == other.dtype and np.array_equal(one, other, equal_nan=True)
