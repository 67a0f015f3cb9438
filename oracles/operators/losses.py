"""Classification losses."""

import numpy as np

from oracles.operators.normalization import log_softmax
from oracles.operators.reductions import total
from oracles.registry import meaning
from oracles.value import Value, defined, require


@meaning("NegativeLogLikelihoodLoss")
def likelihood_loss(
    x: Value,
    target: Value,
    weight: Value | None = None,
    ignore_index: int | None = None,
    reduction: str = "mean",
) -> Value:
    """Ignored samples do not count in the mean, as in the function body and the node tests."""
    require(reduction in ("none", "sum", "mean"), "the reduction is unknown")
    require(x.rank >= 2 and target.shape == (x.shape[0], *x.shape[2:]), "there is one target for each sample")
    defined(x.size, "there is no sample or no class")
    ignored = target.exact() == ignore_index
    classes = np.where(ignored, 0, target.data)
    require(((classes >= 0) & (classes < x.shape[1])).all(), "a target is out of range")
    weight = weight or Value(np.ones(x.shape[1]), 0, x.dtype)
    require((weight.dtype, weight.shape) == (x.dtype, x.shape[1:2]), "there is one weight for each class")
    weights = weight.map(lambda a: np.where(ignored, 0, a[classes]))
    loss = -x.map(lambda a: np.where(ignored, 0, np.take_along_axis(a, classes[:, None], 1)[:, 0])) * weights
    if reduction == "none":
        return loss
    axes = tuple(range(loss.rank))
    added = total(loss, axes)
    return (added if reduction == "sum" else added / total(weights, axes)).reshape(())


@meaning("SoftmaxCrossEntropyLoss")
def cross_entropy_loss(
    scores: Value,
    labels: Value,
    weights: Value | None = None,
    ignore_index: int | None = None,
    reduction: str = "mean",
) -> tuple[Value, Value]:
    require(scores.rank >= 2, "the scores need an axis of classes")
    log_prob = log_softmax(scores, 1)
    return likelihood_loss(log_prob, labels, weights, ignore_index, reduction), log_prob
