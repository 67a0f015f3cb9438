"""When two failures are the same bug."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from commands import fuzz, report
from findings import finding

from corpus.failure import Failure
from corpus.files import BUGS
from corpus.pattern import Pattern
from fuzz.grouping.bugs import Bug
from fuzz.grouping.causes import EDGE_CASE, FLAKY_CRASH, SKIPPED_INPUT
from fuzz.grouping.patterns import Matcher
from fuzz.known.entries import read_known
from fuzz.programs.outline import Outline
from fuzz.store.ledger import Ledger
from fuzz.store.saved import case_folders, load

WRONG_VALUE = Failure("value", "run", "wrong")
KEPT = {saved.folder.name: saved for saved in map(load, case_folders([BUGS]))}
# The kept bugs that share a cause. OpenVINO's importer turns an input named "" into a node that these
# operators then take for a tensor.
SHARE_A_CAUSE = [("openvino-gemm-f69dc7e", "openvino-matmulinteger-bd47a2e")]
# Here only the first covers the second. Most likely onnx2c takes a zero point named "" for a tensor in both.
COVER_ONE_WAY = {("onnx2c-quantizelinear-d9c81e", "onnx2c-dequantizelinear-085fcbe")}


def error(message, stage="compile", place=""):
    return Failure("error", stage, message, place=place)


def crash(signal):
    return Failure("crash", "run", f"the process died with signal {signal}")


def bug(graph, failure=WRONG_VALUE, blame=None, rough=False, **when):
    when = {key.replace("__", "."): value for key, value in when.items()}
    return Bug.seen(
        Pattern.from_dict({"backend": "any", "graph": graph, "when": when}), failure, blame, rough
    )


def test_with_any_one_kept_bug_accepted_every_other_is_still_new():
    bugs = {id: saved.stated.bug for id, saved in KEPT.items()}
    covered = {(a, b) for a, b in permutations(bugs, 2) if bugs[a].covers(bugs[b])}
    assert covered == {pair for ids in SHARE_A_CAUSE for pair in permutations(ids, 2)} | COVER_ONE_WAY
    assert all(each.covers(each) for each in bugs.values())


def program_bug(graph, kind, blame=None):
    pattern = Pattern.from_dict({"backend": "any", "language": "pytorch", "graph": graph})
    return Bug.seen(pattern, Failure(kind, "run", ""), blame)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (("clone, getitem", "alias", "remove_noop_ops"), ("pad", "alias", "remove_noop_ops"), True),
        (("cat, split", "alias", "pattern_matcher"), ("to", "alias", "pattern_matcher"), False),
        (("clone, add_", "value", "remove_noop_ops"), ("clone, setitem", "value", "remove_noop_ops"), False),
        (
            ("full_like, cumsum", "dtype", "pattern_matcher"),
            ("ones, cumsum", "dtype", "pattern_matcher"),
            True,
        ),
        (("cumsum_", "stride"), ("clone, index_copy_", "stride"), True),
        (("split, cat", "alias", "pattern_matcher"), ("split, stack", "alias", "pattern_matcher"), True),
        (("add, zeros", "alias", "remove_noop_ops"), ("mul, ones", "stride", "remove_noop_ops"), True),
        (("round", "value"), ("round, size", "value"), True),
        (
            ("mm, softmax", "stride", "pattern_matcher"),
            ("div, mm, softmax", "stride", "pattern_matcher"),
            True,
        ),
        (
            ("mm, softmax", "value", "pattern_matcher"),
            ("div, mm, softmax", "value", "pattern_matcher"),
            False,
        ),
        (("cumsum", "stride"), ("index_copy", "stride"), False),
        (("apply, grad, sum", "value"), ("apply, vmap", "gradient"), True),
        (("apply", "gradient"), ("apply, vmap", "gradient"), False),
    ],
)
def test_programs_with_other_operators_are_one_bug_only_if_one_mechanism_fails(first, second, same):
    assert program_bug(*first).covers(program_bug(*second)) == same


def test_each_kept_bug_is_decided_holds_its_pattern_and_is_on_the_page():
    page = (BUGS / "README.md").read_text()
    for id, saved in KEPT.items():
        pattern = saved.stated.bug.pattern
        if saved.program:
            assert set(Outline.parse(saved.program.source).operators()) == pattern.labels, id
        else:
            assert saved.trace and Matcher(saved.trace).nodes(pattern), id
        assert f"/{id})" in page


@pytest.mark.parametrize(
    ("accepted", "other"),
    [
        ("neg-slice-identity-81dcf1", "slice-9eb485"),
        ("div-mul-b731dd", "div-mul-e1c56d"),
        ("div-mul-e1c56d", "div-mul-b731dd"),
    ],
)
def test_an_accepted_bug_does_not_hide_another_in_a_run(tmp_path, accepted, other):
    accepted, other = (KEPT[f"onnxruntime-{name}"].folder for name in (accepted, other))
    fuzz("replay", accepted, "--out", "first", cwd=tmp_path)
    first = report(tmp_path / "first")
    if first["backends"]["onnxruntime"]["version"] != "1.32.0":
        pytest.skip("these are bugs of onnxruntime 1.32.0")
    assert [each["id"] for each in first["findings"]] == [accepted.name]
    fuzz("accept", "first", "--known", "known.yaml", cwd=tmp_path)
    flags = ["--known", "known.yaml", "--corpus", other, "--ops", "Relu", "--cases", 1, "--jobs", 1]
    assert fuzz("run", *flags, cwd=tmp_path).returncode == 1
    new, known = sorted(report(tmp_path / "fuzz-out")["findings"], key=lambda each: each["known"])
    assert (known["known"], new["known"], new["related"]) == (True, False, [accepted.name])


WRAP = {"Pad__mode": "wrap"}
NO_SIZE = error("the size is missing")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (bug("Pad", **WRAP), bug("Neg -> Pad -> Identity", **WRAP)),
        (bug("MaxPool", MaxPool__dilations="set"), bug("LpPool", LpPool__dilations="set")),
        (bug("Pad -> Shape", **WRAP), bug("Pad -> Shape -> Neg", **WRAP)),
        (bug("Add", shape="empty"), bug("Where", shape="empty")),
        (bug("Selu", Selu__alpha="zero"), bug("Selu", Selu__gamma="zero")),
        (bug("GRU", NO_SIZE), bug("LSTM", NO_SIZE, LSTM__B="set")),
        (bug("Gemm", NO_SIZE, inputs="unnamed"), bug("Squeeze", NO_SIZE, inputs="unnamed")),
        (bug("Pad", error("no", place="a.py:1, in f")), bug("Pad", error("no", place="a.py:7, in f"))),
    ],
)
def test_two_examples_of_one_bug_cover_each_other_and_have_one_id(one, other):
    assert one.covers(other) and other.covers(one) and one.id == other.id


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (bug("Pad", **WRAP), bug("Pad", Pad__mode="edge")),
        (bug("Pad", **WRAP), bug("Pad", **WRAP, dtype="integer")),
        (bug("Pad", **WRAP), bug("Pad", NO_SIZE, **WRAP)),
        (bug("Pad", **WRAP), bug("Pad", **WRAP, config="optimized")),
        (bug("Pad"), bug("Pad", Pad__axes="set")),
        (bug("Pad", crash("SIGFPE")), bug("Pad", crash("SIGSEGV"))),
        (bug("Pad", error("ended with SIGSEGV")), bug("Pad", error("ended with SIGSEGV"), **WRAP)),
        (bug("Pad", NO_SIZE), bug("Slice", NO_SIZE)),
        (bug("Pad", NO_SIZE), bug("Pad", error("the size is missing", "run"))),
        (bug("Pad", error("no", place="a.py:1, in f")), bug("Pad", error("no", place="a.py:1, in g"))),
        (bug("Pad -> Conv", blame="Fuse"), bug("Pad -> Conv", blame="Fold")),
        (bug("Pad -> Conv", blame="Fuse"), bug("Pad -> MaxPool", blame="Fuse")),
        (bug("Pad -> Conv"), bug("Conv -> Pad")),
        (bug("ReduceMax", values="non-finite"), bug("ReduceProd", values="non-finite")),
    ],
)
def test_bugs_that_are_only_alike_stay_apart_and_are_related(one, other):
    assert not one.covers(other) and not other.covers(one) and one.id != other.id
    assert one.is_related(other) and other.is_related(one)


def test_bugs_with_nothing_in_common_are_not_related():
    assert not bug("Pad", **WRAP).is_related(bug("Slice", NO_SIZE))


def test_a_bug_covers_a_narrower_or_rough_example_and_never_the_reverse():
    broad = bug("Pad", **WRAP)
    for narrow in (bug("Pad", **WRAP, Pad__axes="set"), bug("Pad -> Abs", rough=True, dtype="bool", **WRAP)):
        assert broad.covers(narrow) and not narrow.covers(broad)


def test_a_report_is_the_same_in_whichever_order_its_findings_arrive(tmp_path):
    wrong = finding(actual=np.float32([1, 2, 3]))
    whens = [{"Add.x": "set"}, {"Add.x": "negative"}, {"Add.x": "set", "Add.y": "huge"}, {"dtype": "bool"}]
    patterns = [Pattern.from_dict({"backend": "onnxruntime", "graph": "Add", "when": each}) for each in whens]
    findings = [replace(wrong, pattern=each, id=Bug.seen(each, wrong.failure).id) for each in patterns]
    broad, _, _, other = (each.id for each in findings)
    for number, order in enumerate(permutations(findings)):
        with Ledger(tmp_path / str(number)) as ledger:
            for each in order:
                ledger.add(each, "ort")
                ledger.count(each.id, "ort")
        entries = {entry.id: (entry.count, entry.related) for entry in ledger.report.findings}
        assert entries == {broad: (3, [other]), other: (1, [broad])}


def test_one_error_from_one_pass_is_one_bug_whatever_further_operators_it_needs():
    words = error("the output is not produced by any node")
    plain, longer = bug("If", words, "dead_nodes"), bug("Transpose -> Loop", words, "dead_nodes")
    assert plain.covers(longer) and not longer.covers(plain)
    assert not plain.covers(bug("Dropout", words, "dead_nodes"))
    assert not plain.covers(bug("Transpose -> Loop", words, "folding"))


def test_a_pass_is_the_same_at_each_level():
    first, second = (bug("Sub -> Div", blame=f"LayerNormFusionL{level}") for level in (1, 2))
    assert first.covers(second) and first.id == second.id


def test_a_crash_that_did_not_repeat_is_related_to_other_crashes():
    flaky, other = bug("Mul", crash("SIGABRT"), rough=True), bug("Gather", crash("SIGSEGV"))
    assert flaky.is_related(other) and not other.covers(flaky)
    assert not bug("Mul", crash("SIGABRT")).is_related(other)
    assert bug("Add", rough=True).is_related(bug("Less", rough=True))
    assert not bug("Add", rough=True).is_related(bug("Less"))


def test_two_operators_that_fail_under_the_same_unusual_conditions_are_related():
    odd = {"dtype": "float64", "values": "non-finite"}
    assert bug("LogSoftmax", **odd).is_related(bug("SoftmaxCrossEntropyLoss", **odd))
    assert not bug("LogSoftmax", dtype="float64").is_related(bug("Shrink", dtype="float64"))


@pytest.mark.parametrize(
    ("words", "same"),
    [
        ("the output changed during the forward pass, so the tensor had to be allocated again", True),
        ("bad size", False),
    ],
)
def test_one_detailed_error_on_empty_tensors_is_one_bug_in_any_operator(words, same):
    first, second = (bug(op, error(words), shape="empty") for op in ("Softmax", "Flatten"))
    assert first.covers(second) == same
    assert not bug("Softmax", error(words)).covers(bug("Flatten", error(words)))


def caused(cause, *arguments, **when):
    return replace(bug(*arguments, **when), cause=cause)


def test_one_cause_in_one_operator_is_one_bug_but_an_error_never_stands_for_a_wrong_result():
    wrong, raised = caused("default axis", "Split"), caused("default axis", "Split", NO_SIZE)
    assert wrong.covers(raised) and not raised.covers(wrong)
    assert raised.covers(caused("default axis", "Split", error("another complaint")))
    assert not wrong.covers(caused("default axis", "Concat", NO_SIZE))
    assert not wrong.covers(caused("broadcast", "Split", NO_SIZE)) and not wrong.covers(bug("Split", NO_SIZE))
    assert not caused("default axis", "Split", dtype="float64").covers(raised)


@pytest.mark.parametrize(("cause", "same"), [("shared output", True), ("broadcast", False), (None, False)])
def test_one_error_is_one_bug_in_any_operator_only_if_shared_code_is_its_cause(cause, same):
    first, second = (caused(cause, graph, NO_SIZE) for graph in ("Sigmoid -> Mul", "MatMul -> Add"))
    assert first.covers(second) == same


@pytest.mark.parametrize("cause", ["different inputs", "reads an unnamed output"])
def test_a_fault_in_how_nodes_are_connected_is_one_bug_unless_passes_tell_it_apart(cause):
    first, second = caused(cause, "Sigmoid -> Mul", dtype="float16"), caused(cause, "ReduceL2 -> Div")
    raised = caused(cause, "ReduceL2 -> Div", NO_SIZE)
    assert first.covers(second) and first.covers(raised) and not raised.covers(first)
    assert not replace(first, blame="Swish").covers(replace(second, blame="Normalize"))


def test_the_errors_of_one_operator_on_an_empty_tensor_are_one_bug_and_its_crash_is_another():
    first, second, third = (
        bug("Pad", each, shape="empty") for each in (NO_SIZE, error("no"), crash("SIGFPE"))
    )
    assert first.covers(second) and not first.covers(third) and not third.covers(first)
    assert not bug("Pad", error("no"), shape="empty", **WRAP).covers(first)


def test_the_nodes_that_only_make_and_read_a_sequence_do_not_count():
    graphs = (
        "SequenceEmpty -> SequenceInsert -> SequenceAt",
        "SplitToSequence -> SequenceInsert -> SequenceLength",
    )
    assert len({bug(each, SequenceInsert__position="set").id for each in graphs}) == 1


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_the_graver_form_is_listed_and_the_other_keeps_its_folder(order, tmp_path):
    forms = [replace(each, cause="broadcast") for each in (finding(actual=np.float32([1, 2, 3])), finding())]
    forms = [replace(each, id=Bug.of(each).id) for each in forms]
    with Ledger(tmp_path) as ledger:
        for index in order:
            ledger.add(forms[index], "ort")
        ledger.save(final=True)
    (entry,) = ledger.report.findings
    assert (entry.id, entry.repeats) == (forms[0].id, [forms[1].id])
    assert (tmp_path / "findings" / forms[1].id / "repro.py").exists()
    assert fuzz("accept", ".", "--known", "known.yaml", cwd=tmp_path).returncode == 0
    (known,) = read_known(tmp_path / "known.yaml")
    assert known.describes(forms[1]) and not known.describes(replace(forms[1], cause=""))


def test_an_error_is_known_again_behind_another_operator():
    plain = bug("Resize", NO_SIZE, Resize__mode="linear")
    assert plain.covers(bug("Concat -> Resize", NO_SIZE))
    assert not plain.covers(bug("Concat -> Resize", NO_SIZE, inputs="unnamed"))
    assert not plain.covers(bug("Concat -> Resize", error("another complaint")))


def test_an_error_with_its_conditions_is_known_again_in_another_stage():
    folded = bug("Attention", error("too few inputs", "import"), Attention__operand="constant")
    assert folded.covers(bug("Attention", error("too few inputs", "run"), Attention__operand="constant"))
    assert not folded.covers(bug("Attention", error("too few inputs", "run")))


def test_a_detailed_error_from_one_pass_does_not_cover_the_same_words_from_elsewhere():
    words = error("the type of an input of the operator in this node is not one that it takes")
    fused = bug("MatMul -> Cast", words, "Fuse")
    assert fused.covers(bug("Transpose", words, "Fuse")) and not fused.covers(bug("Transpose", words))


@pytest.mark.parametrize(
    ("broad", "narrow"),
    [
        (bug("GRU", values="non-finite"), bug("GRU", values="non-finite", GRU__outputs="several")),
        (
            bug("QuantizeLinear", QuantizeLinear__block_size="set"),
            bug("QuantizeLinear", QuantizeLinear__block_size="1"),
        ),
        (caused("type of Pow", "Pow -> Slice"), caused("type of Pow", "Pow -> Add", NO_SIZE)),
        (caused("type in Lower: bool", "ArgMax", NO_SIZE), caused("type in Lower: bool", "Hardmax", NO_SIZE)),
        (bug("Conv", NO_SIZE, "PadConv"), bug("ConvInteger", NO_SIZE, "PadConvInteger")),
        (
            bug("Einsum", NO_SIZE),
            bug("Einsum", error("the size is missing", "import"), Einsum__operand="constant"),
        ),
        (caused("large values", "Softplus"), bug("Softplus", values="huge")),
        (caused("outer axes", "Resize"), caused("outer axes", "Resize", Resize__mode="linear")),
        (
            bug("Gemm", crash("SIGFPE"), shape="empty", dtype="float64"),
            bug("Gemm", crash("SIGFPE"), shape="empty"),
        ),
        (
            bug("Add", NO_SIZE, Add__Constant="value_int"),
            bug("Concat", error("no"), Concat__Constant="value_int"),
        ),
        (caused("saturation", "Add", blame="Snippets"), caused("saturation", "Mul")),
        (
            bug("Range -> Gather", blame="Fuse", Range__start="negative"),
            bug("Range -> Gather", blame="Fuse", Range__limit="negative"),
        ),
        (
            caused("ignored P", "LSTM", LSTM__direction="reverse"),
            caused("ignored P", "LSTM", dtype="float64"),
        ),
        (bug("Slice", Slice__steps="negative"), bug("Slice", Slice__steps="negative", shape="empty")),
        (
            caused("ignored transA", "Gemm", Gemm__transA="1"),
            caused("ignored transB", "Gemm", Gemm__transB="1"),
        ),
        (caused("enlarging Add", "Gemm -> Add", NO_SIZE), caused("enlarging Mul", "Gemm -> Mul", NO_SIZE)),
        (caused("upper-case letters", "Einsum"), caused("upper-case letters", "Einsum, Range", NO_SIZE)),
        (caused("opset before 13", "Shape", NO_SIZE), caused("opset before 13", "Size", NO_SIZE)),
        (
            caused("constant inputs", "Conv", error("the layout is not blocked in conv")),
            caused("constant inputs", "LpPool", error("the layout is not blocked in pool")),
        ),
    ],
)
def test_another_form_of_one_cause_is_covered(broad, narrow):
    assert broad.covers(narrow)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (bug("Softplus"), bug("Softplus", values="huge")),
        (bug("Pow", values="huge"), bug("Pow", values="huge", dtype="integer")),
        (caused("saturation", "Add"), caused("saturation", "Relu -> QuantizeLinear")),
        (bug("Slice", Slice__starts="negative"), bug("Slice", Slice__ends="negative")),
        (bug("Pow", dtype="integer"), bug("Pow", dtype="integer", shape="empty")),
        (bug("Add", Add__Constant="value_int"), bug("Concat", NO_SIZE, Concat__Constant="value_int")),
        (caused("constant inputs", "Conv", NO_SIZE), caused("constant inputs", "LpPool", error("no memory"))),
        (bug("ReduceMax", shape="empty"), bug("ReduceProd", shape="empty")),
        (caused("ignored B", "LSTM", LSTM__B="set"), caused("ignored P", "LSTM", LSTM__P="set")),
        (caused("opset before 13", "Softmax"), caused("opset before 13", "Unsqueeze")),
    ],
)
def test_what_only_resembles_a_cause_is_not_covered(one, other):
    assert not one.covers(other) and not other.covers(one)


def test_a_wrong_result_does_not_cover_an_operator_that_the_minimizer_tried_in_its_place():
    overflow = bug("ReduceLogSumExp", values="huge")
    assert not overflow.covers(bug("ReduceSum", values="huge"))
    assert overflow.covers(bug("ReduceL2", values="huge"))


def test_crashes_of_one_operator_that_could_not_be_minimized_are_one_bug():
    first = bug("Pad", crash("SIGSEGV"), rough=True, **WRAP)
    assert first.covers(bug("Pad -> Abs", crash("SIGABRT"), rough=True, dtype="bool"))
    assert not first.covers(bug("Abs", crash("SIGSEGV"), rough=True))
    assert not first.covers(bug("Pad", crash("SIGSEGV"), **WRAP))
    assert not bug("Pad", rough=True, **WRAP).covers(bug("Pad", rough=True, dtype="bool"))


@pytest.mark.parametrize(("flaky", "entries"), [(True, 1), (False, 2)])
def test_a_crash_stands_for_a_flaky_one_that_has_its_operator(flaky, entries, tmp_path):
    alone = finding(failure=crash("SIGSEGV"))
    longer = finding("(float[3] x) => (float[3] y) { t = Add(x, x) y = Abs(t) }", failure=crash("SIGSEGV"))
    with Ledger(tmp_path) as ledger:
        for each in (replace(longer, flaky=flaky), alone):
            ledger.add(each, "ort")
    assert len(ledger.report.findings) == entries


def test_a_known_example_is_minimized_again_only_if_it_could_become_the_new_bug():
    fused, wrong = bug("Transpose -> MatMul -> Softmax", NO_SIZE), bug("Softmax")
    assert fused.is_related(wrong) and not fused.may_become(wrong)
    assert fused.may_become(bug("Softmax", NO_SIZE)) and bug("Softmax", NO_SIZE).may_become(wrong)
    assert not wrong.may_become(bug("Softmax", NO_SIZE))


def test_a_crash_stands_for_one_that_only_adds_unconnected_nodes_or_an_edge():
    alone, segfault = bug("Einsum", crash("SIGSEGV")), crash("SIGSEGV")
    assert alone.shares_cause(bug("Einsum, Squeeze -> Concat", crash("SIGABRT"), Concat__operand="constant"))
    assert not alone.covers(bug("Einsum -> Squeeze -> Concat", segfault))
    assert not bug("Einsum").covers(bug("Einsum, Concat"))
    loose, tight = "Sub -> Pow -> Div", "Sub -> Pow -> Div, Sub -> Div"
    assert bug(loose, segfault).shares_cause(bug(tight, segfault))
    assert not bug(loose, segfault).covers(bug(tight, segfault, dtype="float16"))
    assert not bug(loose).covers(bug(tight))


@pytest.mark.parametrize(
    ("words", "is_covered"),
    [("the scale must have the type of the input, and has another", True), ("wrong type", False)],
)
def test_a_rough_error_in_the_same_detailed_words_is_covered_whatever_its_operators(words, is_covered):
    rough = bug("ReduceMean -> Sub -> Div", error(words), rough=True)
    assert bug("RMSNormalization", error(words)).covers(rough) == is_covered


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            bug("Cast", Cast__to="integer", values="huge"),
            caused("large values", "Cast", Cast__to="integer", dtype="integer"),
        ),
        (
            bug("Resize", Resize__size="unchanged", Resize__mode="linear"),
            bug("Resize", Resize__size="unchanged", Resize__nearest_mode="floor"),
        ),
        (caused("broadcast", "Max", crash("SIGSEGV")), caused("broadcast", "Min")),
        (bug("SplitToSequence -> SequenceAt", NO_SIZE), bug("SplitToSequence -> SequenceLength", NO_SIZE)),
        (caused("type of Pad", "Pad", dtype="float64"), caused("type of Pad", "Pad -> Where", NO_SIZE)),
        (program_bug("cat", "strides"), program_bug("stack", "strides")),
    ],
)
def test_two_forms_of_one_fault_are_one_bug(one, other):
    assert one.covers(other)


IN_RUN = error("index out of range", "run")
IN_KERNEL = error("position is out of bounds, at sequence_at.cpp")
NO_NULL = error("the plug-in does not take a null node with a dynamic rank as an operation")
PADS, COMPUTED = {"MaxPool__pads": "set"}, {"Slice__axes": "not constant"}
LAYER_NORM = "ReduceMean -> Sub -> Pow -> ReduceMean#2 -> Add -> Sqrt -> Div"
NEVER_RUNS = EDGE_CASE + "with zero iterations"


@pytest.mark.parametrize(
    ("one", "form", "other"),
    [
        (bug("MaxPool", **PADS), bug("MaxPool", IN_RUN, **PADS), bug("LpPool", IN_RUN, LpPool__pads="set")),
        (
            bug("MaxPool", **PADS),
            bug("MaxPool", IN_RUN, **PADS),
            caused("vector", "MaxPool", IN_RUN, **PADS),
        ),
        (
            bug("SequenceEmpty -> SequenceInsert -> SequenceAt", IN_KERNEL),
            bug("SplitToSequence -> SequenceInsert -> SequenceAt", IN_KERNEL),
            bug("SplitToSequence -> SequenceErase -> SequenceAt", IN_KERNEL),
        ),
        (
            bug("Identity -> Slice", crash("SIGSEGV"), **COMPUTED),
            bug("Concat -> Slice", crash("SIGSEGV"), **COMPUTED),
            bug("Slice -> Concat", crash("SIGSEGV"), **COMPUTED),
        ),
        (
            bug("Conv", values="non-finite", Conv__B="set"),
            bug("Conv", values="non-finite", Conv__group="set"),
            bug("ConvInteger", values="non-finite", ConvInteger__group="set"),
        ),
        (
            bug("LayerNormalization", NO_SIZE),
            bug(LAYER_NORM, NO_SIZE),
            bug(LAYER_NORM, error("a constant was expected")),
        ),
        (
            bug("MatMulInteger", NO_NULL, inputs="unnamed"),
            caused(SKIPPED_INPUT, "Attention", NO_NULL),
            bug("Attention", NO_NULL),
        ),
        (caused(NEVER_RUNS, "Loop"), caused(NEVER_RUNS, "Loop", NO_SIZE), bug("Loop", NO_SIZE)),
        (
            caused(NEVER_RUNS, "Loop"),
            caused(NEVER_RUNS, "Loop", NO_SIZE),
            caused(NEVER_RUNS, "Loop", crash("SIGSEGV")),
        ),
        (
            bug("LSTM"),
            caused(FLAKY_CRASH, "LSTM", crash("SIGABRT"), rough=True),
            bug("LSTM", crash("SIGABRT"), rough=True),
        ),
        (
            bug("Add -> Cast", NO_NULL, rough=True),
            bug("Mul -> Sub", NO_NULL, rough=True),
            bug("Mul -> Sub", NO_SIZE, rough=True),
        ),
    ],
)
def test_a_bug_covers_its_other_form_and_not_what_only_resembles_that(one, form, other):
    assert one.covers(form) and not one.covers(other)


@pytest.mark.parametrize(
    ("op", "when"),
    [("Attention", {"Attention__attn_mask": "set"}), ("Slice", COMPUTED), ("Slice", {}), ("Pad", WRAP)],
)
def test_two_errors_stay_apart_if_no_setting_joins_them(op, when):
    assert not bug(op, error("wrong size", "run"), **when).covers(bug(op, IN_RUN, **when))


def test_a_skipped_input_does_not_join_different_errors():
    assert not caused(SKIPPED_INPUT, "Resize", NO_NULL).covers(caused(SKIPPED_INPUT, "Resize", NO_SIZE))


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize(("flaky", "listed"), [(True, 1), (False, 2)])
def test_only_a_flaky_crash_is_listed_under_a_wrong_result_of_its_operator(order, flaky, listed, tmp_path):
    forms = [finding(actual=np.float32([1, 2, 3])), replace(finding(failure=crash("SIGABRT")), flaky=flaky)]
    with Ledger(tmp_path) as ledger:
        for each in (forms[index] for index in order):
            ledger.add(replace(each, id=Bug.of(each).id), "ort")
    assert len(ledger.report.findings) == listed and len(list(tmp_path.glob("findings/*"))) == 2
