"""Python source for arrays, graphs and a script's imports."""

import ast
import inspect
import keyword
import math
import re
import sys
import textwrap
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from onnx import AttributeProto, TensorProto, helper

from corpus.cycles import cycle_of
from corpus.dtypes import BFLOAT16, DTYPES, FLOAT16, LOW_BIT, is_float, kind_of
from corpus.graph import Array, Graph, Node, SequenceType, TensorType
from corpus.onnx_text import as_text
from corpus.proto import ir_version
from corpus.schema import schema

_FEW, _MOST_INLINE, _MOST_IN_TEXT = 128, 600, 32
_DIVISORS = (4, 8, 16, 32, 64)  # of a count; powers of two, so that the quotients are exact
_NOT_KEYWORDS = frozenset((*keyword.kwlist, *inspect.signature(helper.make_node).parameters))


def literal(value: Any) -> str:
    """Python source for a JSON value, with double quotes."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{literal(key)}: {literal(each)}' for key, each in value.items())}}}"
    return f'"{repr(value)[1:-1]}"' if isinstance(value, str) and '"' not in value else repr(value)


def block(opening: str, items: Iterable[str], closing: str) -> str:
    """On one line if that is short, and else one item to a line."""
    items = list(items)
    line = f"{opening}{', '.join(items)}{closing}"
    if len(line) <= 100 and "\n" not in line:
        return line
    return "\n".join([opening, *(textwrap.indent(f"{item},", "    ") for item in items), closing])


def number(value: Any) -> str:
    """The shortest text that gives the same float in its own type."""
    return "np.nan" if math.isnan(value) else str(value).replace("inf", "np.inf")


def _nested(array: Array) -> str:
    if not array.ndim:
        return number(array[()]) if is_float(array.dtype) else literal(array.item())
    items = [_nested(array[index, ...]) for index in range(len(array))]
    if array.ndim == 1 and kind_of(array.dtype) in "biuf" and len(text := ", ".join(items)) > 60:
        return f"[\n{textwrap.indent(textwrap.fill(text, 96, break_on_hyphens=False), '    ')}\n]"
    return block("[", items, "]")


def _reshaping(array: Array) -> str:
    return f".reshape({', '.join(map(str, array.shape))})" * (array.ndim > 1)


def _first_of_count(array: Array) -> int:
    """The first element if they count up from a positive whole number, and else 0."""
    flat = array.ravel()
    if flat.size < 4 or array.dtype not in DTYPES or not 0 < flat[0] < 100:
        return 0
    return int(flat[0]) if (flat == np.arange(flat.size) + int(flat[0])).all() else 0


def _repeated_start(array: Array) -> Array | None:
    """The numbers before the first one recurs, if the rest of the array only repeats them."""
    flat = array.ravel()
    places = np.flatnonzero(flat == flat[0])
    if places.size < 2:
        return None
    start = flat[: places[1]]
    return start if np.resize(start, flat.size).tobytes() == flat.tobytes() else None


def _reads_well(array: Array) -> bool:
    """ONNX's text form gives a half float as its bits, and a float with only six digits."""
    if array.size > _MOST_IN_TEXT or array.dtype not in DTYPES or array.dtype == FLOAT16:
        return False
    with np.errstate(all="ignore"):
        return not is_float(array.dtype) or all(array.dtype.type(f"{each:g}") == each for each in array.flat)


def split_imports(source: str) -> tuple[list[ast.Import | ast.ImportFrom], str]:
    """The imports that a file starts with, and the rest. Later ones may depend on the code before them."""
    module, lines = ast.parse(source), source.split("\n")
    imports, kept, end = [], [], 0
    for statement in module.body[ast.get_docstring(module) is not None :]:
        if not isinstance(statement, ast.Import | ast.ImportFrom):
            if statement.lineno <= end:  # after a semicolon
                return [], source.strip()
            break
        imports.append(statement)
        kept += lines[end : statement.lineno - 1]
        end = statement.end_lineno or statement.lineno
    return imports, "\n".join(kept + lines[end:]).strip()


