"""Resolve a `--backend` spec to the interpreter and settings that run the compiler."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass

from backends.host import environments
from backends.protocol import Backend, Settings
from backends.registry import find
from corpus.errors import UserError

MEMORY_CAP = 4 << 30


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


def parse(spec: str) -> tuple[Backend, str | None, str | None]:
    """The backend, version and path of NAME, NAME==VERSION or NAME@PATH."""
    match = re.fullmatch(r"([^=@\s]+)(?:==([\w.+!-]+)|@(.+))?", spec.strip())
    if not match:
        raise UserError(f"{spec!r} is not a backend: write NAME, NAME==VERSION or NAME@PYTHON")
    backend = find(match[1])
    if match[2] and backend.program:
        raise UserError(f"{backend.name} has no releases to install: write {backend.name}@PATH")
    return backend, match[2], match[3]


def resolve(spec: str) -> Target:
    """Find the build that a spec names. NAME==VERSION is installed on first use."""
    backend, version, path = parse(spec)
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
