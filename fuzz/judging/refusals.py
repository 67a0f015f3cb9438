"""Find the node of a case that a compiler refuses, and learn the gap so that later cases avoid it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from hashlib import sha256
from itertools import count, islice
from typing import Protocol

from backends.host.trivial import trivial_within
from backends.protocol import Unsupported
from corpus.failure import Failure
from corpus.graph import Node
from fuzz.graphs.bodies import lifted
from fuzz.graphs.cut import cut, keep
from fuzz.graphs.queries import suspects
from fuzz.judging.gaps import Gaps, Profile, profiles
from fuzz.judging.judge import Judge, Verdict
from oracles.evaluate import Trace, make_trace

_ALWAYS_TAKEN = 18  # the opset up to which no compiler is asked
Ask = Callable[[Trace], Verdict | None]


class Listener(Protocol):
    def gap_found(self, id: str, trace: Trace, verdict: Verdict) -> None:
        """Called once for each gap, with a case that shows it."""

    def gap_met(self, id: str, node: Node | None = None, trace: Trace | None = None) -> None: ...


class Refusals:
    """What one backend refuses. `risky` gathers the cases that are likely to stop a pack."""

    def __init__(self, judge: Judge, listener: Listener) -> None:
        self._judge, self._listener = judge, listener
        self.risky: set[Trace] = set()
        self._gaps = Gaps()
        self.listed: set[str] = set()  # the IDs of the gaps that are the compiler's own
        self._confirmed: set[str] = set()  # the IDs of the gaps that a node has shown on its own
        self._opset_gaps: dict[int, str] = {}
        self._newest_taken = _ALWAYS_TAKEN
        self._foreseen: dict[tuple[str, str], str | None] = {}  # a gap's ID, by operator and reason

    def ran(self, trace: Trace) -> None:
        for node, profile in profiles(trace).items():
            self._gaps.ran(node.operator, profile)

    def known(self, trace: Trace) -> Iterator[Node]:
        """The nodes that a gap covers."""
        for node, profile in profiles(trace).items():
            if id := self._gaps.covering(node.operator, profile):
                self._listener.gap_met(id, node, trace)
                yield node

    def refuses_opset(self, opset: int) -> bool:
        if id := self._opset_gap(opset):
            self._listener.gap_met(id)
        return bool(id)

    def newest_opset(self) -> int:
        """The newest that the compiler takes, once it has refused one."""
        return next(each for each in count(_ALWAYS_TAKEN) if self._opset_gap(each + 1))

    def _opset_gap(self, opset: int) -> str | None:
        """One trivial model tells whether the compiler is too old for the opset."""
        judge = self._judge
        if opset > self._newest_taken and opset not in self._opset_gaps:
            trivial = trivial_within(judge.target.supports, opset)
            is_telling = judge.backend.front_end.reads_onnx and not judge.session.refuses_trivial
            probe = make_trace(trivial[0].graph, trivial[0].inputs) if trivial and is_telling else None
            if (
                probe
                and not judge.target.supports.opsets
                and (verdict := judge(probe)).status == "unsupported"
            ):
                self._opset_gaps[opset] = self.list_gap(probe, verdict, f"opset-{opset}")
            else:
                self._newest_taken = opset
        return self._opset_gaps.get(opset)

    def cheap(self, trace: Trace) -> Verdict | None:
        """A refusal that takes no run of the compiler, because our translation or the control makes it."""
        try:
            self._judge.encode(trace)
        except Unsupported as error:
            return Verdict("unsupported", Failure("error", "translate", str(error)))
        verdict = self._judge.control(trace) if self._judge.control else None
        if verdict and verdict.failure and verdict.status != "passed":
            return Verdict("unsupported", replace(verdict.failure, stage="translate"))
        return None

    def foreseen(self, trace: Trace) -> list[Node]:
        """The nodes that the adapter expects to be refused, for a reason that the compiler has confirmed."""
        judge, found = self._judge, []

        def lacks(part: Trace) -> str | bool:
            return judge.session.lacks(judge.encode(part), part.case.inputs)

        if not (answer := lacks(trace) or bool(judge.limit_met(trace))):
            return []
        for node, profile in profiles(trace).items() if isinstance(answer, str) else ():
            skipped = node.subgraphs or self._gaps.has_run(node.operator, profile)
            alone = None if skipped else keep(trace, [node], constants=False).traced()
            if alone and not self.cheap(alone) and isinstance(reason := lacks(alone), str):
                if (node.operator, reason) not in self._foreseen:
                    verdict = judge(alone, [judge.first_config])
                    refused = verdict.status == "unsupported"
                    self._foreseen[node.operator, reason] = (
                        self.list_gap(alone, verdict, node.operator) if refused else None
                    )
                if id := self._foreseen[node.operator, reason]:
                    self._learn(trace, node, profile, id)
                    found.append(node)
        if not found:
            self.risky.add(trace)
        return found

    def without_refused(self, trace: Trace, verdict: Verdict, ask: Ask | None = None) -> Trace | None:
        """Find the node that is refused on its own, learn its gap, and return the rest of the case."""
        assert verdict.failure
        profile, named = profiles(trace), suspects(trace.graph, verdict.failure)
        if len(named) == 1 and not named[0].subgraphs:
            (node,) = named
            # If its operator has been refused on its own in the same words, the node needs no run by itself.
            if node in profile and (id := self._gap_id(verdict.failure, node.operator)) in self._confirmed:
                self._learn(trace, node, profile[node], id)
                return cut(trace, [node]).traced()
        nodes = sorted(profile, key=lambda n: (n not in named, self._gaps.has_run(n.operator, profile[n])))
        brief = self._judge.backend.slow and not ask
        config = verdict.failure.config or self._judge.first_config
        ask = ask or partial(self._judge, only={config} if brief else self._judge.target.usual_configs)
        for node in nodes[: (1 if len(named) == 1 else 3) if brief else None]:
            alone = trace if len(nodes) == 1 else keep(trace, [node], constants=False).traced()
            refusal = verdict if alone is trace else ask(alone) if alone else None
            if alone and refusal and refusal.status == "unsupported":
                if not (node.subgraphs and _refuses_a_body(alone, ask)):
                    self._learn(trace, node, profile[node], self.list_gap(alone, refusal, node.operator))
                return cut(trace, [node]).traced()
        # A node may be refused only for what precedes it, such as a shape that the compiler has lost.
        if verdict.failure.stage == "limit":
            self._listener.gap_met(self.list_gap(trace, verdict, "limit"))
        return cut(trace, named).traced() if len(named) == 1 else None

    def _learn(self, trace: Trace, node: Node, profile: Profile, id: str) -> None:
        self._confirmed.add(id)
        self._gaps.refused(node.operator, profile, id)
        self._listener.gap_met(id, node, trace)

    def _gap_id(self, failure: Failure, subject: str) -> str:
        digest = sha256(failure.signature.encode()).hexdigest()[:4]
        subject = "limit" if failure.stage == "limit" else subject  # listed once, whichever operator meets it
        subject = subject.rpartition(".")[2]
        return re.sub(r"[^a-z0-9-]+", "-", f"{self._judge.backend.name}-{subject}-gap-{digest}".lower())

    def list_gap(self, trace: Trace, verdict: Verdict, subject: str) -> str:
        """The ID of the gap with this subject and wording. What our own translation lacks is not listed."""
        failure = verdict.failure
        assert failure
        id = self._gap_id(failure, subject)
        if id not in self.listed and failure.stage != "translate":
            self.listed.add(id)
            self._listener.gap_found(id, trace, verdict)
        return id


def _refuses_a_body(trace: Trace, ask: Ask) -> bool:
    """If so, the gap is that of some node within the body, and is learned where that node stands alone."""
    bodies = filter(None, (draft.traced() for draft in islice(lifted(trace), 0, 4, 2)))
    return any((verdict := ask(body)) and verdict.status == "unsupported" for body in bodies)
