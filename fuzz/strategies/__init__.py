"""Hypothesis strategies for ONNX graphs and for PyTorch programs."""

import atexit
from collections.abc import Iterable

from hypothesis.strategies import SearchStrategy, binary

from backends.host.targets import parse, resolve
from corpus.case import Case
from corpus.program import Program
from fuzz.programs.session import ProgramSession
from fuzz.strategies.graphs import check_sizes, opsets, traces
from fuzz.strategies.options import MAX_NODES, Options, words
from fuzz.strategies.program_generator import BYTES, ProgramGenerator, ProgramOptions

__all__ = ["cases", "programs"]


def cases(
    *,
    ops: Iterable[str] | None = None,
    exclude_ops: Iterable[str] = (),
    dtypes: Iterable[str] | None = None,
    opset: int | None = None,
    max_nodes: int = MAX_NODES,
    sizes: Iterable[str] | None = None,
    backend: str | None = None,
) -> SearchStrategy[Case]:
    """Valid models with inputs and expected outputs. The arguments are the flags of `fuzz run`.

    Only with a `backend` do they have the further domains, types and sizes that it declares.
    """
    options = Options.checked(ops, exclude_ops, dtypes, opset, max_nodes, sizes)
    options = options.on(parse(backend)[0]) if backend else options
    opsets(options)
    check_sizes(options)
    return traces(options).map(lambda drawn: drawn.case)


def programs(
    *,
    backend: str = "torch-compile",
    ops: Iterable[str] | None = None,
    exclude_ops: Iterable[str] = (),
    dtypes: Iterable[str] | None = None,
    max_nodes: int = MAX_NODES,
) -> SearchStrategy[Program]:
    """Programs that eager mode runs, each with its `source`. They are made by the PyTorch of `backend`."""
    session = ProgramSession(resolve(backend), timeout=20)
    atexit.register(session.close)
    options = ProgramOptions.of(ops and words(ops), words(exclude_ops), dtypes and words(dtypes), max_nodes)
    options.check(session)
    drawn = binary(min_size=BYTES, max_size=BYTES).map(ProgramGenerator(session, options).draw)
    return drawn.map(lambda each: each and each.program).filter(bool)  # type: ignore[return-value]
