"""Choose the script that will be filed and run it. Steady it if its result hangs on what was in memory."""

import platform
import re
from dataclasses import replace

from backends.host.process import Process, Stopped, TimedOut
from corpus.calls import ReproRequest
from corpus.finding import RATE, Finding, Setup
from fuzz.findings.titles import title
from fuzz.judging.judge import Judge
from reports.repro import repro_files
from reports.wording import gist

_REPRO_START = 180  # seconds for a repro to import its compiler and warm it up
_CAN_FILL = platform.libc_ver()[0] == "glibc"
_UNTRIED = "The fuzzer saw this failure, but its time was up before it could run the script below."
_UNWRITTEN = (
    "The script {} its call of mallopt, which fills memory as it is allocated and freed. "
    "So the compiler most likely reads memory that it has not written, or has freed."
)


def offered_setups(finding: Finding, judge: Judge) -> list[Setup]:
    """One for each way in which the adapter can write the compiler's own calls, and last one without."""
    backend, environment = judge.backend, dict(judge.target.environment)
    general = replace(finding.setup, calls=None, environment=environment)
    if not backend.calls:
        return [general]
    fails_everywhere = len(finding.configs) > 1 and set(finding.configs.values()) == {"failed"}
    request = ReproRequest(
        finding.case, finding.failure, general.settings, fails_everywhere, bool(general.source)
    )
    # The adapter's other variables only keep a compiler to one core.
    needed = {k: v for k, v in environment.items() if "TELEMETRY" in k or backend.environment.get(k) != v}
    offers = list(backend.calls(request))
    if finding.case.graph.constants and not general.source:
        offers += [replace(each, raw_constants=True) for each in offers]
    return [*(replace(general, calls=each, environment=needed) for each in offers), general]


def likeliest_setup(finding: Finding, judge: Judge) -> Setup:
    """For a script that cannot be confirmed. Of a rewriter's scripts, only the last checks everything."""
    return offered_setups(finding, judge)[-1 if judge.backend.rewriter else 0]


def choose_repro(finding: Finding, judge: Judge, anew: bool = True) -> bool:
    """Give the finding the shortest script that shows its failure, and say whether there is one.

    Unless it is to start `anew`, the script may run in a fork of the compiler's process.
    """
    return _chosen_complaint(finding, judge, anew or _needs_own_process(finding)) is not None


def _needs_own_process(finding: Finding) -> bool:
    """Forks share their addresses and the old contents of their memory, on which these failures may hang."""
    return finding.failure.kind in ("crash", "timeout") or not finding.notes.keys().isdisjoint(
        (RATE, "memory")
    )


def _without_earlier_sets(finding: Finding, setups: list[Setup]) -> list[Setup]:
    """A compiler that reads ONNX seldom keeps anything from one run for the next."""
    return [
        replace(each, calls=replace(each.calls, skips_earlier_sets=True))
        for each in setups
        if each.calls and finding.failure.input_set and not each.source
    ]


def _chosen_complaint(finding: Finding, judge: Judge, anew: bool) -> str | None:
    setups = offered_setups(finding, judge)
    for setup in [*_without_earlier_sets(finding, setups), *setups]:
        offered = replace(finding, setup=setup)
        output = _failing_output(offered, judge, anew)
        if output is not None and (not setup.calls or _is_its_failure(offered, output, judge, anew)):
            finding.setup = setup
            return _assertion(output)
    finding.setup = likeliest_setup(finding, judge)
    return None


def _is_its_failure(finding: Finding, output: str, judge: Judge, anew: bool) -> bool:
    """A script with fewer settings than the runner may fail for a reason of its own."""
    failure, calls = finding.failure, finding.setup.calls
    assert calls
    if failure.lacks_a_tensor:
        return bool(re.search("None|AssertionError|has no attribute 'numpy'", output))
    if failure.kind == "error":
        words = re.findall(r"[A-Za-z]{3,}", gist(failure.message))
        return 2 * sum(each in output for each in words) >= len(words)
    if failure.is_wrong_result and "AssertionError" not in output:
        return False
    control = replace(finding.setup, calls=replace(calls, compile=calls.control))
    return not calls.control or _failing_output(replace(finding, setup=control), judge, anew) is None


def _with_filled_memory(finding: Finding, effect: str) -> Finding:
    return replace(finding, notes={**finding.notes, "memory": _UNWRITTEN.format(effect)})


def _is_steady_in_forks(finding: Finding, judge: Judge) -> bool:
    """Whether a script fails in a fork, whatever its memory holds. A new process is far slower."""
    if not judge.session.forks or _needs_own_process(finding):
        return False
    complaint = _chosen_complaint(finding, judge, anew=False)
    if complaint is None or not (_CAN_FILL and finding.failure.kind == "value"):
        return complaint is not None
    return repro_complaint(_with_filled_memory(finding, ""), judge, anew=False) == complaint


def confirm(finding: Finding, judge: Judge) -> None:
    """Choose the finding's script and run it. If the fuzzing run ends before that, a note says so."""
    finding.notes = {
        topic: note for topic, note in finding.notes.items() if topic not in ("memory", "script")
    }
    try:
        _confirm(finding, judge)
    except Stopped:
        if not finding.setup.calls:
            finding.setup = likeliest_setup(finding, judge)
            finding.notes["script"] = _UNTRIED
        raise


def _confirm(finding: Finding, judge: Judge) -> None:
    """Wrong values are tried with filled memory too: old contents that are wrong now may be right later."""
    if _is_steady_in_forks(finding, judge):
        finding.flaky = False
        return
    complaint = _chosen_complaint(finding, judge, anew=True)
    finding.flaky = complaint is None
    if not (_CAN_FILL and (finding.flaky or finding.failure.kind == "value")):
        return
    effect = "fails only with" if finding.flaky else "gives other wrong values without"
    filling = _with_filled_memory(finding, effect)
    # Several times, since a bug that depends on the process's addresses may show in one run by chance.
    if all(repro_complaint(filling, judge) not in (None, complaint) for _ in range(3)):
        finding.notes = filling.notes
        if not finding.setup.calls and choose_repro(filling, judge):  # a short script may fail only now
            finding.setup = filling.setup


def repro_complaint(finding: Finding, judge: Judge, anew: bool = True) -> str | None:
    """None unless the script fails. Else the words of its assertion, if it got that far."""
    output = _failing_output(finding, judge, anew)
    return None if output is None else _assertion(output)


def _failing_output(finding: Finding, judge: Judge, anew: bool) -> str | None:
    target, files = judge.target, repro_files(finding, title(finding))
    anew = anew and not judge.backend.front_end.is_torch  # starting PyTorch would cost as much as minimizing
    if not anew and judge.session.forks and finding.failure.kind != "timeout":
        failure = judge.session.script_failure("repro.py", files, _REPRO_START)
        return f"{failure.log}\n{failure.message}" if failure else None
    process = Process([target.python, "repro.py"], target.environment, judge.session.stop, files)
    try:
        status = process.finish(_REPRO_START + judge.session.timeout)
        failed = status < 0 if "died with signal" in finding.failure.message else status != 0
        return process.log() if failed else None
    except TimedOut:
        return ""
    finally:
        process.close()


def _assertion(output: str) -> str:
    return output.partition("AssertionError:")[2]
