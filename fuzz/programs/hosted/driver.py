"""The end of a repro: the lines that compile the program, call it both ways, and compare what went wrong."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch

from .examples import Call, Example, arguments_of
from .observing import Item
from .oracle import TOLERANCES, Mismatch

_EAGER = {"outputs": "expected", "inputs": "eager_inputs", "model": "eager"}
_COMPILED = {"outputs": "actual", "inputs": "inputs", "model": "model"}
_BACKWARD = """for outputs in (expected, actual):
    wanted = [t for t in torch.utils._pytree.tree_leaves(outputs) if getattr(t, "requires_grad", False)]
    sum((t * (torch.arange(t.numel()) % 5 + 1).view(t.shape)).sum() for t in wanted).backward()"""
_RESIZE = """for each in (eager_inputs, inputs):
    for position, axis, size in {sizes}:
        each[position] = each[position].index_select(axis, torch.arange(size) % each[position].shape[axis])"""


def _build(call: Call) -> str:
    return f"build({', '.join(f'{key}={value!r}' for key, value in arguments_of(call).items())})"


def driver(given: Example, how: Mapping[str, Any], seeded: bool, last: int, wrong: Mismatch | None) -> str:
    """`how` is the request to compile. `last` is the call that failed, and `wrong` is None for an error."""
    return "\n".join(_lines(given, how, seeded, last, wrong))


def _lines(
    given: Example, how: Mapping[str, Any], seeded: bool, last: int, wrong: Mismatch | None
) -> Iterator[str]:
    calls, has_state = given.calls[: last + 1], any(True for _ in given.module.state_dict())
    differentiates = how["effects"] and given.differentiates
    if not seeded:
        yield "unseeded = build\nbuild = lambda **sizes: (torch.manual_seed(0), unseeded(**sizes))[1]"
    if how["device"] != "cpu":
        yield f"torch.set_default_device({how['device']!r})"
    if how["threads"] != 1:
        yield f"torch.set_num_threads({how['threads']})"
    if not differentiates and (has_state or how["effects"]):
        yield "torch.set_grad_enabled(False)"
    rest = "" if given.shapes is None else ", shapes"
    build = _build(calls[0])
    yield f"(eager, eager_inputs{', _' * bool(rest)}), (model, inputs{rest}) = {build}, {build}"
    training = True  # as a module is made
    for index, call in enumerate(calls):
        matters = index or len(list(given.module.modules())) > 1 or how["reads_mode"]
        if matters and training != bool(call.get("training")):
            training = not training
            yield f"eager.{'train' if training else 'eval'}(), model.{'train' if training else 'eval'}()"
        if not index:
            yield how["source"].replace(", dynamic_shapes=shapes", ", dynamic_shapes=shapes" * bool(rest))
        if index or call.get("sizes"):
            copy = "list({}[1])" if call.get("sizes") else "{}[1]"
            yield f"eager_inputs, inputs = {copy.format(_build(call))}, {copy.format(_build(call))}"
        if call.get("sizes"):
            yield _RESIZE.format(sizes=call["sizes"])
        yield "expected = eager(*eager_inputs)\nactual = compiled(*inputs)"
        if differentiates and (not wrong or wrong.kind == "gradient") and how["backward"]:
            yield _BACKWARD
    if wrong:
        yield _check(wrong, how["effects"])


def _check(wrong: Mismatch, effects: bool) -> str:
    """A compiler without `effects` returns a flat list."""

    def sides(item: Item) -> tuple[str, str]:
        actual = item.path.format(**_COMPILED) if effects else f"actual[{wrong.position}]"
        return actual, item.path.format(**_EAGER)

    if not wrong.expected:
        return "leaves = torch.utils._pytree.tree_leaves\nassert len(leaves(actual)) == len(leaves(expected))"
    actual, expected = sides(wrong.expected)
    if wrong.other:
        pairs = zip((actual, expected), sides(wrong.other))
        tests = [f"{a}.untyped_storage().data_ptr() == {b}.untyped_storage().data_ptr()" for a, b in pairs]
        return f"shares = {tests[0]}\nshould_share = {tests[1]}\nassert shares == should_share, shares"
    if wrong.aspect == "stride":
        long = f"[n for n in range({expected}.ndim) if {expected}.size(n) > 1]"
        shown = f"({actual}.stride(), {expected}.stride())"
        return f"for dim in {long}:\n    assert {actual}.stride(dim) == {expected}.stride(dim), {shown}"
    if not effects or wrong.expected.is_number:
        actual, expected = f"torch.as_tensor({actual})", f"torch.as_tensor({expected})"
    if wrong.bound is None:
        return f"assert {actual}.{wrong.aspect} == {expected}.{wrong.aspect}, {actual}.{wrong.aspect}"
    value, options = wrong.expected.value, ", equal_nan=True" * bool(wrong.expected.value.isnan().any())
    relative, absolute = TOLERANCES.get(value.dtype, (0, 0))
    assert wrong.actual
    shows = not torch.allclose(wrong.actual.value.to(value.dtype), value, relative, absolute, equal_nan=True)
    # The default tolerances will do if they are not far below our bounds, which have a wide margin.
    usual = 0 if value.is_complex() else absolute + relative * value.double().abs().nan_to_num(0, 0, 0)
    if shows and (value.is_complex() or (wrong.bound <= 16 * usual).all()):
        return f"torch.testing.assert_close({actual}, {expected}{options})"
    index = str(list(wrong.at)) if wrong.at else ""
    bound = float(wrong.bound[wrong.at])
    return (
        f"torch.testing.assert_close({actual}{index}, {expected}{index}, rtol=0, atol={bound:.3g}{options})"
    )
