"""The template engine, and the filters that keep users' text as text."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from corpus.python_source import literal

_COLOURS = re.compile(r"\x1b\[[\d;]*m")
# Characters that XML or Python source cannot hold, or that would hide or reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# An underscore after a letter, as in add_, cannot begin an emphasis, so it needs no escape.
_MARKUP = re.compile(
    r"[\\`*<|&~$]|(?<![^\W_])_|\](?=[(:])|:(?=//)|(?<=www)\."
    r"|^[-+>#=\[]|#$|(?:(?<=^\d)|(?<=^\d\d))[.)](?= )"
)


def printable(text: str) -> str:
    """Remove terminal colour codes, and spell out other control characters, as in `\\x00`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], _COLOURS.sub("", text))


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block whose fence is longer than any run of backticks within."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{printable(text).rstrip()}\n{fence}"


def plain(text: str) -> str:
    """One line of Markdown that shows as it is, and neither links nor mentions anyone."""
    # GitHub links @name and #1 even after a backslash, so an invisible word joiner breaks them up.
    return re.sub(r"@(?=\w)|#(?=\d)", r"\g<0>&#8288;", _MARKUP.sub(r"\\\g<0>", one_line(str(text))))


def heading(text: str) -> str:
    """Like `plain`, but code spans stay. A tracker's title field would show a backslash as it is."""
    parts = re.split(r"((?<!\S)`[^`]+`(?![^\s:]))", one_line(text))
    words = (re.sub(r"\S.*\S|\S", lambda found: plain(found[0]), each) for each in parts[::2])
    return "".join(a + b for a, b in zip(words, [*parts[1::2], ""]))


def arguments(settings: dict[str, Any]) -> list[str]:
    return [f"{key}={literal(value)}" for key, value in settings.items()]


def duration(seconds: float) -> str:
    unit, size = ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 120 else ("s", 1)
    return f"{seconds / size:.3g} {unit}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=select_autoescape(["html.j2"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(
        fenced=fenced, plain=plain, heading=heading, literal=literal, duration=duration, grouped="{:,}".format
    )
    return environment


def render(template: str, /, **values: Any) -> str:
    return _environment().get_template(f"{template}.j2").render(values)
