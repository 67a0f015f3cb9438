"""Name the pass that a failure needs, and say which other types and opsets it reaches."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from corpus.finding import Finding
from corpus.graph import DType
from corpus.proto import invalidity
from corpus.schema import DTYPES, NEWEST_OPSET, OLDEST_OPSET, schema
from fuzz.cut import Draft, draft_of, with_leaves
from fuzz.judge import Judge
from fuzz.minimize.conditions import retyped
from fuzz.minimize.editing import trimmed
from fuzz.traits import main_input
from oracles.evaluate import Trace

_FEW_DTYPES = tuple(map(np.dtype, ("float32", "float16", "int64")))


def blame(finding: Finding, judge: Judge, source: Trace) -> None:
    """Only where the first configuration passes, since otherwise no optional pass is at fault."""
    config, settings = finding.failure.config, finding.setup.settings
    first, first_settings = next(iter(judge.target.configs.items()))
    if finding.configs.get(first) == "passed":
        finding.workaround = dict(first_settings)
    elif len(judge.target.configs) > 1 and not (judge.backend.rewriter or judge.backend.translate):
        return
    program = judge.program(source)
    names = judge.session.tool("passes", program, source.case.inputs, settings) or []

    def without(passes: Sequence[str]) -> dict[str, Any]:
        return {**settings, "disabled": [*settings.get("disabled", ()), *passes]}

    def status(passes: Sequence[str]) -> str:
        verdict = judge.one(program, source.case, config, without(passes))
        same = verdict.failure and verdict.failure.signature == finding.failure.signature
        return "cured" if verdict.status == "passed" else "same" if same else "broken"

    culprits = _curing(names, status, budget=12 if judge.slow else 200)
    # A read of stray memory comes and goes, and then any pass can seem to be the cause.
    if culprits and all(
        status(()) == "same" and status(culprits) == "cured" for _ in range(1 if judge.slow else 3)
    ):
        finding.blame, finding.workaround = " and ".join(culprits), without(culprits)


def _curing(names: Sequence[str], status: Callable[[Sequence[str]], str], budget: int) -> Sequence[str]:
    """The first pass whose absence cures the failure. A group that holds a required pass is split too."""
    groups = [names] if names else []
    smallest: Sequence[str] = ()
    while groups and budget:
        group, budget = groups.pop(), budget - 1
        result = status(group)
        if result == "cured" and (not smallest or len(group) < len(smallest)):
            smallest = group
        if result == "cured" and len(group) == 1:
            break
        if result != "same" and len(group) > 1:
            groups += [group[len(group) // 2 :], group[: len(group) // 2]]
    return smallest if len(smallest) <= 2 else ()


def reach(finding: Finding, judge: Judge, source: Trace) -> None:
    """A slow compiler is asked about only a few types and opsets."""
    graph, draft = source.graph, draft_of(source)
    brief = judge.slow or finding.failure.kind == "crash"

    def sentence(noun: str, own: object, variants: Iterable[tuple[object, Draft]]) -> None:
        groups: dict[str, list[object]] = {"failed": [own], "passed": []}
        for name, variant in variants:
            candidate = variant.traced()
            if (
                candidate
                and candidate.case.model != source.case.model
                and not invalidity(candidate.case.model)
            ):
                verdict = judge(candidate, {finding.failure.config})
                if not verdict.failure or verdict.failure.signature == finding.failure.signature:
                    groups.get(verdict.status, []).append(name)
        fails, passes = (", ".join(sorted(map(str, groups[key]))) for key in ("failed", "passed"))
        if sum(map(len, groups.values())) > 1:
            finding.notes[noun] = f"This case fails with {noun} {fails}." + (
                f" It passes with {passes}." if passes else ""
            )

    node = next(node for node in graph.nodes if node.op != "Constant")
    if spec := schema(node.op, graph.opset):
        own: DType = source.values[0][main_input(node, spec)].dtype
        dtypes = [each for each in (_FEW_DTYPES if brief else DTYPES) if each != own]
        sentence("dtype", own, ((each, retyped(draft, own, each)) for each in dtypes))
    if judge.backend.translate:  # its source has no opset
        return
    every = range(OLDEST_OPSET, NEWEST_OPSET + 1)
    changes = {spec.since for op in graph.operators() for opset in every if (spec := schema(op, opset))}
    opsets = sorted({max(each, OLDEST_OPSET) for each in changes} - {graph.opset})
    sentence(
        "opset", graph.opset, ((each, at_opset(draft, each)) for each in (opsets[-1:] if brief else opsets))
    )


def at_opset(draft: Draft, opset: int) -> Draft:
    """Lists move between attribute and constant input where the two opsets differ in that."""
    graph, nodes, added = draft.graph, [], {}
    for node in graph.nodes:
        old, new = schema(node.op, graph.opset), schema(node.op, opset)
        if not old or not new or new.variadic:
            nodes.append(node)
            continue
        attrs, inputs = dict(node.attrs), dict(enumerate(node.inputs))
        for name in attrs.keys() & new.inputs:
            inputs[new.inputs.index(name)] = tensor = f"{node.outputs[0]}_{name}"
            added[tensor] = [np.array(attrs.pop(name))] * len(draft.feeds)
        for index, tensor in enumerate(node.inputs):
            if old.input_name(index) in new.attributes and tensor in graph.constants:
                attrs[old.input_name(index)] = graph.constants[inputs.pop(index)].tolist()
        names = trimmed(tuple(inputs.get(index, "") for index in range(max(inputs, default=-1) + 1)))
        nodes.append(replace(node, inputs=names, attrs=attrs))
    return with_leaves(Draft(replace(graph, nodes=tuple(nodes), opset=opset), draft.feeds), added, added)
