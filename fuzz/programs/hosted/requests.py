"""The functions that the fuzzer calls in the child process. Each takes and returns JSON values."""

import gc
import json
import random
import shutil
import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..lineage import Lineage
from ..outline import Outline
from . import describing, tracing
from .examples import Example, example, load
from .judging import Reply, Trial
from .undefined import Undefined

warnings.simplefilter("ignore")
gc.set_threshold(100_000)  # tracing makes many short-lived objects
_trials: list[Trial] = []


def version() -> Reply:
    return {"torch": str(torch.__version__)}


def catalog() -> Reply:
    from .catalog import catalog

    return {"catalog": catalog()}


@cache
def _catalog(path: str) -> Any:
    return json.loads(Path(path).read_bytes())


def generate(limits: Mapping[str, Any], catalog: str, data: str = "", lineage: Sequence[Any] = ()) -> Reply:
    from .generator import themes

    torch.set_num_threads(1)
    torch.set_default_device(None)
    rng = Lineage(*lineage) if lineage else random.Random(bytes.fromhex(data))
    return themes.generate(rng, themes.Limits(**limits), _catalog(catalog))


def describe(source: str) -> Reply:
    outline = Outline.parse(source)
    assert outline
    return dict(describing.describe(outline))


def _example(source: str, path: str = "", folder: str = "") -> Example:
    return example(load(source, path, folder), path, folder)


def prepare(program: Mapping[str, str], how: Mapping[str, Any], nodes: int = 0) -> Reply:
    """Run the program in eager mode. As a request of its own, a crash here is not the compiler's."""
    _trials.clear()
    torch.set_num_threads(how["threads"])
    torch.set_default_device(None if how["device"] == "cpu" else how["device"])
    given = _example(**program)
    try:
        _trials.append(Trial(program["source"], tracing.truncated(given, nodes) if nodes else given, how))
    except Undefined as error:
        return {"open": str(error)}
    return {"driver": _trials[0].driver(len(given.calls) - 1)}


def run() -> Reply:
    return _trials[0].run()


def evaluated(arrays: Sequence[np.ndarray] = ()) -> Reply:
    return _trials[0].evaluated(arrays)


def dimensions(program: Mapping[str, str]) -> Reply:
    return {"dimensions": tracing.dimensions(_example(**program))}


def resizing(program: Mapping[str, str], sizes: Sequence[dict[str, int]]) -> Reply:
    given = _example(**program)
    return {"sizes": [tracing.resizing(given, each) for each in sizes]}


def steps(program: Mapping[str, str]) -> Reply:
    return {"steps": tracing.step_names(_example(**program))}


def flattened(program: Mapping[str, str], call: int) -> Reply:
    return {"source": tracing.flattened(_example(**program), call).source}


def forget_kernels() -> Reply:
    """Inductor's cache would grow for the whole run. Its precompiled headers stay."""
    for folder in Path().glob("torchinductor_*/??"):
        shutil.rmtree(folder, ignore_errors=True)
    return {}
