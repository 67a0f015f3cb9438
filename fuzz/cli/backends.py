"""`fuzz backends`."""

from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import typer

from backends import registry
from backends.host import environments
from backends.host.session import Session
from backends.host.targets import parse, resolve, split
from corpus.errors import UserError

app = typer.Typer(rich_markup_mode=None)


def _row(name: str) -> tuple[str, str, str]:
    """A backend is ready if its compiler loads. Nothing is compiled, since that can take a minute."""
    try:
        with Session(resolve(name), timeout=60) as session:
            session.start(warm_up=False)
            return name, "ready", session.version
    except UserError as error:
        reason, _, remedy = str(error).partition("\nTo fix it: ")
        return name, "broken" if "cannot start" in reason else "missing", remedy or reason


@app.callback(invoke_without_command=True)
def backends(context: typer.Context) -> None:
    """List the backends: ready or not, their versions, and how to install them."""
    if context.invoked_subcommand is None:
        with ThreadPoolExecutor(4) as threads:
            for name, state, detail in threads.map(_row, registry.names()):
                print(f"{name:16}{state:9}{detail}")


@app.command()
def install(
    specs: Annotated[list[str], typer.Argument(metavar="NAME...", help="NAME or NAME==VERSION.")],
) -> None:
    """Install compilers, each into an environment of its own in your cache folder."""
    for spec, (backend, version, path) in [(spec, parse(spec)) for each in specs for spec in split(each)]:
        if backend.program or path:
            hint = f"build it as {backend.home} describes" if backend.program else "leave the @ off"
            raise UserError(f"{spec} cannot be installed from a registry: {hint}")
        folder = environments.install(backend, version)
        with Session(resolve(f"{backend.name}@{folder / 'bin' / 'python'}"), timeout=60) as session:
            session.start(warm_up=False)
            print(f"{backend.name} {session.version} is ready")
