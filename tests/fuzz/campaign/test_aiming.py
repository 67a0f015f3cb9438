"""Which passes fired, and runs that aim at one."""

import pytest
from commands import fuzz, report

from backends.host.targets import resolve
from fuzz.judging.judge import Judge
from fuzz.judging.passes import passes_on
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import Options
from fuzz.strategies.registry import FUSIONS

AIMED = ("run", "--aim=quickgelufusion", "--seed=5", "--dtypes=float32", "--ops=Sigmoid,Mul,Neg,Add,Tanh")


def tally(folder):
    return report(folder)["backends"]["onnxruntime"]


def kept(folder):
    return sorted(report(folder)["progress"]["kept"]["onnxruntime"])


def test_a_run_says_which_passes_fired_and_which_never_did(tmp_path):
    done = fuzz(
        "run", "--cases=160", "--seed=1", "--jobs=1", "--ops=Identity,Neg", "--dtypes=float32", cwd=tmp_path
    )
    counts = tally(tmp_path / "fuzz-out")
    assert 0 < counts["passes"]["EliminateIdentity"] < counts["watched"] == 160
    assert counts["passes"]["DivMulFusion"] == counts["passes"]["AttentionFusion"] == 0
    assert "Never: AttentionFusion" in done.stdout and "EliminateIdentity (" in done.stdout
    assert "<b>Never fired:</b> AttentionFusion" in (tmp_path / "fuzz-out" / "index.html").read_text()
    assert set(counts["passes"]) == set(fuzz("passes", cwd=tmp_path).stdout.split())


def test_an_aimed_run_has_the_same_cases_with_more_jobs_or_when_resumed(tmp_path):
    done = fuzz(*AIMED, "--cases=256", "--jobs=1", "--out=one", cwd=tmp_path)
    fuzz(*AIMED, "--cases=128", "--jobs=2", "--out=two", cwd=tmp_path)
    fuzz("run", "--resume", "--cases=256", "--out=two", cwd=tmp_path)
    assert kept(tmp_path / "one") == kept(tmp_path / "two")
    assert any(len(each) > 2 for each in kept(tmp_path / "one"))
    fired = tally(tmp_path / "one")["passes"]["QuickGeluFusion"]
    assert fired == tally(tmp_path / "two")["passes"]["QuickGeluFusion"] > 0.3 * 256
    assert f"QuickGeluFusion changed {fired} cases" in done.stdout


def test_aimed_shards_breed_from_their_own_cases_and_merge(tmp_path):
    for part in (1, 2):
        fuzz(*AIMED, "--cases=192", f"--shard={part}/2", f"--out=shards/{part}", cwd=tmp_path)
    fuzz("report", "shards", "--out=all", cwd=tmp_path)
    first, second = ({e for lineage in kept(tmp_path / "shards" / n) for e in lineage} for n in "12")
    assert first and second and first.isdisjoint(second)
    counts = [tally(tmp_path / each)["passes"]["QuickGeluFusion"] for each in ("shards/1", "shards/2", "all")]
    assert counts[0] + counts[1] == counts[2]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "--aim=QuickGeloFusion"], "the nearest is 'QuickGeluFusion'"),
        (["run", "--aim=x", "--backend=onnx-reference"], "cannot say which of its passes"),
        (["run", "--aim=x", "--via=onnxsim"], "--aim does not go with --via"),
    ],
)
def test_a_pass_that_cannot_be_aimed_at_is_refused(arguments, words, tmp_path):
    done = fuzz(*arguments, cwd=tmp_path)
    assert done.returncode == 2 and words in done.stderr


def test_a_run_that_never_hits_its_aim_says_so(tmp_path):
    done = fuzz("run", "--aim=AttentionFusion", "--ops=Neg", "--dtypes=float32", "--cases=16", cwd=tmp_path)
    assert "No case made AttentionFusion fire" in done.stdout


def test_mutations_differ_and_mostly_still_fire_without_any_written_form(monkeypatch):
    for name in list(FUSIONS):
        monkeypatch.delitem(FUSIONS, name)
    aim, options = (
        "GemmActivationFusion",
        Options.checked(["Gemm", "Relu", "Neg", "Elu"], dtypes=["float32"], opset=16),
    )
    cases = CaseGenerator(options, 0, aim=aim)
    with Judge.open(resolve("onnxruntime"), 60) as judge:
        blind = (cases.descendant([], index) for index in range(2000))
        parent = next(lineage for trace, lineage in blind if passes_on(judge, trace).get(aim))
        mutants = [cases.descendant(parent, index)[0] for index in range(40)]
        assert sum(passes_on(judge, each).get(aim, False) for each in mutants) > 12
    assert len({(*each.graph.operators(), *each.graph.inputs.values()) for each in mutants}) > 12
