"""`--config`: a YAML file whose values become the defaults of a command's flags."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from typer import BadParameter, CallbackParam, Context

from backends.command import NAME as COMMAND
from backends.host import targets
from backends.host.commands import command_target
from backends.host.targets import MEMORY_CAP, Target
from backends.protocol import Settings
from backends.support import Support
from corpus.errors import UserError
from fuzz.store.yaml_files import Item, parse, read_text
from fuzz.strategies.options import dtype_called, operators_claimed, words

_PATHS = ("out", "known", "corpus", "inputs", "like")
_SPECS = ("backend", "via", "baseline")


@dataclass(frozen=True)
class Build:
    """A backend as a config file describes it. `publish` names variables that repros may show."""

    spec: str
    label: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    publish: frozenset[str] = frozenset()
    configs: Mapping[str, Settings] = field(default_factory=dict)
    memory: int | None = MEMORY_CAP
    program_configs: Mapping[str, Settings] = field(default_factory=dict)
    supports: Support | None = None
    refusals: str = "(?!)"
    #: In place of a spec: a command, and the folder that it runs in.
    command: tuple[str, Path] | None = None

    def target(self) -> Target:
        target = command_target(*self.command) if self.command else targets.resolve(self.spec)
        return replace(
            target,
            label=self.label or target.label,
            environment={**target.environment, **self.environment},
            configs={**target.configs, **self.configs},
            memory=self.memory,
            program_configs=self.program_configs,
            declared=self.supports,
            refusals=self.refusals,
        )


class Config:
    """A config file. `builds` maps each backend's label, or its spec if it has none, to its description."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.builds: dict[str, Build] = {}
        self._root = parse(self.path, read_text(self.path)[0])
        self._names = {
            key: [name for each in item.items() for name in self._read_specs(key, each)]
            for key, item in self._root.fields().items()
            if key in _SPECS
        }

    @property
    def published(self) -> frozenset[str]:
        return frozenset(name for build in self.builds.values() for name in build.publish)

    def defaults(self, context: Context) -> dict[str, Any]:
        """The defaults for this command. Other commands' keys are ignored, so one file can serve them all."""
        commands = getattr(context.find_root().command, "commands", {}).values()
        valid = {key for command in commands for key in _options(command)} - {"config"}
        own, values = _options(context.command), {}
        for key, item in self._root.fields({*valid, "format"}).items():
            if option := own.get(key):
                texts = self._names[key] if key in _SPECS else [each.text() for each in item.items()]
                if key in _PATHS:
                    texts = [self._beside(text) for text in texts]
                if len(texts) != 1 and not option.multiple:
                    raise item.error(f"{key} takes one value")
                values[option.name] = texts if option.multiple else texts[0]
                try:
                    option.process_value(context, values[option.name])
                except BadParameter as error:
                    raise item.error(f"{key}: {error.message}") from error
                except UserError as error:
                    raise item.error(error) from error
        return values

    def _beside(self, path: str) -> str:
        return os.path.join(self.path.parent, os.path.expanduser(path))

    def _read_specs(self, key: str, item: Item) -> list[str]:
        if item.is_mapping:
            return [self._add_build(item)]
        texts = targets.split(item.text()) if key == "backend" else [item.text()]
        return [self._spec_beside(text) for text in texts]

    def _spec_beside(self, spec: str) -> str:
        name, at, path = spec.partition("@")
        return name + at + (self._beside(path.strip()) if os.sep in path else path)

    def _add_build(self, item: Item) -> str:
        fields = item.fields(("spec", "command", *_READERS))
        if ("spec" in fields) == ("command" in fields):
            raise item.error("a backend needs a spec, such as 'spec: onnxruntime', or else a command")
        given = fields.get("spec") or fields["command"]
        command = (given.text(), self.path.parent) if "command" in fields else None
        spec = COMMAND if command else targets.tidied(self._spec_beside(given.text()))
        try:
            command_target(*command) if command else targets.parse(spec)
        except UserError as error:
            raise given.error(error) from error
        settings = {
            key.replace("-", "_"): read(fields[key]) for key, read in _READERS.items() if key in fields
        }
        build = Build(spec, command=command, **settings)
        name = build.label or spec
        if self.builds.setdefault(name, build) != build:
            raise item.error(f"two backends are called {name!r}; give each a label of its own")
        return name


