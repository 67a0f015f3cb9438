"""What one backend refuses: find the node, learn the gap, and list it with a small example."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from hashlib import sha256
from itertools import islice

from backends.process import Stopped
from backends.protocol import Unsupported
from backends.session import trivial_case
from corpus.failure import Failure
from corpus.graph import Node
from corpus.report import Tally
from fuzz.campaign.messages import Done, Found
from fuzz.cut import cut, keep
from fuzz.gaps import Gaps, forms
from fuzz.identity import pattern_of
from fuzz.investigation import finding_for
from fuzz.judge import Judge, Verdict
from fuzz.minimize.minimizer import Minimizer
from fuzz.minimize.nodes import suspects
from fuzz.minimize.subgraphs import lifted
from oracles.evaluate import Trace, trace


class Refusals:
    """`done` gives the counts of the current task. `risky` gathers the cases to keep out of packs."""

    def __init__(self, judge: Judge, stop: Callable[[], bool], done: Callable[[], Done]) -> None:
        self._judge, self._label, self._stop, self._done = judge, judge.target.label, stop, done
        self.risky: set[Trace] = set()
        self._gaps = Gaps()
        self._listed: set[str] = set()
        self._opset_gaps: dict[int, str] = {}
        self._newest_taken = 18
        self._reasons: dict[tuple[str, str], str | None] = {}

    @property
    def _tally(self) -> Tally:
        return self._done().tallies.setdefault(self._label, Tally())

    def ran(self, case: Trace) -> None:
        for node, form in forms(case).items():
            self._gaps.ran(node.op, form)

    def known(self, case: Trace) -> Iterator[Node]:
        """The nodes that a gap covers. Each is counted."""
        for node, form in forms(case).items():
            if key := self._gaps.covering(node.op, form):
                self.count(node, key)
                yield node

    def of_opset(self, opset: int) -> Generator[Found, None, str | None]:
        """One trivial model tells whether the compiler is too old for the opset."""
        judge = self._judge
        if opset > self._newest_taken and opset not in self._opset_gaps and not judge.backend.translate:
            case, _ = trivial_case(opset)
            probe = trace(case.graph, case.inputs)
            verdict = judge(probe)
            if verdict.status == "unsupported":
                self._opset_gaps[opset] = yield from self.list_gap(probe, verdict, f"opset-{opset}")
            else:
                self._newest_taken = opset
        return self._opset_gaps.get(opset)

    def cheap(self, case: Trace) -> Verdict | None:
        """A refusal that takes no run of the compiler: by our translation, or by its control."""
        try:
            self._judge.program(case)
        except Unsupported as error:
            return Verdict("unsupported", Failure("error", "translate", str(error)))
        verdict = self._judge.control(case) if self._judge.control else None
        if verdict and verdict.failure and verdict.status != "passed":
            return Verdict("unsupported", replace(verdict.failure, stage="translate"))
        return None

    def foreseen(self, case: Trace) -> Generator[Found, None, list[Node]]:
        """The nodes that the adapter expects to be refused, for a reason that the compiler has confirmed."""
        judge, found = self._judge, []

        def lacks(source: Trace) -> str | bool:
            return judge.session.lacks(judge.program(source), source.case.inputs)

        if not (answer := lacks(case) or bool(judge.limit_met(case))):
            return []
        for node, form in forms(case).items() if isinstance(answer, str) else ():
            skipped = node.subgraphs or self._gaps.has_run(node.op, form)
            alone = None if skipped else keep(case, [node], constants=False).traced()
            if alone and not self.cheap(alone) and isinstance(reason := lacks(alone), str):
                if (node.op, reason) not in self._reasons:
                    verdict = judge(alone, list(judge.target.configs)[:1])
                    self._reasons[node.op, reason] = (
                        (yield from self.list_gap(alone, verdict, node.op))
                        if verdict.status == "unsupported"
                        else None
                    )
                if key := self._reasons[node.op, reason]:
                    self._gaps.refused(node.op, form, key)
                    self.count(node, key)
                    found.append(node)
        if not found:
            self.risky.add(case)
        return found

    def without_refused(
        self, case: Trace, verdict: Verdict, ask: Callable[[Trace], Verdict | None] | None = None
    ) -> Generator[Found, None, Trace | None]:
        """Find the node that is refused on its own, learn it, and return the rest."""
        assert verdict.failure
        shapes, named = forms(case), suspects(case.graph, verdict.failure)
        nodes = sorted(
            shapes, key=lambda node: (node not in named, self._gaps.has_run(node.op, shapes[node]))
        )
        brief = self._judge.slow and not ask
        config = verdict.failure.config or next(iter(self._judge.target.configs))
        ask = ask or partial(self._judge, only={config} if brief else None)
        for node in nodes[: (1 if len(named) == 1 else 3) if brief else None]:
            alone = case if len(nodes) == 1 else keep(case, [node], constants=False).traced()
            refusal = verdict if alone is case else ask(alone) if alone else None
            if alone and refusal and refusal.status == "unsupported":
                if not (node.subgraphs and self._refuses_a_body(alone, ask)):
                    key = yield from self.list_gap(alone, refusal, node.op)
                    self._gaps.refused(node.op, shapes[node], key)
                    self.count(node, key)
                if rest := cut(case, [node]).traced():
                    return rest
                break
        else:  # it may be refused only for what precedes it, such as a shape that the compiler has lost
            if verdict.failure.stage == "limit":
                self._done().hits[self._label, (yield from self.list_gap(case, verdict, "limit"))] += 1
            if len(named) == 1 and (rest := cut(case, named).traced()):
                return rest
        self._tally.count("unsupported")
        return None

    def _refuses_a_body(self, case: Trace, ask: Callable[[Trace], Verdict | None]) -> bool:
        """Then the gap is that of some node within, which is learned where it stands alone."""
        bodies = filter(None, (draft.traced() for draft in islice(lifted(case), 0, 4, 2)))
        return any((verdict := ask(body)) and verdict.status == "unsupported" for body in bodies)

    def count(self, node: Node, key: str) -> None:
        self._done().hits[self._label, key] += 1
        self._tally.count_operator(node.op, "unsupported")

    def list_gap(self, case: Trace, verdict: Verdict, subject: str) -> Generator[Found, None, str]:
        """One gap for each subject and wording. What our own translation lacks is not the compiler's gap."""
        failure, judge = verdict.failure, self._judge
        assert failure
        digest = sha256(failure.signature.encode()).hexdigest()[:4]
        subject = "limit" if failure.stage == "limit" else subject  # listed once, whichever operator meets it
        key = re.sub(r"[^a-z0-9-]+", "-", f"{judge.backend.name}-{subject}-gap-{digest}".lower())
        if key in self._listed or failure.stage == "translate":
            return key
        self._listed.add(key)

        def still_refused(candidate: Trace) -> Verdict:
            again = judge(candidate, {failure.config} if failure.config else None)
            return replace(again, status="failed" if again.status == "unsupported" else "passed")

        minimizer = Minimizer(case, failure, still_refused, thorough=False, stop=self._stop)
        with suppress(Stopped):
            minimizer.shrink(briefly=True)
            minimizer.tidy()
        pattern = pattern_of(judge.backend.name, minimizer.best, ())
        gap = finding_for(judge, minimizer.best, replace(verdict, failure=minimizer.failure), pattern)
        yield Found(self._label, replace(gap, id=key, gap=True, minimized=True))
        return key
