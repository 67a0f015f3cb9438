"""Keep credentials out of findings, which are made to be pasted into public bug trackers."""

import re
from collections.abc import Collection
from dataclasses import replace

from corpus.finding import Finding

_NAME = re.compile(
    r"(?i)secret|passw|passphrase|credential|cookie|licen[sc]e|(token|key|auth|_pass|_pwd|_pat)s?(_|$)"
)
_VALUE = re.compile(
    r"://[^/\s]+@|-----BEGIN|(?i:\bbearer |(token|secret|password|key|sig)=)"
    r"|\b(gh[pousr]_|github_pat_|glpat-|hf_|sk-|xox[a-z]-|AKIA|eyJ)[\w-]{8}"
    r"|^(?=.*\d)(?=.*[A-Za-z])[A-Za-z0-9+][A-Za-z0-9+/=]{31,}$"
)
_SHORTEST = 6  # a shorter value would be found all over a compiler's messages


def withhold_secrets(finding: Finding, published: Collection[str]) -> None:
    """Take out each variable whose name or value looks secret, also where the compiler has printed it."""
    environment = finding.setup.environment
    secrets = {
        name: value
        for name, value in environment.items()
        if name not in published and (_NAME.search(name) or _VALUE.search(value))
    }
    if not secrets:
        return

    def clean(text: str) -> str:
        for name, value in secrets.items():
            text = text.replace(value, f"${name}") if len(value) >= _SHORTEST else text
        return text

    kept = {name: clean(value) for name, value in environment.items() if name not in secrets}
    failure = finding.failure
    finding.setup = replace(finding.setup, environment=kept)
    finding.failure = replace(failure, message=clean(failure.message), log=clean(failure.log))
    finding.explanation = finding.explanation and clean(finding.explanation)
    finding.attachments = {name: clean(text) for name, text in finding.attachments.items()}
    finding.notes["secrets"] = f"These variables were also set, to values not shown: {', '.join(secrets)}."
