"""Keep credentials and local paths out of findings, which are made to be pasted into public bug trackers."""

import os
import re
from collections.abc import Callable, Collection
from dataclasses import replace

from backends.host.environments import cache_folder
from corpus.finding import Finding

_NAME = re.compile(
    r"(?i)secret|passw|passphrase|credential|cookie|licen[sc]e|(token|key|auth|_pass|_pwd|_pat)s?(_|$)"
)
_VALUE = re.compile(
    r"://[^/\s]+@|-----BEGIN|(?i:\bbearer |(token|secret|password|key|sig)=)"
    r"|\b(gh[pousr]_|github_pat_|glpat-|hf_|sk-|xox[a-z]-|AKIA|eyJ)[\w-]{8}"
    r"|^(?=.*\d)(?=.*[A-Za-z])[A-Za-z0-9+][A-Za-z0-9+/=]{31,}$"
)
_PATH = re.compile(r"(?<![\w./<~)\]}*-])/[\w.+@-]+(?:/[\w.+@~=-]*)+")
_WITHIN_PACKAGE = re.compile(r".*/(?:(?:site|dist)-packages/|lib/python[\d.]+/|(?=backends/))(.+)")
_SHORTEST = 6  # a shorter value would be found all over a compiler's messages


def without_local_paths(text: str) -> str:
    """A path keeps only its last name, or its place within an installed package."""

    def shortened(found: re.Match[str]) -> str:
        path = found[0]
        if not os.path.isdir(f"/{path.split('/')[1]}"):  # then it is from the machine that built the compiler
            return path
        within = _WITHIN_PACKAGE.search(path)
        return f".../{within[1] if within else path.rstrip('/').rpartition('/')[2]}"

    for folder in sorted({os.getcwd(), os.path.expanduser("~"), str(cache_folder())}, key=len, reverse=True):
        if not _PATH.fullmatch(folder) and len(folder) > 1:  # it has a space or the like
            text = text.replace(folder, f"/{folder.split('/')[1]}/folder")
    return _PATH.sub(shortened, text)


def _cleaned(finding: Finding, clean: Callable[[str], str]) -> None:
    failure, setup = finding.failure, finding.setup
    texts = {name: clean(getattr(failure, name)) for name in ("message", "log", "cause")}
    environment = {name: clean(value) for name, value in setup.environment.items()}
    finding.failure = replace(failure, **texts)  # type: ignore[arg-type]
    finding.setup = replace(setup, spec=clean(setup.spec), environment=environment)
    finding.explanation = finding.explanation and clean(finding.explanation)
    finding.attachments = {name: clean(text) for name, text in finding.attachments.items()}
    finding.notes = {topic: clean(note) for topic, note in finding.notes.items()}
    finding.opinions = {clean(label): opinion for label, opinion in finding.opinions.items()}


def withhold(finding: Finding, published: Collection[str]) -> None:
    """Take out each variable that looks secret or holds a path, and such values in all that was printed."""
    environment = finding.setup.environment
    own = {name: value for name, value in environment.items() if name not in published}
    secrets = {name: value for name, value in own.items() if _NAME.search(name) or _VALUE.search(value)}
    hidden = [name for name, value in own.items() if name in secrets or without_local_paths(value) != value]

    def clean(text: str) -> str:
        for name, value in secrets.items():
            text = text.replace(value, f"${name}") if len(value) >= _SHORTEST else text
        return without_local_paths(text)

    _cleaned(finding, clean)
    kept = {
        k: finding.setup.environment[k] if k in own else v for k, v in environment.items() if k not in hidden
    }
    finding.setup = replace(finding.setup, environment=kept)
    if hidden:
        finding.notes["secrets"] = f"These variables were also set, to values not shown: {', '.join(hidden)}."
    if finding.smallest:
        withhold(finding.smallest, published)
