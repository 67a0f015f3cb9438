"""The title of a finding: its operators, the conditions that it needs, and its symptom."""

import re

from corpus.finding import Finding
from fuzz.grouping.conditions import kind_for
from fuzz.grouping.program_patterns import PHRASES
from reports.rendering import one_line
from reports.wording import gist, listed, shortened

_SYMPTOMS = {
    "value": "gives wrong values",
    "shape": "gives the wrong shape",
    "dtype": "gives the wrong type",
    "mutation": "leaves wrong values in an input",
    "alias": "shares memory wrongly",
    "stride": "gives wrong strides",
    "gradient": "gives a wrong gradient",
    "crash": "crashes the process",
    "timeout": "hangs",
    "invalid-model": "becomes an invalid model",
}
# Calls that mostly just prepare an operand.
_INCIDENTAL = {"x.to", "x.unbind", "x.unsqueeze", "torch.arange", "torch.tensor"}
_LONGEST = 150


def _circumstances(finding: Finding) -> tuple[list[str], list[str]]:
    """The conditions in words: what follows "with", the most telling first, and the other phrases."""
    conditions = sorted(
        (each for each in finding.pattern.conditions if each.name != "config"),
        key=lambda each: (
            each.name != "dtype",
            each.value == "constant",
            each.value == "set",
            each.key,
            each,
        ),
    )
    if finding.is_program:
        keywords = [f"{each.name} set" for each in conditions if each.label]
        return keywords, [PHRASES[each.name, each.value] for each in conditions if not each.label]
    phrases = list(dict.fromkeys(kind_for(each).words(each, finding) for each in conditions))
    others = [each for each in phrases if each and not each.startswith("with ")]
    if "It passes with" in finding.notes.get("opset", ""):
        others.append(f"at opset {finding.case.graph.opset}")
    with_ = [each.removeprefix("with ") for each in phrases if each.startswith("with ")]
    return with_ if finding.setup.front_end.reads_onnx else [], others


def _calls(source: str) -> list[str]:
    """The functions, methods and operators in `forward`."""
    body = source.partition("def forward")[2].partition("\n")[2]
    found = re.findall(r"(?:torch\.|F\.)[\w.]+(?=\()|(?<=\.)\w+(?=\()|(?<=\S )[-+*/%@<>&|^]+(?= )", body)
    calls = [each if "." in each else f"x.{each}" if each[0].isalpha() else f"a {each} b" for each in found]
    calls += ["x[index]"] * bool(re.search(r"[\w)]\[[a-z]", body))
    return list(dict.fromkeys([each for each in calls if each not in _INCIDENTAL] or calls))


def _subject(finding: Finding) -> str:
    ordered = sorted(finding.pattern.labels, key=finding.case.source.find) if finding.is_program else None
    if calls := ordered or (not finding.gap and _calls(finding.setup.source or "")):
        return listed(calls) if len(calls) <= 4 else f"{calls[0]}, ..., {calls[-1]}"
    ops, chains = finding.case.graph.operators(), re.sub(r"#\d+", "", finding.pattern.graph)
    if len(chains) <= 48 and "," not in chains:
        return chains
    kinds = list(dict.fromkeys(ops)) or [chains]
    if len(ops) == len(kinds) == 2:
        return " beside ".join(kinds)
    names = listed(kinds) if len(kinds) <= 3 else f"{kinds[0]}, ..., {kinds[-1]}"
    return f"A graph of {len(ops)} nodes ({names})"


def _gap_title(finding: Finding) -> str:
    """With the example's types, since it is often only those that are lacking."""
    if opset := re.search(r"-opset-(\d+)-", finding.id):
        subject = f"Opset {opset[1]}"
    elif "-constant-gap-" in finding.id:
        subject = "This form of Constant"
    else:
        operands = finding.case.graph.nodes[finding.culprit].inputs
        dtypes = dict.fromkeys(finding.types[name].dtype.name for name in operands if name in finding.types)
        subject = _subject(finding) + (f"({', '.join(dtypes)})" if dtypes else "")
    return f"{subject} is not supported: {gist(finding.failure.message)}"


def title(finding: Finding) -> str:
    """One line. Where room is short, the least telling conditions go first, then the end of the message."""
    if finding.gap:
        return one_line(_gap_title(finding))
    failure = finding.failure
    with_, rest = _circumstances(finding) if finding.minimized else ([], [])
    symptom = _SYMPTOMS.get(failure.kind, f"fails to {failure.stage}")
    rest.append("differs from NumPy" if finding.ordinary else symptom)
    if finding.blame or finding.within:
        rest.append(f"in {finding.within or finding.blame}")
    if finding.pattern.config and (finding.is_program or not finding.blame):
        rest.append(f"({failure.config})")
    cause = gist(failure.message) if failure.kind in ("error", "invalid-model") else ""
    for kept in range(min(len(with_), 3), -1, -1):
        head = " ".join([_subject(finding), *([f"with {listed(with_[:kept])}"] if kept else []), *rest])
        if len(head) <= _LONGEST - min(len(cause), 50) - 2:
            break
    return one_line(f"{head}: {shortened(cause, max(30, _LONGEST - len(head) - 2))}" if cause else head)
