"""Classification losses."""

from fuzz.strategies.builder import Builder
from fuzz.strategies.registry import strategy


@strategy("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss", weight=3)
def loss(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(2, 5), least=1)
    samples, classes, *rest = x.shape
    target = g.array(g.type_among(g.types(op, 1)), (samples, *rest), (0, classes - 1))
    ignored = g.pick((None, None, None, 0, classes - 1, classes, -1, -100))
    if ignored is not None:
        target[g.rng.random(target.shape) < 0.3] = ignored
    weight = g.fresh(x.dtype, (classes,), g.maybe((0.1, 3), (0.1, 3))) if g.chance(0.5) else None
    outputs = g.integer(1, 2) if op == "SoftmaxCrossEntropyLoss" else 1
    reduction = g.maybe("none", "none", "sum", "mean")
    g.add_many(op, outputs, x, g.given(target), weight, ignore_index=ignored, reduction=reduction)
