"""The last touches to a finding before its folder is written."""

from collections.abc import Collection

from backends import registry
from backends.host.releases import newer_than
from corpus.finding import NEWER, Finding
from fuzz.findings.secrecy import withhold


def finish(finding: Finding, published: Collection[str]) -> None:
    """Remove secrets and paths, and note a newer release. A plug-in's name is never sent to an index."""
    withhold(finding, published)
    backend = registry.bundled().get(finding.pattern.backend)
    if backend and not backend.program and (newer := newer_than(backend.package, finding.setup.version)):
        finding.notes[NEWER] = f"{backend.package} {newer} is out, and this was not tried on it."
