"""PyTorch programs on `torch.compile`: its configurations, its stages, and what it refuses on purpose."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from backends.protocol import Programs, Stage

# These are switched off by name. Each of the others is an option, with the value that switches it off.
_NAMED_PASSES = ("remove_noop_ops", "reinplace_inplaceable_ops")
_FX_OPTIONS = dict.fromkeys(
    ("joint_graph_constant_folding", "split_cat_fx_passes", "reorder_for_locality", "pattern_matcher"), False
)
_CODE_OPTIONS = {
    **dict.fromkeys(
        ("inplace_padding", "layout_optimization", "inplace_buffers", "allow_buffer_reuse"), False
    ),
    **{"cpp.enable_loop_tail_vec": False, "cpp.simdlen": 1, "max_fusion_size": 0},
}
_SHORTCUTS = ("screen", "dry_run")
_SCREEN, _DRY_RUN = ({"backend": each} for each in _SHORTCUTS)
_REFUSALS = (
    r"^(Unsupported|UncapturedHigherOrderOpError|NotImplementedError|UserError)\b",
    r"aot_autograd\(\) does not yet handle|is not (yet |currently )?supported|does not (currently )?support",
    r"is (currently )?banned",
    r"Encountered aliased inputs that are mutated|might be (aliasing|modifying) the input",
    r"When merging two branches' output in torch\.cond|strides of the two branches",
)


def _source(
    dynamic: bool | None = None,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
    backend: str = "inductor",
    disabled: Sequence[str] = (),
    watch: Sequence[str] | None = None,
) -> str:
    if watch is not None:
        watcher = Path(__file__).with_name("watch.py").read_text("utf-8")
        plain = _source(dynamic, mode, options, backend, disabled)
        return f"{watcher}\nwatch = watching({list(watch)})\n{plain}"
    switches = {name: value for name, value in (_FX_OPTIONS | _CODE_OPTIONS).items() if name in disabled}
    named = ",".join(each for each in disabled if each in _NAMED_PASSES)
    options = {**(options or {}), **switches, **({"disabled_passes": named} if named else {})}
    if mode and (options or backend != "inductor"):  # `torch.compile` takes a mode or options, and not both
        options, mode = {**options, "max_autotune": mode.startswith("max-autotune")}, None
    arguments = {"dynamic": dynamic, "mode": mode, "options": options or None}
    if backend not in ("inductor", *_SHORTCUTS):
        arguments = {"dynamic": dynamic, "backend": backend}
    words = "".join(f", {key}={value!r}" for key, value in arguments.items() if value is not None)
    if backend in _SHORTCUTS:
        screen = Path(__file__).with_name("screen.py").read_text("utf-8")
        return f"{screen}\ncompiled = torch.compile(model, backend={backend}{words})"
    return f"compiled = torch.compile(model{words})"


PROGRAMS = Programs(
    source=_source,
    configs={
        "default": {},
        "dynamic": {"dynamic": True},
        "freezing": {"options": {"freezing": True}},
        "max-autotune": {"mode": "max-autotune"},
        "two-threads": {"threads": 2},
    },
    refusals="|".join(_REFUSALS),
    effects=True,
    stages=(
        Stage("Dynamo", {"backend": "eager"}),
        Stage("AOTAutograd", {"backend": "aot_eager"}),
        Stage("the decompositions", {"backend": "aot_eager_decomp_partition"}),
        Stage("Inductor's FX passes", _SCREEN, (*_NAMED_PASSES, *_FX_OPTIONS)),
        Stage("Inductor's lowering or code generation", {}, (*_CODE_OPTIONS, *_NAMED_PASSES, *_FX_OPTIONS)),
    ),
    screen=_SCREEN,
    dry_run=_DRY_RUN,
    watches=True,
)
