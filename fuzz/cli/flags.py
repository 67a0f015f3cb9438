"""Flags that several commands share, and the reading of their values."""

import re
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import CallbackParam, Context, Option

from backends.host.commands import command_target
from backends.host.targets import Target, split, tidied
from corpus.errors import UserError
from fuzz.cli.config import Build, Config, apply
from fuzz.strategies.graphs import check_sizes, opsets
from fuzz.strategies.options import Options

OUT = Path("fuzz-out")
TIMEOUT = "20s"
_UNITS = {
    unit: length
    for units, length in {
        "ms": 0.001,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86400,
    }.items()
    for unit in units.split()
}
_NUMBER = r"\d+(?:\.\d+)?|\.\d+"
_PART = rf"({_NUMBER})\s*({'|'.join(_UNITS)})(?![a-z])\s*"


def duration(param: CallbackParam, text: str | None) -> str | None:
    """Check a duration in a callback, so that a wrong one in a config file is reported with its line."""
    if text is not None:
        seconds(text, param.opts[0])
    return text


def _listed(context: Context, values: list[str] | None) -> list[str]:
    """Split each value of `--backend` at its commas, unless it is the name of a build in the config file."""
    config = context.params.get("config")
    builds = config.builds if config else ()
    return [spec for each in values or () for spec in ([each] if each in builds else split(each))]


Backends = Annotated[
    list[str] | None,
    Option(
        "--backend",
        metavar="SPEC",
        callback=_listed,
        help="NAME, NAME==VERSION or NAME@PYTHON. Repeat it, or use commas. [default: onnxruntime]",
    ),
]
Command = Annotated[
    str | None,
    Option(
        metavar='"CMD {model} {inputs} {outputs}"', help="Any program as a backend. It writes an .npz file."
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
Language = Annotated[
    list[str] | None,
    Option(
        metavar="onnx,pytorch",
        help="Graphs, PyTorch programs, or both. [default: both for PyTorch's compilers]",
    ),
]
Opset = Annotated[int | None, Option(help="Generate only this opset.")]
MaxNodes = Annotated[
    int | None,
    Option(help="The most nodes in a graph, or statements in a program. Over 14, graphs stack blocks."),
]
Sizes = Annotated[
    list[str] | None,
    Option(
        metavar="small,large", help="Large graphs have axes of up to 4,096. [default: as the backend says]"
    ),
]


def seconds(text: str, flag: str) -> float:
    """A number alone counts seconds. In a sum such as 1h30m, each number needs its unit."""
    typed = text.strip().lower()
    typed += "s" if re.fullmatch(_NUMBER, typed) else ""
    parts = re.findall(_PART, typed) if re.fullmatch(f"(?:{_PART})+", typed) else []
    if not (total := sum(float(number) * _UNITS[unit] for number, unit in parts)):
        raise UserError(f"{flag} takes a duration such as 90s, 10m, 1h30m or 1d, not {text!r}")
    return total


def options(
    ops: Ops, exclude_ops: ExcludeOps, dtypes: Dtypes, opset: Opset, max_nodes: MaxNodes, sizes: Sizes = None
) -> Options:
    checked = Options.checked(ops, exclude_ops or (), dtypes, opset, max_nodes, sizes)
    opsets(checked)
    check_sizes(checked)
    return checked


def seed_or_random(seed: int | None) -> int:
    return secrets.randbelow(10**9) if seed is None else seed


def target(spec: str, config: Config | None = None) -> Target:
    """`spec` may be the label of a backend in the config file."""
    name = _name(spec, config)
    return ((config and config.builds.get(name)) or Build(name)).target()


def _name(spec: str, config: Config | None) -> str:
    return spec if config and spec in config.builds else tidied(spec)


def targets(
    specs: Sequence[str] | None, config: Config | None = None, command: str | None = None
) -> list[Target]:
    """A backend's label is its name, or its whole spec if the run has two builds of it."""
    specs = specs or ["onnxruntime"] * (command is None)
    found = {_name(spec, config): target(spec, config) for spec in specs}
    if command is not None:
        found["--command"] = command_target(command)
    builds = Counter(each.label for each in found.values())
    return [replace(each, label=spec) if builds[each.label] > 1 else each for spec, each in found.items()]
