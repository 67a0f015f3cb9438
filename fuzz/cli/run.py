"""`fuzz run`."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from typer import Context, Option

from fuzz.cli import flags
from fuzz.cli.launch import launch
from fuzz.cli.request import Request
from fuzz.store.runs import has_run


def run(
    context: Context,
    backend: flags.Backends = None,
    time: Annotated[
        str | None,
        Option(
            metavar="DURATION",
            callback=flags.duration,
            help="Such as 90s, 10m or 6h. [default: 60s, or none with --cases]",
        ),
    ] = None,
    cases: Annotated[int | None, Option(min=1, help="Stop after this many cases, over all shards.")] = None,
    seed: flags.Seed = None,
    jobs: Annotated[
        int | None, Option(min=1, max=1024, help="Parallel workers. [default: one for each core]")
    ] = None,
    timeout: flags.Timeout = flags.TIMEOUT,
    out: flags.Out = flags.OUT,
    config: flags.ConfigFile = None,
    language: flags.Language = None,
    ops: flags.Ops = None,
    exclude_ops: flags.ExcludeOps = None,
    dtypes: flags.Dtypes = None,
    opset: flags.Opset = None,
    max_nodes: flags.MaxNodes = None,
    sizes: flags.Sizes = None,
    via: Annotated[
        str | None, Option(metavar="SPEC", help="Pass each case through this rewriter first.")
    ] = None,
    known: flags.KnownBugs = None,
    baseline: Annotated[
        str | None, Option(metavar="SPEC", help="Only what this backend gets right counts as new.")
    ] = None,
    corpus: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Saved cases to replay first. Repeatable.")
    ] = None,
    shard: Annotated[str, Option(metavar="I/N", help="Take part I of N, counted from 1.")] = "1/1",
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the workers on this Ray cluster. 'local' starts one.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Carry on the run in --out, with its options.")] = False,
    pack: Annotated[bool, Option(help="Give slow compilers many cases in one model.")] = True,
    like: Annotated[
        list[Path] | None, Option(metavar="MODEL", help="Vary parts of this ONNX model. Repeatable.")
    ] = None,
    aim: Annotated[
        str | None, Option(metavar="PASS", help="Seek cases that this pass changes. fuzz passes lists them.")
    ] = None,
    command: flags.Command = None,
) -> None:
    """Fuzz compilers, and write a repro for each bug."""
    paths = {"config": config and config.path, "known": known}
    absolute: dict[str, Any] = {name: path and str(path.absolute()) for name, path in paths.items()}
    absolute["corpus"] = [str(each.absolute()) for each in corpus or ()]
    absolute["like"] = [str(each.absolute()) for each in like] if like else None
    given = {name: None if value == () else value for name, value in context.params.items()}
    request = msgspec.convert(given | absolute, Request)
    resumes = resume and has_run(out)
    if resumes:
        origins = {name: context.get_parameter_source(name) for name in context.params}
        explicit = {name for name, origin in origins.items() if origin and origin.name != "DEFAULT"}
        request = request.continuing(out, explicit)
    launch(request, config, out, resumes)
