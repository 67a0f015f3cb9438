"""Read the text of `--command` as a build to test."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from backends import command
from backends.host.targets import Target
from corpus.errors import UserError


def command_target(text: str, folder: Path | None = None, by_exit_status: bool = False) -> Target:
    """It runs in `folder`, by default the current one. `by_exit_status` allows one without {outputs}."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise UserError(f"cannot read --command: {error}") from error
    lacking = [mark for mark in command.FILES if mark not in " ".join(words)]
    only_exits = by_exit_status and "{outputs}" in lacking
    if lacking and (lacking[0] == "{model}" or not only_exits):
        subject = "model's path" if lacking[0] == "{model}" else "path of that .npz file"
        raise UserError(f"--command needs {lacking[0]} where the {subject} goes")
    place = os.path.abspath(folder or os.getcwd())
    if not shutil.which(os.path.join(place, words[0]) if os.sep in words[0] else words[0]):
        raise UserError(f"--command starts with {words[0]!r}, which is not a program")
    configs = {"default": {"command": words, "folder": place}}
    backend, remedy = command.BY_EXIT_STATUS if only_exits else command.BACKEND, "check that the command runs"
    name = command.NAME
    return Target(
        backend, name, name, sys.executable, {}, configs, remedy, memory=None, is_users_program=True
    )
