"""The pattern of a program: its operators, and the ways in which it is not ordinary.

An ordinary program is called once, without gradients, on contiguous float32 tensors that share no memory.
"""

import ast
import re
from collections.abc import Iterator

from corpus.failure import ALIASING, GRADIENT, STRIDES, WORDLESS, WRONG
from corpus.pattern import Condition, Pattern
from corpus.program import PYTORCH
from fuzz.programs.syntax import operator_of
from fuzz.programs.variables import Described

#: For a title. A condition on a keyword argument, such as `avg_pool2d.ceil_mode: set`, is not listed.
PHRASES = {
    ("dtype", "float64"): "on float64",
    ("dtype", "integer"): "on integers",
    ("dtype", "narrow integer"): "on narrow integers",
    ("dtype", "half"): "on a half type",
    ("dtype", "bool"): "on bool",
    ("layout", "strided"): "on a strided input",
    ("inputs", "aliased"): "on inputs that share memory",
    ("values", "non-finite"): "on NaN or infinity",
    ("shape", "empty"): "on an empty tensor",
    ("shape", "scalar"): "on a scalar",
    ("mode", "gradient"): "with gradients",
    ("mode", "training"): "in training",
    ("calls", "several"): "in a later call",
}
TYPE_CLASSES = {
    **{"float64": "float64", "int64": "integer", "int32": "integer", "bool": "bool"},
    **dict.fromkeys(("int16", "int8", "uint8"), "narrow integer"),
    **dict.fromkeys(("float16", "bfloat16"), "half"),
}
# Functionalization and constant folding treat each of these groups alike.
_FAMILIES = {
    op: family
    for family, ops in {
        "view": "getitem select narrow t T mT transpose permute view reshape squeeze unsqueeze flatten "
        "unflatten split chunk unbind diagonal expand",
        "copy_": "setitem copy_",
        "full": "full ones zeros full_like ones_like zeros_like new_ones new_zeros new_full",
        "arithmetic": "add sub mul div",
        "softmax": "softmax log_softmax",
        "matmul": "matmul mm bmm Linear",
    }.items()
    for op in ops.split()
}
# Each of these is the other with the opposite sign, or is decomposed into it.
_TWINS = {"amin": "amax", "argmin": "argmax", "cummin": "cummax", "minimum": "maximum", "fmin": "fmax"}
_TWINS |= dict.fromkeys(("stack", "hstack", "vstack", "dstack", "column_stack"), "cat")

#: These passes only drop an operator, so its operand's memory and strides show, whichever operator that was.
DROPPING_PASSES = ("remove_noop_ops", "joint_graph_constant_folding")
_TRANSFORMS = ("grad", "vjp", "jvp", "jacrev", "jacfwd", "hessian", "vmap")


def mechanism(labels: frozenset[str], signature: str, blame: str | None) -> str | None:
    """The one piece of the compiler that the failure points to, if it does.

    Two failures with one mechanism are one bug, whatever their conditions and further operators are.
    """
    is_layout = signature in (ALIASING, STRIDES)
    if is_layout and blame in DROPPING_PASSES:
        return blame
    if signature in WORDLESS and blame == "pattern_matcher":  # a pattern matches in every type and layout
        # The layout of its result comes from its replacement, which its variants with views and scales share.
        matched = subjects(labels) - ({"view", "arithmetic"} if is_layout else set()) or subjects(labels)
        return f"{signature} from the pattern of {', '.join(sorted(matched))}"
    if signature == STRIDES and any(each.endswith("_") for each in labels):
        return f"the functional form of an in-place operator in {blame}"
    if signature in (WRONG, GRADIENT) and "apply" in labels and not labels.isdisjoint(_TRANSFORMS):
        return "a custom function under a transform"
    return None


def subjects(labels: frozenset[str]) -> frozenset[str]:
    """An operator by itself keeps its name. Among others, it stands for its family.

    The same operator in one, two or three dimensions is one subject, and so are a minimum and its maximum.
    A size is only an operand.
    """
    plain = {re.sub(r"[123]d$", "", _TWINS.get(each, each)) for each in labels - {"size"} or labels}
    return frozenset(_FAMILIES.get(each, each) if len(plain) > 1 else each for each in plain)


def conditions_of(case: Described) -> Iterator[Condition]:
    outline, inputs = case.outline, case.inputs.values()
    text = "\n".join((*outline.body, *outline.members))
    named = re.findall(r"torch\.(\w+)", text)
    # Indices and masks are of their types whatever the failure needs.
    data = [each["dtype"] for each in inputs]
    data = [each for each in data if each not in ("int64", "bool")] or data
    yield from (Condition("dtype", TYPE_CLASSES[each]) for each in (*data, *named) if each in TYPE_CLASSES)
    storages = [each["storage"] for each in inputs]
    aliased = len(set(storages)) < len(storages)
    facts = {
        ("inputs", "aliased"): aliased,
        ("layout", "strided"): not aliased and not all(each["plain"] for each in inputs),
        ("values", "non-finite"): not all(each["finite"] for each in inputs),
        ("shape", "empty"): any(0 in each.get("shape", ()) for each in case.variables.values()),
        ("shape", "scalar"): any(not each["shape"] for each in inputs),
        ("mode", "gradient"): any(each["gradient"] for each in inputs),
        ("mode", "training"): any(each.get("training") for each in outline.calls),
        ("calls", "several"): len(outline.calls) > 1,
    }
    yield from (Condition(*key) for key, holds in facts.items() if holds)
    labels = set(outline.operators())
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Call) and (label := operator_of(node)) in labels:
            yield from (Condition(each.arg, "set", label) for each in node.keywords if each.arg and label)


def pattern_of(backend: str, case: Described, config: str | None) -> Pattern:
    """`config` is the configuration, if the failure needs that one."""
    conditions = {*conditions_of(case), *([Condition("config", config)] if config else [])}
    labels = frozenset(case.outline.operators() or ["forward"])
    return Pattern(backend, labels, frozenset(), frozenset(conditions), PYTORCH)
