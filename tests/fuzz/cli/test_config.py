import pickle
from dataclasses import replace

import pytest
from commands import fuzz, report
from typer.testing import CliRunner

from backends.registry import find
from corpus.errors import UserError
from corpus.report import Report
from fuzz.cli import flags, run
from fuzz.cli.app import app
from fuzz.cli.config import Config
from fuzz.store.yaml_files import MOST_BYTES
from fuzz.strategies.options import words


@pytest.fixture
def given(tmp_path, monkeypatch):
    """The request and the config that `fuzz run` makes of a file and flags."""

    def read(text, *arguments):
        seen = []
        monkeypatch.setattr(run, "launch", lambda *each: seen.extend(each) or Report())
        (tmp_path / "fuzz.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        command = ["run", *arguments, "--config", str(tmp_path / "fuzz.yaml")]
        result = CliRunner().invoke(app, command, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return seen[:2]

    return read


def test_flags_win_and_paths_start_at_the_file(given, tmp_path):
    text = "seed: 1\ncases: 5\nops: [Add, Mul]\npack: no\nknown: known.yaml\n"
    request, _ = given(text, "--seed", "2", "--ops", "Abs")
    assert (request.seed, request.cases, request.ops, request.pack) == (2, 5, ["Abs"], False)
    assert request.known == str(tmp_path / "known.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "max-nodes: 10\nops: [Add, Mul]\ntime: 90",
        "\ufeff---\r\nformat: 1\r\nmax_nodes: '10'  # few\r\nops: Add, Mul\r\ntime: 1.5m\r\nseed:\r\n",
        "max-nodes: 010\nops:\n- Add\n- Mul\n<<: {time: 90s}\n",
        '{"max-nodes": 10, "ops": ["Add", "Mul"], "time": "90s"}'.encode("utf-16"),
    ],
)
def test_yaml_as_people_save_it(given, text):
    request, _ = given(text)
    assert (request.max_nodes, words(request.ops), request.budget) == (10, ["Add", "Mul"], 90)


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(9))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\n\ntimout: 5s", "line 3: unknown key 'timout'; the nearest is 'timeout'"),
        ("backend:\n- spec: tvm\n  lable: x", "line 3: unknown key 'lable'; the nearest is 'label'"),
        ("seed: 1\nseed: 2", "line 2: the key 'seed' is given twice"),
        ("seed: 1\njobs: 0", "line 2: jobs"),
        ("seed: 1\ntime: soon", "line 2: --time takes a duration"),
        ("seed: [1, 2]", "line 1: seed takes one value"),
        ("ops:\n\t- Add", "line 2: a tab is not allowed here; replace it with spaces"),
        ("seed: 1\ntime:\t5s", "line 2: a tab"),
        ("seed: 1\nversions: >=1.20\njobs: 1", "line 2: a value that starts with > needs quotes"),
        ("seed: 1\nversions: >1\njobs: 1", "line 2: a value that starts with > needs quotes"),
        ("seed: 1\nversions: !=1.20", "line 2: a value that starts with != needs quotes"),
        ("seed: 1\nversions: !=1.20, <2", "line 2: a value that starts with != needs quotes"),
        ("seed: 1\nversions: *", r"line 2: a value that starts with \* needs quotes"),
        ("seed: 1\nreason: `x` is wrong", "line 2: a value that starts with ` needs quotes"),
        ("seed: 1\nreason: see: this", "line 2: put a value that holds ': ' in quotes"),
        ('out: "C:\\fuzz\\out"', "line 1: a backslash is special in double quotes"),
        ("out: 'here\nseed: 1\n", "line 1: this quote is never closed"),
        ("ops: [Add, Mul\nseed: 1\n", r"line 1: this \[ is not closed"),
        ("seed: 1\njobs:2\ncases: 1\n", "line 2: expected 'key: value', with a space"),
        ("ops:\n  - Add\n seed: 1\n", "line 3: indent this line"),
        ("seed: 1\n---\njobs: 1", "line 2: a file holds one document"),
        ("backend: {spec: tvm, memory: lots}", "memory takes a size"),
        ("backend: {spec: tvm, configs: {a: {day: 2024-01-01}}}", "not a JSON value"),
        ("backend: [{spec: tvm}, {spec: tvm, memory: none}]", "give each a label"),
        ("- seed", "key: value"),
        ("format: 2\nnew: 1", "has format 2"),
        (b"seed: \xff", "not text in UTF-8"),
        pytest.param("ops: " + "[" * 600, "limit of 20 levels", id="deep"),
        pytest.param("ops: &a [*a]", "limit of 20 levels", id="cycle"),
        pytest.param(LAUGHS, "limit of 200,000 values", id="aliases"),
        pytest.param("#" * (MOST_BYTES + 1), "limit of 2,000,000 bytes", id="large"),
    ],
)
def test_a_mistake_is_named(given, text, message):
    with pytest.raises(UserError, match=message):
        given(text)


