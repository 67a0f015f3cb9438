"""The traits that only one operator, or a few, can have."""

from collections.abc import Collection, Iterator
from functools import partial

import numpy as np

from corpus.dtypes import is_integer
from fuzz.findings.traits.trait import Trait
from fuzz.graphs.cut import Draft
from fuzz.graphs.editing import leaves, mapped, resized, with_values
from fuzz.graphs.equations import IMPLICIT, UPPER_CASE, joined, respellings, terms
from fuzz.grouping.causes import LARGE_VALUES
from fuzz.grouping.conditions import Input, NodeInCase
from reports.wording import listed

_USUAL_ACTIVATIONS = ("Sigmoid", "Tanh")


def _resize_target(at: NodeInCase) -> Input | None:
    """The scales or the sizes, if they can be edited."""
    given = (each for each in at.parameters if each.formal in ("scales", "sizes") and each.values[0].size)
    return next((each for each in given if at.node.op == "Resize" and each.tensor in leaves(at.draft)), None)


def outer_axes(at: NodeInCase) -> Iterator[Trait]:
    """Most kernels resize only an image's height and width."""
    if not (target := _resize_target(at)):
        return
    before, after = (at.trace.values[0][name].shape for name in (at.node.inputs[0], at.node.outputs[0]))
    changed = [name for name, old, new in zip(("batch", "channel"), before, after) if old != new]
    if len(before) < 3 or not changed:
        return
    axes = np.arange(len(before))[at.node.attrs.get("axes", ...)]
    given = target.values[0].array()
    idle = np.array(before)[axes] if target.formal == "sizes" else np.ones_like(given)
    # The second cure has work to do on each inner axis, in case the first has none left.
    inner = (given, np.where(given == idle, 2 * idle, given))
    cures = [_with_value(at, target, np.where(axes < 2, idle, each)) for each in inner]
    unless = "only the axes after the first two change"
    phrase = f"along the {changed[-1]} axis"
    yield Trait(phrase, unless, cures, counterexamples=cures, cause="outer axes", is_rare=True)


def fractional_sizes(at: NodeInCase) -> Iterator[Trait]:
    """A Resize by 1.5 turns 3 elements into 4, and kernels disagree on whether the scale is then 4/3."""
    if (target := _resize_target(at)) and target.formal == "scales":
        scales, shape = target.values[0].array(), np.array(at.inputs[0].values[0].shape)
        if (target.values[0].data * shape[at.node.attrs.get("axes", ...)] % 1).any():
            cures = [_with_value(at, target, np.where(scales == 1, scales, np.floor(scales) + 2))]
            unless = "the scales are whole numbers"
            yield Trait("with a fractional output size", unless, cures, cause="fractional size")


def _with_value(at: NodeInCase, target: Input, value: np.ndarray) -> Draft:
    return with_values(at.draft, {target.tensor: value})


def partial_indices(at: NodeInCase) -> Iterator[Trait]:
    """The indices of a GatherElements or a ScatterElements may cover only a corner of the data."""
    if not at.node.op.endswith("Elements") or at.inputs[0].tensor not in leaves(at.draft):
        return
    data, indices = (each.values[0].shape for each in at.inputs[:2])
    axis = at.node.attrs.get("axis", 0) % len(data)
    if smaller := {i: size for i, size in enumerate(indices) if i != axis and size != data[i]}:
        cures = [mapped(at.draft, {at.inputs[0].tensor: lambda array: resized(array, smaller)})]
        phrase, unless = "with indices that are smaller than the data", "the data is as small as the indices"
        yield Trait(phrase, unless, cures, cause="partial indices")


def activations(at: NodeInCase) -> Iterator[Trait]:
    """A recurrent layer may get one activation wrong, or ignore them all."""
    given = at.node.attrs.get("activations", [])

    def replaced(old: Collection[str], new: str) -> Draft:
        return at.edited(attrs={**at.node.attrs, "activations": [new if e in old else e for e in given]})

    unusual = {*given} - {*_USUAL_ACTIVATIONS}
    for name in sorted(unusual):
        cures = [replaced([name], new) for new in ("Softsign", "Relu") if new != name]
        alone = [replaced(unusual - {name}, new) for new in _USUAL_ACTIVATIONS]
        unless = f"another activation takes the place of {name}"
        yield Trait(f"with {name} among its activations", unless, cures, alone, cures, cause=name)


def equations(at: NodeInCase) -> Iterator[Trait]:
    """Other ways to write the equation of an Einsum."""
    equation, ranks = at.node.attrs.get("equation"), [each.values[0].rank for each in at.inputs]
    for words, other in respellings(equation, ranks) if equation else ():
        cures, unless = [at.edited(attrs={"equation": other})], f'the equation is written as "{other}"'
        phrase = f"with {words}" + " in its equation" * (words == "spaces")
        yield Trait(
            phrase, unless, cures, cause=words, is_spelling=True, is_rare=words in (IMPLICIT, UPPER_CASE)
        )


def lone_sums(at: NodeInCase) -> Iterator[Trait]:
    """Kernels have separate code to sum over an axis that only one operand has, as j in `ij,i->i`."""
    if equation := at.node.attrs.get("equation"):
        *operands, result = parts = terms(equation)
        if lone := "".join(each for each in filter(str.isalpha, equation) if "".join(parts).count(each) == 1):
            cures = [at.edited(attrs={"equation": joined([*operands, result + lone])})]
            yield Trait("", f"the result keeps {listed(list(lone))}", cures, cause="lone sum")


def overflowing_cast(at: NodeInCase) -> Iterator[Trait]:
    """An integer that does not fit its new type must wrap around, and a kernel may saturate it."""
    if at.node.op != "Cast" or at.inputs[0].tensor not in leaves(at.draft):
        return
    old, new = at.inputs[0].values[0].array(), at.trace.values[0][at.node.outputs[0]].array()
    if is_integer(old.dtype) and is_integer(new.dtype) and not (fits := old == new).all():
        cures = [_with_value(at, at.inputs[0], np.where(fits, old, 1))]
        unless = "the values fit the new type"
        yield Trait("on out-of-range values", unless, cures, cause=LARGE_VALUES, is_rare=True)


def single_part(at: NodeInCase) -> Iterator[Trait]:
    """An importer may take a list of one size for the scalar that gives the size of every part."""
    for each in at.parameters if at.node.op == "SplitToSequence" else ():
        if leaves(at.draft).keys() >= {*at.node.inputs} and each.values[0].shape == (1,):
            axes = (at.node.attrs.get("axis", 0), 0)
            twice = (partial(np.repeat, repeats=2, axis=axis) for axis in axes)
            cures = [mapped(at.draft, dict(zip(at.node.inputs, twice)))]
            yield Trait("with a 1-D split of one element", "there are two parts", cures)


def exponent_type(at: NodeInCase) -> Iterator[Trait]:
    """The exponent of a Pow may have another type than its base, which a compiler may promote both to."""
    if at.node.op == "Pow" and at.inputs[1].tensor in leaves(at.draft):
        base, own = (each.values[0].dtype for each in at.inputs)
        if base != own and (is_integer(base) or is_integer(own)):  # two float types are a trait of any layer
            cures = [mapped(at.draft, {at.inputs[1].tensor: partial(np.asarray, dtype=base)})]
            yield Trait(f"with an exponent of type {own}", f"the exponent is {base}", cures, is_spelling=True)
