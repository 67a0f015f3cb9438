"""Live beside a project that has a `backends`, `corpus`, `oracles` or `reports` of its own.

Our packages have those names too, and Python finds only the first of each. Importing this module, before any
of them, makes ours reachable.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules

_ROOT = Path(__file__).parents[1]
_WAY_ROUND = (
    "Rename it, or keep its folder off sys.path, as `pytest --import-mode=importlib` and `python -P` do. "
    "The fuzz command is not affected."
)


def _share(name: str, origin: str) -> None:
    """Add our modules to their package. Ours has nothing in its `__init__.py`, so none of it is lost."""
    clash = f"fuzz has a package named {name!r}, which {origin} hides"
    try:
        theirs = import_module(name)
    except ImportError as error:
        raise ImportError(f"{clash}, and importing that fails: {error}. {_WAY_ROUND}") from error
    folders, ours = list(getattr(theirs, "__path__", ())), str(_ROOT / name)
    taken = {*vars(theirs), *(each.name for each in iter_modules(folders))}
    if both := sorted(taken.intersection(each.name for each in iter_modules([ours]))):
        raise ImportError(f"{clash}, and both have {name}.{both[0]}. {_WAY_ROUND}")
    theirs.__path__ = [*folders, ours]


for _name in ("corpus", "oracles", "backends", "reports"):
    _spec = find_spec(_name)
    if _spec and _spec.origin and Path(_spec.origin).parent.resolve() != (_ROOT / _name).resolve():
        if Path(sys.argv[0]).name == "fuzz":  # the command needs none of the project's code
            sys.path.insert(0, str(_ROOT))
        else:
            _share(_name, _spec.origin)
