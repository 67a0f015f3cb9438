"""What an adapter tells the fuzzer about a compiler."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from backends.support import Support
from corpus.calls import Calls, ReproRequest
from corpus.case import Case
from corpus.dtypes import LOW_BIT
from corpus.failure import Failure
from corpus.front_ends import FrontEnd, OnnxModel, PythonSource, TorchModule, Types

Settings = Mapping[str, Any]


class Unsupported(Exception):
    """Raised by an adapter's `translate` or screens for a case that the compiler cannot be held to."""


#: All that `Backend.types` can name.
FURTHER_TYPES = ("bfloat16", *map(str, LOW_BIT), "sequence")


class Stage(NamedTuple):
    """The first steps of a compiler. `settings` end it there, and `passes` may be switched off in it."""

    name: str
    settings: Settings
    passes: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Programs:
    """How a compiler takes PyTorch programs.

    `source` turns the settings of a configuration into Python statements. They run in the child process, and
    stand in every repro. They find `torch`, the module `model`, its `inputs` and its dynamic `shapes`, and
    define the function `compiled`. An exporter defines `onnx_model` too. The settings `device` and `threads`
    are applied for every compiler, and do not reach `source`.
    """

    source: Callable[..., str]
    configs: Mapping[str, Settings] = field(default_factory=lambda: {"default": {}})
    #: The compiler's words for what it refuses on purpose, besides those of its `Backend`.
    refusals: str = "(?!)"
    #: Whether it keeps writes to inputs, shared memory, strides and gradients. Otherwise it gets only what
    #: can be exported, and returns a flat list of outputs.
    effects: bool = False
    #: In order, with the whole compiler last. A finding names the first that fails.
    stages: Sequence[Stage] = ()
    #: Settings that leave out the slowest stage. Most programs go only that far, unless they fail.
    screen: Settings | None = None
    #: Settings that also write the code, but neither build nor run it. They show the errors of that stage.
    dry_run: Settings | None = None
    #: Whether `source` takes `watch`, a list of passes to leave out. It then defines the context manager
    #: `watch`, whose value says for each pass whether it changed the program.
    watches: bool = False
    #: Statements like those of `source`, for the steps before the compiler. If they fail, it is not blamed.
    control: str | None = None
    #: Whether a run without `--language` gives it programs.
    by_default: bool = True
    #: Further distributions that programs need. They get an environment of their own.
    requirements: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Backend:
    """A compiler. Adapters neither compare nor report, and never import the compiler.

    `runner` is a short Python file that imports only the compiler, NumPy and `onnx`. It runs in a child
    process, and its text is the top of a repro, unless `calls` gives a shorter one. It defines

        build(model: bytes, **settings) -> Callable[[list[ndarray]], list[ndarray]]

    with inputs and outputs in the graph's order. An error raised within a function named `import_model`
    is reported at the stage "import".
    """

    name: str
    runner: Path
    #: The distribution whose version is reported, and which NAME==VERSION pins.
    package: str
    #: Further distributions to install. "{version}" becomes "==VERSION" if the package is pinned.
    requirements: tuple[str, ...] = ()
    #: Named keyword arguments for `build`, as JSON values. The least optimizing comes first.
    configs: Mapping[str, Settings] = field(default_factory=lambda: {"default": {}})
    #: Whether the configurations are separate products, so that one may lack what the first supports.
    independent_configs: bool = False
    #: The compiler's defaults that trade accuracy for speed, each with a few words on what it does. `build`
    #: switches them off, except those in its list `lossy`.
    lossy: Mapping[str, str] = field(default_factory=dict)
    #: With all of `lossy`, these settings make the compiler run as it does for someone who sets nothing.
    defaults: Settings | None = None
    #: A regular expression for the compiler's own words for "not supported", in an error or its log.
    refusals: str = r"(?i)not (yet )?(supported|implemented)|unsupported|unimplemented"
    #: Variables that are set before the compiler is imported, in repros too.
    environment: Mapping[str, str] = field(default_factory=dict)
    #: The operators, types and opsets that it claims. It gets no others.
    supports: Support = field(default_factory=Support)
    #: The domains besides ONNX's own whose operators it gets. The only one so far is "com.microsoft".
    domains: tuple[str, ...] = ()
    #: The types that it gets besides NumPy's own: "bfloat16", "int4", "uint4", an 8-bit float such as
    #: "float8_e4m3fn", and "sequence". Only bfloat16 reaches the runner, in arrays of `ml_dtypes`.
    types: tuple[str, ...] = ()
    #: One case in this many is large, unless this is 0. Large cases should take a fifth of a run's time.
    large_every: int = 0
    #: Configurations that a generated case gets only if the function says that they could matter to it.
    occasional: Mapping[str, Callable[[Case], bool]] = field(default_factory=dict)
    #: Whether the first configuration differs from the last usual one only by the passes that `fired` lists.
    #: A case that none of them changes then needs only one of the two runs. The tools must have `watched`,
    #: which returns the results of `build` and of `fired` from one compile.
    differs_by_passes: bool = False
    #: Whether one compile takes a tenth of a second or more. The minimizer then tries fewer candidates. This
    #: is declared and not measured, so that a finding does not depend on the load of the machine.
    slow: bool = False
    #: Whether the tools have `imports(runner, model)`, which runs only the importer and returns True. A slow
    #: compiler's import errors are then minimized as far as a fast one's. This is not yet open to plug-ins.
    imports_alone: bool = False
    #: Whether many cases in one model cost much less than each in its own.
    packs: bool = False
    #: Whether it may compile anew for each input set. A case with several is then not packed, and runs in
    #: the last configuration.
    recompiles: bool = False
    #: Whether `build` returns a serialized ONNX model instead of a function.
    rewriter: bool = False
    #: Turns a case into Python source that defines the class `Model`. The runner then has
    #: `build(module, example_inputs, **settings)`, and gets an instance of that class.
    translate: Callable[[Case, Types], str] | None = None
    #: The library that `translate` writes for. This is not yet open to plug-ins.
    translates_to: type[PythonSource] = TorchModule
    #: Raises `Unsupported` for a case beyond a limit that the compiler documents but does not enforce. Such
    #: a case still runs, outside any pack, and counts as unsupported only if it fails.
    screen: Callable[[Case, Types], None] | None = None
    #: As `screen`, for a limit that only costs accuracy. It excuses wrong values, and no other failure.
    screen_values: Callable[[Case, Types], None] | None = None
    #: A backend that must get a case right before this one is blamed for it.
    control: str | None = None
    #: Settings with which `build` leaves out what is under test. A case must be right with them too.
    control_settings: Settings | None = None
    #: The backend with which a rewriter folds constants. What that gets wrong is not blamed on the rewriter.
    folds_with: str | None = None
    #: Backends that share kernels count as one opinion when compilers are held against each other.
    family: str | None = None
    #: For a compiler that is a program, not a package: its name on PATH. NAME@PATH points to it instead,
    #: and the runner finds it in the environment variable of this name in capitals.
    program: str | None = None
    #: A file that is loaded in the child beside the runner, for what stays out of repros. Each function
    #: gets the runner's module and then `build`'s arguments, and returns JSON values.
    #: `ir(runner, model, **settings)` gives file names and texts to attach to a finding.
    #: `passes(runner, model, **settings)` gives the names that `build` takes in its list `disabled`,
    #: to switch an optimizer or a pass off. Where one contains another, the smaller comes first.
    #: `fired(runner, model, **settings)` compiles, and says for each pass whether it changed the model.
    #: `stopped_in(runner, model, **settings)` names the pass in which the compile fails.
    #: What the compiler prints during a tool can be read from descriptor 2, which is a file.
    #: `lacks(runner, model)` says quickly that a model is likely to fail, to keep it out of a pack: True, or
    #: the reason in words. Once the compiler has refused an operator for a reason, it is not asked again.
    #: `versions(runner, model)` gives versions by name for a `program`, which has no package to ask.
    tools: Path | None = None
    #: Amends a failure before it is judged, such as an error whose cause is only in the log.
    amend: Callable[[Failure], Failure] | None = None
    #: A regular expression for the parts of an error that differ between reports of one bug, such as a
    #: wrapper that names the stage. Names, numbers, shapes and paths are ignored in any case.
    noise: str | None = None
    #: Puts an error's message and the compiler's log into plainer words.
    explain: Callable[[str, str], str | None] | None = None
    #: Ways to write the compiler's own calls for a repro, the best first. If none of them shows the
    #: failure, the repro holds the whole runner. This is not yet open to plug-ins.
    calls: Callable[[ReproRequest], Iterable[Calls]] | None = None
    #: The template under reports/templates/issues that follows the project's own bug form.
    issue_template: str = "generic"
    #: The project's home page, with its bug tracker and build instructions.
    home: str = ""
    #: For a compiler that takes PyTorch programs. This is not yet open to plug-ins.
    programs: Programs | None = None

    @cached_property
    def front_end(self) -> FrontEnd:
        return self.translates_to(self.translate) if self.translate else OnnxModel()
