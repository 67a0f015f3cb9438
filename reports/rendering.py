"""The template engine, and the filters that keep users' text as text."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block whose fence is longer than any run of backticks within."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def plain(text: str) -> str:
    """One line of Markdown that shows as it is, and neither links nor mentions anyone."""
    line = " ".join(str(text).split())
    return re.sub(r"[\\`*\[\]<|&~$@!]|(?<![^\W_])_|_(?![^\W_])|#(?=\d)|(?<=\w):(?=//)", r"\\\g<0>", line)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=select_autoescape(["html.j2", "xml.j2"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(fenced=fenced, plain=plain, repr=repr)
    return environment


def render(template: str, /, **values: Any) -> str:
    return _environment().get_template(f"{template}.j2").render(values)
