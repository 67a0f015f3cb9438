"""The steps of a repro that holds the backend's whole runner, for want of shorter calls."""

import re

from corpus.finding import Finding
from corpus.front_ends import ReproParts
from corpus.graph import TensorType
from corpus.python_source import Writer, block, literal
from reports.assertions import Assertions
from reports.rendering import arguments, render

# Messages, ours and those of ONNX's checker, for faults that show in a rewritten model without running it.
_PLAINLY_INVALID = re.compile(
    r"^(its|the) (in|out)put|InferenceError\]|==> Context:|topologically sorted|\(SSA\)|^Field '"
    r"|^Graph output|^No [Oo]p|ir_version|initializer"
)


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


def through_runner(finding: Finding, subject: ReproParts, writer: Writer) -> str:
    case, setup, evaluators = finding.case, finding.setup, _evaluators(finding)
    assertions, outputs = Assertions(finding, writer), list(case.graph.outputs)
    is_run = evaluators or not setup.rewriter
    runs = [
        {
            "inputs": block("[", map(writer.array, feed.values()), "]"),
            "checks": [
                line
                for position, name in enumerate(outputs if is_run else ())
                for line in assertions.of(index, name, f"outputs[{position}]")
            ],
        }
        for index, feed in enumerate(case.inputs)
        if is_run or (setup.source and not index)
    ]
    text = render(
        "rewritten.py" if setup.rewriter else "compiled.py",
        setup=setup,
        failure=finding.failure,
        build=block("build(", [*subject.arguments, *arguments(setup.settings)], ")"),
        runs=runs,
        input_names=list(case.graph.inputs),
        output_names=outputs,
        interface=setup.rewriter and _interface(finding),
        evaluators=evaluators,
        operators=list(dict.fromkeys(case.graph.operators())),
    )
    return text.strip()
