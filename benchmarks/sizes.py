"""The share of a default run's time that large cases take on a backend, without minimizing."""

import argparse
import time
from collections import Counter

from backends.host.targets import resolve
from fuzz.judging.judge import Judge
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import Options


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend")
    parser.add_argument("--cases", type=int, default=2000)
    arguments = parser.parse_args()
    target, seconds, cases = resolve(arguments.backend), dict.fromkeys((False, True), 0.0), Counter[bool]()
    source = CaseGenerator(Options.checked().on(target.backend), seed=0)
    with Judge.open(target, timeout=20) as judge:
        judge.session.start()
        for index in range(arguments.cases):
            began, trace = time.monotonic(), source[index]
            verdict = judge(trace, judge.configs_for(trace))
            if not verdict.failure or verdict.failure.kind not in ("crash", "timeout"):
                seconds[source.is_large(index)] += time.monotonic() - began
                cases[source.is_large(index)] += 1
    small, large = (1000 * seconds[each] / cases[each] for each in (False, True))
    print(f"a small case takes {small:.0f} ms, and a large one {large:.0f} ms")
    print(f"large cases take {seconds[True] / sum(seconds.values()):.0%} of the time")


if __name__ == "__main__":
    main()
