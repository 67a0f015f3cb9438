"""`fuzz generate`."""

from collections.abc import Generator
from contextlib import closing
from itertools import count
from typing import Annotated

from typer import Option

from backends.host.targets import parse
from corpus.case import Case
from corpus.errors import UserError
from corpus.files import case_files, write_folder, writing
from corpus.program import ONNX, Program
from fuzz.cli import flags
from fuzz.cli.languages import Selection
from fuzz.programs.session import ProgramSession
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.program_generator import ProgramGenerator
from reports.wording import counted


def generate(
    cases: Annotated[int, Option(min=1, help="How many to write.")] = 100,
    seed: flags.Seed = None,
    out: flags.Out = flags.OUT,
    language: Annotated[
        str, Option(metavar="onnx|pytorch", help="Graphs, or programs for --backend.")
    ] = ONNX,
    backend: Annotated[
        str | None,
        Option(
            metavar="SPEC",
            help="Make the cases that this backend would get. [default for programs: torch-compile]",
        ),
    ] = None,
    ops: flags.Ops = None,
    exclude_ops: flags.ExcludeOps = None,
    dtypes: flags.Dtypes = None,
    opset: flags.Opset = None,
    max_nodes: flags.MaxNodes = None,
    sizes: flags.Sizes = None,
    jobs: Annotated[
        int | None, Option(min=1, help="Accepted as for run. The cases never depend on it.")
    ] = None,
) -> None:
    """Write cases, one folder each, without running a compiler."""
    seed = flags.seed_or_random(seed)
    chosen = Selection([language], ops, exclude_ops, dtypes, opset, max_nodes, sizes)
    folders = [out / f"case-{seed}-{index:06}" for index in range(cases)]
    if taken := next((folder for folder in folders if folder.exists()), None):
        raise UserError(f"{taken} exists already; choose another --out or --seed")
    with closing(_cases(chosen, backend, seed)) as made:
        for folder, case in zip(folders, made):
            with writing(out):
                write_folder(folder, case_files(case), scratch=out)
    print(f"Wrote {counted(cases, 'case')} with seed {seed} to {out}")


def _cases(chosen: Selection, backend: str | None, seed: int) -> Generator[Case | Program, None, None]:
    asked = chosen.asked()
    if len(asked) > 1:
        raise UserError("fuzz generate takes one --language")
    if asked == {ONNX}:
        options = chosen.graph_options(asked)
        graphs = CaseGenerator(options.on(parse(backend)[0]) if backend else options, seed)
        yield from (graphs[index].case for index in count())
    target = flags.target(backend or "torch-compile")
    with ProgramSession(target, flags.seconds(flags.TIMEOUT, "--timeout")) as session:
        programs = ProgramGenerator(session, chosen.program_options([target]), seed)
        yield from (programs[index].program for index in count())
