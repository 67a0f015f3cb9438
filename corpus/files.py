"""Cases and findings on disk."""

import ast
import io
import json
import os
import re
import shutil
import tempfile
import tokenize
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import msgspec
import numpy as np
import onnx
from google.protobuf.message import DecodeError

from corpus.case import AnyOrder, Case, Expected, open_orders
from corpus.dtypes import BFLOAT16
from corpus.errors import UserError
from corpus.finding import Finding
from corpus.graph import Array, Feed, Graph
from corpus.pattern import Pattern
from corpus.program import PYTORCH, Program
from corpus.proto import from_model

FORMAT = 1
PROGRAM = "program.py"
SMALLEST = "smallest"  # the folder, within a finding's, of its minimal form
BUNDLED = Path(__file__).parent / "cases"
BUGS = Path(__file__).parent / "bugs"
# What the readers of JSON, ONNX and .npz raise for a missing or damaged file.
_UNREADABLE = (
    OSError,
    ValueError,
    KeyError,
    TypeError,
    EOFError,
    SyntaxError,
    RecursionError,
    DecodeError,
    BadZipFile,
)

Files = dict[str, bytes]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns whatever a missing or damaged file raises into a message."""
    try:
        yield
    except (*_UNREADABLE, onnx.parser.ParseError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        cause = getattr(error, "strerror", None) or cause
        raise UserError(f"cannot read {path}: {cause[:300]}") from error


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"cannot write to {path}: {error.strerror}") from error


def check_format(path: Path, version: Any) -> None:
    if str(version) != str(FORMAT):
        raise UserError(f"{path} has format {version}, and this release of fuzz reads format {FORMAT}")


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        data: dict[str, Any] = json.loads(path.read_bytes())
        check_format(path, data["format"])
        return data


def to_json(data: Mapping[str, Any]) -> bytes:
    return json.dumps({"format": FORMAT, **data}, indent=1).encode() + b"\n"


def to_npz(arrays: Feed) -> bytes:
    """Not `numpy.savez`, which takes names as keywords, so that a tensor cannot be named "file"."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                array = np.asarray(array)
                np.lib.format.write_array(
                    member, array.view("V2") if array.dtype == BFLOAT16 else array, allow_pickle=False
                )
    return buffer.getvalue()


def read_npz(path: Path) -> dict[str, Array]:
    with reading(path), path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        # The format has no name for bfloat16, and NumPy stores it as two raw bytes.
        return {name: each.view(BFLOAT16) if each.dtype == "V2" else each for name, each in archive.items()}


