"""A model's inputs: those that the user gives, or made-up ones that are likely to be valid."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from corpus.dtypes import BOOL, is_integer, limits
from corpus.errors import UserError, unknown
from corpus.files import read_npz, reading
from corpus.graph import Array, Feed, Graph, TensorType
from corpus.microsoft import ms
from fuzz.graphs.queries import dimensions
from fuzz.user_models.loading import MAX_BYTES, read_bytes

_Shapes = dict[str, tuple[int, ...]]
# The sizes to try for dimensions other than the batch. An image must be large enough to halve several times.
_SIZES = (16, 64, 224, 1)
_RANKS = (2, 1, 3, 4)  # to try for an input that declares no shape
_KEEPS_VALUES = frozenset(
    "Cast Concat DequantizeLinear Expand Flatten Identity Reshape Slice Squeeze Transpose Unsqueeze".split()
)
# The positions of an operator's indices, each with that of the table which they index.
_LOOKUPS = {
    **dict.fromkeys(("Gather", "GatherElements", ms("GatherBlockQuantized")), ((1, 0),)),
    ms("EmbedLayerNormalization"): ((0, 2), (1, 4), (8, 3)),
    ms("QEmbedLayerNormalization"): ((0, 2), (1, 4)),
}


def parse_dims(texts: Iterable[str]) -> dict[str, int]:
    dims = {}
    for text in texts:
        match = re.fullmatch(r"(.+)=(\d{1,12})", text)
        if not match:
            raise UserError(f"--dim takes a name and a size, such as batch=2 or length=1,128, not {text!r}")
        dims[match[1]] = int(match[2])
    return dims


def given(graph: Graph, path: Path) -> Feed:
    """Read the inputs from an .npz file, or from a folder of input_N.pb files as in ONNX's model zoo."""
    if path.is_dir():
        arrays = _from_zoo(graph, path)
    elif read_bytes(path).startswith(b"PK"):
        arrays = read_npz(path)
    else:
        raise UserError(f"{path} is not an .npz file; write one with numpy.savez(file, name=array)")
    for name in arrays:
        if name in graph.constants:
            raise UserError(f"{name!r} has a value in the model, which --inputs cannot replace")
        if name not in graph.inputs:
            raise unknown("input", name, graph.inputs)
    sizes: dict[str, int] = {}
    for name, kind in graph.inputs.items():
        if name not in arrays:
            raise UserError(f"{path} has no value for the input {name!r}")
        array = arrays[name]
        problem = f"the input {name!r} is {TensorType.of(array)} in {path}"
        if array.dtype != kind.dtype:
            raise UserError(f"{problem}, and the model takes the dtype {kind.dtype}")
        shape = array.shape if kind.shape is None else kind.shape
        if len(shape) != array.ndim or any(isinstance(a, int) and a != b for a, b in zip(shape, array.shape)):
            raise UserError(f"{problem}, and the model takes the shape {kind}")
        for dim, size in zip(shape, array.shape):
            if isinstance(dim, str) and dim.isidentifier() and sizes.setdefault(dim, size) != size:
                raise UserError(f"{problem}, but the dimension {dim!r} is {sizes[dim]} elsewhere")
    return {name: arrays[name] for name in graph.inputs}


def _from_zoo(graph: Graph, folder: Path) -> dict[str, Array]:
    """Match each tensor to an input by name, or else by position, since many in the zoo have no name."""
    arrays = {}
    for index, name in enumerate(graph.inputs):
        path = folder / f"input_{index}.pb"
        with reading(path):
            tensor = onnx.load_tensor_from_string(read_bytes(path))
            if tensor.data_location == onnx.TensorProto.EXTERNAL:
                raise UserError(f"{path} points to another file, which is not read")
            arrays[tensor.name if tensor.name in graph.inputs else name] = numpy_helper.to_array(tensor)
    return arrays


def batches(graph: Graph) -> set[str]:
    """In a tensor of rank 2 or more, the first axis is taken to be the batch."""
    first = {kind.shape[0] for kind in graph.inputs.values() if kind.shape and len(kind.shape) > 1}
    return {dim for dim in dimensions(graph) if dim in first or "batch" in dim.lower()}


def totals(graph: Graph) -> dict[str, list[int | str]]:
    """The dimensions that are sums of others: a decoder's mask covers its cache and its new tokens."""
    shapes = {name: kind.shape or () for name, kind in graph.inputs.items()}
    others = [shape for name, shape in shapes.items() if not _is_mask(name)]
    named = {dim for shape in others for dim in shape if isinstance(dim, str)}
    past = sorted(dim for dim in named if "past" in dim.lower())
    new = [shape[1] for shape in others if len(shape) in (2, 3) and shape[1] and shape[1] not in past]
    ends = {shape[-1] for name, shape in shapes.items() if _is_mask(name) and len(shape) > 1} - named
    return {dim: [past[0], new[0]] for dim in ends if isinstance(dim, str) and past and new}


