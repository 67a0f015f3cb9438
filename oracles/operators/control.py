"""If, Loop and Scan, over tensors."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from corpus.dtypes import BOOL, INT64
from oracles.bounds import moved
from oracles.registry import Body, axis_of, meaning
from oracles.value import Invalid, NoReference, Undefined, Value, defined, require

# An edit by the minimizer can make a loop endless, or double a tensor on each iteration.
_MOST_TRIPS = 1000
_MOST_GROWTH = 1_000_000


def _truth(condition: Value) -> bool:
    require(condition.dtype == BOOL and condition.size == 1, "a condition is one boolean")
    return bool(condition.exact().item())


def _unused(body: Body, *arguments: Value) -> list[Value]:
    """A subgraph that does not run is still compiled, and a compiler may refuse one that could not run."""
    try:
        return body(*arguments)
    except Invalid as error:
        raise Undefined(f"a subgraph that is not run would be invalid: {error}") from error


def _types(values: Sequence[Value]) -> list[np.dtype]:
    return [value.dtype for value in values]


def _stacked(values: Sequence[Value], axis: int = 0) -> Value:
    require(len({value.shape for value in values}) == 1, "a scan output changes its shape")
    return moved(lambda *arrays: np.stack(arrays, axis_of(axis, values[0].rank + 1)), *values)


@meaning("If")
def if_(condition: Value, then_branch: Body, else_branch: Body, *, outputs: int) -> list[Value]:
    taken, other = (then_branch, else_branch) if _truth(condition) else (else_branch, then_branch)
    results = taken()
    require(len(results) == outputs, "a branch has the wrong number of outputs")
    require(_types(results) == _types(_unused(other)), "the branches differ in their outputs")
    return results


@meaning("Loop")
def loop(
    limit: Value | None = None, condition: Value | None = None, *initial: Value, body: Body, outputs: int
) -> list[Value]:
    require(limit is not None or condition is not None, "the loop never ends")
    require(limit is None or limit.size == 1, "the trip count is one integer")
    trips = np.inf if limit is None else limit.exact().item()
    going = Value.of(True) if condition is None else condition
    states, rows = list(initial), []
    for trip in count():
        if trip >= trips or not (condition is None or _truth(going)):
            break
        if trip == _MOST_TRIPS or any(a.size > b.size + _MOST_GROWTH for a, b in zip(states, initial)):
            raise NoReference("a loop that runs so long, or grows so much")
        going, *results = body(Value(trip, 0, INT64), going, *states)
        require(going.dtype == BOOL and going.size == 1, "a condition is one boolean")
        require(len(results) == outputs, "the body has the wrong number of outputs")
        require(_types(results[: len(states)]) == _types(states), "a carried value changes its type")
        if condition is None:  # the body's condition is ignored, and may or may not be handed on
            going = going.unless(~going.data)
        states = results[: len(states)]
        rows.append(results[len(states) :])
    if not rows:
        defined(outputs == len(states), "the shape of a scan output after no trips")
        results = _unused(body, Value(0, 0, INT64), going, *states)
        require(_types(results) == [BOOL, *_types(states)], "the body's outputs do not fit its inputs")
    return states + [_stacked(column) for column in zip(*rows)]


def _flags(given: list[int] | None, length: int) -> list[int]:
    require(given is None or len(given) == length, "one axis and direction for each scanned tensor")
    return given or [0] * length


def _steps(directions: list[int] | None, length: int) -> list[int]:
    require(set(directions or ()) <= {0, 1}, "a direction is 0 or 1")
    return [1 - 2 * flag for flag in _flags(directions, length)]


@meaning("Scan")
def scan(
    *operands: Value,
    body: Body,
    num_scan_inputs: int,
    scan_input_axes: list[int] | None = None,
    scan_input_directions: list[int] | None = None,
    scan_output_axes: list[int] | None = None,
    scan_output_directions: list[int] | None = None,
    directions: list[int] | None = None,
    opset: int,
    outputs: int,
) -> list[Value]:
    if opset < 9 or directions:
        raise NoReference("Scan with a batch axis, as before opset 9")
    carried = len(operands) - num_scan_inputs
    require(num_scan_inputs > 0 and 0 <= carried <= outputs, "num_scan_inputs is out of range")
    states, rows = list(operands[:carried]), []
    axes, steps = _flags(scan_input_axes, num_scan_inputs), _steps(scan_input_directions, num_scan_inputs)
    sequences = [
        moved(lambda a, axis=axis: np.moveaxis(a, axis_of(axis, a.ndim), 0), x)[::step]
        for x, axis, step in zip(operands[carried:], axes, steps)
    ]
    length = sequences[0].shape[0]
    require(all(x.shape[0] == length for x in sequences), "the scanned axes differ in length")
    defined(length, "a scan over nothing")
    for time in range(length):
        results = body(*states, *(x[time] for x in sequences))
        require(len(results) == outputs, "the body has the wrong number of outputs")
        same = all((a.dtype, a.shape) == (b.dtype, b.shape) for a, b in zip(states, results))
        require(same, "a state changes its type or shape")
        states = results[:carried]
        rows.append(results[carried:])
    axes = _flags(scan_output_axes, outputs - carried)
    steps = _steps(scan_output_directions, outputs - carried)
    return states + [_stacked(column[::step], axis) for column, axis, step in zip(zip(*rows), axes, steps)]
