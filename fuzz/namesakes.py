"""Live beside a project that has a `backends`, `corpus`, `oracles` or `reports` of its own.

Our packages have those names too, and Python finds only the first of each. Ours have nothing in their
`__init__.py`, so their modules can be found as further modules of the project's packages.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules

_ROOT = Path(__file__).parents[1]
_PACKAGES = ("corpus", "oracles", "backends", "reports")
_WAY_ROUND = (
    "Rename it, or keep its folder off sys.path, as `pytest --import-mode=importlib` and `python -P` do. "
    "The fuzz command is not affected."
)


class _OurModules:
    """The last of Python's finders, which is asked for the modules that the project's packages lack."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package = name.rpartition(".")[0]
        return PathFinder.find_spec(name, [str(_ROOT / package)]) if package in _PACKAGES else None


def make_reachable() -> None:
    """Call this before any of our other packages is imported."""
    origins = {name: spec.origin for name in _PACKAGES if (spec := find_spec(name)) and spec.origin}
    hidden = {
        name: origin for name, origin in origins.items() if not Path(origin).parent.samefile(_ROOT / name)
    }
    if hidden and Path(sys.argv[0]).name == "fuzz":  # the command needs none of the project's code
        sys.path.insert(0, str(_ROOT))
    elif hidden:
        sys.meta_path.append(_OurModules())
        for name, origin in hidden.items():
            _share(name, origin)


def _share(name: str, origin: str) -> None:
    clash = f"fuzz has a package named {name!r}, which {origin} hides"
    try:
        theirs = import_module(name)
    except ImportError as error:
        raise ImportError(f"{clash}, and importing that fails: {error}. {_WAY_ROUND}") from error
    folders = vars(theirs).setdefault("__path__", [])  # a plain module thus becomes a package
    taken = {key for key in vars(theirs) if f"{name}.{key}" not in sys.modules}
    taken.update(each.name for each in iter_modules(folders))
    if both := sorted(taken.intersection(each.name for each in iter_modules([str(_ROOT / name)]))):
        raise ImportError(f"{clash}, and both have {name}.{both[0]}. {_WAY_ROUND}")
