"""A command exits with 1 only for a bug of a compiler, and writes its report whatever else goes wrong."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from commands import FUZZ, agreed, ended, environment
from real_compilers import model, traced

from corpus.files import case_files, write_folder

CLEAN = ["run", "--ops", "Neg", "--dtypes", "float32", "--jobs", "1", "--seed", "1"]


@pytest.mark.parametrize("kind", ["closed pipe", "full disk"])
def test_output_that_cannot_be_written_changes_nothing(tmp_path, kind):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe, Path("/dev/full").open("w") as full:
        sink = pipe if kind == "closed pipe" else full
        done = subprocess.run([FUZZ, *CLEAN, "--cases", "4"], cwd=tmp_path, stdout=sink, stderr=sink)
    assert done.returncode == 0
    agreed(tmp_path / "fuzz-out", 0, "No new findings")


def test_a_name_that_the_terminal_cannot_encode_is_escaped(tmp_path):
    command, variables = (
        [FUZZ, *CLEAN, "--cases", "4", "--out", "\u7d50\u679c"],
        {"PYTHONIOENCODING": "latin-1"},
    )
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
    ended(done, tmp_path / "\u7d50\u679c", 0, "No new findings")
    assert done.stdout.endswith(r"\u7d50\u679c" + "\n")


@pytest.mark.parametrize(
    ("error", "words"), [("MemoryError()", "ran out of memory"), ("KeyError('x')", "failed with KeyError")]
)
def test_a_failure_of_the_fuzzer_itself_is_status_2_with_a_report(tmp_path, error, words):
    script = (
        "import fuzz.campaign.coordinator as c, fuzz.cli\n"
        f"def fail(*_): raise {error}\n"
        "c.Coordinator._count = fail; fuzz.cli.main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *CLEAN], cwd=tmp_path, capture_output=True, text=True
    )
    ended(done, tmp_path / "fuzz-out", 2, "Stopped by an error")
    assert words in done.stderr and "Traceback" not in done.stderr


def test_running_out_of_memory_during_the_imports_is_status_2(tmp_path):
    (tmp_path / "numpy.py").write_text("raise MemoryError")
    variables = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run([FUZZ, *CLEAN], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, "error: fuzz itself ran out of memory\n")


@pytest.mark.parametrize(
    ("arguments", "number"),
    [
        (["check", "sqrt.onnx"], signal.SIGTERM),
        (["reduce", "sqrt.onnx"], signal.SIGTERM),
        (["replay", "case", "--timeout", "5m"], signal.SIGTERM),
        ([*CLEAN, "--time", "1h"], signal.SIGHUP),
    ],
)
def test_a_signal_ends_any_command_as_ctrl_c_does(tmp_path, arguments, number):
    text = "(float[1] x) => (float[1] y) { y = Sqrt(x) }"
    onnx.save(model(text), tmp_path / "sqrt.onnx")
    write_folder(tmp_path / "case", case_files(traced(text, {"x": np.float32([4])}).case), tmp_path)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(
        [FUZZ, *arguments], cwd=tmp_path, env=environment("sqrt_hangs"), **pipes
    ) as process:
        next(line for line in process.stdout if line.startswith("Testing"))
        process.send_signal(number)
        output = process.stdout.read()
    ended(
        subprocess.CompletedProcess([], process.returncode, output, ""),
        tmp_path / "fuzz-out",
        130,
        "Interrupted",
    )


@pytest.mark.parametrize("error", ["EOFError()", "BrokenPipeError(32, 'a pipe to a compiler')"])
def test_an_exception_that_typer_would_answer_with_status_1_is_status_2(tmp_path, error):
    script = f"""import fuzz.cli.run, fuzz.cli
def fail(*_): raise {error}
fuzz.cli.run.launch = fail
fuzz.cli.main()"""
    done = subprocess.run([sys.executable, "-c", script, "run"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "fuzz itself failed" in done.stderr
