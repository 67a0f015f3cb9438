"""Many cases in one model, for compilers that charge far more for a model than for a node."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from corpus.graph import Graph, TensorType
from fuzz.judge import Judge, Verdict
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
    """A verdict for each case, in any order. A pack that does not run is split.

    A case that is wrong only within its pack has a further, failing verdict: that of the pack.
    """
    if len(traces) <= 1:
        yield from ((each, judge(each)) for each in traces)
        return
    pack = packed(traces)
    verdict = judge(pack, limit=judge.session.timeout * (1 + len(traces) / 4), whole=True)
    if verdict.wrong_outputs is None:
        for part in _split(traces, verdict):
            yield from judge_all(judge, part)
        return
    alone = []
    for index, each in enumerate(traces):
        wrong = any(_prefixed(index, name) in verdict.wrong_outputs for name in each.graph.outputs)
        alone.append(
            judge(each) if wrong else Verdict("passed", configs=dict.fromkeys(verdict.configs, "passed"))
        )
        yield each, alone[-1]
    if verdict.wrong_outputs and all(each.status == "passed" for each in alone):
        yield pack, judge(pack, limit=judge.session.timeout * (1 + len(traces) / 4))


def _split(traces: Sequence[Trace], verdict: Verdict) -> list[Sequence[Trace]]:
    """The few cases that the error names go apart from the rest; failing that, halves."""
    words = verdict.failure.message.lower() if verdict.failure else ""
    named = [each for index, each in enumerate(traces) if _prefixed(index, "") in words] or [
        each
        for each in traces
        if any(
            f"{mark}{op.lower()}" in words
            for op in each.graph.operators()
            for mark in ("onnx.", "aten.", "::")
        )
    ]
    if 0 < len(named) <= len(traces) // 2:
        return [named, [each for each in traces if each not in named]]
    return [traces[: len(traces) // 2], traces[len(traces) // 2 :]]
