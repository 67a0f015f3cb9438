"""Whether a long run holds its rate and its memory: python benchmarks/steady.py OUT -- FLAGS OF FUZZ RUN"""

import argparse
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import mean, median

import numpy as np
import onnx
import psutil

from corpus.report import Report

_EVERY = 5  # seconds between two readings
_MODEL = '<ir_version: 8, opset_import: ["": 18]> g (float[3] x) => (float[3] y) { y = Relu(x) }'


def _memory(top: psutil.Process) -> float:
    """In MB. A page that several processes share counts once."""
    total = 0
    for each in [top, *top.children(recursive=True)]:
        with suppress(psutil.Error):
            total += each.memory_full_info().pss
    return total / 1e6


def _yardstick() -> float:
    """The CPU seconds that a fixed piece of work takes. A shared machine's speed drifts during a long run."""
    began = time.process_time()
    for _ in range(20):
        onnx.checker.check_model(onnx.parser.parse_model(_MODEL))
        sum(float(np.tanh(np.arange(size)).sum()) for size in range(300))
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder for the run")
    parser.add_argument("flags", nargs="*")
    parser.add_argument("--minutes", type=int, default=45)
    parser.add_argument("--parts", type=int, default=9, help="the rows of the table")
    arguments = parser.parse_args()
    fuzz, span = Path(sys.executable).with_name("fuzz"), 60 * arguments.minutes / arguments.parts
    command = [fuzz, "run", f"--out={arguments.out}", f"--time={arguments.minutes}m", *arguments.flags]
    top, began, before = psutil.Popen(command, stdout=subprocess.DEVNULL), time.monotonic(), Report()
    for part in range(1, arguments.parts + 1):
        readings, paces = [], []
        while time.monotonic() < began + part * span and top.poll() is None:
            readings.append(_memory(top))
            paces.append(_yardstick())
            time.sleep(_EVERY)
        report = Report.read(arguments.out / "report.json")
        rates = []
        for label, tally in report.backends.items():
            earlier = before.backends.get(label)
            cases, seconds = (earlier.cases, earlier.seconds) if earlier else (0, 0)
            rates.append(f"{label} {(tally.cases - cases) / (tally.seconds - seconds):.1f}")
        memory = f"median {median(readings):.0f} MB, most {max(readings):.0f} MB"
        speed = f"{', '.join(rates)} cases a second; yardstick {1000 * mean(paces):.1f} ms"
        print(f"to minute {part * span / 60:g}: {speed}; {memory}", flush=True)
        before = report
    top.wait()


if __name__ == "__main__":
    main()