def _is_mask(name: str) -> bool:
    return "mask" in name.lower()


def made_up(graph: Graph, dims: Mapping[str, int], padded: bool = False) -> Iterator[Feed]:
    """Yield inputs to try: first varied values, then tame ones that most operators accept, for each size.

    If they are `padded`, the last sequence of the batch has a third of its length masked.
    """
    if wrong := sorted(dims.keys() - dimensions(graph)):
        raise unknown("dimension", wrong[0], dimensions(graph))
    rows, seen = _table_rows(graph), list[object]()
    for size, rank in product(_SIZES, _RANKS):
        shapes = _shapes(graph, dims, size, rank)
        if shapes in seen:
            continue
        if sum(math.prod(shape) for shape in shapes.values()) * 8 > MAX_BYTES:
            if seen:
                continue
            raise UserError(f"the inputs would have over {MAX_BYTES // 8:,} elements, which is the limit")
        seen.append(shapes)
        for tame in (False, True):
            rng = np.random.default_rng(0)
            feed = {
                name: np.array(_values(rng, name, kind, shapes, rows.get(name), tame), kind.dtype)
                for name, kind in graph.inputs.items()
            }
            for mask in (each for name, each in feed.items() if padded and _is_mask(name) and each.size):
                if mask.ndim > 1:
                    mask[-1, ..., mask.shape[-1] - mask.shape[-1] // 3 :] = 0
            yield feed


def _shapes(graph: Graph, dims: Mapping[str, int], size: int, rank: int) -> _Shapes:
    shapes = {
        name: (None,) * rank if kind.shape is None else kind.shape for name, kind in graph.inputs.items()
    }
    ones, sums = batches(graph), totals(graph)

    def sized(axis: int, dim: int | str | None) -> int:
        if dim in sums and dim not in dims:
            return sum(sized(axis, each) for each in sums[str(dim)])
        if isinstance(dim, str):
            return dims.get(dim, 1 if dim in ones else size)
        return (size if axis else 1) if dim is None else dim

    return {name: tuple(sized(*each) for each in enumerate(shape)) for name, shape in shapes.items()}


def _table_rows(graph: Graph) -> dict[str, int]:
    """For each input that is used as an index, the length of the shortest axis that it indexes."""
    origin = {name: name for name in (*graph.inputs, *graph.constants)}
    shapes = {name: kind.shape or () for name, kind in graph.inputs.items()}
    shapes |= {name: array.shape for name, array in graph.constants.items()}
    rows: dict[str, int] = {}
    for node in graph.walk():
        if node.operator == "Constant" and "value" in node.attrs:
            shapes[node.outputs[0]] = node.attrs["value"].shape
        elif node.operator in _KEEPS_VALUES and node.inputs[0] in origin:
            origin[node.outputs[0]] = origin[node.inputs[0]]
            if node.operator in ("Cast", "DequantizeLinear", "Identity") and node.inputs[0] in shapes:
                shapes[node.outputs[0]] = shapes[node.inputs[0]]
        for ids, table in _LOOKUPS.get(node.operator, ()):
            ids_name, table_name = ((*node.inputs, *[""] * 9)[each] for each in (ids, table))
            shape, axis = shapes.get(table_name, ()), node.attrs.get("axis", node.attrs.get("gather_axis", 0))
            if (
                ids_name in origin
                and -len(shape) <= axis < len(shape)
                and isinstance(length := shape[axis], int)
            ):
                rows[origin[ids_name]] = min(length, rows.get(origin[ids_name], length))
    return rows


def _values(
    rng: np.random.Generator, name: str, kind: TensorType, shapes: _Shapes, rows: int | None, tame: bool
) -> Array:
    shape, word = shapes[name], name.lower()
    if _is_mask(name):
        return np.ones(shape)
    if kind.dtype == BOOL:
        return np.zeros(shape) if tame else rng.integers(0, 2, shape)
    if not is_integer(kind.dtype):
        positive = tame or "scale" in word or "speed" in word
        return rng.uniform(0.5, 1, shape) if positive else rng.standard_normal(shape)
    if rows:
        return rng.integers(0, min(rows, limits(kind.dtype).max), shape)
    if tame:
        return np.ones(shape)
    if "len" in word:
        return np.full(shape, next((each[1] for each in shapes.values() if len(each) > 1), 1))
    return rng.integers(1, 128 if kind.dtype.itemsize == 1 else 4, shape)
