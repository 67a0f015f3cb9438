"""`issue.md`: a text that is ready to paste into the compiler's bug tracker."""

import re
from collections.abc import Iterator

import numpy as np
from onnx import defs

from corpus.failure import Failure
from corpus.finding import Finding
from corpus.graph import TensorType
from reports import wording
from reports.rendering import arguments, plain, printable, render

ATTACHMENTS = "attachments.zip"
_MOST_LETTERS = 65_536  # GitHub takes no longer text
_LONG = 12_000  # letters, beyond which a part of the text is cut short or only attached
_MEMORY_FAULT = re.compile(r"SIGSEGV|SIGBUS|corrupt|double free|invalid pointer|stack smashing")
_OPINIONS = {
    "agrees": "The expected result also comes from {}.",
    "same": "The same wrong result comes from {}.",
    "differs": "Another wrong result comes from {}.",
    "fails": "It also fails on {}.",
}
# The defaults of `torch.testing.assert_close`, as rtol and atol.
_TORCH_TOLERANCES = {"float16": (1e-3, 1e-5), "float32": (1.3e-6, 1e-5), "float64": (1e-7, 1e-7)}
_GIVE_INDICES = {"ArgMax", "ArgMin", "TopK", "MaxPool"}
_ACCIDENTS = r"(Assertion|Attribute|Index|Key|Overflow|Type|Value|ZeroDivision)Error"
_WARNING = re.compile(r"^\S+:\d+: \w*Warning: .*(\n  .*)?\n?", re.MULTILINE)
_OUR_FRAME = re.compile(r'^  File ".*backends/([\w/]*/)?(child|\w*run\w+)\.py".*\n?', re.MULTILINE)


def facts(finding: Finding) -> Iterator[str]:
    """What was learned by running the case in other ways, as plain sentences."""
    if finding.explanation:
        yield finding.explanation
    # A built-in error such as KeyError says little without its location, unlike a compiler's own message.
    if finding.failure.place and re.match(_ACCIDENTS, finding.failure.message):
        yield f"It is raised at {finding.failure.place}."
    if finding.is_program:
        yield from finding.notes.values()
        return
    if len(feeds := finding.case.inputs) > 1 and not finding.setup.rewriter:
        types = [", ".join(str(TensorType.of(each)) for each in feed.values()) for feed in feeds]
        calls = "; then ".join(types)
        yield f"The model is called with {calls}. Call {finding.failure.input_set + 1} is the one shown."
    failing = [name for name, status in finding.configs.items() if status == "failed"]
    passing = [name for name, status in finding.configs.items() if status == "passed"]
    if failing and passing:
        yield f"It fails in the configuration {finding.failure.config}, and passes in {passing[0]}."
    elif len(failing) > 1:
        yield f"It fails in every configuration that was tried: {wording.listed(failing)}."
    if finding.blame:
        yield f"It goes away without {finding.blame}." + " That is a workaround." * bool(finding.workaround)
    if finding.workaround and not finding.setup.calls:
        changed = {k: v for k, v in finding.workaround.items() if finding.setup.settings.get(k) != v}
        yield f"Workaround, tried on this model: call build() with {', '.join(arguments(changed))}."
    yield from finding.notes.values()
    for opinion, sentence in _OPINIONS.items():
        if labels := [label for label, each in finding.opinions.items() if each == opinion]:
            yield sentence.format(wording.listed(labels))


def _specified(finding: Finding) -> list[str]:
    """The operators whose ONNX specification to link. A PyTorch module is compared with eager mode."""
    operators = finding.case.graph.operators() if finding.setup.front_end.reads_onnx else []
    return [op for op in dict.fromkeys(operators) if defs.has(op)][:6]


def _open_elements(finding: Finding) -> int:
    expected = finding.case.expected[finding.failure.input_set].get(finding.failure.output)
    return int(expected.undecided.sum()) if expected and finding.failure.kind != "shape" else 0


def _further_log(failure: Failure) -> str:
    """The end of the compiler's log, unless each line of it only repeats the message."""
    log = _OUR_FRAME.sub("", _WARNING.sub("", failure.log))
    log = log if len(log) <= 3000 else log[-3000:].split("\n", 1)[-1]
    log, message = printable(log), printable(failure.message)
    return log if any(line.strip()[-30:] not in message for line in log.splitlines()) else ""


def _against_pytorch_rules(finding: Finding) -> str | None:
    """How the finding falls short of what PyTorch asks of reports from fuzzers, if it does."""
    failure = finding.failure
    if failure.kind != "value" or failure.actual is None:
        return None
    value, bound = finding.case.expected[failure.input_set][failure.output]
    if value.dtype == np.int64 and _GIVE_INDICES.intersection(finding.case.graph.operators()):
        return "The wrong result may be an index among equal values"
    if value.dtype.name in _TORCH_TOLERANCES:
        close = np.isclose(failure.actual, value, *_TORCH_TOLERANCES[value.dtype.name], equal_nan=True)
        if (close | np.isinf(bound)).all():
            return "The difference is within the default tolerances"
    return None


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}\n... (the rest is in {ATTACHMENTS})"


def _architecture(platform: str) -> str:
    return (
        "X64"
        if "x86_64" in platform
        else "ARM64"
        if re.search("aarch64|arm64", platform)
        else "Other / Unknown"
    )


def issue_text(finding: Finding, title: str, repro: str, attachments: list[str]) -> str:
    """`attachments` are the files in the zip. The parts of the text get less room until all of it fits."""
    most = _LONG
    while len(text := _text(finding, title, repro, attachments, most)) > _MOST_LETTERS and most > 100:
        most //= 2
    return text


def _text(finding: Finding, title: str, repro: str, attachments: list[str], most: int) -> str:
    failure = finding.failure
    text = render(
        f"issues/{'program' if finding.is_program else finding.setup.issue_template}.md",
        finding=finding,
        setup=finding.setup,
        failure=finding.failure,
        title=title,
        actual=_cut(wording.actual_text(finding), most),
        facts=[plain(line[:most]) for line in facts(finding)],
        log=_further_log(failure),
        against_pytorch_rules=_against_pytorch_rules(finding),
        is_memory_fault=finding.fills_memory or bool(_MEMORY_FAULT.search(failure.message + failure.log)),
        architecture=_architecture(finding.setup.platform),
        repro=repro if len(repro) <= 2 * most else "",
        attachments=attachments,
        short_files={name: text for name, text in finding.attachments.items() if len(text) <= most // 2},
        **({"specified": [], "open_elements": 0} if finding.is_program else _of_graph(finding, most)),
    )
    return text.rstrip() + "\n"


def _of_graph(finding: Finding, most: int) -> dict[str, object]:
    texts = {
        "graph": wording.graph_text(finding),
        "inputs": wording.inputs_text(finding),
        "expected": wording.expected_text(finding),
        "side_by_side": wording.side_by_side(finding),
        "smallest": wording.smallest_text(finding),
    }
    return {
        **{name: _cut(text, most) for name, text in texts.items()},
        "specified": _specified(finding),
        "open_elements": _open_elements(finding),
    }
