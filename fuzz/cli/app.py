"""The commands, each of which has a file of its own."""

import typer

from fuzz.cli import accept, backends, bisect, check, generate, passes, reduce, replay, report, run

app = typer.Typer(
    help="A differential fuzzer for ML compilers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_ON_MODELS = (check.check, reduce.reduce, bisect.bisect)
for _command in (
    run.run,
    replay.replay,
    *_ON_MODELS,
    accept.accept,
    report.report,
    generate.generate,
    passes.passes,
):
    app.command()(_command)
app.add_typer(backends.app, name="backends")
