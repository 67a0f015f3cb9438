"""An environment for each compiler, in the user's cache folder, so that clashing pins never meet."""

import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path
from uv import find_uv_bin

from backends.protocol import Backend
from corpus.errors import UserError


def cache_folder() -> Path:
    return Path(os.environ.get("FUZZ_CACHE") or user_cache_path("fuzz")).absolute()


def requirements(backend: Backend, version: str | None) -> list[str]:
    pin = f"=={version}" if version else ""
    wanted = [backend.package + pin, *(each.format(version=pin) for each in backend.requirements)]
    return list(dict.fromkeys([*wanted, "numpy", "onnx"]))


def _folder(backend: Backend, version: str | None) -> Path:
    return cache_folder() / "environments" / (f"{backend.name}-{version}" if version else backend.name)


def _ready(folder: Path) -> bool:
    return (folder / "ready").exists() and (folder / "bin" / "python").exists()


def _in_this_environment(backend: Backend) -> bool:
    names = [backend.package, *(each.format(version="") for each in backend.requirements)]
    return all(next(iter(metadata.distributions(name=name)), None) for name in names)


def interpreter(backend: Backend, version: str | None) -> str:
    folder = _folder(backend, version)
    if not version and _in_this_environment(backend):
        return sys.executable
    if not _ready(folder):
        if not version:
            raise UserError(
                f"{backend.name} is not installed\nTo fix it: fuzz backends install {backend.name}"
            )
        install(backend, version, again=False)
    return str(folder / "bin" / "python")


def install(backend: Backend, version: str | None, again: bool = True) -> Path:
    """Make the environment. With `again`, one that exists is made anew, with the newest releases."""
    folder = _folder(backend, version)
    wanted = requirements(backend, version)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if again or not _ready(folder):
                print(f"Installing {wanted[0]} into {folder}", file=sys.stderr)
                _uv(wanted[0], "venv", "--clear", "--python", sys.executable, str(folder))
                _uv(wanted[0], "pip", "install", "--compile-bytecode", "--python", str(folder), *wanted)
                (folder / "ready").touch()
    except OSError as error:
        raise UserError(f"cannot write {folder}: {error.strerror}; FUZZ_CACHE names another place") from error
    return folder


def _uv(what: str, *arguments: str) -> None:
    done = subprocess.run([find_uv_bin(), "--quiet", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise UserError(f"cannot install {what}: {' '.join(done.stderr.split())[-500:]}")
