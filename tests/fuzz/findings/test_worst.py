"""The worst form of a finding, and its severity."""

from itertools import chain

from fuzz.graphs.cut import draft_of
from fuzz.minimize import everyday
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import Options


def test_no_edit_raises_on_any_case():
    cases, valid = CaseGenerator(Options.checked(max_nodes=2), 1), 0
    for trace in (cases[index] for index in range(40)):
        draft = draft_of(trace)
        edits = (
            everyday.everyday_sizes(draft),
            everyday.working_parameters(draft),
            everyday.silent_forms(trace),
            everyday.rescaled(draft),
        )
        drafts = list(chain(*edits, *everyday.at_other_sizes(draft)))
        valid += any(each.traced() for each in drafts[:8])
    assert valid > 30
