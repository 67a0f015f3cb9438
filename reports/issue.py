"""`issue.md`: a text that is ready to paste into the compiler's bug tracker."""

from collections.abc import Iterator

from corpus.finding import Finding
from reports import wording
from reports.rendering import plain, render

_OPINIONS = {
    "agrees": "The expected result is also what {} gives.",
    "same": "The same wrong result comes from {}.",
    "differs": "Another wrong result comes from {}.",
    "fails": "It also fails on {}.",
}


def facts(finding: Finding) -> Iterator[str]:
    """What was learned by running the case in other ways, as plain sentences."""
    if finding.explanation:
        yield finding.explanation
    failing = [name for name, status in finding.configs.items() if status == "failed"]
    passing = [name for name, status in finding.configs.items() if status == "passed"]
    if failing and passing:
        yield f"The configuration matters. Fails: {', '.join(failing)}. Passes: {', '.join(passing)}."
    elif len(failing) > 1:
        yield f"The configuration does not matter: it fails in {wording.listed(failing)} alike."
    if finding.blame:
        yield f"It goes away without {finding.blame}."
    if finding.workaround:
        changed = {k: v for k, v in finding.workaround.items() if finding.setup.settings.get(k) != v}
        arguments = ", ".join(f"{key}={value!r}" for key, value in changed.items())
        yield f"Workaround, tried on this model: call build with {arguments}."
    yield from finding.notes.values()
    for opinion, sentence in _OPINIONS.items():
        if labels := [label for label, each in finding.opinions.items() if each == opinion]:
            yield sentence.format(wording.listed(labels))


def issue_text(finding: Finding, repro: str, attachments: list[str]) -> str:
    text = render(
        f"issues/{finding.setup.issue_template}.md",
        finding=finding,
        setup=finding.setup,
        failure=finding.failure,
        title=wording.title(finding),
        graph=wording.graph_text(finding),
        inputs=wording.inputs_text(finding),
        expected=wording.expected_text(finding),
        actual=wording.actual_text(finding),
        side_by_side=wording.side_by_side(finding),
        facts=[plain(line) for line in facts(finding)],
        repro=repro,
        attachments=attachments,
    )
    return text.rstrip() + "\n"
