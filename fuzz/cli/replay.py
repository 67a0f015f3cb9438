"""`fuzz replay`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from corpus.files import BUNDLED
from corpus.report import Fixed, Tally
from fuzz.cli import flags
from fuzz.cli.reporting import beside_run, reporting
from fuzz.findings.doubts import keep_doubt
from fuzz.findings.investigation import investigate, minimized
from fuzz.judging.judge import Judge
from fuzz.store.ledger import Ledger
from fuzz.store.saved import Saved, case_folders, load, passes, reading_of, refiled
from reports.terminal import Terminal
from reports.wording import gist

_STYLES = {"failed": "red", "fixed": "green"}


def replay(
    paths: Annotated[
        list[Path] | None, Argument(help="Cases, findings or run folders. [default: the bundled corpus]")
    ] = None,
    backend: flags.Backends = None,
    timeout: flags.Timeout = flags.TIMEOUT,
    out: flags.Out = flags.OUT,
    config: flags.ConfigFile = None,
) -> None:
    """Run saved cases again: which still fail, and which are fixed.

    Without --backend, a finding runs on the backend that it was found on, as installed today.
    """
    cases = [load(folder) for folder in case_folders(paths or [BUNDLED])]
    limit = flags.seconds(timeout, "--timeout")
    targets = flags.targets(backend or sorted({_home(saved) for saved in cases}), config)
    published = config.published if config else ()
    with reporting("replay", beside_run(out, "replay"), published) as (ledger, terminal):
        for target in targets:
            with Judge.open(target, limit) as judge:
                judge.session.start()
                ledger.report.backends[target.label] = Tally(judge.session.version)
                terminal.started(target.label, judge.session.version)
                for saved in cases:
                    if backend or _home(saved) == target.backend.name:
                        with reading_of(saved.finding):
                            _replay(saved, judge, ledger, terminal)


def _home(saved: Saved) -> str:
    return saved.stated.bug.pattern.backend if saved.stated else "onnxruntime"


def _replay(saved: Saved, judge: Judge, ledger: Ledger, terminal: Terminal) -> None:
    label = judge.target.label
    verdict = judge(saved.trace) if saved.trace else None
    status: str = verdict.status if verdict else "undecided"
    ledger.report.backends[label].count(status)
    if saved.trace and verdict and status == "failed":
        earlier = saved.stated and refiled(saved.stated, judge, saved.trace, verdict)
        finding = earlier or minimized(judge, saved.trace, verdict)
        investigate(finding, judge)
        if saved.finding and (earlier or saved.finding.ordinary):
            keep_doubt(saved.finding, finding)
        ledger.add(finding, label)
        ledger.count(finding.id, label)
    elif verdict and saved.finding and _home(saved) == judge.backend.name and passes(saved.finding, verdict):
        ledger.report.fixed.append(Fixed(saved.finding.id, _home(saved), judge.session.version, label=label))
        status = "fixed"
    detail = gist(verdict.failure.message) if verdict and verdict.failure else saved.reason
    line = f"  {status:12}{saved.folder.name}"
    terminal.say(f"{line}: {detail}" if detail else line, _STYLES.get(status, ""))
