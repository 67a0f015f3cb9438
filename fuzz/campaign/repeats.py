"""Know a frequent bug again without minimizing its case, which would take most of a long run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from corpus.failure import Failure
from corpus.graph import Node
from corpus.pattern import Condition
from fuzz.grouping.bugs import Bug
from fuzz.grouping.patterns import Matcher

_PROOFS = 3  # cases in a row that must be minimized to a bug before its pattern is trusted
_MOST_TRUSTED = 32  # cases between two that are minimized


@dataclass
class _Record:
    """How well a bug's pattern has foretold the end of minimizing, for failures with one symptom."""

    streak: int = 0
    credit: int = 0
    #: All that the matching nodes had, in the cases of the streak.
    conditions: set[Condition] = field(default_factory=set)


def _symptom(failure: Failure) -> tuple[str, ...]:
    return failure.signature, failure.kind, failure.stage, failure.config


class Repeats:
    """Each case that is minimized to the bug whose pattern it holds lets more such cases go on trust.

    One that is minimized to another bug ends the trust. A case with a type, an attribute or any other
    condition that the proved cases lacked may select other code, so it is trusted only for an error whose
    words name its cause.
    """

    def __init__(self) -> None:
        self._records: dict[tuple[str, ...], dict[Bug, _Record]] = {}

    def _matches(self, matcher: Matcher, failure: Failure) -> Iterator[tuple[Bug, _Record, set[Node]]]:
        for bug, record in self._records.get(_symptom(failure), {}).items():
            if nodes := matcher.nodes(bug.pattern):
                yield bug, record, nodes

    def trusted(self, matcher: Matcher, failure: Failure, fails: Callable[[set[Node]], bool]) -> Bug | None:
        """The bug that the case is taken to show. `fails` says whether some nodes fail alike on their own."""
        for bug, record, nodes in self._matches(matcher, failure):
            if not record.credit:
                continue
            if (bug.names_cause or matcher.conditions(nodes) <= record.conditions) and fails(nodes):
                record.credit -= 1
                return bug
        return None

    def minimized(self, matcher: Matcher, failure: Failure, shown: Bug) -> None:
        """Learn that the case was minimized to the bug `shown`."""
        records = self._records.setdefault(_symptom(failure), {})
        records.setdefault(shown, _Record())
        for bug, record, nodes in list(self._matches(matcher, failure)):
            if bug != shown:
                records[bug] = _Record()
                continue
            record.streak += 1
            record.credit = min(4 * record.streak, _MOST_TRUSTED) if record.streak >= _PROOFS else 0
            record.conditions |= matcher.conditions(nodes)
