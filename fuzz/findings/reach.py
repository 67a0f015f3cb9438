"""Say which other sizes, types and opsets a failure reaches."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from corpus.dtypes import DTYPES, FLOAT32, DType
from corpus.finding import Finding
from corpus.proto import invalidity
from corpus.schema import NEWEST_OPSET, OLDEST_OPSET, schema
from fuzz.findings.trials import same_result
from fuzz.graphs.converting import at_opset, retyped
from fuzz.graphs.cut import Draft, draft_of
from fuzz.graphs.editing import data_leaves
from fuzz.graphs.queries import main_input
from fuzz.grouping.causes import OPSET_BEFORE
from fuzz.judging.judge import Judge, Verdict
from fuzz.minimize.everyday import at_other_sizes
from oracles.evaluate import Trace
from reports.wording import listed

T = TypeVar("T")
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
    # Wrong values may go away by luck when sizes change, and an error does not.
    needs_one = arrays[name].size == len(groups["failed"]) == 1 and len(groups["passed"]) > 1
    if needs_one and arrays[name].ndim and finding.failure.kind == "error":
        finding.triggers = [*finding.triggers, "on a tensor of one element"]
    if sum(map(len, groups.values())) > 1:
        finding.notes["sizes"] = (
            f"It fails with {name} of shape {fails}." + f" It passes with {passes}." * bool(passes)
        )


def _has_type(draft: Draft, name: str, dtype: DType) -> bool:
    """If the operator does not take a type, only a minor operand such as an exponent may have got it."""
    trace = draft.traced()
    return trace is not None and trace.values[0][name].dtype == dtype


def reach(finding: Finding, judge: Judge, trace: Trace) -> None:
    """Add a note on sizes, on types and on opsets. A slow compiler is asked about only a few of each."""
    _sizes(finding, judge, trace)
    graph, draft = trace.graph, draft_of(trace)
    brief = judge.backend.slow or finding.failure.kind == "crash"

    def sentence(noun: str, own: T, variants: Iterable[tuple[T, Draft]]) -> tuple[list[T], list[T]]:
        """Returns those that fail, and those that pass."""
        groups: dict[str, list[T]] = {"failed": [own], "passed": []}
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
        return groups["failed"], groups["passed"]

    node = next(node for node in graph.nodes if node.operator != "Constant")
    if spec := schema(node.operator, graph.opset):
        main = main_input(node, spec)
        own: DType = trace.values[0][main].dtype
        others = ((each, retyped(draft, own, each)) for each in (_FEW_DTYPES if brief else DTYPES))
        typed = ((dtype, each) for dtype, each in others if _has_type(each, main, dtype))
        by_type = sentence("dtype", own, typed)
    if not judge.backend.front_end.reads_onnx:
        return
    every = range(OLDEST_OPSET, NEWEST_OPSET + 1)
    changes = {spec.since for op in graph.operators() for opset in every if (spec := schema(op, opset))}
    opsets = sorted({max(each, OLDEST_OPSET) for each in changes} - {graph.opset})
    variants = {each: at_opset(draft, each) for each in (opsets[-1:] if brief else opsets)}
    failing, passing = sentence("opset", graph.opset, variants.items())
    passed = filter(None, (variants[each].traced() for each in passing))
    has_no_trigger = not finding.triggers and all(
        each.name == "config" for each in finding.pattern.conditions
    )
    # Beside another trigger, the opset is worth naming only if the operator means something else there.
    if has_no_trigger or not all(same_result(trace, each) for each in passed):
        note_opsets(finding, failing, passing)
    if spec:
        note_type(finding, *by_type)


def note_type(finding: Finding, failing: Sequence[DType], passing: Sequence[DType]) -> None:
    """A failure may need one type of a class, as int32 among the integers. Values may be right by luck."""
    if finding.failure.kind == "value" or any(each.name == "dtype" for each in finding.pattern.conditions):
        return
    if len(failing) == 1 < len(passing) and failing[0] != FLOAT32:
        finding.triggers = [*finding.triggers, f"on {failing[0]}"]


def note_opsets(finding: Finding, failing: Sequence[int], passing: Sequence[int]) -> None:
    """A failure may start or end with a version of its operator."""
    if passing and max(failing) < min(passing):
        finding.triggers = [*finding.triggers, f"before opset {min(passing)}"]
        finding.cause = finding.cause or f"{OPSET_BEFORE}{min(passing)}"
    elif passing and min(failing) > max(passing):
        finding.triggers = [*finding.triggers, f"at opset {min(failing)} and later"]