BUILD = """
backend:
  - onnx-reference
  - spec: onnxruntime
    label: mine
    memory: none
    publish: [SHOWN_KEY]
    environment:
      PLANTED: reverse_ignored
      HF_TOKEN: hush-hush
      PROXY: http://a:hush-hush@b
      SHOWN_KEY: open
    configs:
      basic: {level: ORT_ENABLE_BASIC}
"""


def test_a_backend_of_ones_own(given):
    request, config = given(BUILD)
    plain, mine = flags.targets(request.backend, config)
    assert (plain.label, mine.label, mine.memory) == ("onnx-reference", "mine", None)
    assert list(mine.configs) == ["unoptimized", "optimized", "threads", "external-data", "basic"]
    assert mine.environment["ORT_DISABLE_TELEMETRY"] == "1"


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("", ["--backend", "ort, onnx_reference"]),
        ("", ["--backend", "ONNXRuntime,ONNX-Reference,", "--backend", "ort"]),
        ("backend: ONNX Runtime, onnx-reference", []),
        ("backend: [{spec: ORT}, onnx-reference]", []),
    ],
)
def test_backends_as_people_list_them(given, text, arguments):
    request, config = given(text, *arguments)
    found = [(each.label, each.spec) for each in flags.targets(request.backend, config)]
    assert found == [("onnxruntime", "onnxruntime"), ("onnx-reference", "onnx-reference")]


def test_another_spelling_picks_the_build_and_a_label_wins(given):
    text = "backend:\n- {spec: onnxruntime, memory: none}\n- {spec: onnx-reference, label: 'ov, mine'}"
    request, config = given(text, "--backend", "ORT", "--backend", "ov, mine")
    first, second = flags.targets(request.backend, config)
    assert (first.memory, second.label) == (None, "ov, mine")


def test_each_path_in_a_list_of_backends_starts_at_the_file(given, tmp_path):
    request, _ = given("backend: tvm@a,b/python, iree@c/python")
    assert request.backend == [f"tvm@{tmp_path}/a,b/python", f"iree@{tmp_path}/c/python"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("{levle: ORT_ENABLE_BASIC}", "an unknown setting 'levle'; onnxruntime takes level, provider, "),
        ("{provider: CPUExecutionProvider}", "no value for 'level'; onnxruntime takes level, provider, "),
        ("{level: BASIC}", "correct the settings of 'mine'"),
    ],
)
def test_a_wrong_setting_is_not_blamed_on_the_installation(tmp_path, settings, message):
    (tmp_path / "fuzz.yaml").write_text(f"backend: {{spec: onnxruntime, configs: {{mine: {settings}}}}}")
    done = fuzz("run", "--config", "fuzz.yaml", "--cases", 1, "--jobs", 1, cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr
    assert "TypeError" not in done.stderr and "backends install" not in done.stderr


def test_secrets_stay_out_of_what_is_written(tmp_path):
    (tmp_path / "fuzz.yaml").write_text(BUILD + "ops: CumSum\nmax-nodes: 1\ncases: 16\nseed: 1\njobs: 1")
    done = fuzz("run", "--config", "fuzz.yaml", "--backend", "mine", cwd=tmp_path, faults="exclusive_ignored")
    out = tmp_path / "fuzz-out"
    assert (done.returncode, list(report(out)["backends"])) == (1, ["mine"])
    (finding,) = out.glob("findings/*")
    assert "'SHOWN_KEY', 'open'" in (finding / "repro.py").read_text().replace('"', "'")
    assert "HF_TOKEN" in (finding / "issue.md").read_text().replace("\\", "")
    assert not [path for path in out.rglob("*") if path.is_file() and b"hush-hush" in path.read_bytes()]


def test_a_backend_that_holds_a_lambda_reaches_a_worker():
    backend = find("onnxruntime")
    assert pickle.loads(pickle.dumps(replace(backend, explain=lambda message, log: None))) is backend


@pytest.mark.parametrize("key", ["program_configs", "program-configs"])
def test_a_build_may_have_configurations_for_programs(tmp_path, key):
    (path := tmp_path / "fuzz.yaml").write_text(
        f"backend:\n  spec: onnxruntime\n  {key}: {{two: {{threads: 2}}}}"
    )
    assert Config(path).builds["onnxruntime"].program_configs == {"two": {"threads": 2}}
