"""RNN, GRU and LSTM."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from corpus.graph import Array
from oracles.bounds import moved, products
from oracles.operators import functions
from oracles.operators.elementwise import maximum, minimum
from oracles.operators.matrices import with_bias
from oracles.registry import meaning
from oracles.value import Value, defined, require

Activation = Callable[[Value], Value]
State = tuple[Value, ...]


def _thresholded_relu(x: Value, alpha: float) -> Value:
    """At the threshold, this formula keeps x, and the operator of the same name does not."""
    return functions.thresholded_relu(x, alpha).unless(x.data == alpha)


# Each activation comes with the defaults of its alpha and beta. None means that the spec gives no default.
ACTIVATIONS: dict[str, tuple[Callable[..., Value], tuple[float | None, ...]]] = {
    "Tanh": (functions.tanh, ()),
    "Sigmoid": (functions.sigmoid, ()),
    "Relu": (functions.relu, ()),
    "Affine": (lambda x, alpha, beta: x * alpha + beta, (None, None)),
    "LeakyRelu": (functions.leaky_relu, (0.01,)),
    "ThresholdedRelu": (_thresholded_relu, (1.0,)),
    "ScaledTanh": (lambda x, alpha, beta: functions.tanh(x * beta) * alpha, (None, None)),
    "HardSigmoid": (functions.hard_sigmoid, (0.2, 0.5)),
    "Elu": (functions.elu, (1.0,)),
    "Softsign": (functions.softsign, ()),
    "Softplus": (functions.softplus, ()),
}
DEFAULT_ACTIVATIONS = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def _activations(names: Sequence[str], alphas: Sequence[float], betas: Sequence[float]) -> list[Activation]:
    require(set(names) <= set(ACTIVATIONS), "an activation is unknown")
    arguments: list[dict[str, float | None]] = [{} for _ in names]
    for index, (key, given) in enumerate((("alpha", alphas), ("beta", betas))):
        takers = [i for i, name in enumerate(names) if len(ACTIVATIONS[name][1]) > index]
        for turn, i in enumerate(takers):
            agreed = not given or (i < len(given) and given[i] == given[turn])
            defined(agreed, f"the spec does not say whether an activation that needs no {key} consumes one")
            arguments[i][key] = given[i] if given else ACTIVATIONS[names[i]][1][index]
            defined(arguments[i][key] is not None, f"{names[i]} has no default {key}")
    return [partial(ACTIVATIONS[name][0], **each) for name, each in zip(names, arguments)]


@dataclass(frozen=True)
class _Cell:
    """The weights and step functions for one direction. Gates lie along the first axis of every tensor."""

    recurrence: Value
    bias: Value
    peepholes: Value | None
    activations: Sequence[Activation]
    clip: float | None
    linear_before_reset: int
    terms: int

    def recur(self, hidden: Value, gates: int | slice = slice(None)) -> Value:
        product = products(np.matmul, hidden, self.recurrence[gates], self.terms)
        return with_bias(product, self.bias[gates], self.terms)

    def activate(self, index: int, x: Value) -> Value:
        if self.clip is not None:
            x = maximum(minimum(x, x.constant(self.clip)), x.constant(-self.clip))
        # Kernels for gates may clamp their argument or multiply by it, so they differ on NaN and infinity.
        return self.activations[index](x).unless(~np.isfinite(x.data))

    def rnn(self, x: Value, hidden: Value) -> State:
        return (self.activate(0, x[0] + self.recur(hidden, 0)),)

    def gru(self, x: Value, hidden: Value) -> State:
        gates = self.activate(0, x[:2] + self.recur(hidden, slice(2)))
        update, reset = gates[0], gates[1]
        past = reset * self.recur(hidden, 2) if self.linear_before_reset else self.recur(reset * hidden, 2)
        return ((1 - update) * self.activate(1, x[2] + past) + update * hidden,)

    def lstm(self, x: Value, hidden: Value, cell: Value) -> State:
        sums = x + self.recur(hidden)

        def gate(index: int | slice, seen: Value) -> Value:
            peep = self.peepholes
            return self.activate(0, sums[index] if peep is None else sums[index] + peep[index] * seen)

        enter_and_forget = gate(slice(0, 3, 2), cell)
        cell = enter_and_forget[1] * cell + enter_and_forget[0] * self.activate(1, sums[3])
        shown = self.activate(2, cell)
        if self.clip is not None:  # the spec can be read to clip the cell here, or only the gates
            other = self.activations[2](cell)
            err = np.maximum(shown.err, other.err + np.abs(other.data - shown.data))
            shown = Value(shown.data, err, cell.dtype).unless(np.isnan(err))
        return gate(1, cell) * shown, cell


def _scan(step: Callable[..., State], inputs: Value, state: State, live: Array, back: bool) -> State:
    """Returns every hidden state, then the last states. `live` marks the sequences running at each time."""
    seen = []
    for time in range(len(live))[:: -1 if back else 1]:
        new = step(inputs[time], *state)
        if not live[time].all():
            new = tuple(moved(partial(np.where, live[time]), *pair) for pair in zip(new, state))
        state = new
        seen.append(state[0])
    history = moved(lambda *each: np.stack(each), *seen[:: -1 if back else 1])
    return history.unless(~live), *(each.unless(~live[0]) for each in state)


def _recurrent(
    op: str,
    x: Value,
    w: Value,
    r: Value,
    b: Value | None = None,
    sequence_lens: Value | None = None,
    initial_h: Value | None = None,
    initial_c: Value | None = None,
    p: Value | None = None,
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int | None = None,
    input_forget: int = 0,
    layout: int = 0,
    linear_before_reset: int = 0,
) -> list[Value]:
    require(direction in ("forward", "reverse", "bidirectional"), "the direction is unknown")
    require(x.rank == r.rank == 3 and layout in (0, 1), "X and R have rank 3, and layout is 0 or 1")
    defined(not input_forget, "the spec does not say how the input and forget gates are coupled")
    defined(clip is None or clip > 0, "clip is not positive")
    x = x.transpose(1, 0, 2) if layout else x
    (steps, batch, width), size = x.shape, r.shape[2]
    ways, gates = 1 + (direction == "bidirectional"), GATES[op]
    require(hidden_size in (None, size), "hidden_size does not match R")
    defined(steps and width and size, "there is no time step, no input or no neuron")

    def checked(value: Value | None, *shape: int) -> Value:
        value = value or Value(np.zeros(shape), 0, x.dtype)
        require((value.dtype, value.shape) == (x.dtype, shape), f"an operand is not {x.dtype}{list(shape)}")
        return value

    w = checked(w, ways, gates * size, width).reshape(ways, gates, size, width).transpose(0, 1, 3, 2)
    r = checked(r, ways, gates * size, size).reshape(ways, gates, size, size).transpose(0, 1, 3, 2)
    b = checked(b, ways, 2 * gates * size).reshape(ways, 2, gates, 1, size)
    p = p and checked(p, ways, 3 * size).reshape(ways, 3, 1, size)
    states = [
        checked(each, batch, ways, size).transpose(1, 0, 2) if layout else checked(each, ways, batch, size)
        for each in (initial_h, initial_c)[: 1 + (op == "LSTM")]
    ]
    lengths = np.full(batch, steps) if sequence_lens is None else sequence_lens.exact()
    require(lengths.shape == (batch,) and ((lengths >= 0) & (lengths <= steps)).all(), "bad sequence_lens")
    live = np.arange(steps)[:, None, None] < lengths[:, None]

    names, count = list(activations) or DEFAULT_ACTIVATIONS[op] * ways, len(DEFAULT_ACTIVATIONS[op])
    # RNN's own default lists two, whatever the direction.
    require(len(names) == count * ways or (op, names) == ("RNN", ["Tanh"] * 2), "wrong number of activations")
    chosen = _activations(names, activation_alpha, activation_beta)
    terms, results = width + size + 3, []
    for way in range(ways):
        own = chosen[way * count : (way + 1) * count]
        cell = _Cell(r[way], b[way, 1], p and p[way], own, clip, linear_before_reset, terms)
        inputs = with_bias(products(np.matmul, x[:, None], w[way], terms), b[way, 0], terms)
        state, back = tuple(each[way] for each in states), way == 1 or direction == "reverse"
        results.append(_scan(getattr(cell, op.lower()), inputs, state, live, back))
    y, *last = (moved(lambda *each: np.stack(each, -3), *parts) for parts in zip(*results))
    return [y.transpose(2, 0, 1, 3), *(each.transpose(1, 0, 2) for each in last)] if layout else [y, *last]


for _op in GATES:
    meaning(_op)(partial(_recurrent, _op))
