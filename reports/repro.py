"""`repro.py`: the runner's own text, then the graph, the values and a comparison."""

import re
import sys
import textwrap

import numpy as np

from corpus.case import AnyOrder, Expected
from corpus.dtypes import BFLOAT16
from corpus.files import Files, to_npz
from corpus.finding import RATE, Finding
from corpus.graph import Array, TensorType, is_large
from corpus.python_source import Writer, block, import_groups, literal, number, split_imports
from reports import programs
from reports.rendering import arguments, render

# Messages, ours and those of ONNX's checker, for faults that show in a rewritten model without running it.
_PLAINLY_INVALID = re.compile(
    r"^(its|the) (in|out)put|InferenceError\]|==> Context:|topologically sorted|\(SSA\)|^Field '"
    r"|^Graph output|^No [Oo]p|ir_version|initializer"
)
_MOST_CHECKED = 8


def _short_bound(expected: Expected, slack: float, actual: Array | None) -> Array:
    """Round the error bound up to three digits, unless that would let the wrong result pass."""
    bounds = [min(each * slack * 1.005, sys.float_info.max / 2) for each in expected.bound.ravel().tolist()]
    short = np.array([float(f"{each:.3g}") for each in bounds]).reshape(expected.bound.shape)
    short = np.maximum(short, expected.bound)
    if actual is None or Expected(expected.value, short).wrong_elements(actual).any():
        return np.asarray(short)
    return expected.bound


def _checks(finding: Finding, index: int, writer: Writer) -> list[str]:
    """The lines that check each output of one input set."""
    failure, checks = finding.failure, []
    slack = 2 if finding.setup.rewriter else 1  # the evaluator that runs a rewritten model rounds too
    for position, (name, expected) in enumerate(finding.case.expected[index].items()):
        output = f"outputs[{position}]"
        if isinstance(expected, AnyOrder):
            checks.append("# With sorted=0, TopK may return its elements in any order.")
            output = f"np.sort({output}, axis={expected.axis})"
        seen = (failure.kind, failure.input_set, failure.output) == ("value", index, name)
        actual = failure.actual if seen else None
        if is_large(expected.value.shape) and not (finding.flaky or RATE in finding.notes):
            checks.append(f"assert outputs[{position}].shape == {expected.value.shape}")
            if actual is None:
                continue
            checks.append("# The output is large, so these are only the first elements that were wrong.")
            at = tuple(each[:_MOST_CHECKED] for each in np.nonzero(expected.wrong_elements(actual)))
            output += f"[{', '.join(str(each.tolist()) for each in at)}]"
            expected, actual = Expected(expected.value[at], expected.bound[at]), actual[at]
        items = [output, writer.array(expected.value)]
        # NumPy's own assertion takes two NaNs of bfloat16 for different.
        if expected.bound.any() or (expected.value.dtype == BFLOAT16 and np.isnan(expected.value).any()):
            bound = _short_bound(expected, slack, actual)
            limit = number(bound.flat[0]) if (bound == bound.flat[0]).all() else writer.array(bound)
            checks.append(block("assert_within(", [*items, limit], ")"))
        else:
            checks.append(block("np.testing.assert_array_equal(", [*items, "strict=True"], ")"))
    return checks


def _interface(finding: Finding) -> str:
    """Each input and output with its type and the shapes that it really has."""
    case = finding.case
    outputs = [{name: each.value for name, each in expected.items()} for expected in case.expected]
    sets = [{**feed, **values} for feed, values in zip(case.inputs, outputs)]
    items = []
    for name, array in sets[0].items():
        shapes = list(dict.fromkeys(TensorType.of(each[name]).shape for each in sets))
        items.append(f"{literal(name)}: ({literal(array.dtype.name)}, {literal(shapes)})")
    return block("{", items, "}")


def _evaluators(finding: Finding) -> list[str]:
    """The evaluators with which the repro runs a rewritten model, if the failure shows only in a run."""
    failure, setup = finding.failure, finding.setup
    subtle = failure.kind == "invalid-model" and not _PLAINLY_INVALID.search(failure.message)
    if not (setup.rewriter and (failure.is_wrong_result or subtle)):
        return []
    return ["ReferenceEvaluator", *["InferenceSession"] * ("onnxruntime" in setup.versions)]


def repro_files(finding: Finding, title: str) -> Files:
    if finding.is_program:
        return programs.repro_files(finding, title)
    case, setup, writer = finding.case, finding.setup, Writer()
    evaluators = _evaluators(finding)
    subject = setup.front_end.repro_parts(case, writer)
    runs = [
        {
            "inputs": block("[", map(writer.array, feed.values()), "]"),
            "checks": _checks(finding, index, writer) if evaluators or not setup.rewriter else [],
        }
        for index, feed in enumerate(case.inputs)
        if evaluators or not setup.rewriter or ("inputs" in subject.arguments and not index)
    ]
    environment = dict(setup.environment)
    if "InferenceSession" in evaluators:
        environment["ORT_DISABLE_TELEMETRY"] = "1"
    needed = {
        "import ctypes\nimport sys": finding.fills_memory,
        "import numpy as np": runs or "np." in subject.statements,
        "import ml_dtypes": writer.needs_ml_dtypes,
        "import os": environment,
        "import faulthandler": finding.failure.kind == "timeout",
        "from pathlib import Path": writer.large,
        "import onnx": setup.rewriter,
        f"from onnx import {', '.join(sorted(writer.names))}": writer.names,
        "from onnx.reference import ReferenceEvaluator": evaluators,
        "from onnxruntime import InferenceSession": "InferenceSession" in evaluators,
    }
    ours = "\n".join(line for line, wanted in needed.items() if wanted)
    parts = [split_imports(text) for text in (setup.runner, subject.definitions, ours)]
    standard, others = import_groups([each for imports, _ in parts for each in imports])
    text = render(
        "repro.py",
        title=textwrap.wrap(title, 100),
        setup=setup,
        failure=finding.failure,
        standard=standard,
        environment=environment,
        others=others,
        definitions=[body for _, body in parts if body],
        statements=subject.statements,
        build=block("build(", [*subject.arguments, *arguments(setup.settings)], ")"),
        runs=runs,
        races=RATE in finding.notes,
        fills_memory=finding.fills_memory,
        within=any(check.startswith("assert_within") for run in runs for check in run["checks"]),
        large=writer.large,
        input_names=list(case.graph.inputs),
        output_names=list(case.graph.outputs),
        interface=setup.rewriter and _interface(finding),
        evaluators=evaluators,
        operators=list(dict.fromkeys(case.graph.operators())),
    )
    files = {"repro.py": text.encode(errors="replace")}
    return {**files, "large.npz": to_npz(writer.large)} if writer.large else files
