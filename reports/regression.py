"""A regression test in the style of the compiler's own test suite, for the pull request with the fix."""

import re
import textwrap

from corpus.files import Files
from corpus.finding import Finding
from corpus.microsoft import MICROSOFT
from reports import op_tester
from reports.rendering import render
from reports.repro import script_of

# By issue template: the imports of the project's test harness.
_HARNESSES = {
    "onnxruntime": "import unittest",
    "pytorch": "from torch.testing._internal.common_utils import TestCase, run_tests",
    "tvm": "import tvm.testing",
}


def regression_files(finding: Finding) -> Files:
    project = finding.setup.issue_template
    if project not in _HARNESSES or finding.gap or not (finding.is_program or finding.setup.calls):
        return {}
    pattern = finding.pattern
    facts = [
        each.value if not each.label else each.name
        for each in sorted(pattern.conditions)
        if each.name != "config"
    ]
    text = " ".join([pattern.graph.replace(f"{MICROSOFT}.", ""), *facts])
    words = list(dict.fromkeys(re.findall(r"[A-Za-z][A-Za-z0-9]*", text)))[:8]
    if project == "onnxruntime" and (test := op_tester.test(finding, words)):
        return {"regression_test.cc": test.encode()}
    head, body, _ = script_of(finding, whole=True, more_imports=_HARNESSES[project])
    if project == "pytorch":
        body = body.replace("torch.testing.assert_close(", "self.assertEqual(")
        body = body.replace("torch.set_grad_enabled(False)", "self.enterContext(torch.no_grad())")
    name = "_".join(["test", *words]).lower()
    body = textwrap.indent(body, " " * (4 if project == "tvm" else 8))
    text = render("regression_test.py", project=project, head=head, name=name, body=body)
    return {"regression_test.py": text.encode(errors="replace")}
