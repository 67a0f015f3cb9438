"""When two failures are one bug, and the real bugs that are kept."""

import json

import pytest
from commands import fuzz, report

from corpus.failure import Failure
from corpus.files import BUGS
from corpus.pattern import Pattern
from fuzz import bugs
from fuzz.identity import Matcher
from fuzz.saved import case_folders, load

WRONG, CRASH = Failure("value", "run", "wrong"), Failure("crash", "run", "it died")
EARLY_CRASH = Failure("crash", "compile", "it died")


def error(message, stage="compile"):
    return Failure("error", stage, message)


def seen(graph, failure=WRONG, blame=None, **when):
    when = {key.replace("__", ".").rstrip("_"): value for key, value in when.items()}
    return Pattern.from_dict({"backend": "any", "graph": graph, "when": when}), failure, blame


def rule_for(old, new):
    pattern, failure, blame = old
    return bugs.Bug("id", pattern, failure.signature, blame, failure.stage).first_like(*new)


WRAP = seen("Pad", Pad__mode="wrap")
NO_KERNEL = error("no kernel")
UNKNOWN_AXES = {"Unsqueeze__axes": "not constant"}
# A rule, an earlier bug, a failure that the rule puts down to it, and a near miss that is a new bug.
EXAMPLES = [
    (bugs.same_pattern, WRAP, seen("Pad", NO_KERNEL, Pad__mode="wrap"), seen("Pad", NO_KERNEL)),
    (bugs.same_pattern, seen("Pad"), seen("Pad", NO_KERNEL), seen("Pad", NO_KERNEL, shape="empty")),
    (bugs.same_pattern, seen("Pad", NO_KERNEL), seen("Pad", CRASH), seen("Pad")),
    (
        bugs.same_pass_on_the_same_operators,
        seen("Div -> Mul", blame="Fuse"),
        seen("Div -> Mul -> If", NO_KERNEL, "Fuse"),
        seen("Div -> Mul, Identity -> Mul", NO_KERNEL, "Fuse"),
    ),
    (
        bugs.same_words_about_a_pass,
        seen("Identity", NO_KERNEL, "unionize"),
        seen("Abs", NO_KERNEL, "unionize"),
        seen("Abs", NO_KERNEL, "fold_casts"),
    ),
    (
        bugs.same_wrong_inference,
        seen("Resize", NO_KERNEL, "shape_inference"),
        seen("Resize -> Concat", blame="shape_inference"),
        seen("Pad -> Resize", blame="shape_inference"),
    ),
    (
        bugs.same_empty_name,
        (seen("LSTM", graph_="unnamed output")[0], error("bad type", "rewrite"), None),
        (seen("Unique", graph_="unnamed output")[0], Failure("value", "rewrite", "wrong"), None),
        seen("Unique", graph_="unnamed output"),
    ),
    (
        bugs.same_crash_before_any_kernel,
        seen("DepthToSpace", EARLY_CRASH, shape="empty"),
        seen("ScatterND", EARLY_CRASH, shape="empty"),
        seen("ScatterND", CRASH, shape="empty"),
    ),
    (
        bugs.same_empty_name,
        seen("Gemm", error("bad type", "import"), inputs="unnamed"),
        seen("ReduceSum", error("no axes", "import"), inputs="unnamed"),
        seen("ReduceSum", error("no axes", "run"), inputs="unnamed"),
    ),
    (
        bugs.same_misreading,
        seen("Concat", Concat__operand="constant"),
        seen("Identity", Identity__operand="constant"),
        seen("Pow", Pow__operand="constant"),
    ),
    (
        bugs.same_misreading,
        seen("Selu", Selu__alpha="zero"),
        seen("HardSigmoid", HardSigmoid__beta="zero"),
        seen("HardSigmoid", HardSigmoid__beta="set"),
    ),
    (
        bugs.same_in_another_type,
        seen("Expand", NO_KERNEL, shape="scalar"),
        seen("Expand", shape="scalar", dtype="integer"),
        seen("Expand", shape="empty", dtype="integer"),
    ),
    (
        bugs.same_lost_type,
        seen("Abs", Failure("dtype", "rewrite", ""), dtype="float16", config="dynamo"),
        seen("Exp", Failure("dtype", "rewrite", ""), dtype="float16", config="dynamo"),
        seen("Exp", Failure("value", "rewrite", ""), dtype="float16", config="dynamo"),
    ),
    (
        bugs.same_pattern,
        seen("Pad", NO_KERNEL, Pad__mode="wrap"),
        WRAP,
        seen("Pad", Pad__mode="edge"),
    ),
    (
        bugs.errors_about_one_parameter,
        seen("Squeeze", error("out of bounds"), Squeeze__axes="set"),
        seen("Squeeze", error("not of size one"), Squeeze__axes="negative"),
        seen("Squeeze", error("not of size one"), Squeeze__axes="not constant"),
    ),
    (
        bugs.same_sum_of_nothing,
        seen("ReduceMax", shape="empty"),
        seen("Einsum", shape="empty", inputs="dynamic"),
        seen("ReduceSum", shape="empty", ReduceSum__noop_with_empty_axes="1"),
    ),
    (
        bugs.same_pattern,
        seen("AveragePool", NO_KERNEL, AveragePool__dilations="set"),
        seen("LpPool", LpPool__dilations="set"),
        seen("LpPool", LpPool__strides="set"),
    ),
    (
        bugs.same_error_a_node_later,
        seen("ReduceSum", error("no array"), ReduceSum__keepdims="0"),
        seen("ReduceSum -> Add", error("bad shapes"), ReduceSum__keepdims="0"),
        seen("Add -> ReduceSum", error("bad shapes"), ReduceSum__keepdims="0"),
    ),
    (
        bugs.same_reader_of_an_unknown_shape,
        seen("Unique -> Slice"),
        seen("Tile -> Slice", Tile__repeats="not constant"),
        seen("Tile -> Slice"),
    ),
    (
        bugs.same_broadcast,
        seen("Equal", shape="empty"),
        seen("PRelu", shape="empty"),
        seen("Pad", shape="empty"),
    ),
    (
        bugs.same_shortcut,
        seen("Resize", Resize__size="unchanged", Resize__mode="linear"),
        seen("Resize", Resize__size="unchanged", Resize__nearest_mode="floor"),
        seen("Resize", Resize__nearest_mode="floor"),
    ),
    (
        bugs.same_words_about_an_operator,
        seen("GRU", NO_KERNEL),
        seen("Abs -> LSTM", NO_KERNEL),
        seen("Abs", NO_KERNEL),
    ),
    (
        bugs.same_words_about_an_operator,
        seen("Concat", error("some words " * 15 + "a shape")),
        seen("Shape -> Concat", error("some words " * 15 + "a tensor and a shape")),
        seen("Shape -> Concat", error("some words " * 5 + "a tensor and a shape")),
    ),
    (
        bugs.same_words_about_a_kind_of_tensor,
        seen("Acos", NO_KERNEL, dtype="float16"),
        seen("Sinh", NO_KERNEL, dtype="float16"),
        seen("Sinh", NO_KERNEL, dtype="integer"),
    ),
    (
        bugs.same_error_in_a_family,
        seen("RNN", error("no size")),
        seen("LSTM", error("size missing")),
        seen("LSTM", error("size missing", "run")),
    ),
    (
        bugs.errors_after_a_shape_is_lost,
        seen("Unsqueeze -> Add", error("no rank"), **UNKNOWN_AXES),
        seen("Unsqueeze -> Softmax", error("bad axis"), **UNKNOWN_AXES),
        seen("Unsqueeze -> Softmax", **UNKNOWN_AXES),
    ),
    (
        bugs.same_pass_on_the_same_operators,
        seen("Transpose -> Gemm", blame="Fuse"),
        seen("Gemm -> Transpose", blame="Fuse", Gemm__C="set"),
        seen("Gemm -> Transpose", blame="Fold", Gemm__C="set"),
    ),
    (
        bugs.same_pass_on_the_same_reader,
        seen("Range -> Expand", blame="Drop"),
        seen("Pad -> Expand", blame="Drop"),
        seen("Pad -> Tile", blame="Drop"),
    ),
    (
        bugs.same_pass_on_unconnected_nodes,
        seen("Pad, Unique", blame="Infer"),
        seen("LSTM, Slice", blame="Infer"),
        seen("LSTM -> Slice", blame="Infer"),
    ),
    (
        bugs.same_crash,
        seen("Scan", CRASH, Scan__scan_output_axes="set"),
        seen("Scan", CRASH, shape="empty"),
        seen("Scan", shape="empty"),
    ),
    (
        bugs.same_chain,
        seen("Pad -> MaxPool", Pad__pads="negative"),
        seen("Pad -> MaxPool"),
        seen("Pad -> MaxPool", Pad__mode="wrap"),
    ),
    (bugs.narrower_case, WRAP, seen("Pad", Pad__mode="wrap", dtype="integer"), seen("Pad")),
    (
        bugs.narrower_case,
        seen("MaxPool", MaxPool__dilations="set"),
        seen("LpPool", LpPool__dilations="set"),
        seen("LpPool", LpPool__strides="set"),
    ),
]


