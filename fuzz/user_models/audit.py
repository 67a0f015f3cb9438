"""Compare a compiler's intermediate tensors with the reference.

Error bounds grow with depth, so the reference restarts from each tensor that the compiler exposed. The
nodes between two such restarts are a stretch.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from corpus.dtypes import FLOAT16, is_float
from corpus.graph import Array, Node, TensorType
from corpus.operators import SHAPE_READERS
from fuzz.user_models.node_evaluation import as_value, is_tensor, on_onnx_reference, on_our_reference, plain
from fuzz.user_models.randomness import can_pin, is_plausible
from fuzz.user_models.subject import RANDOM, Opaque, Subject
from oracles.compare import Mismatch, compare
from oracles.value import NoVerdict, Value, format_of

# Neither onnx.reference nor a baseline gives error bounds, so a result must be near theirs. A result that is
# near our own reference's is right too, even if its bounds are too wide to prove that another would be wrong.
_NEAR, _NEAR_ULPS = 1e-3, 16
# A result that is only so many units in the last place beyond its bounds is faintly wrong.
_FAINT_ULPS, _FAINT_HALF_ULPS = 256, 1
_DWARFS = 1000

#: Why a wrong node may not fail the check: it is faintly wrong, it is beyond a limit that the compiler
#: documents, or the user accepts the outputs as they are.
Waiver = Literal["faint", "limit", "accepted"]


@dataclass
class Audit:
    """`wrong` is the first node with a wrong result. The audit goes on past the `waived` ones.

    `disputed` nodes differ from a result that may itself be wrong, such as that of `onnx.reference`.
    """

    judged: set[Node] = field(default_factory=set)
    wrong: tuple[Node, Mismatch] | None = None
    disputed: dict[Node, Mismatch] = field(default_factory=dict)
    waived: dict[Node, tuple[Waiver, Mismatch]] = field(default_factory=dict)


def rms(array: Array) -> float:
    """The root mean square of the finite elements."""
    finite = np.asarray(array, np.float64)[np.isfinite(array)]
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.mean(finite**2))) if finite.size else 0.0


def _scale(value: Value) -> Array:
    return np.fmax(np.abs(value.data), rms(value.data))


def _nearly(value: Any) -> Any:
    """The value with the bounds within which a result counts as near it."""
    if not isinstance(value, Value):
        return value
    if not value.is_float:
        return Value(value.data, 0, value.dtype)
    share = max(_NEAR, _NEAR_ULPS * format_of(value.dtype).ulp)
    return Value(value.data, np.where(np.isfinite(value.data), share * _scale(value), 0), value.dtype)


def is_near(value: Value, actual: Array) -> bool:
    return not _mismatch({"": _nearly(value)}, {"": actual})


def _faintly(value: Any) -> Any:
    """An element near zero is measured by the tensor's large ones, unless those dwarf the median."""
    if not isinstance(value, Value) or not value.is_float or not value.size:
        return value
    size = np.where(np.isfinite(value.data), np.abs(value.data), 0)
    ulps = _FAINT_ULPS if value.dtype.itemsize > 2 else _FAINT_HALF_ULPS
    median, large = np.quantile(size[size > 0], (0.5, 0.99), method="lower") if size.any() else (0, 0)
    room = ulps * format_of(value.dtype).ulp * np.fmax(size, min(large, _DWARFS * median))
    return Value(value.data, value.err + room, value.dtype)


def _sharp_share(value: Value) -> float:
    return float(np.mean(value.expected().sharp)) if value.err.any() else 1.0


def _restarted(array: Array) -> Value:
    """A compiler may return a tensor in float16, and yet compute on with its value before rounding."""
    value = Value.of(array)
    if array.dtype != FLOAT16:
        return value
    rounding = np.where(np.isfinite(array), np.abs(value.data) * format_of(FLOAT16).ulp / 2, 0)
    return Value(value.data, value.err + rounding, FLOAT16)


def _expected(
    subject: Subject, node: Node, operands: Mapping[str, Any], baseline: Opaque | None
) -> dict[str, Any]:
    """The node's expected outputs by name. The result is empty if nothing predicts them."""
    if subject.unjudged.get(node) == RANDOM or any(each is None for each in operands.values()):
        return {}
    if node in subject.unjudged:
        arrays = baseline(node, {name: plain(each) for name, each in operands.items()}) if baseline else None
    elif node in subject.second_hand:
        arrays = on_onnx_reference(node, operands, subject.graph)
    else:
        try:
            return on_our_reference(node, operands, subject.graph.opset)
        except NoVerdict:
            return {}
    return {name: _nearly(as_value(each)) for name, each in (arrays or {}).items()}


