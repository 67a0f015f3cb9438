"""How fast programs are generated, screened and compiled on one core, and which operators they reach."""

import argparse
import json
from collections import Counter

from clock import cpu_seconds

from backends.host.targets import resolve
from fuzz.judging.program_judge import ProgramJudge
from fuzz.strategies.program_generator import ProgramGenerator, ProgramOptions


def speed(judge: ProgramJudge, generator: ProgramGenerator, count: int) -> None:
    """Each program takes the way that it would in a run. Minimizing is left out."""
    seconds, programs, statements = Counter[str](), Counter[str](), Counter[str]()
    for index in range(count):
        began = cpu_seconds()
        drawn = generator[index]
        way = ("screened", "dry run", "compiled")[drawn.depth]
        judge(drawn.program, drawn.config, judge.shortcut(drawn.depth))
        seconds[way] += cpu_seconds() - began  # type: ignore[assignment]
        programs[way] += 1
        statements[way] += len(drawn.program.statements)
    for way, number in programs.items():
        print(
            f"{way}: {number} programs of {statements[way] / number:.1f} statements, "
            f"{number / seconds[way]:.2f} a CPU second, {seconds[way] / seconds.total():.0%} of the time"
        )


def reach(judge: ProgramJudge, generator: ProgramGenerator, count: int) -> None:
    catalog = {name.rpartition(".")[2] for name in json.loads(judge.session.catalog.read_bytes())}
    met = {op for index in range(count) for op in generator[index].operators}
    reached = {op for op in catalog if {op, f"{op}_"} & met}
    print(f"{len(met)} operators in {count} programs, with {len(reached)} of the database's {len(catalog)}")
    print("not reached:", *sorted(catalog - reached))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=120)
    parser.add_argument("--reach", action="store_true", help="only generate, and count the operators")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with ProgramJudge(resolve("torch-compile"), 120) as judge:
        judge.session.start()
        generator = ProgramGenerator(judge.session, ProgramOptions(), arguments.seed)
        (reach if arguments.reach else speed)(judge, generator, arguments.programs)


if __name__ == "__main__":
    main()