def import_groups(imports: Iterable[ast.Import | ast.ImportFrom]) -> tuple[list[str], list[str]]:
    """The standard library's and the others, each once. The given order may matter, and is mostly kept."""
    standard: dict[str, tuple[bool, bool, str]] = {}
    others = {}
    for each in imports:
        is_from, line = isinstance(each, ast.ImportFrom), ast.unparse(each)
        package = line.split()[1].partition(".")[0]
        if package in sys.stdlib_module_names:
            standard[line] = (package != "__future__", is_from, line)
        else:
            others[line] = (is_from, package != "numpy", package != "onnx")
    return sorted(standard, key=standard.__getitem__), sorted(others, key=others.__getitem__)


class Writer:
    """Arrays too large to print are kept in `large`, for a file. `names` are those to import from onnx.

    ONNX's parser stores a constant in typed fields and not as raw bytes, and an importer may treat the two
    differently. So `text` says how much of a model may be text: "all", only the "nodes", or "nothing".
    """

    def __init__(self, text: str = "all", is_brief: bool = False) -> None:
        """A brief script prints only a few lines of numbers for each array."""
        self._text, self._most_inline = text, _FEW if is_brief else _MOST_INLINE
        self.large: dict[str, Array] = {}
        self.names: set[str] = set()
        self.needs_ml_dtypes = False

    def array(self, array: Array) -> str:
        dtype = {"b": "bool", "O": "object"}.get(kind_of(array.dtype), f"np.{array.dtype}")
        if array.dtype in (BFLOAT16, *LOW_BIT):
            dtype, self.needs_ml_dtypes = f"ml_dtypes.{array.dtype}", True
        if not array.size:
            return f"np.zeros({array.shape}, {dtype})"
        first = array.reshape(-1)[0, ...]
        if array.size > 12 and array.tobytes() == first.tobytes() * array.size:  # bytes tell -0.0 from 0.0
            return f"np.full({array.shape}, {_nested(first)}, {dtype})"
        if start := _first_of_count(array):
            return f"np.arange({start}, {start + array.size}, dtype={dtype}){_reshaping(array)}"
        for divisor in _DIVISORS if dtype.startswith("np.float") and array.size > 6 else ():
            with np.errstate(over="ignore"):
                if _first_of_count(count := array * divisor):
                    return f"{self.array(count)} / {divisor}"
        if array.size > _MOST_IN_TEXT and (numbers := _repeated_start(array)) is not None:
            return f"np.resize({self.array(numbers)}, {array.shape})"
        if array.size > _FEW and (cycle := cycle_of(array)) is not None:
            return f"np.resize({self.array(cycle)}, {array.shape})"
        if array.size > self._most_inline:
            key = f"array{len(self.large)}"
            is_foreign = dtype.startswith("ml_dtypes")  # so the file has only its bits
            self.large[key] = array.view(f"u{array.itemsize}") if is_foreign else array
            return f'large["{key}"]' + f".view({dtype})" * is_foreign
        if array.ndim > 1 and (len(_nested(array)) > 72 or array.ndim > 3):
            return f"np.array({_nested(array.ravel())}, {dtype}){_reshaping(array)}"
        return f"np.array({_nested(array)}, {dtype})"

    def torch_tensor(self, array: Array) -> str:
        text, dtype = self.array(array), f"dtype=torch.{array.dtype}"
        direct = re.fullmatch(r"(?s)np\.(array|arange|zeros|full)\((.*), [\w.=]+\)(\.reshape\(.*\))?", text)
        if not direct or "np." in direct[2]:
            return f"torch.tensor({text})"
        return f"torch.{direct[1].replace('array', 'tensor')}({direct[2]}, {dtype}){direct[3] or ''}"

    def _tensor(self, array: Array, *name: str) -> str:
        self.names.add("numpy_helper")
        return f"numpy_helper.from_array({', '.join([self.array(array), *map(literal, name)])})"

    def _attribute(self, key: str, value: Any) -> str:
        if isinstance(value, Graph):
            return self.graph(value, key)
        if isinstance(value, np.ndarray):
            return self._tensor(value)
        if isinstance(value, list):
            return f"[{', '.join(self._attribute('', each) for each in value)}]"
        if key == "to" and value in TensorProto.DataType.values():
            return f"TensorProto.{TensorProto.DataType.Name(value)}"
        return number(np.float32(value)) if isinstance(value, float) else literal(value)

    def _node(self, node: Node, opset: int) -> str:
        op, inputs, outputs = map(literal, (node.op, node.inputs, node.outputs))
        optional = {"name": node.name, "domain": node.domain}
        more = [f"{key}={literal(value)}" for key, value in optional.items() if value]
        texts = {key: self._attribute(key, value) for key, value in node.attrs.items()}
        if all(key.isidentifier() and key not in _NOT_KEYWORDS and texts[key] != "[]" for key in texts):
            more += [f"{key}={text}" for key, text in texts.items()]
            return block("helper.make_node(", [op, inputs, outputs, *more], ")")
        # `make_node` cannot tell the type of an empty list, and a compiler may tell one from none.
        self.names.add("NodeProto")
        spec, attributes = schema(node.operator, opset), []
        for key, text in texts.items():
            if text == "[]":
                self.names.add("AttributeProto")
                kind: Any = spec.attributes[key] if spec else AttributeProto.INTS
                text += f", attr_type=AttributeProto.{AttributeProto.AttributeType.Name(int(kind))}"
            attributes.append(f"helper.make_attribute({literal(key)}, {text})")
        more.append(block("attribute=[", attributes, "]"))
        return block("NodeProto(", [f"op_type={op}", f"input={inputs}", f"output={outputs}", *more], ")")

    def graph(self, graph: Graph, name: str) -> str:
        def info(tensor: str, kind: TensorType) -> str:
            element = TensorProto.DataType.Name(helper.np_dtype_to_tensor_dtype(kind.dtype))
            arguments = f"{literal(tensor)}, TensorProto.{element}, {literal(kind.shape)}"
            return f"helper.make_tensor{'_sequence' * isinstance(kind, SequenceType)}_value_info({arguments})"

        self.names |= {"TensorProto", "helper"}
        items = [block("[", (self._node(node, graph.opset) for node in graph.nodes), "]"), literal(name)]
        for side in (graph.inputs, graph.outputs):
            items.append(block("[", (info(*each) for each in side.items()), "]"))
        if graph.constants:
            items.append(block("[", (self._tensor(a, key) for key, a in graph.constants.items()), "]"))
        return block("helper.make_graph(", items, ")")

    def model(self, graph: Graph) -> str:
        """Statements that set the variable `model`. They have it as text, unless its names forbid that."""
        apart = {
            k: array for k, array in graph.constants.items() if self._text != "all" or not _reads_well(array)
        }
        rest = {name: array for name, array in graph.constants.items() if name not in apart}
        if self._text != "nothing" and (text := as_text(replace(graph, constants=rest))):
            arrays = (f"{self.array(array)}, {literal(name)}" for name, array in apart.items())
            added = (
                f"model.graph.initializer.append(onnx.numpy_helper.from_array({each}))" for each in arrays
            )
            return "\n".join([f'model = onnx.parser.parse_model("""\n{text}\n""")', *added])
        opsets = graph.imports()
        ids = [f"helper.make_opsetid({literal(domain)}, {version})" for domain, version in opsets.items()]
        items = ["graph", f"ir_version={ir_version(graph.opset)}", block("opset_imports=[", ids, "]")]
        return f"graph = {self.graph(graph, 'main')}\nmodel = {block('helper.make_model(', items, ')')}"
