"""Read a user's model, or say in one line why it cannot be read."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import onnx
import onnx.inliner
from google.protobuf import json_format, text_format
from google.protobuf.message import DecodeError

from corpus.errors import UserError
from corpus.files import reading
from corpus.graph import Graph
from corpus.proto import from_model, invalidity, lacks_shape
from corpus.schema import NEWEST_OPSET

MAX_BYTES = 2_000_000_000  # a model reaches the compiler as one protobuf message, which holds 2 GiB
MAX_NODES = 100_000
MAX_NESTING = 16
_TEXT = (".onnxtxt", ".onnxtext", ".txt")
_LFS = b"version https://git-lfs"
# Files that people take for ONNX models, by the first eight bytes.
_OTHER_FORMATS = {
    rb"....ORTM": "is in ONNX Runtime's own format; give the .onnx file that it was converted from",
    rb"....TFL3": "is a LiteRT model; convert it to ONNX first",
    rb"....ET\d\d": "is an ExecuTorch program; give its module as FILE.py:FUNCTION",
    rb"PK\x03\x04": "is a zip archive, such as a PyTorch checkpoint; export the model to ONNX first",
}


class Model(NamedTuple):
    """`written` is the user's model with weights embedded and outputs declared. `graph` inlines functions."""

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
    if model.ir_version > onnx.IR_VERSION:
        raise _too_new(path, "IR version", model.ir_version, onnx.IR_VERSION)
    _require_extent(path, model)
    _load_weights(path, model)
    _declare_outputs(model)
    if reason := invalidity(model, needs_shapes=False):
        opset = max(
            (each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), default=0
        )
        if opset > NEWEST_OPSET:
            raise _too_new(path, "opset", opset, NEWEST_OPSET)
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


def _too_new(path: Path, what: str, version: int, newest: int) -> UserError:
    problem = f"{path} has {what} {version}, and onnx {onnx.__version__} knows only up to {newest}"
    return UserError(f"{problem}; upgrade onnx where fuzz is installed, or export with an older {what}")


def _declare_outputs(model: onnx.ModelProto) -> None:
    """Give each output that lacks a type or a shape the inferred one, since some compilers insist on it."""
    bare = [each for each in model.graph.output if lacks_shape(each) or not each.type.WhichOneof("value")]
    if bare:
        # The checker names such a fault later.
        with suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
            inferred = {each.name: each for each in onnx.shape_inference.infer_shapes(model).graph.output}
            for each in bare:
                each.CopyFrom(inferred[each.name])


def _parsed(path: Path, data: bytes) -> onnx.ModelProto:
    for start, cause in _OTHER_FORMATS.items():
        if re.match(start, data, re.DOTALL):
            raise UserError(f"{path} {cause}")
    suffix = path.suffix.lower()
    form = (
        "onnxtxt" if suffix in _TEXT else onnx.serialization.registry.get_format_from_file_extension(suffix)
    )
    if form in (None, "protobuf"):
        try:
            return onnx.load_from_string(data)
        except DecodeError as error:
            hint = "text must end in .onnxtxt, .textproto or .json"
            raise UserError(f"{path} is cut off, nested too deeply, or not an ONNX model ({hint})") from error
    with reading(path):
        text = data.decode("utf-8-sig")
    if form != "onnxtxt":
        try:
            return onnx.load_from_string(text, form)
        except (text_format.ParseError, json_format.ParseError, RecursionError) as error:
            raise UserError(
                f"{path} is not a model in {form}: {' '.join(str(error).split())[:300]}"
            ) from error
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


def _stores(path: Path) -> list[Path]:
    """The folders that the weights' links may lead to: that of the model's real file, and its cache's.

    In Hugging Face's cache, a file in `REPOSITORY/snapshots` links into `REPOSITORY/blobs`, and may link on
    into the cache's own `blobs`.
    """
    real = path.resolve()
    repositories = [each.parent for each in path.parent.resolve().parents if each.name == "snapshots"]
    stores = [above / "blobs" for each in repositories for above in (each, each.parent)]
    return stores if any(map(real.is_relative_to, stores)) else [real.parent]


def _weights_file(path: Path, name: str) -> Path:
    folder = path.parent.resolve()
    file = (folder / name).resolve()
    named_within = Path(os.path.normpath(folder / name)).is_relative_to(folder)
    if not (named_within and any(map(file.is_relative_to, [folder, *_stores(path)]))):
        raise UserError(f"the weights {name!r} lie outside the model's folder, and are not read")
    if not file.is_file():
        raise UserError(f"the external weights {name!r} are missing from {folder}")
    with file.open("rb") as opened:
        if opened.read(len(_LFS)) == _LFS:
            raise UserError(f"the weights {name!r} are a Git LFS pointer; run git lfs pull")
    return file


def _load_weights(path: Path, model: onnx.ModelProto) -> None:
    tensors = (tensor for body in (model.graph, *model.functions) for tensor in _tensors(body))
    external = [each for each in tensors if each.data_location == onnx.TensorProto.EXTERNAL]
    names = [
        {each.key: each.value for each in tensor.external_data}.get("location", "") for tensor in external
    ]
    with reading(path):
        files = {name: _weights_file(path, name) for name in sorted(set(names))}
        _require_size(path, sum(each.stat().st_size for each in (path, *files.values())))
    try:
        for tensor, name in zip(external, names):
            for entry in tensor.external_data:
                if entry.key == "location":
                    entry.value = files[name].name  # ONNX follows no link, so it gets the real file
            onnx.external_data_helper.load_external_data_for_tensor(tensor, str(files[name].parent))
    except (onnx.checker.ValidationError, ValueError, OSError) as error:
        raise UserError(f"cannot read the external weights of {path}: {str(error)[:300]}") from error
