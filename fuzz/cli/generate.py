"""`fuzz generate`."""

from typing import Annotated

from typer import Option

from corpus.errors import UserError
from corpus.files import case_files, write_folder, writing
from fuzz.cli import flags
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import MAX_NODES
from reports.wording import counted


def generate(
    cases: Annotated[int, Option(min=1, help="How many to write.")] = 100,
    seed: flags.Seed = None,
    out: flags.Out = flags.OUT,
    ops: flags.Ops = None,
    exclude_ops: flags.ExcludeOps = None,
    dtypes: flags.Dtypes = None,
    opset: flags.Opset = None,
    max_nodes: flags.MaxNodes = MAX_NODES,
    jobs: Annotated[
        int | None, Option(min=1, help="Accepted as for run. The cases never depend on it.")
    ] = None,
) -> None:
    """Write cases, one folder each, without running a compiler."""
    seed = flags.seed_or_random(seed)
    generator = CaseGenerator(flags.options(ops, exclude_ops, dtypes, opset, max_nodes), seed)
    folders = [out / f"case-{seed}-{index:06}" for index in range(cases)]
    if taken := next((folder for folder in folders if folder.exists()), None):
        raise UserError(f"{taken} exists already; choose another --out or --seed")
    with writing(out):
        for index, folder in enumerate(folders):
            write_folder(folder, case_files(generator[index].case), scratch=out)
    print(f"Wrote {counted(cases, 'case')} with seed {seed} to {out}")
