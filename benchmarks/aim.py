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
from typing import Any
from unittest.mock import patch
from zlib import crc32

import numpy as np
from clock import cpu_seconds

from backends.host.targets import resolve
from corpus.dtypes import is_float
from corpus.finding import Finding
from fuzz.campaign.hunter import Hunter
from fuzz.graphs.cut import Draft
from fuzz.graphs.queries import parameters
from fuzz.grouping.bugs import Bug
from fuzz.judging.judge import Judge
from fuzz.store.runs import read_run
from fuzz.strategies import graphs
from fuzz.strategies.contents import STYLES, contents
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import Options
from oracles.evaluate import Trace

SIBLINGS = 16  # cases for each bug
Cases = Callable[[int, list[Bug]], Iterator[Trace]]


def plain(seed: int, met: list[Bug]) -> Iterator[Trace]:
    return map(CaseGenerator(Options.checked(), seed).__getitem__, count())


def more_inputs(seed: int, met: list[Bug]) -> Iterator[Trace]:
    """A second input set for each compiled model, with its floats in another style."""
    rng = np.random.default_rng(seed)
    for case in plain(seed, met):
        feeds, fixed, style = case.case.inputs, parameters(case.graph), STYLES[rng.integers(len(STYLES))]
        other = {
            name: contents(rng, each.dtype, each.shape, style)
            for name, each in feeds[0].items()
            if is_float(each.dtype) and name not in fixed
        }
        yield (other and Draft(case.graph, [*feeds, {**feeds[0], **other}]).traced()) or case


def siblings(seed: int, met: list[Bug]) -> Iterator[Trace]:
    """After each bug, a few cases of its operators alone, seeded by its ID."""
    searched = 0
    for case in plain(seed, met):
        yield case
        for bug in met[searched:]:
            searched += 1
            near = CaseGenerator(Options.checked(bug.pattern.ops), crc32(bug.id.encode()))
            yield from (near[index] for index in range(SIBLINGS))


def variants() -> dict[str, tuple[Cases, AbstractContextManager]]:
    even = {name: each._replace(weight=1) for name, each in graphs.STRATEGIES.items()}
    return {
        "as it is": (plain, nullcontext()),
        "even operators": (plain, patch.dict(graphs.STRATEGIES, even)),
        "even types": (plain, patch("fuzz.strategies.builder.FLOAT32_WEIGHT", 0)),
        "more fusions": (plain, patch.object(graphs, "FUSION_ODDS", (1 + 2 * graphs.FUSION_ODDS) / 3)),
        "more inputs": (more_inputs, nullcontext()),
        "siblings": (siblings, nullcontext()),
    }


def bugs_met(judge: Judge, known: list[Finding], cases: Cases, seed: int, seconds: float) -> int:
    graphs._menu.cache_clear()
    events: list[Any] = []
    hunter, bugs = (
        Hunter(judge, (), None, lambda: False, False, events.append),
        {f.id: Bug.of(f) for f in known},
    )
    for id, bug in bugs.items():
        hunter.triage.learn(id, bug)
    met: list[Bug] = []
    end = cpu_seconds() + seconds
    with patch("fuzz.campaign.triage.investigate"):
        for index, case in enumerate(cases(seed, met)):
            hunter.hunt([case])
            bugs |= {each.finding.id: Bug.of(each.finding) for each in events if not each.finding.gap}
            events.clear()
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
