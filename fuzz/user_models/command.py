"""Any program as a backend: a model fails if the program exits with a status other than 0."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from backends import host
from backends.host.targets import Target
from backends.protocol import Backend
from corpus.errors import UserError

NAME = "command"


def command_target(text: str) -> Target:
    """The command acts as a rewriter that returns the model unchanged, so only its errors are judged."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise UserError(f"cannot read --command: {error}") from error
    if not any("{model}" in word for word in words):
        raise UserError("--command needs {model} where the model's path goes")
    if not shutil.which(words[0]):
        raise UserError(f"--command starts with {words[0]!r}, which is not a program")
    configs = {"default": {"command": words, "folder": os.getcwd()}}
    backend = Backend(
        name=NAME,
        package="onnx",
        runner=Path(host.__file__).with_name("command_runner.py"),
        configs=configs,
        refusals="(?!)",
        rewriter=True,
    )
    return Target(backend, NAME, NAME, sys.executable, {}, configs, "check that the command runs", None)
