"""Flags that several commands share, and the reading of their values."""

import re
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import CallbackParam, Option

from backends.host.targets import Target
from corpus.errors import UserError
from fuzz.cli.config import Build, Config, apply
from fuzz.strategies.graphs import opsets
from fuzz.strategies.options import Options

OUT = Path("fuzz-out")
TIMEOUT = "20s"


def duration(param: CallbackParam, text: str | None) -> str | None:
    """Check a duration in a callback, so that a wrong one in a config file is reported with its line."""
    if text is not None:
        seconds(text, param.opts[0])
    return text


Backends = Annotated[
    list[str] | None,
    Option(
        "--backend",
        metavar="SPEC",
        help="NAME, NAME==VERSION or NAME@PYTHON. Repeatable. [default: onnxruntime]",
    ),
]
ConfigFile = Annotated[
    Config | None,
    Option(metavar="FILE", parser=Config, callback=apply, is_eager=True, help="Options as YAML. Flags win."),
]
KnownBugs = Annotated[Path | None, Option(metavar="FILE", help="Known bugs, which do not count as new.")]
Out = Annotated[Path, Option(metavar="DIR", help="Where to write. Earlier findings there are kept.")]
Timeout = Annotated[
    str, Option(metavar="DURATION", callback=duration, help="The limit for one compile and run.")
]
Seed = Annotated[int | None, Option(help="The same seed and options give the same cases. [default: random]")]
Ops = Annotated[list[str] | None, Option(metavar="A,B", help="Generate only these operators.")]
ExcludeOps = Annotated[list[str] | None, Option(metavar="A,B", help="Leave these operators out.")]
Dtypes = Annotated[
    list[str] | None, Option(metavar="A,B", help="Generate only these types, such as float32,int64.")
]
Opset = Annotated[int | None, Option(help="Generate only this opset.")]
MaxNodes = Annotated[int, Option(help="The most nodes in a graph.")]


def seconds(text: str, flag: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smh]?)", text.strip().lower())
    if not match or not float(match[1]):
        raise UserError(f"{flag} takes a duration such as 90s, 10m or 6h, not {text!r}")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1)


def names(values: Sequence[str] | None) -> list[str] | None:
    return None if values is None else [name for value in values for name in re.findall(r"[^,\s]+", value)]


def options(ops: Ops, exclude_ops: ExcludeOps, dtypes: Dtypes, opset: Opset, max_nodes: MaxNodes) -> Options:
    checked = Options.checked(names(ops), names(exclude_ops) or (), names(dtypes), opset, max_nodes)
    opsets(checked)
    return checked


def seed_or_random(seed: int | None) -> int:
    return secrets.randbelow(10**9) if seed is None else seed


def target(spec: str, config: Config | None = None) -> Target:
    """`spec` may be the label of a backend in the config file."""
    return ((config and config.builds.get(spec)) or Build(spec)).target()


def targets(specs: Sequence[str] | None, config: Config | None = None) -> list[Target]:
    """A backend's label is its name, or its whole spec if the run has two builds of it."""
    found = {spec: target(spec, config) for spec in specs or ["onnxruntime"]}
    builds = Counter(each.label for each in found.values())
    return [replace(each, label=spec) if builds[each.label] > 1 else each for spec, each in found.items()]