def _mismatch(results: Mapping[str, Any], observed: Mapping[str, Array]) -> Mismatch | None:
    names = [name for name, value in results.items() if name in observed and isinstance(value, Value)]
    return compare({name: results[name].expected() for name in names}, [observed[name] for name in names])


class _Stretch:
    """The reference's values since the last observed tensors. Each is dropped after its last reader."""

    def __init__(self, subject: Subject, observed: Mapping[str, Array]) -> None:
        self._observed, self._leaves = observed, {**subject.graph.constants, **subject.feed}
        self._last_reader = {name: node for node in subject.graph.nodes for name in node.reads}
        self._values: dict[str, Any] = {}
        self._before_restart: dict[str, Any] = {}
        self.sharp: set[str] = (
            set()
        )  # the observed tensors whose error bounds were mostly tight, or that were near
        self.blunt: set[str] = (
            set()
        )  # the other tensors, observed or not, whose error bounds were mostly wide

    def operands(self, node: Node) -> dict[str, Any]:
        leaves = {name: as_value(self._leaves[name]) for name in node.reads if name in self._leaves}
        return {name: self._values.get(name) for name in node.reads} | leaves

    def wider(self, node: Node) -> dict[str, Any]:
        """The operands with the wider error bounds that they had before the reference restarted."""
        return {name: self._before_restart.get(name, each) for name, each in self.operands(node).items()}

    def advance(self, node: Node, expected: Mapping[str, Any]) -> None:
        for name in node.outputs:
            value = expected.get(name)
            is_seen = is_tensor(self._observed.get(name))
            if isinstance(value, Value) and _sharp_share(value) < 0.5:
                self.blunt.update(() if is_seen and is_near(value, self._observed[name]) else [name])
            if is_seen:
                self._values[name] = _restarted(self._observed[name])
                if isinstance(value, Value):
                    self._before_restart[name] = value
                    self.sharp.update({name} - self.blunt)
            elif not isinstance(value, Value) or not value.size or not value.undecided.all():
                self._values[name] = value
        for name in (name for name in node.reads if self._last_reader[name] is node):
            self._values.pop(name, None)
            self._before_restart.pop(name, None)


def audit(
    subject: Subject,
    observed: Mapping[str, Array],
    fails_alone: Callable[[Node], bool],
    waiver: Callable[[Node, Mismatch, bool], Waiver | None] = lambda node, mismatch, is_faint: None,
    baseline: Opaque | None = None,
) -> Audit:
    """Compare each observed tensor with the reference, which starts from the nearest observed ancestors.

    A compiler may return Exp(x) and still compute Log(Exp(x)) as x. So a node that is right within the
    error bounds carried over from the previous stretch counts as wrong only if it `fails_alone`.
    """
    result, stretch = Audit(), _Stretch(subject, observed)
    doubted = subject.second_hand | subject.excused.keys()
    for node in subject.graph.nodes:
        expected = _expected(subject, node, stretch.operands(node), baseline)
        if mismatch := _mismatch(expected, observed):
            plain_to_see = _mismatch({name: _faintly(each) for name, each in expected.items()}, observed)
            if reason := waiver(node, mismatch := plain_to_see or mismatch, not plain_to_see):
                result.waived[node] = reason, mismatch
            elif not doubted.isdisjoint(subject.ancestry(node, observed)):
                result.disputed[node], expected = mismatch, {}
            elif _mismatch(_expected(subject, node, stretch.wider(node), baseline), observed) or fails_alone(
                node
            ):
                result.wrong = node, mismatch
                break
        if can_pin(node) and node.outputs[0] in observed:
            like = (observed.get(name, subject.values.get(name)) for name in node.inputs)
            if fits := is_plausible(node, next(like, None), draws := observed[node.outputs[0]]):
                result.judged.add(node)
            elif fits is not None:
                message = f"{TensorType.of(draws)} has the root mean square {rms(draws):.3g}"
                result.disputed[node] = Mismatch("value", node.outputs[0], message, draws)
        stretch.advance(node, expected)
    # A node counts as judged if a fault in it would have reached an observed tensor, with tight error bounds
    # all the way. A large bias makes a wide bound look tight, and hides a fault before it just as well.
    for node in reversed(subject.nodes):
        if stretch.sharp.intersection(node.outputs) - stretch.blunt:
            result.judged.add(node)
            stretch.sharp.update(
                n for n in node.reads if n not in observed and node.operator not in SHAPE_READERS
            )
    return result


def excess(ideal: Array, sound: Array, actual: Array) -> float:
    """The error of `actual` divided by that of `sound`, a verified result. Errors are relative to `ideal`."""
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
