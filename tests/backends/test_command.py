"""Any program as a backend, as the manual describes it, and what a backend claims to support."""

import csv
import json
import re
import shlex
import sys
from pathlib import Path

import onnx
import pytest
from commands import fuzz, report, repro_fails
from real_compilers import model

MANUAL = (Path(__file__).parents[2] / "docs" / "your-own-compiler.md").read_text()
PROGRAM = re.search(r"(?s)```python\n(.*?)```", MANUAL)[1]
CONFIG = re.search(r"(?s)```yaml\n(.*?)```", MANUAL)[1].replace("python ", f"{sys.executable} ")
PYTHON = shlex.quote(sys.executable)
COMMAND = f"{PYTHON} my_compiler.py {{model}} {{inputs}} {{outputs}}"
BRIEFLY = ["--seed", 1, "--jobs", 1, "--max-nodes", 2]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my_compiler.py").write_text(PROGRAM)
    return tmp_path


def saved(folder, body):
    onnx.save(model(f"(float[4] x) => (float[4] y) {{ {body} }}"), folder / "m.onnx")
    return "m.onnx"


def test_the_bug_in_the_manuals_program_is_found_and_tabled(folder):
    limits = ["--ops", "Relu,Neg,Abs", "--dtypes", "float32", "--cases", 8]
    assert fuzz("run", "--command", COMMAND, *limits, *BRIEFLY, cwd=folder).returncode == 1
    (finding,) = report(out := folder / "fuzz-out")["findings"]
    assert (finding["ops"], finding["kind"]) == (["Relu"], "value")
    with open(out / "conformance.csv", newline="") as file:
        table = {(row["operator"], row["type"]): row["status"] for row in csv.DictReader(file)}
    assert table == {("Abs", "float32"): "refused", ("Neg", "float32"): "right", ("Relu", "float32"): "wrong"}
    (elsewhere := folder / "elsewhere").mkdir()
    assert repro_fails(out / finding["path"], elsewhere)
    done = fuzz("replay", out, cwd=folder)
    assert done.returncode == 2 and "--command" in done.stderr
    (folder / "my_compiler.py").write_text(PROGRAM.replace("np.abs", "lambda x: np.maximum(x, 0)"))
    assert not repro_fails(out / finding["path"], elsewhere)
    assert fuzz("replay", out, "--command", COMMAND, cwd=folder).returncode == 0


def test_a_program_gets_only_what_it_claims_even_while_a_case_is_minimized(folder):
    logging = "print(json.dumps([[n.op_type for n in graph.node], onnx.load(model).opset_import[0].version, "
    logging += "[str(each.dtype) for each in values.values()]]), file=open('seen', 'a'))\nfor node"
    (folder / "my_compiler.py").write_text("import json\n" + PROGRAM.replace("for node", logging))
    (folder / "fuzz.yaml").write_text(CONFIG)
    (elsewhere := folder / "elsewhere").mkdir()
    done = fuzz("run", "--config", "../fuzz.yaml", "--cases", 16, *BRIEFLY, cwd=elsewhere)
    assert (
        done.returncode == 1 and not report(elsewhere / "fuzz-out")["backends"]["my-compiler"]["unsupported"]
    )
    ops, opsets, dtypes = zip(*map(json.loads, (folder / "seen").read_text().splitlines()))
    assert set().union(*ops) == {"Add", "Mul", "Neg", "Relu"}
    assert set(opsets) <= set(range(13, 18)) and set().union(*dtypes) <= {"float32", "int32"}
    assert fuzz("check", saved(folder, "y = Exp(x)"), "--config", "fuzz.yaml", cwd=folder).returncode == 3


@pytest.mark.parametrize(
    ("body", "status"), [("y = Neg(x)", 0), ("t = Neg(x) y = Relu(t)", 1), ("y = Exp(x)", 3)]
)
def test_check_takes_a_command(folder, body, status):
    assert fuzz("check", saved(folder, body), "--command", COMMAND, cwd=folder).returncode == status


def test_an_opset_that_it_cannot_read_is_a_gap_whichever_operators_it_claims(folder):
    guard = "assert onnx.load(model).opset_import[0].version <= 17, 'no luck'\nvalues = "
    (folder / "my_compiler.py").write_text(PROGRAM.replace("values = ", guard))
    (folder / "fuzz.yaml").write_text(CONFIG.replace("opsets: 13-17", ""))
    text = '<ir_version: 10, opset_import: ["": 21]> g (float[1] x) => (float[1] y) { y = Neg(x) }'
    (folder / "m.onnxtxt").write_text(text)
    assert fuzz("check", "m.onnxtxt", "--config", "fuzz.yaml", cwd=folder).returncode == 3


def test_a_death_by_a_signal_is_a_crash(folder):
    (folder / "my_compiler.py").write_text(PROGRAM.replace("np.abs", "lambda x: __import__('os').abort()"))
    fuzz("check", saved(folder, "y = Relu(x)"), "--command", COMMAND, cwd=folder)
    assert [each["kind"] for each in report(folder / "fuzz-out")["findings"]] == ["crash"]


def test_no_word_of_a_command_reaches_a_shell(folder):
    (folder / "my_compiler.py").write_text(PROGRAM.replace("argv[1:]", "argv[1:4]"))
    done = fuzz(
        "check", saved(folder, "y = Neg(x)"), "--command", f"{COMMAND} ; touch a $(touch b)", cwd=folder
    )
    assert done.returncode == 0 and not {"a", "b"} & {each.name for each in folder.iterdir()}


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("no-such-program {model} {inputs} {outputs}", "is not a program"),
        (f"{PYTHON} my_compiler.py {{model}} {{inputs}}", "needs {outputs}"),
        (f"{PYTHON} absent.py {{model}} {{inputs}} {{outputs}}", "can't open file"),
        ("true {model} {inputs} {outputs}", "has written no .npz file"),
    ],
)
def test_a_command_that_cannot_work_is_an_error_and_no_finding(folder, command, words):
    done = fuzz("run", "--command", command, "--cases", 1, "--jobs", 1, cwd=folder)
    assert done.returncode == 2 and words in done.stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("supports: {operators: [Add, Rleu]}", "Rleu"),
        ("supports: {opsets: recent}", "ranges such as"),
        ("supports: {operators: []}", "is empty"),
        ("refusals: '('", "regular expressions"),
        ("supports: {operators: Abs}", "claims to support nothing of what --ops"),
    ],
)
def test_a_mistake_in_the_claims_is_named(folder, line, words):
    (folder / "fuzz.yaml").write_text(f"backend:\n  spec: onnxruntime\n  {line}\n")
    done = fuzz("run", "--config", "fuzz.yaml", "--ops", "Add", cwd=folder)
    assert done.returncode == 2 and words in done.stderr
