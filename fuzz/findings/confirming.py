"""Run the very script that will be filed, and steady it if its result hangs on what was in memory."""

import platform
from dataclasses import replace

from backends.host.process import Process, TimedOut
from corpus.finding import Finding
from fuzz.findings.titles import title
from fuzz.judging.judge import Judge
from reports.repro import repro_files

_REPRO_START = 180  # seconds for a repro to import its compiler and warm it up
_UNWRITTEN = (
    "The script {} its call of mallopt, which fills memory as it is allocated and freed. "
    "So the compiler most likely reads memory that it has not written, or has freed."
)


def confirm(finding: Finding, judge: Judge) -> None:
    """Wrong values are tried with filled memory too: old contents that are wrong now may be right later."""
    plain = {topic: note for topic, note in finding.notes.items() if topic != "memory"}
    complaint = repro_complaint(replace(finding, notes=plain), judge)
    finding.notes, finding.flaky = plain, complaint is None
    if platform.libc_ver()[0] != "glibc" or not (finding.flaky or finding.failure.kind == "value"):
        return
    effect = "fails only with" if finding.flaky else "gives other wrong values without"
    filling = replace(finding, notes={**plain, "memory": _UNWRITTEN.format(effect)})
    # Several times, since a bug that depends on the process's addresses may show in one run by chance.
    if all(repro_complaint(filling, judge) not in (None, complaint) for _ in range(3)):
        finding.notes = filling.notes


def repro_complaint(finding: Finding, judge: Judge) -> str | None:
    """None unless the script fails. Else the words of its assertion, if it got that far."""
    target, files = judge.target, repro_files(finding, title(finding))
    if not judge.backend.front_end.reads_onnx and judge.session.forks and finding.failure.kind != "timeout":
        # Starting PyTorch anew would cost as much as minimizing.
        failure = judge.session.script_failure("repro.py", files, _REPRO_START)
        return _assertion(failure.message) if failure else None
    process = Process([target.python, "repro.py"], target.environment, judge.session.stop, files)
    try:
        status = process.finish(_REPRO_START + judge.session.timeout)
        failed = status < 0 if "died with signal" in finding.failure.message else status != 0
        return _assertion(process.log()) if failed else None
    except TimedOut:
        return ""
    finally:
        process.close()


def _assertion(output: str) -> str:
    return output.partition("AssertionError:")[2]
