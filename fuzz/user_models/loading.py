"""Read a user's model, or say in one line why it cannot be read."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from corpus.errors import UserError
from corpus.files import reading
from corpus.graph import Graph
from corpus.proto import from_model, invalidity

MAX_BYTES = 2_000_000_000  # a model reaches the compiler as one protobuf message, which holds 2 GiB
MAX_NODES = 100_000
MAX_NESTING = 16
_TEXT = (".onnxtxt", ".onnxtext", ".txt")
_LFS = b"version https://git-lfs"


class Model(NamedTuple):
    """`written` is the user's model with external weights embedded. `graph` has its functions inlined."""

    written: bytes
    graph: Graph


def read_bytes(path: Path) -> bytes:
    with reading(path):
        if not path.is_file():
            raise UserError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
        _require_size(path, path.stat().st_size)
        data = path.read_bytes()
    if data.startswith(_LFS):
        raise UserError(f"{path} is a Git LFS pointer, not the file itself; run git lfs pull")
    return data


def load_model(path: Path) -> Model:
    model = _parsed(path, read_bytes(path))
    if not model.graph.output or not model.opset_import:
        raise UserError(f"{path} is cut off, or is not an ONNX model: it has no outputs or no opset")
    _require_extent(path, model)
    _load_weights(path, model)
    if reason := invalidity(model):
        raise UserError(f"the model itself is invalid: {' '.join(reason.split())[:400]}")
    with reading(path):
        graph = from_model(onnx.inliner.inline_local_functions(model) if model.functions else model)
    if model.graph.sparse_initializer:
        raise UserError(f"{path} has sparse weights, which are not supported")
    for name, kind in (*graph.inputs.items(), *graph.outputs.items()):
        if kind.dtype.isbuiltin != 1 or kind.dtype.hasobject:
            word = "strings" if kind.dtype.hasobject else kind.dtype
            raise UserError(f"{name!r} is a tensor of {word}, which cannot be an input or an output here")
    return Model(model.SerializeToString(), graph)


def _parsed(path: Path, data: bytes) -> onnx.ModelProto:
    if path.suffix not in _TEXT:
        try:
            return onnx.load_from_string(data)
        except DecodeError as error:
            raise UserError(
                f"{path} is cut off, nested too deeply, or not an ONNX model (text must end in .onnxtxt)"
            ) from error
    with reading(path):
        text = data.decode("utf-8-sig")
    # ONNX's parser is recursive, so deeply nested text would overflow its stack.
    tokens = re.findall(r'"(?:[^"\\]|\\.)*"|#.*|[{}()]', text)
    depths = accumulate((each in "{(") - (each in "})") for each in tokens)
    _require_nesting(path, max(depths, default=0) - 3)
    try:
        return onnx.parser.parse_model(text)
    except (onnx.parser.ParseError, ValueError, IndexError, RuntimeError) as error:
        raise UserError(f"{path} is not valid ONNX text: {' '.join(str(error).split())[:300]}") from error


def _require_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"{path} takes {size / 1e9:.1f} GB, and the limit is {MAX_BYTES / 1e9:g} GB")


def _require_nesting(path: Path, depth: int) -> None:
    if depth > MAX_NESTING:
        problem = f"{path} nests subgraphs or functions more than {MAX_NESTING} deep"
        raise UserError(f"{problem}, which is the limit")


def _bodies(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [body for each in node.attribute for body in (each.g, *each.graphs) if body.ByteSize()]


def _require_extent(path: Path, model: onnx.ModelProto) -> None:
    """Count the nodes as if functions were inlined. Inlining comes later, as each level can double them."""
    functions = {(each.domain, each.name, each.overload): each for each in model.functions}
    total = 0

    def visit(nodes: Iterable[onnx.NodeProto], depth: int) -> None:
        nonlocal total
        _require_nesting(path, depth)
        for node in nodes:
            total += 1
            if total > MAX_NODES:
                raise UserError(f"{path} has more than {MAX_NODES:,} nodes, which is the limit")
            called = functions.get((node.domain, node.op_type, node.overload))
            for body in (*_bodies(node), *([called] if called else ())):
                visit(body.node, depth + 1)

    visit(model.graph.node, 0)


def _tensors(body: onnx.GraphProto | onnx.FunctionProto) -> Iterator[onnx.TensorProto]:
    yield from getattr(body, "initializer", ())
    for node in body.node:
        for attribute in node.attribute:
            yield from (attribute.t, *attribute.tensors)
        for each in _bodies(node):
            yield from _tensors(each)


def _load_weights(path: Path, model: onnx.ModelProto) -> None:
    folder = path.parent.resolve()
    tensors = (tensor for body in (model.graph, *model.functions) for tensor in _tensors(body))
    external = [each.external_data for each in tensors if each.data_location == onnx.TensorProto.EXTERNAL]
    files = {next((each.value for each in entries if each.key == "location"), "") for entries in external}
    size = path.stat().st_size
    with reading(path):
        for name in sorted(files):
            file = (folder / name).resolve()
            if not file.is_relative_to(folder):
                raise UserError(f"the weights {name!r} lie outside the model's folder, and are not read")
            if not file.is_file():
                raise UserError(f"the external weights {name!r} are missing from {folder}")
            with file.open("rb") as opened:
                if opened.read(len(_LFS)) == _LFS:
                    raise UserError(f"the weights {name!r} are a Git LFS pointer; run git lfs pull")
            size += file.stat().st_size
    _require_size(path, size)
    try:
        onnx.load_external_data_for_model(model, str(folder))
    except (onnx.checker.ValidationError, ValueError, OSError) as error:
        raise UserError(f"cannot read the external weights of {path}: {str(error)[:300]}") from error
