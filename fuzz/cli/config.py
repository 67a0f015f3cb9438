"""`--config`: a YAML file whose values become the defaults of a command's flags."""

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from typer import BadParameter, CallbackParam, Context

from backends.host import targets
from backends.host.targets import MEMORY_CAP, Target
from backends.protocol import Settings
from corpus.errors import UserError
from fuzz.store.yaml_files import Item, parse, read_text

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

    def target(self) -> Target:
        target = targets.resolve(self.spec)
        return replace(
            target,
            label=self.label or target.label,
            environment={**target.environment, **self.environment},
            configs={**target.configs, **self.configs},
            memory=self.memory,
            program_configs=self.program_configs,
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
        fields = item.fields(("spec", *_READERS))
        if "spec" not in fields:
            raise item.error("a backend needs a spec, such as 'spec: onnxruntime'")
        spec = targets.tidied(self._spec_beside(fields["spec"].text()))
        try:
            targets.parse(spec)
        except UserError as error:
            raise fields["spec"].error(error) from error
        build = Build(spec, **{key: read(fields[key]) for key, read in _READERS.items() if key in fields})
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


# How to read each optional field of a `Build`.
_READERS: dict[str, Callable[[Item], Any]] = {
    "label": Item.text,
    "environment": _environment,
    "publish": lambda item: frozenset(each.text() for each in item.items()),
    "configs": _configs,
    "program_configs": _configs,
    "memory": _memory,
}
