"""Say which other sizes, types and opsets a failure reaches."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from corpus.dtypes import DTYPES, DType
from corpus.finding import Finding
from corpus.proto import invalidity
from corpus.schema import NEWEST_OPSET, OLDEST_OPSET, schema
from fuzz.graphs.converting import at_opset, retyped
from fuzz.graphs.cut import Draft, draft_of, with_leaves
from fuzz.graphs.editing import as_inputs, data_leaves
from fuzz.graphs.queries import main_input
from fuzz.grouping.conditions import NodeInCase, nodes_in
from fuzz.judging.judge import Judge, Verdict
from fuzz.minimize.everyday import at_other_sizes
from oracles.evaluate import Trace
from reports.wording import attribute, listed

CONSTANT, DEFAULT = "constant", "default"  # the topics of two notes that a title draws on
ALL_CONSTANT = "It passes unless all inputs are constants."
_COUNT = re.compile(r"_(ratio|size|dim)$")
_FEW_DTYPES = tuple(map(np.dtype, ("float32", "float16", "int64")))


def _verdict(finding: Finding, judge: Judge, variation: Trace) -> Verdict:
    return judge(variation, {finding.failure.config}, judge.brief_limit)


def _sizes(finding: Finding, judge: Judge, trace: Trace) -> None:
    """Try a few larger sizes. The note names each by the shape of the largest operand."""
    arrays = data_leaves(draft_of(trace))
    if not arrays:
        return
    name = max(arrays, key=lambda each: (arrays[each].size, arrays[each].ndim))
    groups = {"failed": [list(arrays[name].shape)], "passed": []}
    for drafts in at_other_sizes(draft_of(trace)):
        for candidate in filter(None, (each.traced() for each in drafts)):
            shape = list(candidate.values[0][name].shape)
            if all(shape not in each for each in groups.values()) and not invalidity(candidate.case.model):
                verdict = _verdict(finding, judge, candidate)
                if not verdict.failure or verdict.fails_like(finding.failure):
                    groups.get(verdict.status, []).append(shape)
                break
    fails, passes = (listed(list(map(str, groups[key]))) for key in ("failed", "passed"))
    if sum(map(len, groups.values())) > 1:
        finding.notes["sizes"] = (
            f"It fails with {name} of shape {fails}." + f" It passes with {passes}." * bool(passes)
        )


def _passes(finding: Finding, judge: Judge, draft: Draft) -> bool:
    candidate = draft.traced()
    if not candidate or invalidity(candidate.case.model):
        return False
    return _verdict(finding, judge, candidate).status == "passed"


def _settings(finding: Finding, judge: Judge, trace: Trace) -> None:
    """Triggers that no condition states: which inputs are constants, and an attribute that is left out."""
    draft, conditions = draft_of(trace), finding.pattern.conditions
    if not trace.graph.inputs and _passes(finding, judge, as_inputs(draft, list(data_leaves(draft))[:1])):
        finding.notes[CONSTANT] = ALL_CONSTANT
    for at in nodes_in(trace).values():
        for each in at.operands:
            is_needed = any(condition[:2] == (each.formal, "set") for condition in conditions)
            if is_needed and each.tensor in trace.graph.inputs and len(trace.graph.inputs) > 1:
                values = {each.tensor: [feed[each.tensor] for feed in draft.feeds]}
                if _passes(finding, judge, with_leaves(draft, values, values)):
                    finding.notes[CONSTANT] = f"It passes if {each.formal} is a constant."
        if len(trace.graph.operators()) == 1:
            _defaults(finding, judge, at)


def _defaults(finding: Finding, judge: Judge, at: NodeInCase) -> None:
    """An importer may have another default than the spec. A count of 0 is left for the kernel to work out."""

    def passes_with(more: Mapping[str, object]) -> bool:
        return bool(more) and _passes(finding, judge, at.edited(attrs={**at.node.attrs, **more}))

    unset = {name: value for name, value in at.spec.defaults.items() if name not in at.node.attrs}
    tries = list(unset.items()) if passes_with(unset) else []
    if all(each.name == "config" for each in finding.pattern.conditions):
        tries += [(name, 2) for name, value in unset.items() if value == 0 and _COUNT.search(name)]
    for name, value in tries:
        if passes_with({name: value}):
            remark = ", although that is the default" * (value == unset[name])
            finding.notes[DEFAULT] = f"It passes with {name}={attribute(name, value)}{remark}."
            return


def reach(finding: Finding, judge: Judge, trace: Trace) -> None:
    """Add a note on sizes, on types and on opsets. A slow compiler is asked about only a few of each."""
    if judge.backend.front_end.reads_onnx:
        _settings(finding, judge, trace)
    _sizes(finding, judge, trace)
    graph, draft = trace.graph, draft_of(trace)
    brief = judge.backend.slow or finding.failure.kind == "crash"

    def sentence(noun: str, own: object, variants: Iterable[tuple[object, Draft]]) -> None:
        groups: dict[str, list[object]] = {"failed": [own], "passed": []}
        for name, variant in variants:
            candidate = variant.traced()
            if (
                candidate
                and candidate.case.model != trace.case.model
                and not invalidity(candidate.case.model)
            ):
                verdict = _verdict(finding, judge, candidate)
                if not verdict.failure or verdict.fails_like(finding.failure):
                    groups.get(verdict.status, []).append(name)
        fails, passes = (", ".join(sorted(map(str, groups[key]))) for key in ("failed", "passed"))
        if sum(map(len, groups.values())) > 1:
            finding.notes[noun] = f"This case fails with {noun} {fails}." + (
                f" It passes with {passes}." if passes else ""
            )

    node = next(node for node in graph.nodes if node.operator != "Constant")
    if spec := schema(node.operator, graph.opset):
        own: DType = trace.values[0][main_input(node, spec)].dtype
        dtypes = [each for each in (_FEW_DTYPES if brief else DTYPES) if each != own]
        sentence("dtype", own, ((each, retyped(draft, own, each)) for each in dtypes))
    if not judge.backend.front_end.reads_onnx:
        return
    every = range(OLDEST_OPSET, NEWEST_OPSET + 1)
    changes = {spec.since for op in graph.operators() for opset in every if (spec := schema(op, opset))}
    opsets = sorted({max(each, OLDEST_OPSET) for each in changes} - {graph.opset})
    sentence(
        "opset", graph.opset, ((each, at_opset(draft, each)) for each in (opsets[-1:] if brief else opsets))
    )
