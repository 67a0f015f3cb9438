"""A repro fails while the bug is there, and passes once it is fixed."""

import ast
import textwrap
from contextlib import nullcontext
from dataclasses import replace

import ml_dtypes
import numpy as np
import onnx
import pytest
from findings import DOUBLE, HOSTILE, X, finding, hostile_finding, parse

from backends import registry
from corpus.case import Expected
from corpus.failure import Failure
from corpus.files import finding_files, read_finding, write_folder
from corpus.graph import Node
from corpus.proto import from_model, to_model
from corpus.python_source import Writer
from fuzz.findings.titles import title
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import Options
from oracles.rewriting import judge_rewrite
from reports.assertions import Assertions
from reports.repro import repro_files


def run(found, folder=None):
    """The script's globals. It is compiled from bytes, as Python would read the file."""
    files = repro_files(found, title(found))
    scope = {"__file__": str(folder and folder / "repro.py")}
    for name, data in files.items() if folder else ():
        (folder / name).write_bytes(data)
    exec(compile(files["repro.py"], "repro.py", "exec"), scope)
    return scope


def giving(found, output):
    array = f"np.frombuffer({output.tobytes()!r}, {output.dtype.name!r}).reshape({output.shape})"
    runner = f"import numpy as np\ndef build(model):\n    return lambda inputs: [{array}]"
    return replace(found, setup=replace(found.setup, runner=runner))


def rewriting_to(found, model, **setup):
    runner = f"def build(model):\n    return {model.SerializeToString()!r}"
    return replace(found, setup=replace(found.setup, runner=runner, rewriter=True, **setup))


@pytest.mark.parametrize("wrong", [X, (X + X)[:2], np.float64(X + X)], ids=["value", "shape", "dtype"])
def test_it_fails_until_the_result_is_right(wrong):
    found = finding(actual=wrong)
    with pytest.raises(AssertionError):
        run(giving(found, wrong))
    run(giving(found, X + X))


UNSORTED = """(float[3, 2] x) => (float[2, 2] v) <int64[1] k = {2}>
    { v, i = TopK<axis = 0, sorted = 0>(x, k) }"""


@pytest.mark.parametrize("rewriter", [False, True])
def test_a_saved_finding_passes_an_unsorted_top_k_in_any_order(rewriter, tmp_path):
    wrong = np.float32([[3, 4], [5, 2]])
    made = finding(UNSORTED, [{"x": np.float32([[1, 6], [5, 2], [3, 4]])}], actual=wrong)
    write_folder(tmp_path / "saved", finding_files(made), tmp_path)
    found = read_finding(tmp_path / "saved")

    def returning(rows):
        numbers = ", ".join(map(str, np.ravel(rows)))
        folded = f"() => (float[2, 2] v) {{ v = Constant<value = float[2, 2] {{{numbers}}}>() }}"
        return rewriting_to(found, parse(folded)) if rewriter else giving(found, np.float32(rows))

    for right in ([[3, 4], [5, 6]], [[5, 6], [3, 4]], [[5, 4], [3, 6]]):
        run(returning(right))
    for rows in (wrong, [[4, 3], [6, 5]]):
        with pytest.raises(AssertionError):
            run(returning(rows))


def test_a_shortened_bound_does_not_hide_the_failure():
    found = finding(actual=X)
    found.case.expected[0]["y"] = Expected(X + X, np.full(3, 0.49999))
    barely = X + X + np.float32(0.5)
    found.failure = replace(found.failure, actual=barely)
    with pytest.raises(AssertionError):
        run(giving(found, barely))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int64", "uint64", "bool"])
def test_the_comparisons_agree_with_the_oracles(dtype):
    values = {"f": [0, -0.0, 1, 1.5, np.inf, -np.inf, np.nan], "b": [0, 1]}
    numbers = np.array(values.get(np.dtype(dtype).kind, [0, 1, 2**62, 2**62 + 1]), dtype)
    found = finding(actual=X)
    for value, actual in ((np.array([a, a]), np.array([a, b])) for a in numbers for b in numbers):
        for bounds in (
            [0, 0],
            [0, np.inf],
            [np.inf, 0],
            *[[0.25, 0.25], [1, 0.25], [0, 1]] * ("float" in dtype),
        ):
            found.case.expected[0]["y"] = expected = Expected(value, np.array(bounds, float))
            is_wrong = expected.wrong_elements(actual).any()
            found.failure = replace(found.failure, kind="value" if is_wrong else "error", actual=actual)
            lines = "\n".join(Assertions(found, Writer()).of(0, "y", "y"))
            exec(lines, {"np": np, "y": value})
            with pytest.raises(AssertionError) if is_wrong else nullcontext():
                exec(lines, {"np": np, "y": actual})


