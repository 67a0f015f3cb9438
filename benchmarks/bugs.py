"""Keep a finding in `corpus/bugs` as text, or write the README.md of that folder from what is kept there."""

import argparse
import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import cast

import onnx

from backends.host.targets import resolve
from corpus.case import Case
from corpus.failure import Failure
from corpus.files import BUGS, PROGRAM, read_case, read_json, to_json
from corpus.finding import SEVERITIES, Finding, Setup
from corpus.proto import to_model
from fuzz.findings.investigation import investigate
from fuzz.findings.severity import rate
from fuzz.grouping.bugs import Bug
from fuzz.judging.judge import Judge
from fuzz.store.saved import case_folders, load, load_finding, refiled

PAGE = BUGS / "README.md"
TIMEOUT = 20
_FIRST_TABLE = "\n| compiler |"


def _inputs(case: Case) -> dict[str, object]:
    first, *more = (
        {
            name: {"dtype": each.dtype.name, "shape": each.shape, "data": each.ravel().tolist()}
            for name, each in feed.items()
        }
        for feed in case.inputs
    )
    return {"inputs": first, "more_inputs": more}


def _text(model: onnx.ModelProto) -> str:
    """ONNX's printer leaves out the data of low-bit constants. Its parser takes them as a list of bytes."""
    text = onnx.printer.to_text(model)
    for each in model.graph.initializer:
        text = text.replace(
            f" {each.name} = ...", f" {each.name} = {{{','.join(map(str, each.raw_data))}}}", 1
        )
    return f"{text}\n"


def keep(folder: Path, summary: str, upstream: str = "") -> None:
    """The minimal form is kept, with the severity of the worst."""
    worst = load_finding(folder)
    finding = replace(worst.identity, id=worst.id, severity=worst.severity)
    bug = {key: getattr(Bug.of(finding), key) for key in ("signature", "blame", "stage", "place", "cause")}
    facts = {
        "version": finding.setup.version,
        "summary": summary,
        "severity": finding.severity,
        "upstream": upstream,
        "bug": {"id": finding.id, **bug, "pattern": finding.pattern.to_dict()},
        **({"kind": finding.failure.kind} if finding.is_program else _inputs(finding.case)),
    }
    place = BUGS / finding.pattern.backend / finding.id
    place.mkdir(parents=True, exist_ok=True)
    _write_facts(place / "case.json", facts)
    if finding.is_program:
        (place / PROGRAM).write_text(finding.case.source)
        return
    (place / "model.onnxtxt").write_text(_text(finding.case.model))
    if to_model(read_case(place)[0]) != finding.case.model:
        print(f"{place}: the text is not quite the model, so see that `fuzz replay` still fails it")


def mark_fixed(run: Path) -> None:
    """Note the release in each bug that this replay found fixed."""
    for each in read_json(run / "report.json")["fixed"]:
        path = BUGS / each["backend"] / each["id"] / "case.json"
        _write_facts(path, {**read_json(path), "fixed_in": each["version"]})


def note_severities(backend: str) -> None:
    """Rate each kept bug that still fails. On a slow compiler, its worst form is not sought."""
    with Judge.open(resolve(backend), TIMEOUT) as judge:
        for saved in map(load, case_folders([BUGS / backend])):
            path, finding = saved.folder / "case.json", None
            assert saved.stated
            if saved.program:  # its kind of failure is kept, and that is all that the rating needs
                failure, pattern = Failure(read_json(path)["kind"], "run", ""), saved.stated.bug.pattern
                finding = Finding(
                    "", pattern, saved.program, {}, failure, 0, cast(Setup, None), {}, minimized=True
                )
            elif saved.trace and (verdict := judge(saved.trace)).status == "failed":
                finding = refiled(saved.stated, judge, saved.trace, verdict)
                if finding and not judge.backend.slow:
                    investigate(finding, judge)
            if finding:
                rate(finding)
                _write_facts(path, {**read_json(path), "severity": finding.severity})
            else:
                print(f"{saved.folder.name} does not fail as it did", flush=True)


def _write_facts(path: Path, facts: Mapping[str, object]) -> None:
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in json.loads(to_json(facts)).items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_page() -> None:
    """The text above the first table is written by hand, and stays."""
    kept = defaultdict(list)
    for path in sorted(BUGS.glob("*/*/case.json")):
        kept[path.parents[1].name].append(read_json(path))
    headings = [*SEVERITIES, "not rated", "fixed since", "reported upstream by others"]
    lines = [f"{_FIRST_TABLE} version | bugs | {' | '.join(headings)} |", f"|---|---|{'--:|' * 7}"]
    for name, bugs in [*kept.items(), ("all", list(chain(*kept.values())))]:
        counts = [sum(each.get("severity") == level for each in bugs) for level in (*SEVERITIES, None)]
        counts += [sum(bool(each.get(key)) for each in bugs) for key in ("fixed_in", "upstream")]
        versions = ", ".join(sorted({each["version"] for each in bugs}))
        first = "all |" if name == "all" else f"[{name}](#{name}) | {versions}"
        lines.append(f"| {first} | {len(bugs)} | {' | '.join(map(str, counts))} |")
    for name, bugs in kept.items():
        lines += [f"\n## {name}\n", "| severity | case | what goes wrong | upstream |", "|---|---|---|---|"]
        for each in sorted(bugs, key=lambda each: (*SEVERITIES, None).index(each.get("severity"))):
            id, url = each["bug"]["id"], each["upstream"]
            link = url and f"[{url.rpartition('/')[2]}]({url})"
            case = f"[{id.removeprefix(f'{name}-')}]({name}/{id})"
            fixed = f" (passes on {each['fixed_in']})" if "fixed_in" in each else ""
            lines.append(f"| {each.get('severity', '')} | {case} | {each['summary']}{fixed} | {link} |")
    PAGE.write_text(PAGE.read_text().partition(_FIRST_TABLE)[0] + "\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("finding", type=Path, nargs="?", help="its folder")
    parser.add_argument("summary", nargs="?", help="one line that says what goes wrong")
    parser.add_argument("--upstream", default="", metavar="URL")
    parser.add_argument("--fixed", type=Path, metavar="RUN", help="a replay of kept bugs on a newer release")
    parser.add_argument("--rate", nargs="+", default=(), metavar="BACKEND", help="note its bugs' severities")
    arguments = parser.parse_args()
    for backend in arguments.rate:
        note_severities(backend)
    if arguments.fixed:
        mark_fixed(arguments.fixed)
    if arguments.finding and not arguments.summary:
        parser.error("a finding needs a summary")
    if arguments.finding:
        keep(arguments.finding, arguments.summary, arguments.upstream)
    write_page()


if __name__ == "__main__":
    main()
