"""Classification losses."""

from functools import partial

from backends.pytorch.registry import form
from backends.translation.expressions import Tensor, call
from corpus.dtypes import INT64


def _loss(
    function: str,
    x: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int | None = None,
    reduction: str = "mean",
) -> str:
    classes = target.to(INT64)
    return call(function, x, classes, weight=weight, ignore_index=ignore_index, reduction=repr(reduction))


form("NegativeLogLikelihoodLoss")(partial(_loss, "F.nll_loss"))
form("SoftmaxCrossEntropyLoss")(
    lambda x, *operands, **attrs: [
        _loss("F.cross_entropy", x, *operands, **attrs),
        f"F.log_softmax({x}, dim=1)",
    ]
)
