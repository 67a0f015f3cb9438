"""A model in ONNX's own text form, as a person would type it."""

import re

import onnx

from corpus.graph import Graph
from corpus.proto import from_model, to_model


def _wrapped(line: str) -> str:
    """A line breaks only before a declaration or an attribute."""
    lines = [""]
    for piece in re.split(r"(?:(?<=,)|(?<=\))) (?=[a-z]\w*(?:\[| \w| =)|=>)", line):
        is_in_outputs = re.fullmatch(r'[\w", ]*', lines[-1])
        if len(lines[-1] + piece) > 100 and not is_in_outputs:
            lines.append("     ")
        lines[-1] += f" {piece}" if lines[-1] else piece
    return "\n".join(lines)


_TIDIER = (
    (r"\A<\s+(.*),\s+(.*)\s+>", r"<\1, \2>"),  # the header on one line
    (r'"(\S*)" : ', r'"\1": '),
    (r"(?<=: float = )-?\d+(?=[,>])", r"\g<0>.0"),
    (r"(?<=: floats = \[)[^\]]*", lambda found: re.sub(r"(?<![\w.+-])-?\d+(?![\w.])", r"\g<0>.0", found[0])),
    (r"(\w): (?:int|float|string|tensor|graph)s? = (?!\[\])", r"\1 = "),  # only an empty list needs its type
    (r"(?<==) +\{([^{}\n]*)\}", lambda found: f" {{{found[1].replace(',', ', ')}}}"),
    (r"( = [\w.]+) (?=[<(])", r"\1"),
    (r"(?<=[^=])> \(", ">("),
    (r"(?m) +$", ""),
    (r"(?m)^( *)(   <.*>)\n\{$", r"\1\2\n\1{"),  # a body's brace is indented as its node is
    (r"(?m)^.{101,}$", lambda found: _wrapped(found[0])),
)


def as_text(graph: Graph) -> str | None:
    """None unless the text reads back as the very same model, and can stand within a Python string."""
    model = to_model(graph)
    text = onnx.printer.to_text(model)
    for old, new in _TIDIER:
        text = re.sub(old, new, text)  # type: ignore[call-overload]
    if not re.fullmatch(r"[ -\[\]-~\n]*", text) or '"""' in text:
        return None
    try:
        return text if to_model(from_model(onnx.parser.parse_model(text))) == model else None
    except onnx.parser.ParseError:
        return None
