"""`repro.py`: the model, the compiler's own calls, the values and a comparison."""

import re
import textwrap
from typing import NamedTuple

from corpus.calls import Calls
from corpus.files import Files, to_npz
from corpus.finding import RATE, Finding
from corpus.python_source import Writer, import_groups, literal, split_imports
from reports import programs
from reports.assertions import Assertions
from reports.rendering import one_line
from reports.runner_repro import through_runner

LARGE = "large.npz"  # the arrays that are too long to print
_FILL = """if sys.platform == "linux":  # M_PERTURB: glibc fills memory as it is allocated and freed
    ctypes.CDLL(None).mallopt(-6, 165)"""
# The import that each name in a script needs.
_IMPORTS = {
    "ctypes.": "import ctypes",
    "sys.platform": "import sys",
    "faulthandler.": "import faulthandler",
    "Path(__file__)": "from pathlib import Path",
    "np.": "import numpy as np",
    "ml_dtypes.": "import ml_dtypes",
    "onnx.": "import onnx",
    "ReferenceEvaluator": "from onnx.reference import ReferenceEvaluator",
    "InferenceSession]": "from onnxruntime import InferenceSession",
}


class Script(NamedTuple):
    """`head` has the imports, classes and functions. `body` is what a regression test would run."""

    head: str
    body: str
    files: Files


def _directly(finding: Finding, calls: Calls, writer: Writer, whole: bool) -> str:
    """Unless it is to be `whole`, the script ends at the call that fails."""
    case, failure, is_module = finding.case, finding.failure, bool(finding.setup.source)
    is_torch = finding.setup.front_end.is_torch
    array = writer.torch_tensor if is_torch else writer.array
    assertions = Assertions(
        finding, writer, torch=is_torch and not (finding.setup.rewriter or calls.gives_arrays)
    )
    runs = bool(calls.run) and (whole or is_module or failure.stage not in ("import", "compile"))
    steps, first = [], failure.input_set if calls.skips_earlier_sets else 0
    for index, feed in enumerate(case.inputs[first : failure.input_set + 1], first):
        inputs = [f"{name} = {array(each)}" for name, each in zip(calls.inputs, feed.values())]
        checks = [
            line
            for name, output in zip(case.graph.outputs, calls.outputs)
            if index == failure.input_set and failure.output in ("", name)
            for line in assertions.of(index, name, output)
        ]
        if index > first:
            steps.append("\n".join([*inputs, calls.run, *checks] * runs))
        elif is_module:
            steps.append("\n".join([*inputs, calls.compile, *[calls.run, *checks] * runs]))
        else:
            steps += [calls.compile, "\n".join([*inputs, calls.run, *checks] * runs)]
    return "\n\n".join(filter(None, steps))


def _of_graph(finding: Finding, whole: bool, more_imports: str) -> Script:
    setup, calls, environment = finding.setup, finding.setup.calls, dict(finding.setup.environment)
    writer = Writer("nothing" if not calls else "nodes" if calls.raw_constants else "all", is_brief=not whole)
    subject = setup.front_end.repro_parts(finding.case, writer)
    steps = _directly(finding, calls, writer, whole) if calls else through_runner(finding, subject, writer)
    if RATE in finding.notes:
        steps = f"for _ in range(200):  # it does not always show\n{textwrap.indent(steps, '    ')}"
    limit = setup.timeout + (60 if setup.source else 0)
    before = {
        f'large = np.load(Path(__file__).with_name("{LARGE}"))': writer.large,
        subject.statements: subject.statements,
        _FILL: finding.fills_memory,
        f"faulthandler.dump_traceback_later({limit:g}, exit=True)": finding.failure.kind == "timeout",
    }
    body = "\n".join([*(text for text, is_needed in before.items() if is_needed), steps])
    needed = [line for name, line in _IMPORTS.items() if re.search(rf"(?<![\w.]){re.escape(name)}", body)]
    if "InferenceSession]" in body:
        environment["ORT_DISABLE_TELEMETRY"] = "1"
    needed += ["import os"] * bool(environment)
    needed += [f"from onnx import {', '.join(sorted(writer.names))}"] * bool(writer.names)
    texts = (calls.imports if calls else setup.runner, subject.definitions, "\n".join(needed), more_imports)
    parts = [split_imports(text) for text in texts]
    standard, others = import_groups([each for imports, _ in parts for each in imports])
    variables = [f"os.environ.setdefault({literal(k)}, {literal(v)})" for k, v in environment.items()]
    imports = "\n\n".join(filter(None, ("\n".join(standard), "\n".join([*variables, *others]))))
    head = "\n\n\n".join([imports, *(rest for _, rest in parts if rest)])
    return Script(head, body, {LARGE: to_npz(writer.large)} if writer.large else {})


def script_of(finding: Finding, whole: bool = False, more_imports: str = "") -> Script:
    if finding.is_program:
        return Script(*programs.parts(finding, more_imports), {})
    return _of_graph(finding, whole, more_imports)


def repro_files(finding: Finding, title: str) -> Files:
    """The title comes after the imports, since Python reads "coding:" in lines 1 and 2 as the encoding."""
    head, body, files = script_of(finding)
    gap = "\n\n" if head.splitlines()[-1].startswith(("import ", "from ")) else "\n\n\n"
    comment = textwrap.fill(one_line(title), 110, initial_indent="# ", subsequent_indent="# ")
    return {"repro.py": f"{head}{gap}{comment}\n{body}\n".encode(errors="replace"), **files}
