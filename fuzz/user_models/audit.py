"""Judge a run in short stretches, each of which starts from values that the compiler really computed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from corpus.dtypes import FLOAT16, is_float
from corpus.graph import Array, Node
from corpus.operators import SHAPE_READERS
from fuzz.user_models.stepping import first_hand, held, is_tensor, second_hand
from fuzz.user_models.subject import Subject
from oracles.compare import Mismatch, compare
from oracles.value import NoVerdict, Value, format_of

# A bound beyond this share of the values would let real faults through, so it does not count as a verdict.
_TELLING = 0.1
# onnx.reference gives no bounds. A difference beyond this share is reported, but never as a failure.
_BORROWED = 1e-3


@dataclass
class Audit:
    """`wrong` is the first node whose result is wrong. `disputed` ones differ from `onnx.reference`."""

    judged: set[Node] = field(default_factory=set)
    wrong: tuple[Node, Mismatch] | None = None
    disputed: dict[Node, Mismatch] = field(default_factory=dict)


def rms(array: Array) -> float:
    """Of the finite elements."""
    finite = np.asarray(array, np.float64)[np.isfinite(array)]
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.mean(finite**2))) if finite.size else 0.0


def _telling_share(value: Value) -> float:
    if not value.err.any():
        return 1.0
    if not value.is_float:
        return float(np.mean(value.err == 0))
    scale = np.fmax(np.abs(value.data), rms(value.data))
    limit = _TELLING * scale + 1000 * format_of(value.dtype).tiny * (value.dtype != FLOAT16)
    return float(np.mean((value.err <= limit) & ~value.undecided))


def _restarted(array: Array) -> Value:
    """A compiler may show a float16 tensor, and yet go on with the digits that it had before rounding."""
    value = Value.of(array)
    if array.dtype != FLOAT16:
        return value
    rounding = np.where(np.isfinite(array), np.abs(value.data) * format_of(FLOAT16).ulp / 2, 0)
    return Value(value.data, value.err + rounding, FLOAT16)


def _expected(subject: Subject, node: Node, operands: Mapping[str, Any]) -> dict[str, Any]:
    """Nothing, if there is nothing to expect."""
    if node in subject.unjudged or any(each is None for each in operands.values()):
        return {}
    if node not in subject.borrowed:
        try:
            return first_hand(node, operands, subject.graph.opset)
        except NoVerdict:
            return {}
    results = {name: held(each) for name, each in (second_hand(node, operands, subject.graph) or {}).items()}
    for name, value in results.items():
        if isinstance(value, Value) and value.is_float:
            share = max(_BORROWED, 16 * format_of(value.dtype).ulp)
            results[name] = Value(
                value.data, share * np.fmax(np.abs(value.data), rms(value.data)), value.dtype
            )
    return results


def _mismatch(results: Mapping[str, Any], seen: Mapping[str, Array]) -> Mismatch | None:
    names = [name for name, value in results.items() if name in seen and isinstance(value, Value)]
    return compare({name: results[name].expected() for name in names}, [seen[name] for name in names])


def audit(subject: Subject, seen: Mapping[str, Array], fails_alone: Callable[[Node], bool]) -> Audit:
    """Hold each tensor in `seen` against the reference, carrying bounds from the nearest seen before it.

    A compiler may show a tensor and still compute its reader another way, as x for Log(Exp(x)). So a node
    that is right within the bounds of the stretch before it counts as wrong only if it `fails_alone`.
    """
    graph, result = subject.graph, Audit()
    leaves = {**graph.constants, **subject.feed}
    last_reader = {name: node for node in graph.nodes for name in node.reads}
    scope: dict[str, Any] = {}
    before_restart: dict[str, Any] = {}
    telling: set[str] = set()
    for node in graph.nodes:
        operands = {name: held(leaves[name]) if name in leaves else scope.get(name) for name in node.reads}
        results = _expected(subject, node, operands)
        if mismatch := _mismatch(results, seen):
            wider = {name: before_restart.get(name, each) for name, each in operands.items()}
            if node in subject.borrowed or not subject.borrowed.isdisjoint(subject.ancestry(node, seen)):
                result.disputed[node], results = mismatch, {}
            elif _mismatch(_expected(subject, node, wider), seen) or fails_alone(node):
                result.wrong = node, mismatch
                break
        for name in node.outputs:
            value = results.get(name)
            if name in seen and is_tensor(seen[name]):
                scope[name] = _restarted(seen[name])
                if isinstance(value, Value):
                    before_restart[name] = value
                    telling.update([name] if _telling_share(value) >= 0.5 else ())
            elif not isinstance(value, Value) or _telling_share(value):
                scope[name] = value
        for name in operands:
            if last_reader[name] is node:
                scope.pop(name, None)
                before_restart.pop(name, None)
    for node in reversed(subject.nodes):
        if not telling.isdisjoint(node.outputs):
            result.judged.add(node)
            if node.op not in SHAPE_READERS:
                telling.update(name for name in node.reads if name not in seen)
    return result


def excess(ideal: Array, sound: Array, actual: Array) -> float:
    """How many times as far from the ideal result `actual` is as that of a run that was judged sound."""
    if (actual.dtype, actual.shape) != (sound.dtype, sound.shape):
        return np.inf
    if np.array_equal(actual, sound, equal_nan=True):
        return 1.0
    if ideal.shape != sound.shape:
        ideal = sound
    usable = np.isfinite(ideal) & np.isfinite(sound)
    if not np.isfinite(actual[usable]).all():
        return np.inf
    exact = ideal[usable].astype(np.float64)
    floor = rms(exact) * format_of(ideal.dtype).ulp if is_float(ideal.dtype) else 0
    error, usual = rms(actual[usable] - exact), max(rms(sound[usable] - exact), floor)
    return error / usual if usual else np.inf if error else 1.0
