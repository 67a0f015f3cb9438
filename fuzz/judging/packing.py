"""Many cases in one model, for compilers that charge far more for a model than for a node."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from backends.protocol import Unsupported
from corpus.failure import Failure
from corpus.graph import Graph, Node, TensorType
from corpus.operators import LIBRARY_CALLS
from fuzz.graphs.queries import suspects
from fuzz.judging.judge import Judge, Verdict
from oracles.evaluate import Trace, make_trace

# A model costs about as much as this many further cases in it. With a share q of cases that stop a pack,
# the cheapest size is then the square root of this over q.
_CASES_FOR_A_MODEL = 3
_FIRST_GUESS = 0.02
_MEMORY = 48  # cases


def _prefixed(index: int, name: str) -> str:
    return f"case{index}_{name}"


def _in_rounds(nodes: Sequence[Node]) -> tuple[Node, ...]:
    """With the library calls of all cases side by side: Inductor runs g++ once for each stretch between."""
    ready: dict[str, int] = {}
    places = {}
    for node in nodes:
        turn, called = (
            max((ready.get(name, 0) for name in node.reads), default=0),
            node.operator in LIBRARY_CALLS,
        )
        ready.update(dict.fromkeys(node.outputs, turn + called))
        places[node] = turn, called
    return tuple(sorted(nodes, key=places.__getitem__))


def packed(traces: Sequence[Trace]) -> Trace:
    """The cases must share an opset. One with fewer input sets than another repeats its last."""
    graphs = [each.graph.renamed(partial(_prefixed, index)) for index, each in enumerate(traces)]
    inputs = {
        name: TensorType(
            dtype, tuple(_prefixed(i, dim) if isinstance(dim, str) else dim for dim in shape or ())
        )
        for i, graph in enumerate(graphs)
        for name, (dtype, shape) in graph.inputs.items()
    }
    merged = Graph(
        _in_rounds([node for graph in graphs for node in graph.nodes]),
        inputs,
        {name: array for graph in graphs for name, array in graph.constants.items()},
        {name: kind for graph in graphs for name, kind in graph.outputs.items()},
        graphs[0].opset,
    )

    def joined(part: Callable[[Trace], Sequence]) -> list[dict]:
        return [
            {
                _prefixed(index, name): value
                for index, each in enumerate(traces)
                for name, value in part(each)[min(at, len(each.values) - 1)].items()
            }
            for at in range(max(len(each.values) for each in traces))
        ]

    return make_trace(merged, joined(lambda each: each.case.inputs), joined(lambda each: each.values))


class Packer:
    """Packs get smaller while many cases fail, since a pack that stops is compiled over again.

    Each pack runs in one configuration. Most bugs show in all of them, and the rest meet as many cases
    in an hour as they would if every case ran in each. A case that does not pass is judged by itself.
    """

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._stopping = _FIRST_GUESS  # the share of recent cases that did not run to their end

    def verdicts(self, traces: Sequence[Trace]) -> Iterator[tuple[Trace, Verdict]]:
        """A verdict for each case, in any order. The cases must share an opset.

        One that is wrong only within its pack has a further, failing verdict: that of the pack.
        """
        judge = self._judge
        varying = [each for each in traces if len(each.values) > 1 and judge.backend.recompiles]
        rest = [each for each in traces if each not in varying]
        parts = max(round(len(rest) * math.sqrt(self._stopping / _CASES_FOR_A_MODEL)), 1)
        for part in filter(None, (rest[start::parts] for start in range(parts))):
            configs = [c for c in judge.target.configs if any(c in judge.configs_for(each) for each in part)]
            turn = sum(len(each.graph.nodes) for each in part)  # any number that only the cases decide
            sieve = _Sieve(judge, part, configs[turn % len(configs)])
            yield from sieve.verdicts()
            for each in part if len(traces) > 1 else ():  # a lone case may have been expected to stop
                self._stopping += (sieve.stopped(each) - self._stopping) / _MEMORY
        for each in varying:  # in a pack, a new size in one case would have all the others compiled again
            yield from _Sieve(judge, [each], list(judge.target.configs)[-1]).verdicts()


class _Sieve:
    """Finds the cases of one pack that pass in one configuration."""

    def __init__(self, judge: Judge, traces: Sequence[Trace], config: str) -> None:
        self._judge, self._traces, self._config = judge, traces, config
        # What the least optimizing configuration says is final, unless they are independent.
        self._final = None if judge.backend.independent_configs else judge.first_config
        self._known: dict[Trace, dict[str, Verdict]] = {}
        self._wrong_packs: list[Trace] = []

    def verdicts(self) -> Iterator[tuple[Trace, Verdict]]:
        """Those that pass come first."""
        self._sift(self._traces)
        for each in filter(self._passed, self._known):
            yield each, self._judge.combined(self._known[each]).on(each.case)
        yield from self._others()

    def _passed(self, trace: Trace) -> bool:
        return all(verdict.status == "passed" for verdict in self._known[trace].values())

    def stopped(self, trace: Trace) -> bool:
        return any(verdict.wrong_outputs is None for verdict in self._known.get(trace, {}).values())

    def _others(self) -> Iterator[tuple[Trace, Verdict]]:
        judge = self._judge
        for each in self._traces:
            if not (known := self._known.get(each)):
                yield each, judge(each)
            elif not self._passed(each):
                yield each, judge(each, known if list(known) == [self._final] else None, known=known)
        for pack in self._wrong_packs[:1]:
            yield pack, judge(pack, limit=self._limit(len(self._traces)))

    def _limit(self, cases: int) -> float:
        return self._judge.session.timeout * (1 + (cases - 1) / 12)

    def _run(self, trace: Trace, config: str, cases: int = 1) -> Verdict:
        judge = self._judge
        try:
            encoded = judge.encode(trace)
        except Unsupported as error:
            return Verdict("unsupported", Failure("error", "translate", str(error)))
        return judge.one(encoded, trace.case, config, judge.target.configs[config], self._limit(cases))

    def _alone(self, trace: Trace) -> bool:
        """Such a case is likely to fail, so it starts in the configuration whose word would be final."""
        known = self._known[trace] = {}
        for config in dict.fromkeys([self._final or self._config, self._config]):
            known[config] = self._run(trace, config)
            if known[config].status != "passed":
                return False
        return True

    def _pass(self, trace: Trace) -> None:
        self._known[trace] = {self._config: Verdict("passed", wrong_outputs=frozenset())}

    def _sift(self, traces: Sequence[Trace]) -> bool:
        """Give each case a verdict, and say whether they ran together."""
        if len(traces) <= 1:
            return all(self._alone(each) for each in traces)
        pack = packed(traces)
        verdict = self._run(pack, self._config, len(traces))
        if verdict.wrong_outputs is None:
            self._after_stop(traces, verdict.failure)
            return False
        for index, each in enumerate(traces):
            if any(_prefixed(index, name) in verdict.wrong_outputs for name in each.graph.outputs):
                self._alone(each)
            else:
                self._pass(each)
        if verdict.wrong_outputs and all(map(self._passed, traces)):
            self._wrong_packs.append(pack)
        return True

    def _after_stop(self, traces: Sequence[Trace], failure: Failure | None) -> None:
        if failure and failure.stage == "run" and not failure.is_wrong_result:
            for each in traces:  # those whose input sets all came before the one that it stopped at
                if len(each.values) <= failure.input_set:
                    self._pass(each)
        rest = [each for each in traces if each not in self._known]
        if failure and failure.kind == "timeout":  # each halving would cost a limit again
            for each in rest:
                self._alone(each)
        else:
            self._split(rest, [each for each in _named(traces, failure) if each in rest])

    def _split(self, traces: Sequence[Trace], named: Sequence[Trace] = ()) -> None:
        """Of cases that do not run together. If one part runs, the other is split without being tried."""
        if len(traces) == 1:
            self._alone(traces[0])
            return
        if 1 < len(named) < len(traces):  # one of them fails, so there is no use in trying them all
            first, named = named[: len(named) // 2], named[len(named) // 2 :]
        else:
            first, named = named if len(named) == 1 else traces[: len(traces) // 2], ()
        rest = [each for each in traces if each not in first]
        if self._sift(first):
            self._split(rest, named)
        else:
            self._sift(rest)


def _named(traces: Sequence[Trace], failure: Failure | None) -> list[Trace]:
    """The cases that the failure points at, by one of their tensors or else by an operator."""
    if failure is None:
        return []
    words = " ".join([failure.output, failure.message, *re.findall(r"\(at '.*", failure.log)])
    # A log may hold the whole model, which names everything.
    brief = replace(failure, log="\n".join(line for line in failure.log.splitlines() if "aten::" in line))
    return [each for index, each in enumerate(traces) if _prefixed(index, "") in words] or [
        each for each in traces if suspects(each.graph, brief)
    ]
