"""Write the one finding of a check or a reduction."""

from itertools import count
from pathlib import Path

from corpus.files import case_files
from corpus.finding import Finding
from fuzz.grouping.bugs import Bug
from fuzz.store.ledger import Ledger


def file_finding(finding: Finding, ledger: Ledger, label: str) -> Path:
    """Return the finding's folder. Its ID gets a number if a folder with that ID holds another model."""
    stem = finding.id = finding.id or Bug.of(finding).id
    name, model = next(iter(case_files(finding.case).items()))
    for number in count(2):
        earlier = ledger.out / "findings" / finding.id / name
        if not earlier.exists() or earlier.read_bytes() == model:
            break
        finding.id = f"{stem}-{number}"
    ledger.add(finding, label)
    ledger.count(finding.id, label)
    entry = ledger.entry(finding.id)
    assert entry
    return ledger.out / entry.path
