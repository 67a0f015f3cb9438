"""Run the command as a user does."""

import html
import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from markdown_it import MarkdownIt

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


def ended(done, out, status, headline):
    """The exit status, the terminal's last line and every file of the report say the same."""
    assert done.returncode == status, done.stdout + done.stderr
    assert done.stdout.splitlines()[-1].startswith(headline)
    return agreed(out, status, headline)


def agreed(out, status, headline):
    data = json.loads((out / "report.json").read_text())
    conclusion = data["conclusion"]
    assert conclusion["status"] == status and conclusion["headline"].startswith(headline)
    suite = ElementTree.parse(out / "junit.xml").getroot()[0]
    assert (suite.get("failures") == suite.get("errors") == "0") == (status == 0)
    summary = MarkdownIt().render((out / "summary.md").read_text())
    texts = [
        "".join(suite.itertext()),
        html.unescape(summary),
        html.unescape((out / "index.html").read_text()),
    ]
    for line in (conclusion["headline"], *conclusion["problems"]):
        assert all(line in re.sub("</?code>", "", text) for text in texts), line
    return data


def wait_for(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("it never happened")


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
