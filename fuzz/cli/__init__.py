"""The command line."""

import sys

from fuzz.cli.process import harden, own_failure


def main() -> None:
    """Python would exit with 1 on any exception, and that status is kept for bugs of compilers."""
    harden()
    try:
        _run()
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        print(f"error: {own_failure(error)}", file=sys.stderr)
        sys.exit(2)


def _run() -> None:
    """The imports are here because they take time and memory, so that they too can fail or be interrupted."""
    from typer import Exit

    from corpus.errors import UserError
    from fuzz.cli.app import app

    try:
        app()
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except SystemExit as ending:  # Typer itself answers some exceptions, such as EOFError, with status 1
        if ending.code == 1 and not isinstance(cause := ending.__context__, Exit):
            raise RuntimeError(repr(cause)) from ending
        raise