def write_file(path: Path, data: bytes) -> None:
    """Readers see the old file or the new, whatever ends this process."""
    partial = path.with_name(f".partial-{path.name}")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_folder(path: Path, files: Files, scratch: Path) -> None:
    """The folder appears whole or not at all, having been made within `scratch`. It must not exist yet."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=scratch))
    try:
        for name, data in files.items():
            (scratch / "new" / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / "new" / name).write_bytes(data)
        os.rename(scratch / "new", path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _numbered(stem: str, index: int) -> str:
    return f"{stem}.{index}.npz" if index else f"{stem}.npz"


def case_files(case: Case | Program) -> Files:
    if isinstance(case, Program):
        return {PROGRAM: case.source.encode()}
    model = onnx.ModelProto(producer_name="fuzz")
    model.MergeFrom(case.model)
    model.metadata_props.add(key="fuzz.format", value=str(FORMAT))
    files = {"model.onnx": model.SerializeToString()}
    for index, (feed, expected) in enumerate(zip(case.inputs, case.expected)):
        files[_numbered("inputs", index)] = to_npz(feed)
        files[_numbered("expected", index)] = to_npz({name: each.value for name, each in expected.items()})
        if any(each.undecided.any() for each in expected.values()):
            files[_numbered("undecided", index)] = to_npz({k: each.undecided for k, each in expected.items()})
    return files


def is_case(folder: Path) -> bool:
    """Whether the folder has any file that only a case has. The others may have been lost."""
    return any((folder / name).is_file() for name in ("model.onnx", "model.onnxtxt", "expected.npz", PROGRAM))


def read_program(path: Path) -> Program:
    """The file is only parsed. One that is cut short has lost its function `build`, or its end."""
    with reading(path), tokenize.open(path) as file:
        program = Program(file.read())
        ast.parse(program.source, path.name)
        if path.name == PROGRAM and not re.search(r"(?s)def \w+\(.*return .*\n", program.source):
            raise ValueError("it is empty or cut short")
    return program


def read_case(folder: Path) -> tuple[Graph, list[Feed]]:
    """The graph and its input sets. What to expect of them is for the reference to say anew."""
    if (folder / "model.onnxtxt").is_file():
        return _read_text_case(folder)
    with reading(folder / "model.onnx"):
        model = onnx.load(folder / "model.onnx")
        if not model.opset_import:  # a file that ends between two fields is still a valid message
            raise ValueError("it is empty or cut short")
    check_format(folder, next((p.value for p in model.metadata_props if p.key == "fuzz.format"), FORMAT))
    feeds: list[Feed] = [read_npz(folder / "inputs.npz")]
    for index in count(1):
        if not any((folder / _numbered(stem, index)).exists() for stem in ("inputs", "expected")):
            break
        feeds.append(read_npz(folder / _numbered("inputs", index)))
    return from_model(model), feeds


def tensors_from_json(tensors: Mapping[str, Any]) -> dict[str, Array]:
    return {name: np.array(t["data"], t["dtype"]).reshape(t["shape"]) for name, t in tensors.items()}


def _read_text_case(folder: Path) -> tuple[Graph, list[Feed]]:
    """The form of the bundled corpus, which can be read in a diff."""
    data = read_json(folder / "case.json")
    with reading(folder):
        model = onnx.parser.parse_model((folder / "model.onnxtxt").read_text("utf-8-sig"))
        return from_model(model), [
            tensors_from_json(each) for each in (data["inputs"], *data.get("more_inputs", ()))
        ]


def finding_files(finding: Finding) -> Files:
    """All but the repro and the issue text, which are made from these."""
    failure, case = finding.failure, finding.case
    data = {
        **vars(finding),
        "pattern": finding.pattern.to_dict(),
        "failure": {name: value for name, value in asdict(failure).items() if name != "actual"},
        "types": {name: [kind.dtype.name, kind.shape] for name, kind in finding.types.items()},
        "attachments": list(finding.attachments),
        "setup": asdict(finding.setup),
        "smallest": finding.smallest and SMALLEST,
    }
    del data["case"]
    files = {name: text.encode(errors="replace") for name, text in finding.attachments.items()}
    files |= {**case_files(case), "finding.json": to_json(data)}
    for index, expected in enumerate(() if finding.is_program else case.expected):
        files[_numbered("bounds", index)] = to_npz({name: each.bound for name, each in expected.items()})
    if failure.actual is not None:
        files["actual.npz"] = to_npz({failure.output: failure.actual})
    return files | within_smallest(finding_files(finding.smallest) if finding.smallest else {})


def within_smallest(files: Files) -> Files:
    return {f"{SMALLEST}/{name}": data for name, data in files.items()}


def read_finding(folder: Path) -> Finding:
    data = read_json(folder / "finding.json")
    with reading(folder / "finding.json"):
        pattern = data["pattern"] = Pattern.from_dict(data["pattern"])
        if pattern.language == PYTORCH:
            data["case"] = read_program(folder / PROGRAM)
        else:
            data["case"], data["failure"]["actual"] = _judged_case(folder, data["failure"])
        data["types"] = {name: (np.dtype(dtype), shape) for name, (dtype, shape) in data["types"].items()}
        data["attachments"] = {name: _read_text(folder / Path(name).name) for name in data["attachments"]}
        has_smallest = data.pop("smallest", None)
        finding = msgspec.convert(data, Finding[Any])
    finding.smallest = read_finding(folder / SMALLEST) if has_smallest else None
    return finding


def _judged_case(folder: Path, failure: Mapping[str, Any]) -> tuple[Case, Array | None]:
    """The case with what was expected of it, and the wrong output."""
    graph, feeds = read_case(folder)
    expected = []
    for index in range(len(feeds)):
        values, bounds = (read_npz(folder / _numbered(stem, index)) for stem in ("expected", "bounds"))
        outputs = {name: Expected(values[name], bounds[name]) for name in graph.outputs}
        outputs |= {name: AnyOrder.along(at, outputs[name]) for name, at in open_orders(graph).items()}
        expected.append(outputs)
    has_actual = failure["kind"] == "value" and failure["stage"] == "run"
    actual = read_npz(folder / "actual.npz") if has_actual or (folder / "actual.npz").exists() else {}
    return Case(graph, tuple(feeds), tuple(expected)), actual.get(failure["output"])


def _read_text(path: Path) -> str:
    with reading(path):
        return path.read_text("utf-8")
