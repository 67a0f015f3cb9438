"""RNN, GRU and LSTM."""

from typing import Any

from corpus.dtypes import INT32
from fuzz.strategies.builder import Builder, Tensor, skip_if
from fuzz.strategies.registry import strategy
from oracles.operators.recurrent import ACTIVATIONS, DEFAULT_ACTIVATIONS, GATES

# Bounds widen with each step, and so does the time to compute them.
_MOST_STEPS = 17
_NAMES = ("Tanh", "Sigmoid", "Relu", *ACTIVATIONS)


def _activations(g: Builder, op: str, ways: int) -> dict[str, Any]:
    names = DEFAULT_ACTIVATIONS[op] * ways
    if g.chance(0.55):
        return {"activations": g.pick((None, None, names))}
    names = [g.pick(_NAMES) if g.chance(0.6) else name for name in names]
    attrs: dict[str, Any] = {"activations": names}
    for index, key in enumerate(("activation_alpha", "activation_beta")):
        defaults = [ACTIVATIONS[name][1][index : index + 1] for name in names]
        if (None,) in defaults or (any(defaults) and g.chance(0.7)):
            values = g.picks((0.5, 0.25, 1.5, 0.1, 1), len(names))
            # The spec does not say if an activation without a parameter consumes one, so the rest are equal.
            gap = defaults.index(()) if () in defaults else len(names)
            attrs[key] = values[:gap] + values[-1:] * (len(names) - gap)
    return attrs


@strategy("RNN", weight=1)
@strategy("GRU", "LSTM", weight=2)
def recurrent(g: Builder, op: str) -> None:
    x = g.operand(op, rank=3, least=0 if g.chance(0.2) else 1)
    layout = g.pick((None, None, None, 0, 0, 1)) if g.has(op, "layout") else None
    steps, batch = x.shape[1::-1] if layout else x.shape[:2]
    skip_if(steps > _MOST_STEPS, "the sequence is too long")
    direction = g.maybe("forward", "reverse", "bidirectional", "bidirectional")
    ways, size = 1 + (direction == "bidirectional"), min(g.dim(1), 33)
    rows, state = GATES[op] * size, (batch, ways, size) if layout else (ways, batch, size)
    # Weights are as small as a trained model's. Larger ones saturate the gates, which hides errors.
    reach = (x.shape[2] + size) ** -0.5
    span = (-reach, reach) if g.chance(0.8) else None

    def optional(*shape: int) -> Tensor | None:
        return g.fresh(x.dtype, shape, span and (-1, 1)) if g.chance(0.55) else None

    lengths = None
    if g.chance(0.4):
        lengths = g.given(g.array(INT32, (batch,), (min(steps, g.pick((steps, 2, 1, 1, 0))), steps)))
    inputs = [x, g.fresh(x.dtype, (ways, rows, x.shape[2]), span), g.fresh(x.dtype, (ways, rows, size), span)]
    others = [optional(ways, 2 * rows), lengths, optional(*state)]
    if op == "LSTM":
        others += [optional(*state), optional(ways, 3 * size)]
    outputs = g.picks((True, True, False), g.integer(1, 3 if op == "LSTM" else 2) - 1)
    g.add_many(
        op,
        [*outputs, True],
        *inputs,
        *others,
        hidden_size=None if g.chance(0.02) else size,
        direction=direction,
        layout=layout,
        clip=g.pick((None, None, None, 0.5, 1, 3)),
        linear_before_reset=g.maybe(0, 1, 1),
        input_forget=g.maybe(0),
        **_activations(g, op, ways),
    )