def test_it_rebuilds_the_very_model_and_inputs(tmp_path):
    graph = from_model(parse("(float[700] x, float[13] z) => (float[700] y) { y = Neg(x) }"))
    nodes = (
        *graph.nodes,
        Node("Constant", (), ("none",), {"value_ints": []}, name="a 'name'"),
        Node("LeakyRelu", ("z",), ("leaky",), {"alpha": float(np.float32(0.1))}),
    )
    feed = {"x": np.arange(700, dtype=np.float32) / 7, "z": np.float32([0] * 12 + [-0.0])}
    found = finding(replace(graph, nodes=nodes), [feed])
    scope = run(giving(found, -feed["x"]), tmp_path)
    assert to_model(from_model(scope["model"])) == found.case.model
    assert [each.tobytes() for each in scope["inputs"]] == [each.tobytes() for each in feed.values()]


def test_names_and_messages_stay_text():
    found = hostile_finding(failure=Failure("error", "run", HOSTILE.replace("\n", " ") + "\ud800"))
    assert run(found)["model"].graph == found.case.model.graph
    run(rewriting_to(hostile_finding(actual=X), found.case.model))


@pytest.mark.parametrize("name", registry.names())
def test_imports_stand_once_and_before_any_definition(name):
    backend = registry.find(name)
    source = "import torch\n\n\nclass Model(torch.nn.Module):\n    pass\n" if backend.translate else None
    setup = {"runner": backend.runner.read_text(), "environment": backend.environment, "source": source}
    text = repro_files(finding(actual=X, rewriter=backend.rewriter, **setup), "A title")["repro.py"].decode()
    lines = [ast.unparse(each) for each in ast.parse(text).body]
    imports = [line for line in lines if line.startswith(("import ", "from "))]
    top = lines[: len(imports) + text.count("os.environ.setdefault")]
    assert len(set(imports)) == len(imports) and set(imports) <= set(top)
    assert not any("environ" in line for line in top[top.index("import numpy as np") :])


def test_an_import_that_needs_the_code_before_it_stays_there():
    runner = """\
        '''A runner.'''
        from __future__ import annotations
        import sys
        sys.modules["own_build"] = __import__("backends.compilers.onnx_reference.runner", fromlist=["build"])
        from own_build import build
        del sys.modules["own_build"]
        """
    assert (run(finding(runner=textwrap.dedent(runner)))["outputs"][0] == X + X).all()


@pytest.mark.parametrize(
    "rewritten",
    [
        "(float[3] x) => (float[3] y) { y = Mul(x, x) }",
        "(float[3] x) => (float[6] y) { y = Concat<axis = 0>(x, x) }",
        "(float[3] x) => (double[3] y) { s = Add(x, x) y = Cast<to = 11>(s) }",
        "(float[3] x) => (float[3] z) { z = Add(x, x) }",
        "(float[3] z) => (float[3] y) { y = Add(z, z) }",
        "(float[4] x) => (float[n] y) { y = Add(x, x) }",
        "(double[3] x) => (float[3] y) { s = Add(x, x) y = Cast<to = 1>(s) }",
        "(float[n] x) => (float[4] y) { y = Add(x, x) }",
        "(float[3] x) => (float[3] y) <float[2] p = {0, 0}> { y = Pad(x, p) }",
        "(float[3] x) => (float[3] y) <int64[3] i = {0, 1, 7}> { y = Gather(x, i) }",
    ],
)
def test_a_rewriters_repro_fails_for_all_that_the_judge_refuses(rewritten):
    found = finding()
    found.failure = judge_rewrite(found.case, parse(rewritten).SerializeToString())
    with pytest.raises(Exception, match=r"(?i)declared|mismatch|name: |inference|bounds"):
        run(rewriting_to(found, parse(rewritten)))
    run(rewriting_to(found, parse(DOUBLE)))


def test_a_model_that_the_checker_refuses_needs_no_evaluator():
    found, invalid = finding(), parse("(float[3] x) => (int64[3] y) { y = Add(x, x) }")
    found.failure = judge_rewrite(found.case, invalid.SerializeToString())
    assert b"Evaluator" not in repro_files(rewriting_to(found, invalid), "A title")["repro.py"]


