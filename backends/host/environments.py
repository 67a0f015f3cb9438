"""A virtual environment for each compiler, in the user's cache folder, since their requirements conflict."""

import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path
from uv import find_uv_bin

from backends.protocol import Backend
from corpus.errors import UserError

_PIP_LOCATIONS = ("INDEX_URL", "EXTRA_INDEX_URL", "FIND_LINKS")
# ExecuTorch 1.N is built against PyTorch 2.(N + 9), and not every release says so in its requirements.
_EXECUTORCH_LAG = 9


def cache_folder() -> Path:
    return Path(os.environ.get("FUZZ_CACHE") or user_cache_path("fuzz")).absolute()


def requirements(backend: Backend, version: str | None) -> list[str]:
    pin = f"=={version}" if version else ""
    wanted = [backend.package + pin, *(each.format(version=pin) for each in backend.requirements)]
    return list(dict.fromkeys([*wanted, "numpy", "onnx", "ml_dtypes!=0.7.0"]))  # see pyproject.toml


def _folder(backend: Backend, version: str | None) -> Path:
    return cache_folder() / "environments" / (f"{backend.name}-{version}" if version else backend.name)


def _ready(folder: Path) -> bool:
    return (folder / "ready").exists() and (folder / "bin" / "python").exists()


def _in_this_environment(backend: Backend) -> bool:
    names = [backend.package, *(each.format(version="") for each in backend.requirements)]
    return all(next(iter(metadata.distributions(name=name)), None) for name in names)


def interpreter(backend: Backend, version: str | None, may_install: bool = False) -> str:
    folder = _folder(backend, version)
    if not version and _in_this_environment(backend):
        return sys.executable
    if not _ready(folder):
        if not (version or may_install):
            remedy = f"fuzz backends install {backend.name}"
            raise UserError(f"{backend.name} is not installed\nTo fix it: {remedy}")
        install(backend, version, again=False)
    return str(folder / "bin" / "python")


def install(backend: Backend, version: str | None, again: bool = True) -> Path:
    """Create the environment. With `again`, an existing one is rebuilt with the newest releases."""
    folder = _folder(backend, version)
    wanted = requirements(backend, version)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if again or not _ready(folder):
                print(f"Installing {wanted[0]} into {folder}", file=sys.stderr)
                _uv(wanted[0], "venv", "--clear", "--python", sys.executable, str(folder))
                command = ["pip", "install", "--compile-bytecode", "--python", str(folder)]
                _uv(wanted[0], *command, *install_arguments(wanted))
                (folder / "ready").touch()
    except OSError as error:
        raise UserError(f"cannot write {folder}: {error.strerror}; FUZZ_CACHE names another place") from error
    return folder


def install_arguments(wanted: list[str]) -> list[str]:
    """The arguments for uv: pip's index settings, which uv ignores, and a CPU build of PyTorch if any."""
    index, extras, links = (os.environ.get(f"PIP_{name}", "").split() for name in _PIP_LOCATIONS)
    for each in wanted:
        if pinned := re.match(r"executorch==1\.(\d+)", each):
            wanted = [*wanted, f"torch==2.{int(pinned[1]) + _EXECUTORCH_LAG}.*"]
    indexes = [f"--default-index={url}" for url in index] + [f"--index={url}" for url in extras]
    arguments = [*wanted, *indexes, *(f"--find-links={place}" for place in links)]
    if extras:  # as pip does; uv would take a package only from the first index that has any release of it
        arguments.append("--index-strategy=unsafe-best-match")
    torch = [each for each in wanted if re.match(r"torch(?![\w.-])", each)]
    if not torch:
        return arguments
    # No specifier means "any +cpu build", and a newer CUDA build would win. So query each index separately.
    locations = [["--no-index", f"--find-links={place}"] for place in links]
    locations += [[f"--default-index={url}"] for url in extras + index]
    for location in locations:
        offer = _resolved([*torch, "--no-deps", *location])
        if build := re.search(r"^torch==2\.(\d+)\S*\+cpu$", offer, re.MULTILINE):
            pins = [build[0]]
            if "executorch" in wanted:
                pins.append(f"executorch==1.{int(build[1]) - _EXECUTORCH_LAG}.*")
            if _resolved([*arguments, *pins]):
                return [*arguments, *pins]
    return arguments


def _resolved(arguments: list[str]) -> str:
    """The releases that uv would choose, one on each line. The text is empty if there is no solution."""
    options = [each for each in arguments if each.startswith("--")]
    command = [find_uv_bin(), "pip", "compile", "-", "--no-annotate", "--python", sys.executable, *options]
    wanted = "\n".join(each for each in arguments if each not in options)
    done = subprocess.run(command, input=wanted, capture_output=True, text=True)
    return "" if done.returncode else done.stdout


def _uv(what: str, *arguments: str) -> None:
    done = subprocess.run([find_uv_bin(), "--quiet", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise UserError(f"cannot install {what}: {' '.join(done.stderr.split())[-500:]}")
