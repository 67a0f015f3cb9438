"""Ask a compiler which of its passes change a case."""

import time
from collections.abc import Mapping
from contextlib import suppress

from backends.host.trivial import trivial_case
from backends.protocol import Settings, Unsupported
from fuzz.judging.judge import Judge, Verdict
from oracles.evaluate import Trace, make_trace

#: For each pass that ran, whether it changed the model. This is empty if the compiler cannot say.
Passes = Mapping[str, bool]
_SHARE = 0.05  # of a run's time


def passes_on(judge: Judge, trace: Trace | None = None, settings: Settings | None = None) -> Passes:
    """By default, on a lone Add, and in the last of the usual configurations."""
    if trace is None:
        case, _ = trivial_case(17)
        trace = make_trace(case.graph, case.inputs)
    settings = list(judge.target.usual_configs.values())[-1] if settings is None else settings
    with suppress(Unsupported):
        return judge.session.tool("fired", judge.encode(trace), trace.case.inputs, settings) or {}
    return {}


class Watcher:
    """Watches as many of a run's cases as a twentieth of its time allows, or `all` of them."""

    def __init__(self, judge: Judge, all: bool) -> None:
        target = judge.target
        self._judge, self._seen = judge, dict[Trace, Passes]()
        self._saves_a_run = judge.backend.differs_by_passes and target.configs == judge.backend.configs
        self._all, self._next = all, 0.0

    def forget(self) -> None:
        self._seen.clear()

    def __call__(self, trace: Trace) -> Passes:
        """Empty if it is not this case's turn."""
        if trace not in self._seen and (self._all or time.monotonic() >= self._next):
            began = time.monotonic()
            self._seen[trace] = passes_on(self._judge, trace)
            self._next = began + (time.monotonic() - began) / _SHARE
        return self._seen.get(trace, {})

    def verdict(self, trace: Trace) -> Verdict:
        """Where the passes can be watched in the run itself, a case that none changes needs one run less."""
        judge, configs = self._judge, self._judge.configs_for(trace)
        if not self._saves_a_run:
            return judge(trace, configs)
        config, settings = list(judge.target.usual_configs.items())[-1]
        outcome = judge.session.run_watched(judge.encode(trace), trace.case.inputs, settings)
        self._seen[trace], watched = outcome.passes, judge.read(outcome, trace.case, config)
        if watched.failure and watched.failure.kind in ("error", "timeout"):  # which watching may have caused
            return judge(trace, configs)
        is_unchanged = watched.status == "passed" and outcome.passes and not any(outcome.passes.values())
        first = judge(trace, configs[1:] if is_unchanged else configs, known={config: watched})
        if first.clean or (watched.status == "passed" and not is_unchanged):
            return first
        # A failure gets a plain run in every configuration. One that does not repeat must not be lost.
        again = judge(trace, configs)
        return first if first.status == "failed" != again.status else again
