"""Many cases in one model, for compilers that charge far more for a model than for a node."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from backends.protocol import Unsupported
from corpus.failure import Failure
from corpus.graph import Graph, TensorType
from fuzz.judge import Judge, Verdict
from fuzz.minimize.nodes import suspects
from oracles.evaluate import Trace, trace


def _prefixed(index: int, name: str) -> str:
    return f"case{index}_{name}"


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
        tuple(node for graph in graphs for node in graph.nodes),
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

    return trace(merged, joined(lambda each: each.case.inputs), joined(lambda each: each.values))


def judge_all(judge: Judge, traces: Sequence[Trace]) -> Iterator[tuple[Trace, Verdict]]:
    """A verdict for each case, in any order.

    A case that is wrong only within its pack has a further, failing verdict: that of the pack.
    """
    # A tracer compiles the whole pack anew for each input set, or with symbolic sizes throughout.
    varying = [each for each in traces if len(each.values) > 1 and judge.backend.translate]
    for group in ([each for each in traces if each not in varying], varying):
        yield from _Sieve(judge, group).verdicts()


class _Sieve:
    """Each configuration has its own pack, so that a split in one does not repeat what another has run."""

    def __init__(self, judge: Judge, traces: Sequence[Trace]) -> None:
        self._judge = judge
        self._known: dict[Trace, dict[str, Verdict]] = {each: {} for each in traces}
        self._wrong_packs: list[Trace] = []

    def verdicts(self) -> Iterator[tuple[Trace, Verdict]]:
        """Passes come first, since following up a failure can take all the time that is left."""
        judge, sound = self._judge, [each for each in self._known if each.case.decided]
        for config in judge.target.configs:
            self._sift(sound, config)
            sound = [each for each in sound if self._known[each][config].status == "passed"]
        for each in sorted(self._known, key=lambda each: each not in sound):
            known = self._known[each]
            # The first configuration that does not pass settles the verdict, unless they are independent.
            only = None if judge.backend.independent_configs or not known else known
            yield each, judge.combined(known) if each in sound else judge(each, only, known=known)
        for pack in self._wrong_packs[:1]:
            yield pack, judge(pack, limit=self._limit(len(self._known)))

    def _limit(self, cases: int) -> float:
        return self._judge.session.timeout * (1 + (cases - 1) / 4)

    def _run(self, source: Trace, config: str, cases: int = 1) -> Verdict:
        judge = self._judge
        try:
            program = judge.program(source)
        except Unsupported as error:
            return Verdict("unsupported", Failure("error", "translate", str(error)))
        return judge.one(program, source.case, config, judge.target.configs[config], self._limit(cases))

    def _alone(self, source: Trace, config: str) -> bool:
        verdict = self._known[source][config] = self._run(source, config)
        return verdict.status == "passed"

    def _sift(self, traces: Sequence[Trace], config: str) -> bool:
        """Give each case a verdict, and say whether they ran together."""
        if len(traces) <= 1:
            return all(self._alone(each, config) for each in traces)
        pack = packed(traces)
        verdict = self._run(pack, config, len(traces))
        if verdict.wrong_outputs is None:
            self._split(traces, config, _named(traces, verdict.failure))
            return False
        for index, each in enumerate(traces):
            if any(_prefixed(index, name) in verdict.wrong_outputs for name in each.graph.outputs):
                self._alone(each, config)
            else:
                self._known[each][config] = Verdict("passed")
        if verdict.wrong_outputs and all(self._known[each][config].status == "passed" for each in traces):
            self._wrong_packs.append(pack)
        return True

    def _split(self, traces: Sequence[Trace], config: str, named: Sequence[Trace] = ()) -> None:
        """Of cases that do not run together. If one part runs, the other is split without being tried."""
        if len(traces) == 1:
            self._alone(traces[0], config)
            return
        if 1 < len(named) < len(traces):  # one of them fails, so there is no use in trying them all
            first, named = named[: len(named) // 2], named[len(named) // 2 :]
        else:
            first, named = named if len(named) == 1 else traces[: len(traces) // 2], ()
        rest = [each for each in traces if each not in first]
        if self._sift(first, config):
            self._split(rest, config, named)
        else:
            self._sift(rest, config)


def _named(traces: Sequence[Trace], failure: Failure | None) -> list[Trace]:
    """The cases that the failure points at, by one of their tensors or else by an operator."""
    if failure is None:
        return []
    words = f"{failure.output} {failure.message}"
    # A log may hold the whole model, which names everything.
    brief = replace(failure, log="\n".join(line for line in failure.log.splitlines() if "aten::" in line))
    return [each for index, each in enumerate(traces) if _prefixed(index, "") in words] or [
        each for each in traces if suspects(each.graph, brief)
    ]
