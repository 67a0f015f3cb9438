"""Strip a model to the skeleton from which `--like` generates. No name or weight gets past this module."""

import math
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from corpus.dtypes import ALL_DTYPES, BOOL, FLOAT16, FLOAT32, INT32, INT64, is_float, limits
from corpus.errors import UserError
from corpus.graph import Array, Node
from corpus.schema import OLDEST_OPSET, schema
from fuzz.graphs.queries import parameters
from fuzz.strategies.skeleton import Blank, Skeleton
from fuzz.user_models.explaining import named
from fuzz.user_models.inputs import made_up
from fuzz.user_models.loading import Model
from fuzz.user_models.sizes import Spread
from fuzz.user_models.subject import ModelFault, Opaque, Subject, first_sound
from oracles.registry import MEANINGS

_LONGEST_PARAMETER = 16
_MOST_CHOICES = 3
# The numbers in the formulas of common layers, which a fusion looks for: small whole ones, the roots that
# scale attention, powers of two and ten, the constants of Gelu and HardSwish, and the values of masks.
_WELL_KNOWN = np.array(
    [
        *range(9),
        *(size**power for size in (2, 32, 40, 48, 80, 96, 128, 160, 192) for power in (0.5, -0.5, -0.25)),
        *(2.0**power for power in range(-8, 9)),
        *(10.0**power for power in range(-12, 10)),
        *(0.044715, math.sqrt(2 / math.pi), 1.702, 1 / 6, 64**-0.25, 127, 255),
        *(float(limits(each).max) for each in (FLOAT16, FLOAT32)),
    ]
)


def skeletons(path: Path, model: Model, opaque: Opaque) -> list[Skeleton]:
    """One for the usual made-up inputs, and one for a small batch of an odd length if that is valid."""
    graph = model.graph
    if graph.opset < OLDEST_OPSET:
        raise UserError(f"{path} has opset {graph.opset}, and --like needs at least {OLDEST_OPSET}")
    try:
        first = first_sound(graph, made_up(graph, {}), opaque)
    except ModelFault as fault:
        raise UserError(f"{path} does not run on made-up inputs, at {named(fault.node)}: {fault}") from fault
    others = islice(Spread(model, first, opaque, lambda text: None).subjects([{}], turns=[2]), 1)
    found = [_skeleton(each) for each in (first, *others)]
    if not found[0].nodes:
        raise UserError(f"{path} has no node that the reference can evaluate")
    return found


def _skeleton(subject: Subject) -> Skeleton:
    def is_known(node: Node) -> bool:
        arrays = [subject.values.get(name) for name in (*node.reads, *node.outputs) if name]
        return (
            node.operator in MEANINGS
            and not (node.subgraphs or node in subject.unjudged or node in subject.excused)
            and all(isinstance(each, np.ndarray) and each.dtype in ALL_DTYPES for each in arrays)
        )

    nodes = list(filter(is_known, subject.nodes))
    used = dict.fromkeys(name for node in nodes for name in (*node.reads, *node.outputs) if name)
    names, kept = {name: f"m{index}" for index, name in enumerate(used)}, _structural(subject, nodes)
    blanks = {names[k]: _blank(subject.values[k], subject.is_constant(k), k in kept) for k in used}
    bare = (replace(node.renamed(names.__getitem__), name="", attrs=_attributes(node)) for node in nodes)
    return Skeleton(subject.graph.opset, tuple(bare), blanks)


def _structural(subject: Subject, nodes: list[Node]) -> set[str]:
    """The short lists that give shapes, axes and the like, and the integers from which they are computed.

    A weight can have a say in a shape too, as in a model that predicts durations, so floats count only
    where a node takes them as such a list.
    """
    direct = {
        name
        for node in nodes
        if (spec := schema(node.operator, subject.graph.opset))
        for index, name in enumerate(node.inputs)
        if index in spec.parameters
    }
    return {
        name
        for name in parameters(subject.graph) & subject.types.keys()
        if (array := subject.values[name]).size <= _LONGEST_PARAMETER
        and (name in direct or (array.ndim < 2 and array.dtype in (INT32, INT64, BOOL)))
    }


def _attributes(node: Node) -> dict[str, object]:
    """The one attribute that holds a tensor is the value of ConstantOfShape."""
    return {
        name: np.ones_like(value) if isinstance(value, np.ndarray) and not _choices(value) else value
        for name, value in node.attrs.items()
    }


def _choices(array: Array) -> tuple[float, ...]:
    """The tensor's distinct values, if they are few and all well known."""
    if len(np.unique(array.ravel()[:64].astype(np.float64))) > _MOST_CHOICES:
        return ()
    values = np.unique(array.astype(np.float64))
    closeness = (
        max(float(limits(each).eps) for each in (array.dtype, FLOAT32)) if is_float(array.dtype) else 0
    )
    is_known = len(values) <= _MOST_CHOICES and all(
        np.isinf(each) or np.isclose(abs(each), _WELL_KNOWN, closeness, 0).any() for each in values
    )
    return tuple(values.tolist()) if is_known else ()


def _blank(array: Array, is_constant: bool, is_structural: bool) -> Blank:
    blank = Blank(array.dtype, array.shape, is_constant)
    if is_structural or not array.size:
        return replace(blank, values=array)
    return replace(blank, choices=_choices(array), span=(0, 1) if array.dtype == BOOL else _span(array))


def _span(array: Array) -> tuple[float, float]:
    sample = array.ravel()[:: array.size // 10_000 + 1].astype(np.float64)
    sample = sample[np.isfinite(sample)]
    if not is_float(array.dtype):
        if array.dtype.itemsize == 1:
            return limits(array.dtype).min, limits(array.dtype).max
        low, high = (
            2 ** math.floor(math.log2(min(max(each, 0), 255) + 1)) - 1
            for each in (-sample.min(), sample.max())
        )
        return -low, high
    if not sample.any():
        return -1, 1
    typical = 2.0 ** min(round(math.log2(np.median(np.abs(sample[sample != 0])))), 8)
    return (typical / 2, typical * 2) if (sample > 0).all() else (-2 * typical, 2 * typical)
