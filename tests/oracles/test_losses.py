"""The losses, against values worked out by hand."""

import numpy as np
import pytest
from test_normalization import check, run

from oracles.value import Invalid

LOSS = "NegativeLogLikelihoodLoss"


def test_an_ignored_sample_leaves_no_trace_in_the_mean():
    check(run(LOSS, [[-1, -3], [np.nan, np.nan]], np.int64([1, -100]), ignore_index=-100), 3)


def test_the_mean_of_no_sample_is_undecided():
    assert run(LOSS, [[-1, -3]], np.int64([1]), ignore_index=1).undecided


def test_a_target_does_not_count_from_the_end():
    with pytest.raises(Invalid):
        run(LOSS, [[-1, -3]], np.int64([-1]))
