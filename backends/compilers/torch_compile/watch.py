"""Note which of Inductor's FX passes and patterns change a graph, and leave out any of them by name."""

import re
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

from torch._inductor import pattern_matcher
from torch.fx.passes.graph_transform_observer import GraphTransformObserver


def _name(entry: Any) -> str:
    """One pattern is often registered for several types and modes, which go into its name."""
    name = getattr(entry, "pattern_name", None) or getattr(
        getattr(entry, "handler", entry.extra_check), "__name__", ""
    )
    return re.sub(r"(_(half|bs1|mask_fp32|training|inference))+$", "", name).strip("_") or "unnamed_pattern"


def _wiring(module: Any) -> list[Any]:
    return [(node, node.target, node.all_input_nodes) for node in module.graph.nodes]


def _registered(holder: Any) -> Iterator[Any]:
    if isinstance(holder, pattern_matcher.PatternMatcherPass):
        yield from (entry for entries in holder.patterns.values() for entry in entries)
    elif type(holder) in (list, dict):
        for each in holder.values() if isinstance(holder, dict) else holder:
            yield from _registered(each) if isinstance(each, pattern_matcher.PatternMatcherPass) else ()


def _patterns() -> set[str]:
    """Inductor registers most of them during its first compile."""
    modules = [each for name, each in sys.modules.items() if name.startswith("torch._inductor.fx_passes.")]
    entries = {id(e): e for each in modules for holder in vars(each).values() for e in _registered(holder)}
    return set(map(_name, entries.values()))


@contextmanager
def watching(off: Collection[str] = ()) -> Iterator[dict[str, bool]]:
    changed = dict.fromkeys(sorted(_patterns()), False)

    def pattern(apply: Callable) -> Callable:
        def watched(entry: Any, *arguments: Any) -> None:
            if _name(entry) not in off:
                changed[_name(entry)] = True
                apply(entry, *arguments)

        return watched

    def whole(apply: Callable) -> Callable:
        def watched(observer: Any, function: Callable) -> Any:
            name = observer.passname
            if name in off:
                return None
            before, result = _wiring(observer.gm), apply(observer, function)
            if not re.match(r"pass_pattern|pattern_matcher", name):  # those only run the patterns
                changed[name] = changed.get(name) or _wiring(observer.gm) != before
            return result

        return watched

    places = [(each, "apply", pattern) for each in pattern_matcher.PatternEntry.__subclasses__()]
    places += [(GraphTransformObserver, name, whole) for name in ("apply_gm_pass", "apply_graph_pass")]
    with ExitStack() as stack:
        for owner, name, wrap in places:
            stack.enter_context(mock.patch.object(owner, name, wrap(getattr(owner, name))))
        yield changed
