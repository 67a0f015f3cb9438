"""Real bugs of `torch.compile` 2.13.0, from the verdict to the known-bugs file."""

import json
import re
import subprocess

import pytest
from commands import fuzz, report
from torch_programs import judge_of, program

from corpus.files import BUGS, read_program
from fuzz.campaign.messages import Done
from fuzz.campaign.program_hunter import ProgramHunter
from fuzz.findings.programs import investigate, minimized
from fuzz.known.review import Replay
from fuzz.strategies.program_generator import ProgramOptions

CASES = sorted((BUGS.parent / "programs").glob("*/program.py"))
SHIFT = BUGS.parent / "programs" / "shift-through-clone" / "program.py"


@pytest.fixture(scope="module")
def judge():
    with judge_of("torch-compile") as judge:
        judge.session.start()
        if not judge.session.version.startswith("2.13.0"):
            pytest.skip("these are bugs of torch 2.13.0")
        yield judge


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.parent.name)
def test_public_bugs_fail_and_what_only_looks_like_one_does_not(judge, path):
    case = read_program(path)
    verdict = judge(case, "dynamic" if "DYNAMIC" in case.source else None)
    judge.session.renew()
    if "tiled-reduction-tail" in str(path) and verdict.status == "passed":
        pytest.skip("it overruns a buffer, which shows only with some vector widths and heaps")
    assert (verdict.status == "failed") == ('KIND = "not-a-bug"' not in case.source)


def test_two_programs_with_one_bug_become_one_small_finding_with_its_pass(judge):
    cases = [
        program(
            "a = y.sin(); o = torch.ones_like(x); t = x * o; u = a + 2",
            "u t",
            x="torch.randn(5, 6)",
            y="torch.randn(3)",
        ),
        program(
            "o = torch.ones((7,), dtype=torch.float64); t = x * o",
            "t",
            x="torch.randn(7, dtype=torch.float64)",
        ),
    ]
    findings = [minimized(judge, each, judge(each)) for each in cases]
    for each in findings:
        investigate(each, judge)
        assert (len(each.case.statements), each.failure.kind, each.flaky) == (2, "alias", False)
        assert each.blame == "joint_graph_constant_folding" and not each.pattern.conditions
    assert findings[0].id == findings[1].id


def test_a_dry_run_shows_an_error_of_lowering_that_the_screen_misses(judge):
    case = read_program(SHIFT.parents[1] / "negative-pad-then-mm" / "program.py")
    screened, dry, whole = (judge(case, None, judge.shortcut(depth)) for depth in range(3))
    assert screened.status == "passed" and dry.fails_like(whole.failure)


def test_a_write_that_pytorch_bans_is_a_refusal_even_if_its_one_window_overlaps_nothing(judge):
    assert (
        judge(program("t = x.unfold(0, 2, 1); t.add_(1)", "t", x="torch.randn(2, 3)")).status == "unsupported"
    )


def test_an_error_in_generated_code_has_the_words_of_the_cpp_compiler(judge):
    verdict = judge(program("t = torch.arange(7).any()", "t"))
    if verdict.status == "passed":
        pytest.skip("it depends on the processor's vector width")
    assert re.match(r"CppCompileError: error: \S", verdict.failure.message)


def test_two_operators_that_one_pass_drops_are_one_finding_and_a_baseline_shares_it(judge):
    found, done = [], Done("torch-compile", range(0))
    hunter = ProgramHunter(judge, judge, ProgramOptions(), 0, lambda: False, found.append)
    for body in (
        "o = torch.ones_like(x); t = x * o",
        "o = torch.zeros(3).exp(); u = x / o; t = u.view(1, 3)",
    ):
        hunter.replay(Replay(program(body, "t", x="torch.randn(3)"), None), done)
    assert [(each.finding.blame, each.in_baseline) for each in found] == [
        ("joint_graph_constant_folding", True)
    ]


def test_a_module_is_reduced_accepted_and_then_known(judge, tmp_path):
    done = fuzz("reduce", SHIFT, "--out", "reduced", cwd=tmp_path)
    assert done.returncode == 1 and "-->" in done.stdout
    (entry,) = report(tmp_path / "reduced")["findings"]
    folder = tmp_path / "reduced" / entry["path"]
    assert entry["minimized"] and entry["nodes"] <= 4
    assert "The first stage that fails is" in (folder / "issue.md").read_text()
    assert json.loads((folder / "finding.json").read_text())["pattern"]["language"] == "pytorch"
    repro = subprocess.run([judge.target.python, folder / "repro.py"], capture_output=True, text=True)
    assert re.search("AssertionError: Tensor-likes are not (close|equal)", repro.stderr)
    assert fuzz("accept", "reduced", "--known", "known.yaml", cwd=tmp_path).returncode == 0
    flags = ["--backend", "torch-compile", "--language", "pytorch", "--ops", "neg", "--dtypes", "float32"]
    done = fuzz("run", *flags, "--cases", 3, "--seed", 1, "--jobs", 1, "--known", "known.yaml", cwd=tmp_path)
    result = report(tmp_path / "fuzz-out")
    assert (done.returncode, result["cases"]) == (0, 3), done.stdout
    assert [(each["id"], each["known"]) for each in result["findings"]] == [(entry["id"], True)]
    assert (
        fuzz(
            "report", "reduced", "fuzz-out", "--known", "known.yaml", "--out", "all", cwd=tmp_path
        ).returncode
        == 0
    )
    assert "--&gt;" in (tmp_path / "all" / "index.html").read_text()