@pytest.mark.parametrize("fault", ["raises", "misjudges"])
def test_the_evaluators_own_fault_is_not_the_rewriters(fault, monkeypatch):
    def add(self, a, b):
        if fault == "raises":
            raise NotImplementedError("no Add")
        return (a * b,)

    monkeypatch.setattr("onnx.reference.ops.op_add.Add._run", add)
    found = finding(actual=X)
    run(rewriting_to(found, parse(DOUBLE)))
    folded_by_it = parse("(float[3] x) => (float[3] y) { y = Mul(x, x) }")
    with pytest.raises(AssertionError):
        run(rewriting_to(found, folded_by_it))
    # ONNX Runtime, where the rewriter has it, judges what the first evaluator cannot.
    wrong = parse("(float[3] x) => (float[3] y) { n = Neg(x) y = Add(n, n) }")
    with pytest.raises(AssertionError):
        run(rewriting_to(found, wrong))


def test_the_model_is_text_whatever_its_constants_are():
    cases = CaseGenerator(Options.checked(max_nodes=3), 1)
    texts = 0
    for graph in (cases[index].graph for index in range(60)):
        writer = Writer()
        source = writer.model(graph)
        scope = {"np": np, "onnx": onnx, "ml_dtypes": ml_dtypes, "large": writer.large, **vars(onnx)}
        exec(source, scope)
        again = from_model(scope["model"])
        assert to_model(
            replace(again, constants={k: again.constants[k] for k in graph.constants})
        ) == to_model(graph)
        texts += "parse_model" in source
    assert texts > 50


@pytest.mark.parametrize("last", [63, 7])
def test_a_count_that_starts_again_is_one_call(last):
    array = np.float32([*range(1, 100), *range(1, 63), last]).reshape(3, 54)
    text = Writer().array(array)
    np.testing.assert_array_equal(eval(text), array, strict=True)
    assert (text == "np.resize(np.arange(1, 100, dtype=np.float32), (3, 54))") == (last == 63)


def test_a_short_cycle_is_written_once():
    text = Writer().array(np.resize([2, 3, 1], (9, 9)))
    assert text == "np.resize(np.array([2, 3, 1], np.int64), (9, 9))"


def test_a_wrong_shape_is_not_shown_with_dozens_of_values():
    x = np.sqrt(np.arange(40, dtype=np.float32))
    found = finding("(float[40] x) => (float[40] y) { y = Neg(x) }", [{"x": x}], actual=x[1:])
    assert Assertions(found, Writer()).of(0, "y", "y") == ["assert y.shape == (40,), y.shape"]


def test_a_long_result_is_compared_in_a_slice_that_starts_at_its_most_wrong_element():
    x = np.arange(90, dtype=np.float32).reshape(9, 10)
    found = finding(
        "(float[9,10] x) => (float[] y) { y = Abs(x) }",
        [{"x": x}],
        actual=x + np.where(x == 28, 9, x > 3).astype("f"),
    )
    assert "(y[2, 8:10], np.array([28.0, 29.0]" in Assertions(found, Writer()).of(0, "y", "y")[-1]


@pytest.mark.parametrize(("wrong", "is_usual"), [(0.5, True), (1e-20, False)])
def test_a_tiny_tolerance_is_written_as_a_usual_one_if_that_still_shows_the_failure(wrong, is_usual):
    found = finding(
        "(float[1] x) => (float[] y) { y = Abs(x) }", [{"x": X[:1] * 0}], actual=np.float32([wrong])
    )
    found.case.expected[0]["y"] = Expected(np.float32([0]), np.array([1e-38]))
    assert ("atol=1e-07" in Assertions(found, Writer()).of(0, "y", "y")[0]) == is_usual


@pytest.mark.parametrize(("size", "is_in_a_file"), [(100, False), (300, True)])
def test_a_repro_prints_only_a_few_lines_of_irregular_numbers(size, is_in_a_file):
    x = np.random.default_rng(0).random(size, np.float32)
    found = finding(f"(float[{size}] x) => (float[] y) {{ y = Neg(x) }}", [{"x": x}])
    assert ("large.npz" in repro_files(found, "title")) == is_in_a_file


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_count_in_small_steps_is_one_short_expression(dtype):
    array = (np.arange(2, 26).reshape(4, 6) / 16).astype(dtype)
    text = Writer().array(array)
    assert text.endswith(".reshape(4, 6) / 16")
    np.testing.assert_array_equal(eval(text, {"np": np}), array, strict=True)
