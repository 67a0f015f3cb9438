"""What the text of a statement says: the names that it reads and assigns, and the operators that it calls."""

import ast
from collections.abc import Sequence
from functools import lru_cache

_SYMBOLS = {
    **{"Add": "add", "Sub": "sub", "Mult": "mul", "Div": "div", "FloorDiv": "floor_divide", "Pow": "pow"},
    **{"Mod": "remainder", "MatMult": "matmul", "USub": "neg", "Invert": "bitwise_not"},
    **{"BitAnd": "bitwise_and", "BitOr": "bitwise_or", "BitXor": "bitwise_xor"},
    **{"LShift": "bitwise_left_shift", "RShift": "bitwise_right_shift"},
    **{"Eq": "eq", "NotEq": "ne", "Lt": "lt", "LtE": "le", "Gt": "gt", "GtE": "ge"},
}
_BLOCKS = {ast.If: "if", ast.IfExp: "if", ast.For: "for", ast.While: "while"}
_VIEW_PROPERTIES = ("T", "mT", "data")
#: The operators that are written as syntax, and not as a call.
SYNTAX = {
    *_SYMBOLS.values(),
    *_BLOCKS.values(),
    *_VIEW_PROPERTIES,
    "getitem",
    "setitem",
    "index",
    "view_dtype",
}
_NO_OPERATORS = {"range", "slice", "len", "tuple", "list", "zip", "enumerate"}


@lru_cache(maxsize=4096)
def _names(text: str, context: type) -> tuple[str, ...]:
    nodes = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name))
    return tuple(dict.fromkeys(node.id for node in nodes if isinstance(node.ctx, context)))


def reads(text: str) -> tuple[str, ...]:
    augmented = (node.target for node in ast.walk(ast.parse(text)) if isinstance(node, ast.AugAssign))
    return (*_names(text, ast.Load), *(each.id for each in augmented if isinstance(each, ast.Name)))


def assigns(text: str) -> tuple[str, ...]:
    return _names(text, ast.Store)


def _is_basic(index: ast.expr) -> bool:
    """Whether the index plainly gives a view: it has only slices, numbers, `None` and `...`."""
    if isinstance(index, ast.Tuple):
        return all(map(_is_basic, index.elts))
    return isinstance(index.operand if isinstance(index, ast.UnaryOp) else index, ast.Slice | ast.Constant)


def operator_of(node: ast.AST) -> str | None:
    """PyTorch's name for what one node of the syntax tree does, without any module before it."""
    match node:
        case ast.Call(ast.Attribute(attr="view"), [ast.Attribute(value=ast.Name("torch"))]):
            return "view_dtype"
        case ast.Call(ast.Attribute(value=ast.Attribute(attr=name), attr="default")):
            return name
        case ast.Call(ast.Attribute(attr=name) | ast.Name(name)):
            return None if name in _NO_OPERATORS else name
        case ast.UnaryOp(operand=ast.Constant()):
            return None
        case ast.BinOp(op=op) | ast.UnaryOp(op=op) | ast.Compare(ops=[op]):
            return _SYMBOLS.get(type(op).__name__)
        case ast.AugAssign(op=op):
            return f"{_SYMBOLS[type(op).__name__]}_"
        case ast.Subscript(value=ast.Attribute(attr="shape")):
            return "size"
        case ast.Subscript(slice=index, ctx=ast.Store()):
            return "setitem" if _is_basic(index) else "index_put_"
        case ast.Subscript(slice=index):
            return "getitem" if _is_basic(index) else "index"
        case ast.Attribute(attr=name) if name in _VIEW_PROPERTIES:
            return name
    return _BLOCKS.get(type(node))


def operators(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(operator_of, ast.walk(ast.parse(text))))))


def tuple_source(items: Sequence[object]) -> str:
    return f"({', '.join(map(str, items))}{',' * (len(items) == 1)})"


def tensor_source(shape: Sequence[object], dtype: str, span: tuple[float, float] | None, whole: bool) -> str:
    """An expression for a random tensor within `span`. Without a span, its values are normal."""
    size, typed = tuple_source(shape), "" if dtype == "float32" else f", dtype=torch.{dtype}"
    if span is None:
        return f"torch.randn({size}{typed})"
    low, high = span
    if whole:
        return f"torch.randint({int(low)}, {int(high) + 1}, {size}, dtype=torch.{dtype})"
    return f"torch.empty({size}{typed}).uniform_({low:.3g}, {high:.3g})"
