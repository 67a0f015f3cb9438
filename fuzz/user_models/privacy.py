"""Take the user's weights and names out of a failing case, and say what had to stay."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from corpus.dtypes import BOOL, is_float
from corpus.graph import Array, Graph, TensorType
from fuzz.graphs.cut import Draft
from fuzz.graphs.editing import data_leaves, leaves, mapped
from fuzz.graphs.queries import dimensions

Fails = Callable[[Draft], bool]
_DRAWS = 3


def _stand_in(seed: int, array: Array) -> Array:
    """Random numbers that share only their signs and a rough size with the original."""
    rng = np.random.default_rng([seed, array.size])
    finite = array[np.isfinite(array)].astype(np.float64)
    if array.dtype == BOOL or not finite.any():
        return rng.integers(0, 1 + finite.any(), array.shape).astype(array.dtype)
    if not is_float(array.dtype):
        return rng.integers(array.min(), array.max(), array.shape, array.dtype, endpoint=True)
    scale = 2.0 ** np.floor(np.log2(np.abs(finite).mean()))
    sizes = rng.integers(1, 17, array.shape) / 8 * scale
    return (sizes * rng.choice(np.unique(np.sign(finite[finite != 0])), array.shape)).astype(array.dtype)


def _with_constants_lifted(draft: Draft) -> Draft:
    """Turn Constant nodes into initializers, since those nodes may hold weights too."""
    graph = draft.graph
    constants = [node for node in graph.nodes if node.operator == "Constant" and "value" in node.attrs]
    lifted = {node.outputs[0]: node.attrs["value"] for node in constants}
    nodes = tuple(node for node in graph.nodes if node.outputs[0] not in lifted)
    return Draft(replace(graph, nodes=nodes, constants={**graph.constants, **lifted}), draft.feeds)


def _with_plain_dimensions(draft: Draft) -> Draft:
    names: dict[str, str] = {}

    def plain(kind: TensorType) -> TensorType:
        dims = (
            names.setdefault(dim, f"n{len(names) or ''}") if isinstance(dim, str) else dim
            for dim in kind.shape or ()
        )
        return TensorType(kind.dtype, None if kind.shape is None else tuple(dims))

    inputs = {name: plain(kind) for name, kind in draft.graph.inputs.items()}
    return Draft(replace(draft.graph, inputs=inputs), draft.feeds)


def scrubbed(draft: Draft, fails: Fails) -> tuple[Draft, list[Array]]:
    """Replace tensors by random ones while the case still fails. Also return the tensors that had to stay."""
    for change in (_with_constants_lifted, _with_plain_dimensions):
        changed = change(draft)
        differs = (changed.graph.nodes, changed.graph.inputs) != (draft.graph.nodes, draft.graph.inputs)
        if differs and fails(changed):
            draft = changed
    left = list(data_leaves(draft))
    for names in (left, *([name] for name in left if len(left) > 1)):
        if names and set(names) <= set(left):
            tries = (mapped(draft, dict.fromkeys(names, partial(_stand_in, seed))) for seed in range(_DRAWS))
            if found := next(filter(fails, tries), None):
                draft, left = found, [name for name in left if name not in names]
    return draft, [leaves(draft)[name] for name in left] + list(_embedded(draft.graph))


def _embedded(graph: Graph) -> Iterator[Array]:
    """The float tensors within attributes and subgraphs, which are never replaced."""
    for node in graph.walk():
        arrays = [each for each in node.attrs.values() if isinstance(each, np.ndarray)]
        arrays += [array for body in node.subgraphs for array in body.constants.values()]
        yield from (array for array in arrays if is_float(array.dtype))


def with_node_names(draft: Draft, named: Graph) -> Draft:
    """Restore the names of the nodes, for a failure that needs them but may not need the tensors' names."""
    nodes = tuple(replace(new, name=old.name) for new, old in zip(draft.graph.nodes, named.nodes))
    return Draft(replace(draft.graph, nodes=nodes), draft.feeds)


def _names(graph: Graph) -> set[str]:
    names = [name for node in graph.walk() for name in (node.name, *node.inputs, *node.outputs)]
    return {*dimensions(graph), *names} - {""}


def disclosure(result: Draft, original: Graph, stayed: list[Array], renamed: bool) -> str:
    """Say which values and names of the user's model remain. The values 0, 1 and -1 reveal nothing."""
    own = np.setdiff1d(np.concatenate([[0], *(array.ravel() for array in stayed)]), [0, 1, -1])
    embedded = [("an attribute or a subgraph", array) for array in _embedded(result.graph)]
    tensors = [*data_leaves(result).items(), *embedded]
    text = "No weights or inputs of the original model remain."
    if values := dict.fromkeys(name for name, array in tensors if np.isin(array, own).any()):
        text = f"Values from the original model remain in: {', '.join(values)}. Random ones did not fail."
    if not renamed and (names := sorted(_names(result.graph) & _names(original))):
        return f"{text} These of its names remain, as plain ones did not fail: {', '.join(names)}."
    return f"{text} None of its names remain."
