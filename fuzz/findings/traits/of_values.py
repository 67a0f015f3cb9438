"""The traits that lie in the values of one node's operands."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, count

import numpy as np

from corpus.dtypes import BOOL, INT64, is_float, is_integer, limits
from corpus.failure import Failure
from corpus.graph import Array
from fuzz.findings.traits.trait import Trait
from fuzz.graphs.cut import Draft, draft_of
from fuzz.graphs.editing import data_leaves, map_data, mapped, resize_all
from fuzz.grouping.causes import LARGE_VALUES
from fuzz.grouping.conditions import Input, NodeInCase
from oracles.evaluate import Trace

_TINY, _LARGE = 0.04, 20  # the ordinary values lie between them
_INDICES = ("ind", "position", "labels", "target")  # how the names of such operands start
_LARGE_MEAN, _NEAR_ZERO = "values with a large mean", "values near zero"
_Change = Callable[[Array], Array]


def _spread(array: Array) -> Array:
    return array + np.arange(array.size).reshape(array.shape) / (array.size if is_float(array.dtype) else 1)


def _is_minute(array: Array) -> Array:
    return np.asarray((array != 0) & (np.abs(array) < _TINY**2))


def _to_one(array: Array) -> Array:
    return array / np.abs(array).max()


def _shifted_up(array: Array) -> Array:
    return array - array.min() + 1


def _can_shift(array: Array) -> bool:
    """Whether the values would still be ordinary ones."""
    return float(array.max()) - float(array.min()) + 1 < _LARGE


def _kinds_of_value(array: Array) -> Iterator[tuple[str, _Change, *tuple[_Change, ...]]]:
    """What is special in the values, the most telling first, with a cure and controls for each."""
    sizes = np.abs(array.astype(np.float64))
    if is_float(array.dtype):
        if 0 < sizes.max() < _TINY:
            yield _NEAR_ZERO, _to_one, lambda x: x / 1.5
        elif _is_minute(array).any():  # such as one tiny row among those that are normalized
            yield _NEAR_ZERO, lambda x: np.where(_is_minute(x), _spread(x) + 1, x), lambda x: x / 1.5
        if (array % 1 == 0.5).any():
            yield "values halfway between two integers", lambda x: x + 0.125, lambda x: x + 2 * np.sign(x)
    if (array < 0).any():
        yield "negative values", np.abs, lambda x: x + np.sign(x)
    if (
        is_float(array.dtype) and 0 < _LARGE * sizes.std() < sizes.mean()
    ):  # a variance may lose all its digits
        yield _LARGE_MEAN, lambda x: x - x.mean() + x.std() * 2, lambda x: x + x.mean()
    if is_float(array.dtype) and sizes.max() >= _LARGE:
        yield LARGE_VALUES, _to_one, lambda x: x * 1.5
    elif sizes.max() >= _LARGE:
        # The value may be the first that fails, or the last of its type.
        controls = lambda x: x - np.sign(x), lambda x: x + np.sign(x)
        yield LARGE_VALUES, lambda x: np.sign(x) * (2 + np.abs(x) % 3), *controls
    if len(np.unique(array)) < array.size:
        yield "equal values", _spread, lambda x: x + 1
    if (array == 0).any():
        yield "zeros", lambda x: np.where(x, x, sizes.max() + 1), lambda x: x * 2


def _typed(change: _Change, array: Array) -> Array:
    return np.asarray(change(array)).astype(array.dtype)


def _changed(at: NodeInCase, change: _Change, *inputs: Input) -> list[Draft]:
    return [mapped(at.draft, {each.tensor: partial(_typed, change) for each in inputs})]


def _editable_operands(at: NodeInCase) -> dict[str, tuple[Input, Array]]:
    """The numeric inputs and constants among the operands, with their values, by name."""
    known = data_leaves(at.draft)
    return {
        each.tensor: (each, array)
        for each in at.operands
        if (array := known.get(each.tensor)) is not None and array.size and array.dtype != BOOL
    }


def thresholds(at: NodeInCase) -> Iterator[Trait]:
    """How an optional number, such as the maximum of a Clip, compares with the other operands."""
    operands = list(_editable_operands(at).values())
    for (one, first), (other, second) in reversed(list(combinations(operands, 2))):
        if first.dtype != second.dtype or second.size > 1 or other.position not in at.spec.optional:
            continue
        both = _changed(at, lambda x: x + 1, one, other)
        if (first == second.item()).any():
            # The nearest whole steps up and down that lead to no other value of the first operand.
            gaps = first.astype(np.float64).ravel() - second.item()
            steps = (next(n for n in count(sign, sign) if n not in gaps) for sign in (-1, 1))
            cures = [draft for n in steps for draft in _changed(at, partial(np.add, np.int64(n)), other)]
            yield Trait(
                f"with {one.formal} equal to {other.formal}",
                f"{one.formal} and {other.formal} differ",
                cures,
                both,
                counterexamples=cures,
                cause=f"equal {other.formal}",
                is_rare=True,
            )
        elif first.size == 1 and first.item() > second.item() and one.position in at.spec.optional:
            cures = _changed(at, partial(np.add, np.float64(first.item() - second.item() + 1)), other)
            phrase = f"with {one.formal} above {other.formal}"
            unless = f"{one.formal} is below {other.formal}"
            yield Trait(phrase, unless, cures, both, cause=f"low {other.formal}", is_rare=True)


def below_zero_point(at: NodeInCase) -> Iterator[Trait]:
    """An integer below its zero point stands for a negative number, so an unsigned subtraction wraps."""
    known = data_leaves(at.draft)
    operands = {e.formal.lower(): (e, known[e.tensor]) for e in at.operands if e.tensor in known}
    below: dict[str, int] = {}
    for formal, (each, array) in operands.items():
        _, zero = operands.get(f"{formal}_zero_point", (each, np.zeros(0)))
        if zero.size == 1 and zero.dtype == array.dtype and (array < zero.item()).any():
            below[formal] = zero.item()

    def moved(group: list[str], step: int) -> list[Draft]:
        return [
            mapped(at.draft, {operands[e][0].tensor: partial(_moved_from, below[e], step) for e in group})
        ]

    for formal in below:
        each = operands[formal][0]
        phrase, unless = f"with {each.formal} below its zero point", f"no value of {each.tensor} is"
        yield Trait(phrase, f"{unless} below its zero point", moved([formal], 1), moved([formal], -3))
    if len(below) > 1:
        phrase, unless = "with operands below their zero points", "no value is below its zero point"
        yield Trait(phrase, unless, moved([*below], 1), moved([*below], -3))


def odd_zero_point(at: NodeInCase) -> Iterator[Trait]:
    """A kernel that adds the zero point before it rounds sends each tie the wrong way if that is odd."""
    for each, array in _editable_operands(at).values() if at.node.op == "QuantizeLinear" else ():
        if each.formal.endswith("zero_point") and (array.astype(np.float64) % 2).any():
            cures, controls = (
                _changed(at, change, each) for change in (lambda x: x - x % 2, lambda x: x + 2)
            )
            yield Trait(f"with an odd {each.formal}", f"{each.formal} is even", cures, controls)


def _moved_from(point: int, step: int, array: Array) -> Array:
    """The values below the point go to one to three steps from it, or as far as their type allows."""
    ends, steps = limits(array.dtype), 1 + array.astype(np.int64) % 3
    moved = np.clip(point + step * steps, ends.min, ends.max)
    return np.where(array < point, moved, array).astype(array.dtype)


def _ordinary(rng: np.random.Generator, scale: float, array: Array) -> Array:
    """Distinct positive values of a modest size. No integer is 1, which hides a fault in a product."""
    ranks = rng.permutation(array.size).reshape(array.shape)
    values = scale * (0.2 + (ranks + rng.random()) / array.size) if is_float(array.dtype) else ranks + 2
    return np.asarray(values).astype(array.dtype)


def values(at: NodeInCase) -> Iterator[Trait]:
    operands, rng = _editable_operands(at), np.random.default_rng(0)
    names = [name for name, (each, _) in operands.items() if not each.formal.startswith(_INDICES)]
    # At several scales, since a kernel may be wrong only on one side of a threshold.
    ordinary = [mapped(at.draft, dict.fromkeys(names, partial(_ordinary, rng, each))) for each in (1, 0.2, 4)]
    for each, array in map(operands.__getitem__, names):
        for words, cure, *controls in _kinds_of_value(array):
            if words == _LARGE_MEAN and each.position:  # only the data has its variance taken
                continue
            phrase = f"with {words} in {each.formal}" if each.position else f"on {words}"
            edits = _changed(at, cure, each), [e for change in controls for e in _changed(at, change, each)]
            if (
                words == LARGE_VALUES
                and each.position
                and len(names) > array.size == 1
                and is_integer(array.dtype)
            ):
                # This very number may be the only one that fails, such as a shift by 31 bits.
                phrase = f"with {each.formal}={array.item()}"
                others = (operands[name][0] for name in names if name != each.tensor)
                edits[1].extend(_changed(at, lambda x: x + 1, *others))
            cause = LARGE_VALUES if "large" in words else ""
            # An error in rounding goes away with almost any other values, but not if only the signs change.
            mirrored = [mapped(at.draft, dict.fromkeys(names, np.abs))] * (cure is np.abs and len(names) > 1)
            # Changing signs also changes which value is the largest, and whether it is tied.
            shifted = _changed(at, _shifted_up, each) * (cure is np.abs and _can_shift(array))
            unless = f"{each.tensor} has no {words}"
            is_rare = words in (_NEAR_ZERO, _LARGE_MEAN, LARGE_VALUES)
            # An epsilon that ruins values near zero is still felt at the smallest ordinary scale.
            scales = ordinary[::2] if words == _NEAR_ZERO else ordinary
            yield Trait(phrase, unless, *edits, [*shifted, *mirrored, *scales], cause, is_rare=is_rare)


def odd_value(trace: Trace, failure: Failure) -> Iterator[Trait]:
    """For an elementwise case of one input: the value that goes wrong, if ordinary ones are right."""
    draft, rng = draft_of(trace), np.random.default_rng(0)
    arrays = data_leaves(draft)
    if failure.kind != "value" or failure.actual is None or len(arrays) != 1 or len(draft.feeds) > 1:
        return
    ((name, array),) = arrays.items()
    if not is_float(array.dtype) or failure.actual.shape != array.shape:
        return
    wrong = trace.case.expected[0][failure.output].wrong_elements(failure.actual)
    ordinary = [mapped(draft, {name: partial(_ordinary, rng, each)}) for each in (1, 4)]
    for value in array[wrong][:1].tolist():
        # If the value fails by itself too, its neighbours have no part in that.
        control = mapped(draft, {name: partial(np.full_like, fill_value=value)})
        unless = f"{name} has ordinary values"
        yield Trait(f"on values such as {value:.3g}", unless, ordinary, [control], ordinary)


def uniform_data(at: NodeInCase) -> Iterator[Trait]:
    """The data has no variance. The control is a larger tensor, since another value may be undecided."""
    for each, array in list(_editable_operands(at).values())[:1]:
        axes = at.node.attrs.get("axes", [])
        is_uniform = array.ndim and (array == array.flat[0]).all()
        if is_uniform or (axes and "Normalization" in at.node.op and not np.ptp(array, tuple(axes)).all()):
            larger = map_data(at.draft, partial(resize_all, {size: 2 * size for size in array.shape}))
            cures = [
                mapped(at.draft if array.size > 1 else larger, {each.tensor: partial(_typed, change)})
                for change in (_spread, lambda x: 3 * _spread(x))
            ]
            phrase = "on values that are all equal" if is_uniform else "on values without variance"
            yield Trait(phrase, "the values differ", cures, [larger], cures, is_rare=True)


def overflow(at: NodeInCase) -> Iterator[Trait]:
    """Small integers may still give a result that wraps around, as 1 << 7 does in int8."""
    operands, output = _editable_operands(at), at.node.outputs[0]
    result = at.trace.values[0].get(output)
    if result is None or not is_integer(result.dtype) or result.dtype.itemsize == 8:
        return
    inputs = [each for each, array in operands.values() if array.dtype == result.dtype]
    wide = mapped(at.draft, {each.tensor: partial(np.asarray, dtype=INT64) for each in inputs}).traced()
    if wide and not np.array_equal(wide.values[0][output].array(), result.array()):
        cures = [draft for n in (2, 3) for draft in _changed(at, partial(_at_most, n), *inputs)]
        phrase, unless = f"with a result that overflows {result.dtype}", "the result fits its type"
        yield Trait(phrase, unless, cures, counterexamples=cures, is_rare=True)


def _at_most(size: int, array: Array) -> Array:
    return np.asarray(np.clip(array.astype(INT64), -size, size))