@pytest.mark.parametrize(("rule", "old", "same", "other"), EXAMPLES, ids=[e[0].__name__ for e in EXAMPLES])
def test_a_rule_joins_one_bug_and_leaves_a_near_miss_new(rule, old, same, other):
    assert rule_for(old, same) is rule
    assert rule_for(old, other) is None


def test_every_rule_has_an_example():
    assert {each[0] for each in EXAMPLES} == set(bugs._RULES)


def test_a_broader_case_is_new_to_a_known_bug_but_joins_one_of_its_own_run():
    narrow, broad = seen("Pad", Pad__mode="wrap", values="huge"), WRAP
    assert rule_for(narrow, broad) is None
    old, new, bare = (bugs.Bug("", each[0], "wrong result") for each in (narrow, broad, seen("Pad")))
    assert bugs.broader_case(old, new)
    assert not bugs.broader_case(old, bare)
    corner = seen("Pad", Pad__mode="wrap", Pad__pads="huge")[0]
    assert not bugs.broader_case(bugs.Bug("", corner, "wrong result"), new)
    optimized = seen("Pad", Pad__mode="wrap", config="optimized")[0]
    assert not bugs.broader_case(old, bugs.Bug("", optimized, "wrong result"))


def test_two_modes_of_one_operator_stay_two_bugs():
    assert rule_for(WRAP, seen("Pad", Pad__mode="edge")) is None


def test_each_kept_bug_is_decided_holds_its_pattern_and_is_on_the_page():
    page = (BUGS.parents[1] / "docs" / "bugs.md").read_text()
    for saved in map(load, case_folders([BUGS])):
        assert saved.source and Matcher(saved.source).nodes(saved.bug.pattern), saved.folder
        assert f"/{saved.folder.name})" in page


def test_a_kept_bug_is_replayed_on_its_own_backend_under_its_own_id(tmp_path):
    folder = BUGS / "onnx-reference" / "onnx-reference-erf-b8ba0e"
    stated = json.loads((folder / "case.json").read_text())
    done = fuzz("replay", folder, cwd=tmp_path)
    result = report(tmp_path / "fuzz-out")
    assert list(result["backends"]) == ["onnx-reference"]
    if result["backends"]["onnx-reference"]["version"] == stated["version"]:
        assert (done.returncode, [each["id"] for each in result["findings"]]) == (1, [folder.name])
