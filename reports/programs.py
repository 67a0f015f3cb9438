"""A program's finding as text: its statements with a cursor, and the parts of its repro."""

import re

from corpus.finding import Finding
from corpus.program import Program
from reports.rendering import printable

_MOST_LINES = 40


def listing(finding: Finding[Program]) -> str:
    """The inputs and layers, and then `forward` with `-->` at the statement that goes wrong."""
    source, statements = finding.case.source, finding.case.statements
    lines = printable(source).splitlines()
    if not statements or len(lines) > 2 * _MOST_LINES:
        return "\n".join(f"    {each}" for each in lines[:_MOST_LINES])
    setup = re.findall(r"(?m)^ +(\w+ = .*)", source.partition("def build(")[2]) + re.findall(
        r"(?m)^ +(self\.\w+ = torch.*)", source
    )
    indent = len(lines[statements[0].start]) - len(lines[statements[0].start].lstrip())
    cursor = statements[finding.culprit].start if finding.minimized else None
    body = range(statements[0].start, min(statements[-1].stop + 1, len(lines)))
    rows = [f"    {each}" for each in setup] + [
        f"{'-->' if n == cursor else '   '} {lines[n][indent:]}" for n in body
    ]
    return "\n".join([*rows, *(f"    {each}" for each in lines if each.startswith("CALLS"))]).rstrip()


def parts(finding: Finding[Program], more_imports: str) -> tuple[str, str]:
    """The program with its imports, and the lines that compile it and compare."""
    setup, lines = finding.setup, [more_imports] * bool(more_imports)
    variables = [f"os.environ.setdefault({k!r}, {v!r})" for k, v in setup.environment.items()]
    lines = [*["import os"] * bool(variables), *variables, *lines]
    program, body = re.sub(r"(?m)^CALLS = .*\n?", "", finding.case.source).strip(), setup.runner
    if finding.failure.kind == "timeout":
        lines.append("import faulthandler")
        body = f"faulthandler.dump_traceback_later({60 + 3 * setup.timeout:g}, exit=True)\n{body}"
    if "origin" not in finding.notes and "unseeded" not in body:  # a user's own file keeps its names
        program, body = (re.sub(r"\bbuild\(", "example(", each) for each in (program, body))
    return "\n".join([*lines, program]), body
