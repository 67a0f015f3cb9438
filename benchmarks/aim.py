"""Ways to aim the generator, by the distinct bugs that each meets in the same CPU time. Linux only.

The findings of an earlier, longer run are known from the start, so that minimizing does not fill the time.
A bug counts when a case fails and is put down to it, whether it was known or not.
"""

import argparse
import statistics
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import count
from pathlib import Path
from unittest.mock import patch
from zlib import crc32

import numpy as np
from clock import cpu_seconds

from backends.targets import resolve
from corpus.finding import Finding
from fuzz.bugs import Bug
from fuzz.campaign.hunter import Hunter
from fuzz.cut import Draft
from fuzz.judge import Judge
from fuzz.runs import read_run
from fuzz.strategies import graphs
from fuzz.strategies.contents import STYLES, contents
from fuzz.strategies.dynamic import parameters
from fuzz.strategies.options import Options
from fuzz.strategies.source import Source
from oracles.evaluate import Trace

SIBLINGS = 16  # cases for each bug
Cases = Callable[[int, list[Bug]], Iterator[Trace]]


def plain(seed: int, met: list[Bug]) -> Iterator[Trace]:
    return map(Source(Options.checked(), seed).__getitem__, count())


def more_inputs(seed: int, met: list[Bug]) -> Iterator[Trace]:
    """A second input set for each compiled model, with its floats in another style."""
    rng = np.random.default_rng(seed)
    for case in plain(seed, met):
        feeds, fixed, style = case.case.inputs, parameters(case.graph), STYLES[rng.integers(len(STYLES))]
        other = {
            name: contents(rng, each.dtype, each.shape, style)
            for name, each in feeds[0].items()
            if each.dtype.kind == "f" and name not in fixed
        }
        yield (other and Draft(case.graph, [*feeds, {**feeds[0], **other}]).traced()) or case


def siblings(seed: int, met: list[Bug]) -> Iterator[Trace]:
    """After each bug, a few cases of its operators alone, seeded by its ID."""
    searched = 0
    for case in plain(seed, met):
        yield case
        for bug in met[searched:]:
            searched += 1
            near = Source(Options.checked(bug.pattern.ops), crc32(bug.id.encode()))
            yield from (near[index] for index in range(SIBLINGS))


def variants() -> dict[str, tuple[Cases, AbstractContextManager]]:
    even = {name: each._replace(weight=1) for name, each in graphs.STRATEGIES.items()}
    return {
        "as it is": (plain, nullcontext()),
        "even operators": (plain, patch.dict(graphs.STRATEGIES, even)),
        "even types": (plain, patch("fuzz.strategies.builder.FLOAT32_WEIGHT", 0)),
        "more patterns": (plain, patch.object(graphs, "PATTERN_ODDS", (1 + 2 * graphs.PATTERN_ODDS) / 3)),
        "more inputs": (more_inputs, nullcontext()),
        "siblings": (siblings, nullcontext()),
    }


def bugs_met(judge: Judge, known: list[Finding], cases: Cases, seed: int, seconds: float) -> int:
    graphs._menu.cache_clear()
    hunter, bugs = Hunter(judge, (), None, lambda: False, pack=False), {f.id: Bug.of(f) for f in known}
    for bug in bugs.values():
        hunter.triage.learn(bug)
    met: list[Bug] = []
    end = cpu_seconds() + seconds
    with (
        patch("fuzz.campaign.triage.investigate"),
        patch.object(hunter.triage, "_sampled", lambda *_, **__: 0),
    ):
        for index, case in enumerate(cases(seed, met)):
            found = [each.finding for each in hunter.hunt([case]) if not each.finding.gap]
            bugs |= {each.id: Bug.of(each) for each in found}
            met += [bugs[id] for _, id in hunter.done.hits if id in bugs and bugs[id] not in met]
            hunter.done.hits.clear()
            if index % 32 == 0 and cpu_seconds() > end:
                break
    return len(met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the folder of an earlier run on the same backend")
    parser.add_argument("--backend", default="onnxruntime==1.20.1")
    parser.add_argument("--seconds", type=float, default=40)
    parser.add_argument("--seeds", type=int, default=2)
    arguments = parser.parse_args()
    _, known = read_run(arguments.run)
    with Judge.open(resolve(arguments.backend), 20) as judge:
        judge.session.start()
        for name, (cases, setting) in variants().items():
            with setting:
                counts = [bugs_met(judge, known, cases, s, arguments.seconds) for s in range(arguments.seeds)]
            print(f"{name:16}{statistics.mean(counts):6.1f}  {counts}", flush=True)


if __name__ == "__main__":
    main()
