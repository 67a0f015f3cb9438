"""The one table of element types."""

import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from corpus.dtypes import is_float, is_integer, kind_of, limits

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("dtype", "kind", "largest"),
    [
        (ml_dtypes.bfloat16, "f", 3.3895314e38),
        (ml_dtypes.int4, "i", 7),
        (ml_dtypes.uint4, "u", 15),
        ("u1", "u", 255),
    ],
)
def test_a_type_has_its_own_kind_and_limits_whatever_numpy_calls_it(dtype, kind, largest):
    dtype = np.dtype(dtype)
    assert (kind_of(dtype), is_float(dtype), is_integer(dtype)) == (kind, kind == "f", kind != "f")
    assert float(limits(dtype).max) == pytest.approx(largest)


def test_no_other_source_asks_numpy_about_a_type():
    """Runners, tools and hosted code cannot import the table, as they run in the compiler's environment."""
    packages = ("fuzz", "oracles", "backends", "corpus", "reports")
    paths = [path for name in packages for path in (ROOT / name).rglob("*.py")]
    paths = [path for path in paths if "hosted" not in path.parts]
    asking = {path.name for path in paths if re.search(r"dtype\.kind|[fi]info\(", path.read_text())}
    assert asking - {"runner.py", "tools.py"} == {"dtypes.py"}
