"""Resolve a `--backend` spec to the interpreter and settings that run the compiler."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from backends import command
from backends.host import environments
from backends.protocol import Backend, Settings
from backends.registry import bundled, find, proper_name
from backends.support import Support
from corpus.errors import UserError

MEMORY_CAP = 4 << 30
_SPEC = re.compile(r"([^=@]+?)\s*(?:==\s*([\w.+!-]+)|@\s*(.+))?")


@dataclass(frozen=True)
class Target:
    """One build of one backend. `label` is its name in reports, and `remedy` what to do if it is broken."""

    backend: Backend
    spec: str
    label: str
    python: str
    environment: Mapping[str, str]
    configs: Mapping[str, Settings]
    remedy: str
    memory: int | None = MEMORY_CAP
    #: Configurations for programs, besides the backend's own.
    program_configs: Mapping[str, Settings] = field(default_factory=dict)
    #: What the user says of this build: all that it supports, and further words by which it refuses.
    declared: Support | None = None
    refusals: str = "(?!)"
    #: A program of the user's may refuse even the trivial model, and its settings are only how it starts.
    is_users_program: bool = False

    @property
    def supports(self) -> Support:
        return self.declared or self.backend.supports

    @property
    def usual_configs(self) -> dict[str, Settings]:
        """Without the backend's occasional ones, unless the user has given those other settings."""
        own, occasional = self.backend.configs, self.backend.occasional
        return {k: v for k, v in self.configs.items() if k not in occasional or v != own.get(k)}


def split(text: str) -> list[str]:
    """The specs of a list with commas. A comma in the name of a folder separates nothing."""
    return [each.strip() for each in re.split(r",(?![^@]*/)", text) if each.strip()] or [text]


def tidied(spec: str) -> str:
    """The spec with its backend's proper name, and without spaces. Any other text stays as it is."""
    match = _SPEC.fullmatch(spec.strip())
    if not match or not (name := proper_name(match[1])):
        return spec
    return name + (f"=={match[2]}" if match[2] else f"@{match[3]}" if match[3] else "")


def parse(spec: str) -> tuple[Backend, str | None, str | None]:
    """The backend, version and path of NAME, NAME==VERSION or NAME@PATH."""
    match = _SPEC.fullmatch(spec.strip())
    if not match:
        raise UserError(f"{spec!r} is not a backend: write NAME, NAME==VERSION or NAME@PYTHON")
    backend = find(match[1])
    if backend.name == command.NAME:
        raise UserError("a command is no backend of its own: give it with --command, or in a config file")
    if match[2] and backend.program:
        raise UserError(f"{backend.name} has no releases to install: write {backend.name}@PATH")
    return backend, match[2], match[3]


def resolve(spec: str) -> Target:
    """Find the build that a spec names. NAME==VERSION is installed on first use."""
    return _target(tidied(spec), *parse(spec))


def of(backend: Backend) -> Target:
    """The build for a description. One that no entry point declares runs on this interpreter."""
    declared = proper_name(backend.name) == backend.name and find(backend.name) == backend
    return _target(backend.name, backend, None, None if declared or backend.program else sys.executable)


def for_programs(target: Target) -> Target:
    """The build with its configurations for programs, on an interpreter that has PyTorch."""
    backend, programs = target.backend, target.backend.programs
    if not programs:
        raise UserError(f"{backend.name} takes no PyTorch programs; these do: {', '.join(taking_programs())}")
    backend = replace(backend, requirements=backend.requirements + programs.requirements)
    python, (_, version, path) = target.python, parse(target.spec)
    if programs.requirements and not path:
        python = environments.interpreter(replace(backend, name=f"{backend.name}+torch"), version, True)
    return replace(
        target, backend=backend, python=python, configs={**programs.configs, **target.program_configs}
    )


def taking_programs() -> list[str]:
    return [name for name, backend in sorted(bundled().items()) if backend.programs]


def _target(spec: str, backend: Backend, version: str | None, path: str | None) -> Target:
    environment = dict(backend.environment)
    remedy = f"fuzz backends install {spec}"
    if backend.program:
        remedy = f"build it as {backend.home} describes, then put it on PATH or write {backend.name}@PATH"
        environment[backend.program.upper()] = _executable(path or backend.program, remedy)
        python = sys.executable
    elif path:
        remedy = f"{path} -m pip install {' '.join(environments.requirements(backend, None))}"
        python = _executable(path, "give the path of a Python interpreter after the @")
    else:
        python = environments.interpreter(backend, version)
    return Target(backend, spec, backend.name, python, environment, backend.configs, remedy)


def _executable(name: str, remedy: str) -> str:
    found = shutil.which(os.path.expanduser(name))
    if not found:
        raise UserError(f"there is no program {name}\nTo fix it: {remedy}")
    return os.path.abspath(found)  # not resolved: a virtual environment's interpreter is a link
