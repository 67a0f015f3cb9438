"""The bundled cases hold the reference to values that it did not compute, and the judge to known verdicts."""

import numpy as np
import pytest

from backends.host.targets import resolve
from corpus.errors import UserError
from corpus.files import BUNDLED, read_case, read_json, tensors_from_json
from corpus.proto import invalidity, to_model
from fuzz.judging.judge import Judge
from fuzz.store.saved import case_folders, load
from oracles.compare import compare

RECORDS = {folder.name: read_json(folder / "case.json") for folder in case_folders([BUNDLED])}
HARMLESS = [name for name in RECORDS if name.startswith(("open-", "round-"))]
SETTLED = [name for name in RECORDS if name not in HARMLESS]


@pytest.mark.parametrize("name", RECORDS)
def test_each_model_passes_the_checker(name):
    graph, _ = read_case(BUNDLED / name)
    assert invalidity(to_model(graph)) is None
    assert set(graph.operators()) == set(RECORDS[name]["ops"])


@pytest.mark.parametrize("name", SETTLED)
def test_the_reference_gives_the_stored_outputs(name):
    case, record = load(BUNDLED / name).trace.case, RECORDS[name]
    assert case.decided == 1
    for expected, stored in zip(
        case.expected, [record["expected"], *record.get("more_expected", ())], strict=True
    ):
        arrays = tensors_from_json(stored)
        assert compare(expected, [arrays[output] for output in expected]) is None
        for output, array in arrays.items():  # a wide bound must not be what makes them agree
            np.testing.assert_allclose(expected[output].value, array, rtol=1e-6)


@pytest.fixture(scope="module", params=["1.20.1", "1.23.2", "1.32.0"])
def release(request):
    try:
        target = resolve(f"onnxruntime=={request.param}")
    except UserError as error:
        pytest.skip(str(error))
    with Judge.open(target, 120) as judge:
        yield request.param, judge


@pytest.mark.parametrize("name", SETTLED)
def test_a_case_fails_on_exactly_the_releases_that_it_lists(release, name):
    (version, judge), record = release, RECORDS[name]
    verdict = judge(load(BUNDLED / name).trace)
    if version not in record["fails_on"]:
        assert verdict.status == "passed", verdict.failure
        return
    assert verdict.status == "failed", verdict.failure
    assert verdict.failure.kind == record["kind"]
    assert (verdict.configs["unoptimized"] == "passed") == record["optimized_only"]


@pytest.mark.parametrize("name", HARMLESS)
def test_what_is_open_or_rounding_raises_no_alarm(release, name):
    source = load(BUNDLED / name).trace
    status = release[1](source).status if source else "undecided"
    assert status in ("passed", "undecided")
