"""`fuzz reduce` beside Polygraphy's `debug reduce`, on the same faults planted in ONNX Runtime.

    python benchmarks/reduce.py --polygraphy PATH erf_off:100 erf_off:1000 transpose_ignored:model.onnx

Each job is a fault from tests/planted, and either a model file or the number of nodes of a made-up model.
Polygraphy is used as its documentation advises, and is given what `fuzz` does without: a sound compiler,
from which it saves every layer's values. Its time includes that step.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from corpus.proto import from_model
from fuzz.user_models.inputs import made_up

PLANTED = Path(__file__).parents[1] / "tests" / "planted"
WIDTH = 64


def stack(nodes: int) -> onnx.ModelProto:
    """Residual layers of five nodes, with one Erf and one Transpose halfway."""
    rng, layers, lines, weights = np.random.default_rng(0), nodes // 5, [], {"one": np.ones(WIDTH)}
    for i in range(layers):
        weights |= {f"w{i}": rng.normal(size=(WIDTH, WIDTH)) / WIDTH, f"k{i}": rng.normal(size=WIDTH) / 10}
        middle = i == layers // 2
        lines += [
            f"a{i} = MatMul(x{i}, w{i})",
            f"b{i} = Transpose(a{i})" if middle else f"b{i} = Add(a{i}, k{i})",
            f"c{i} = {'Erf' if middle else 'Tanh'}(b{i})",
            f"d{i} = Add(c{i}, x{i})",
            f"x{i + 1} = LayerNormalization(d{i}, one)",
        ]
    kind = f"float[{WIDTH},{WIDTH}]"
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 18]> g ({kind} x0) => ({kind} x{layers}) {{ {" ".join(lines)} }}'
    )
    model.graph.initializer.extend(numpy_helper.from_array(a.astype("f"), k) for k, a in weights.items())
    return model


def call(folder: Path, *words: object) -> None:
    environment = {**os.environ, "ORT_DISABLE_TELEMETRY": "1"}
    with (folder / "log").open("a") as log:
        subprocess.run(list(map(str, words)), cwd=folder, env=environment, stdout=log, stderr=log)


def faulty(folder: Path, fault: str) -> list[str]:
    return ["env", f"PYTHONPATH={PLANTED}", f"PLANTED=counted,{fault}", f"COMPILES={folder / 'compiles'}"]


def with_fuzz(folder: Path, model: Path, fault: str) -> Path | None:
    call(folder, *faulty(folder, fault), Path(sys.executable).with_name("fuzz"), "reduce", model)
    return next(folder.glob("fuzz-out/findings/*/model.onnx"), None)


def with_polygraphy(program: Path) -> Callable[[Path, Path, str], Path | None]:
    def reduce(folder: Path, model: Path, fault: str) -> Path | None:
        feed = next(made_up(from_model(onnx.load(model)), {}))
        shapes = [f"{name}:{list(array.shape)}".replace(" ", "") for name, array in feed.items()]
        for step in (
            f"surgeon sanitize -o folded.onnx --fold-constants --override-input-shapes {' '.join(shapes)} --",
            "run folded.onnx --onnxrt --save-inputs in.json --onnx-outputs mark all "
            "--save-outputs right.json",
            "data merge in.json right.json -o layers.json",
        ):
            call(folder, program, *step.split(), *([model] if step.endswith("--") else []))
        check = "run polygraphy_debug.onnx --onnxrt --load-inputs layers.json --load-outputs right.json"
        search = "debug reduce folded.onnx -o reduced.onnx --mode=bisect --load-inputs layers.json --check"
        call(folder, program, *search.split(), *faulty(folder, fault), program, *check.split())
        return next(folder.glob("reduced.onnx"), None)

    return reduce


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="+", metavar="FAULT:MODEL")
    parser.add_argument("--polygraphy", type=Path, help="its program, installed with onnx_graphsurgeon")
    options = parser.parse_args()
    tools: dict[str, Callable[[Path, Path, str], Path | None]] = {"fuzz": with_fuzz}
    if options.polygraphy:
        tools["Polygraphy"] = with_polygraphy(options.polygraphy.absolute())
    print(
        "| fault | model | tool | wall s | CPU s | compiles | nodes left | bytes left |\n" + "|---" * 8 + "|"
    )
    for fault, _, name in (job.partition(":") for job in options.jobs):
        for tool, reduce in tools.items():
            with tempfile.TemporaryDirectory() as scratch:
                folder, model = Path(scratch), Path(name).absolute()
                if name.isdigit():
                    onnx.save(stack(int(name)), model := folder / "model.onnx")
                began, spent = time.monotonic(), cpu_seconds()
                result = reduce(folder, model, fault)
                cost = f"{time.monotonic() - began:.0f} | {cpu_seconds() - spent:.1f}"
                log = (folder / "log").read_text()
                if (
                    not result or "Traceback" in log
                ):  # to Polygraphy, a check that breaks looks like the fault
                    sys.exit(
                        f"{tool} did not work:\n{log[log.find('Traceback') :][:3000] if result else log}"
                    )
                ops = from_model(onnx.load(result)).operators()
                left = f"{len(ops)} ({', '.join(sorted(set(ops)))}) | {result.stat().st_size:,}"
                compiles = (folder / "compiles").stat().st_size
                print(f"| {fault} | {Path(name).name} | {tool} | {cost} | {compiles} | {left} |", flush=True)


if __name__ == "__main__":
    main()
