"""Whether a setting could matter to a case. These are for `Backend.occasional`."""

from corpus.case import Case

_SHARED_FROM = 2000  # elements. A kernel keeps less work than that on one thread.
_DEEP = 20
_WEIGHTS_FROM = 256  # bytes


def has_work_to_share(case: Case) -> bool:
    arrays = (*case.inputs[0].values(), *case.graph.constants.values())
    return len(case.graph.nodes) > _DEEP or any(each.size >= _SHARED_FROM for each in arrays)


def has_weights(case: Case) -> bool:
    return any(each.nbytes >= _WEIGHTS_FROM for each in case.graph.constants.values())
