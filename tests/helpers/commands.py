"""Run the command as a user does."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

FUZZ = str(Path(sys.executable).with_name("fuzz"))
PLANTED = Path(__file__).parents[1] / "planted"


def environment(faults=""):
    path = os.pathsep.join(filter(None, [str(PLANTED), os.environ.get("PYTHONPATH")]))
    planted = {"PYTHONPATH": path, "PLANTED": faults} if faults else {}
    return {**os.environ, **planted}


def fuzz(*arguments, cwd, faults=""):
    command = [FUZZ, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=environment(faults), capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def report(folder):
    data = json.loads((folder / "report.json").read_text())
    assert not data["internal_errors"], (folder / "internal-errors.log").read_text()
    return data


def repro_fails(finding, cwd, faults="", python=sys.executable):
    """The script is copied away first, since it must need no other file."""
    script = cwd / "alone.py"
    script.write_bytes((finding / "repro.py").read_bytes())
    return subprocess.run([python, script], env=environment(faults), capture_output=True).returncode != 0


def processes_with(folder, but=None):
    """Those whose environment names the folder, except any with `but` in its command."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # the command is read first, since both files are empty once it has ended
            excepted = but and but.encode() in (process / "cmdline").read_bytes()
            if not excepted and bytes(folder) in (process / "environ").read_bytes():
                found.append(process)
    return found