def apply(context: Context, _: CallbackParam, config: Config | None) -> Config | None:
    if config:
        context.default_map = config.defaults(context)
    return config


def _options(command: Any) -> dict[str, Any]:
    return {each.opts[0][2:]: each for each in command.params if each.opts[0].startswith("--")}


def _environment(item: Item) -> dict[str, str]:
    variables = item.fields(nulls=True)
    for name, value in variables.items():
        if not re.fullmatch(r"[^=\s]+", name):
            raise value.error(f"{name!r} is not the name of an environment variable")
    return {name: value.text() for name, value in variables.items()}


def _configs(item: Item) -> dict[str, Settings]:
    """Settings become keyword arguments. They must be JSON, to reach the child process and the repros."""
    configs: dict[str, Settings] = {}
    for name, settings in item.fields(nulls=True).items():
        configs[name] = {key: value.plain() for key, value in settings.fields(nulls=True).items()}
        if wrong := [key for key in configs[name] if not key.isidentifier()]:
            raise settings.error(f"{wrong[0]!r} cannot be the name of an argument")
        try:
            json.dumps(configs[name], allow_nan=False)
        except (TypeError, ValueError) as error:
            raise settings.error(f"a setting of {name} is not a JSON value; put it in quotes") from error
    return configs


def _memory(item: Item) -> int | None:
    text = item.text().lower()
    if text in ("none", "unlimited", "off", "false"):
        return None
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([mg])i?b?", text)
    if not match or not float(match[1]):
        raise item.error(f"memory takes a size such as 8GB, or none, not {item.text()!r}")
    return int(float(match[1]) * (1 << 30 if match[2] == "g" else 1 << 20))


def _opsets(text: str) -> Iterator[int]:
    for part in words([re.sub(r"\s*(-|\.\.|to)\s*", "-", text)]):
        if not (span := re.fullmatch(r"(\d{1,3})(?:-(\d{1,3}))?", part)):
            raise UserError(f"opsets takes numbers and ranges such as 13-17, not {text!r}")
        yield from range(int(span[1]), int(span[2] or span[1]) + 1)


def _supports(item: Item) -> Support:
    """An operator that is not generated may be claimed too, since `fuzz check` meets any."""
    readers: dict[str, Callable[[str], Iterable[Any]]] = {
        "operators": lambda text: (op for name in words([text]) for op in operators_claimed(name)),
        "dtypes": lambda text: (dtype_called(each).name for each in words([text])),
        "opsets": _opsets,
    }
    claims: dict[str, Any] = {}
    for key, value in item.fields((*readers, "dynamic-sizes")).items():
        if key not in readers:
            if not isinstance(flag := value.plain(), bool):
                raise value.error(f"{key} takes true or false")
            claims["dynamic_sizes"] = flag
            continue
        texts = [(each, each.text()) for each in value.items()]
        claims[key] = frozenset()
        for each, text in texts:
            try:
                claims[key] |= frozenset(readers[key](text))
            except UserError as error:
                raise each.error(error) from error
        if not claims[key]:
            raise value.error(f"the list of {key} is empty; leave it out to claim all")
    return Support(**claims)


def _refusals(item: Item) -> str:
    try:
        return re.compile("|".join(f"(?:{each.text()})" for each in item.items()) or "(?!)").pattern
    except re.error as error:
        raise item.error(f"refusals takes regular expressions: {error}") from error


# How to read each optional field of a `Build`.
_READERS: dict[str, Callable[[Item], Any]] = {
    "label": Item.text,
    "environment": _environment,
    "publish": lambda item: frozenset(each.text() for each in item.items()),
    "configs": _configs,
    "program-configs": _configs,
    "memory": _memory,
    "supports": _supports,
    "refusals": _refusals,
}
