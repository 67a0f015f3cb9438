"""The traits that lie in how one node is written."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from onnx import AttributeProto

from corpus.dtypes import BOOL, INT64
from corpus.graph import Array
from corpus.microsoft import OPERATORS
from corpus.operators import (
    BROADCASTING,
    DECOMPOSITIONS,
    NEARLY_ALWAYS_GIVEN,
    TYPE_ATTRIBUTES,
    VARIADIC,
    is_weight,
)
from fuzz.findings.traits.trait import Trait
from fuzz.graphs.cut import Draft, with_leaves
from fuzz.graphs.editing import as_constants, leaves, map_data, mapped, resize_all, with_copies
from fuzz.grouping.conditions import Input, NodeInCase
from fuzz.grouping.node_conditions import without_setting
from reports.wording import attribute, listed

_SCALAR_PARAMETERS = ("depth", "axis", "k")
_OVERWRITTEN = "overwritten operand"


def has_zero_points(at: NodeInCase) -> bool:
    """Whether the operator reads or writes quantized numbers."""
    return any(name.endswith("zero_point") for name in at.spec.inputs)


def run_time_operands(at: NodeInCase) -> Iterator[Trait]:
    """A kernel may expect an optional operand to be a constant, and the scales of constant weights too."""
    first = at.inputs[0].tensor if at.inputs else ""
    has_weights = any(each.tensor in at.constants for each in at.operands)
    for each in at.operands if first not in at.constants else ():
        is_expected = each.position in at.spec.optional or (has_weights and "scale" in each.formal.lower())
        if is_expected and each.tensor in at.graph.inputs.keys() - {first}:
            cures = [as_constants(at.draft, [each.tensor])]
            phrase, unless = f"with non-constant {each.formal}", f"{each.formal} is a constant"
            is_rare = is_weight(at.node.op, each.formal)
            yield Trait(phrase, unless, cures, cause=f"run-time {each.formal}", is_rare=is_rare)


def beside_a_shape(at: NodeInCase) -> Iterator[Trait]:
    """An importer may keep the result of a Shape as a list of numbers, which mixes only with constants."""
    shapes = {node.outputs[0] for node in at.graph.nodes if node.op == "Shape"}
    given = [each.tensor for each in at.operands if each.tensor in at.graph.inputs]
    if given and not shapes.isdisjoint(at.node.inputs):
        cures = [as_constants(at.draft, given)]
        yield Trait("with a non-constant operand", f"the other operands of {at.node.op} are constants", cures)


def repeated_operands(at: NodeInCase) -> Iterator[Trait]:
    """A kernel may write to one operand, and then read it as another."""
    for tensor in leaves(at.draft):
        uses = [each for each in at.operands if each.tensor == tensor]
        if len(formals := list(dict.fromkeys(each.formal for each in uses))) > 1:
            cure = with_copies(at.draft, at.node, [each.position for each in uses[1:]])
            phrase = f"with one tensor as {'both ' * (len(formals) == 2)}{listed(formals)}"
            unless = f"each use of {tensor} gets a copy of its own"
            yield Trait(phrase, unless, [cure], cause=_OVERWRITTEN, is_spelling=True, is_rare=True)


def shared_operands(at: NodeInCase) -> Iterator[Trait]:
    """A kernel may write to an operand such as a state, which another node then reads."""
    others = {name for node in at.graph.nodes if node is not at.node for name in node.reads}
    for each in at.operands[1:] if at.node.op not in BROADCASTING | VARIADIC else ():
        if each.tensor in others and each.tensor in leaves(at.draft):
            cure = with_copies(at.draft, at.node, [each.position])
            phrase = f"with a second reader of {each.formal}"
            unless = f"{at.node.op} gets a copy of {each.tensor}"
            yield Trait(phrase, unless, [cure], cause=_OVERWRITTEN, is_spelling=True)


def defaults(at: NodeInCase) -> Iterator[Trait]:
    """An importer may have another default than the spec. A count of 0 is left for the kernel to work out."""
    # ONNX Runtime's operators state a default of 0 only in words.
    integers = (name for name, kind in at.spec.attributes.items() if kind == AttributeProto.INT)
    unstated = dict.fromkeys(integers if at.node.operator in OPERATORS else (), 0)
    for name, value in (unstated | at.spec.defaults).items():
        if name not in at.node.attrs:
            cures = [at.edited(attrs={**at.node.attrs, name: value})]
            unless = f"{name}={attribute(name, value)} is given, although that is the default"
            yield Trait(f"with the default {name}", unless, cures, cause=f"default {name}", is_spelling=True)
            if value == 0 and name.endswith(("_ratio", "_size", "_dim")):
                cures = [at.edited(attrs={**at.node.attrs, name: 2})]
                yield Trait(f"with the default {name}", f"{name} is 2", cures)


def _absence(at: NodeInCase, name: str, phrase: str, cures: list[Draft], is_spelling: bool = True) -> Trait:
    is_rare = name in NEARLY_ALWAYS_GIVEN or (name.endswith("zero_point") and is_weight(at.node.op, name))
    return Trait(
        phrase, f"{name} is given", cures, cause=f"no {name}", is_spelling=is_spelling, is_rare=is_rare
    )


def inferred_attributes(at: NodeInCase) -> Iterator[Trait]:
    """An importer may need an attribute that only repeats the shape of the weights."""
    shapes = {each.formal.upper(): each.values[0].shape for each in at.inputs}
    inferred = {"hidden_size": [*shapes.get("R", ())][-1:], "kernel_shape": [*shapes.get("W", ())][2:]}
    for name, sizes in inferred.items():
        if sizes and name in at.spec.attributes.keys() - at.node.attrs.keys():
            cures = [at.edited(attrs={**at.node.attrs, name: sizes if name.endswith("shape") else sizes[0]})]
            yield _absence(at, name, f"with no {name}", cures)


def _stand_ins(at: NodeInCase, position: int) -> list[Array]:
    """A zero point, a bias or a mask may as well be zero, a threshold often a half, and a condition true."""
    allowed = at.spec.input_types[position]
    if allowed == (BOOL,):
        return [np.array(True)]
    if position in at.spec.parameters:
        shape = np.array(at.inputs[0].values[0].shape)
        axes = {
            "axis": list(map(np.array, reversed(range(shape.size)))),
            "axes": [np.flatnonzero(shape == 1)] * (at.node.op == "Squeeze"),
        }
        return axes.get(at.spec.input_name(position), [])
    dtypes = dict.fromkeys(e.values[0].dtype for e in at.inputs if e.values[0].dtype in allowed)
    vectors = dict.fromkeys((0,) * size for e in at.operands for size in e.values[0].shape[-1:])
    return [np.array(n, dtype) for dtype in dtypes or allowed[:1] for n in (0, 0.5, [[0]], *vectors)]


def left_out(at: NodeInCase) -> Iterator[Trait]:
    given = {each.position for each in at.inputs}
    # An input named "" at the end is a condition, unless it must be written so, as a Loop's cond must.
    if not all(at.node.inputs[-1:]) and not at.spec.variadic:
        return
    for position in sorted(at.spec.optional - given):
        formal, values = at.spec.input_name(position), _stand_ins(at, position)
        names = [*at.node.inputs, *[""] * (position + 1 - len(at.node.inputs))]
        names[position] = tensor = f"{formal}_given"
        draft, sets = at.edited(inputs=tuple(names)), len(at.draft.feeds)
        cures = [with_leaves(draft, {tensor: [each] * sets}, [tensor]) for each in values]
        phrase = "with the default axis" if formal == "axis" else f"with no {formal}"
        is_flag = at.spec.input_types[position] == (BOOL,)  # a Loop's condition may change its result
        yield _absence(at, formal, phrase, cures, is_spelling=not is_flag)


def empty_parameters(at: NodeInCase) -> Iterator[Trait]:
    """An empty tensor may stand for an optional input that is left out."""
    for each in at.parameters:
        if each.position in at.spec.optional and not each.values[0].size:
            phrase, cures = (
                f"with an empty {each.formal} tensor",
                [without_setting(at.draft, at, each.formal)],
            )
            unless, is_rare = f"{each.formal} is left out", at.node.op != "Resize"  # whose roi is often empty
            yield Trait(
                phrase, unless, cures, cause=f"empty {each.formal}", is_spelling=True, is_rare=is_rare
            )


def one_element_parameters(at: NodeInCase) -> Iterator[Trait]:
    """Some counts and axes may be a scalar or a tensor of one element."""
    for each in at.parameters:
        if (
            each.tensor in leaves(at.draft)
            and each.values[0].shape == (1,)
            and each.formal in _SCALAR_PARAMETERS
        ):
            trait = partial(Trait, f"with a 1-D {each.formal}", cause=f"1-D {each.formal}", is_spelling=True)
            unless, squeeze = f"{each.formal} is a scalar", {each.tensor: np.squeeze}
            yield trait(unless, [mapped(at.draft, squeeze)])
            # That cure may only get as far as a refusal of the type of the indices.
            if counts := _odd_counts(at):
                usual = _as_int64(at, counts)
                yield trait(f"{unless} and all counts are int64", [mapped(usual, squeeze)], [usual])


def parities(at: NodeInCase) -> Iterator[Trait]:
    for name in sorted(at.spec.required - TYPE_ATTRIBUTES):
        if isinstance(value := at.node.attrs.get(name), int) and value > 1:
            cure, control = (at.edited(attrs={**at.node.attrs, name: value + step}) for step in (1, 2))
            own, other = ("odd", "even") if value % 2 else ("even", "odd")
            # A wider window may cover all of a small tensor, and then be right wherever it starts.
            larger = map_data(control, lambda array: resize_all({n: n + 4 for n in array.shape}, array))
            phrase = f"with an {own} {name}"
            is_rare = (name, own) == ("size", "even")  # real models give an LRN an odd size
            yield Trait(phrase, f"{name} is {other}", [cure], [control, larger], is_rare=is_rare)


def vectors(at: NodeInCase) -> Iterator[Trait]:
    """Many kernels expect a batch. The cures add an axis before the elements, and one after them.

    The last cure has one column, which fits an operand with a value for each channel. For a product of two
    vectors, it has a row and a column.
    """
    known, is_product = leaves(at.draft), "MatMul" in at.node.op
    data = (
        [each for each in at.operands if each.formal.upper() in ("A", "B")] if is_product else at.operands[:1]
    )
    names = [each.tensor for each in data if each.tensor in known and known[each.tensor].ndim == 1]
    for name in names:
        doubled = [mapped(at.draft, {name: partial(_twice, axis)}) for axis in (0, 1)]
        single = mapped(at.draft, {names[0]: np.atleast_2d, names[-1]: lambda x: x[:, None]})
        controls = [mapped(at.draft, {name: lambda x: x + x})]
        # If both operands are vectors, doubling one leaves the other, so that case may well fail too.
        counterexamples = doubled if len(names) == 1 else []
        unless = f"{listed(names)} {'is' if len(names) == 1 else 'are'} 2-D"
        cures, is_rare = [*doubled, single], is_product or at.node.op.endswith("Normalization")
        yield Trait("on a 1-D tensor", unless, cures, controls, counterexamples, "vector", is_rare=is_rare)


def normalized_vectors(at: NodeInCase) -> Iterator[Trait]:
    """A normalization of a vector may meet a second bug, which then hides the trigger of this one."""
    return vectors(at) if at.node.op.endswith("Normalization") else iter(())


def flattened(at: NodeInCase) -> Iterator[Trait]:
    """Without an axis, an operator such as Unique flattens its input, which a kernel may forget."""
    lacks_axis = "axis" in at.spec.attributes.keys() - at.node.attrs.keys() - at.spec.defaults.keys()
    for first in at.inputs[:1] if lacks_axis else ():
        if first.tensor in leaves(at.draft) and (rank := first.values[0].rank) > 1:
            phrase, cures = f"on a {rank}-D tensor without axis", [mapped(at.draft, {first.tensor: np.ravel})]
            yield Trait(phrase, f"{first.tensor} is 1-D", cures, is_spelling=True)


def _twice(axis: int, array: Array) -> Array:
    return np.stack([array, array[::-1]], axis)


def _odd_counts(at: NodeInCase) -> list[Input]:
    """Exporters write indices, counts and shapes as int64. These have another type."""
    return [
        each
        for each in at.inputs
        if (each.position in at.spec.parameters or each.formal == "indices")
        and each.tensor in leaves(at.draft)
        and each.values[0].dtype != INT64
        and INT64 in at.spec.input_types[min(each.position, len(at.spec.input_types) - 1)]
    ]


def _as_int64(at: NodeInCase, inputs: list[Input]) -> Draft:
    return mapped(at.draft, {each.tensor: partial(np.asarray, dtype=INT64) for each in inputs})


def index_types(at: NodeInCase) -> Iterator[Trait]:
    counts = _odd_counts(at)
    # Each by itself, and then all at once, since some must have one type.
    for group in [*([each] for each in counts), *[counts] * (len(counts) > 1)]:
        cures = [_as_int64(at, group)]
        dtype, names = group[0].values[0].dtype, listed([each.formal for each in group])
        # The cure also drops any fraction, which must not be what helps.
        fractions = [each.tensor for each in group if (each.values[0].data % 1).any()]
        controls = [mapped(at.draft, dict.fromkeys(fractions, np.trunc))] if fractions else None
        phrase, unless, cause = f"with {dtype} {names}", f"int64 is the type of {names}", f"{dtype} indices"
        yield Trait(phrase, unless, cures, controls, cause=cause, is_spelling=True, is_rare=dtype != np.int32)


def swapped_operands(at: NodeInCase) -> Iterator[Trait]:
    """A normalization has x - f(x) and x / f(x), and its fusion may match the reverse too."""
    if at.node.op in ("Sub", "Div"):
        first, second = at.node.inputs
        if any(second in node.inputs for node in at.graph.ancestors([first])):
            cures = [at.edited(inputs=(second, first))]
            phrase = f"with the operands of {at.node.op} swapped"
            yield Trait(
                phrase,
                f"the operands of {at.node.op} are in the usual order",
                cures,
                cause=f"swapped {at.node.op}",
                is_rare=True,
            )


def exponents(at: NodeInCase) -> Iterator[Trait]:
    """A fusion may take any Pow for a square, or for a tanh GELU's cube, even with swapped operands."""
    usual = 3 if DECOMPOSITIONS["tanh GELU"].issubset(at.graph.operators()) else 2
    if at.node.op == "Pow" and (at.inputs[1].values[0].data != usual).any():
        base = min(at.inputs, key=lambda each: each.tensor in leaves(at.draft))
        given = {"usual": [np.array(usual, base.values[0].dtype)] * len(at.draft.feeds)}
        cures = [with_leaves(at.edited(inputs=(base.tensor, "usual")), given, given)]
        phrase, unless = f"with an exponent other than {usual}", f"the exponent is {usual}"
        yield Trait(phrase, unless, cures, cause="exponent", is_rare=True)
