"""The lines of a repro that compare one output with what it should be."""

import math

import numpy as np

from corpus.case import AnyOrder, Expected
from corpus.dtypes import BFLOAT16, is_float
from corpus.finding import RATE, Finding
from corpus.graph import Array
from corpus.python_source import Writer, block

_MOST_WHOLE, _MOST_IF_MISSHAPEN, _MOST_PICKED = 56, 12, 4  # elements


def _rounded_up(bound: float) -> float:
    """To one digit."""
    if not 1e-300 < bound < 1e300:
        return bound
    unit = 10.0 ** math.floor(math.log10(bound))
    return float(f"{math.ceil(bound / unit) * unit:.0e}")


class Assertions:
    """For one finding. With `torch`, the outputs are PyTorch's tensors."""

    def __init__(self, finding: Finding, writer: Writer, torch: bool = False) -> None:
        self._finding, self._writer, self._torch = finding, writer, torch
        self._slack = 2 if finding.setup.rewriter else 1  # the evaluator of a rewritten model rounds too
        self._wanders = finding.flaky or RATE in finding.notes  # other elements may be wrong the next time

    def of(self, index: int, name: str, output: str) -> list[str]:
        """For the output `name` of one input set, which the script has as the expression `output`."""
        failure, expected = self._finding.failure, self._finding.case.expected[index][name]
        is_wrong = (failure.input_set, failure.output) == (index, name)
        if is_wrong and failure.kind == "dtype":
            dtype = f"torch.{expected.value.dtype}" if self._torch else f'"{expected.value.dtype}"'
            return [f"assert {output}.dtype == {dtype}, {output}.dtype"]
        actual = failure.actual if is_wrong and failure.kind == "value" else None
        lines, values = [], output
        if isinstance(expected, AnyOrder):
            lines.append("# With sorted=0, TopK may return its elements in any order.")
            values = (
                f"{output}.sort({expected.axis}).values"
                if self._torch
                else f"np.sort({output}, {expected.axis})"
            )
        # Where the shape is what is wrong, many values would only distract.
        is_misshapen = is_wrong and failure.kind == "shape"
        is_short = (
            expected.value.size <= (_MOST_IF_MISSHAPEN if is_misshapen else _MOST_WHOLE) or self._wanders
        )
        if expected.value.dtype == BFLOAT16:  # which NumPy's assertions do not take
            values, actual = (
                f"{values}.astype(np.float32)",
                None if actual is None else actual.astype(np.float32),
            )
            expected = Expected(expected.value.astype(np.float32), expected.bound)
        if is_short and (whole := self._close(values, expected, actual)):
            return [*lines, whole]
        lines.append(f"assert {output}.shape == {expected.value.shape}, {output}.shape")
        return lines if is_misshapen else lines + self._in_part(values, expected, actual)

    def _in_part(self, output: str, expected: Expected, actual: Array | None) -> list[str]:
        """A few elements from the most wrong one on, or from the first decided one if none is known."""
        marks = ~expected.undecided if actual is None else expected.wrong_elements(actual)
        places = np.argwhere(np.atleast_1d(marks))
        if actual is not None:
            with np.errstate(all="ignore"):
                errors = abs(actual[marks].astype(np.float64) - expected.value[marks].astype(np.float64))
            places = places[np.argsort(-np.nan_to_num(errors, nan=np.inf), kind="stable")]
        for *row, first in places[:1].tolist():
            for end in (min(first + _MOST_PICKED, np.atleast_1d(marks).shape[-1]), first + 1):
                at = (*row, slice(first, end)) if marks.ndim else (None,)
                index = ", ".join([*map(str, row), f"{first}:{end}"]) if marks.ndim else "None"
                part = Expected(expected.value[at], expected.bound[at])
                seen = None if actual is None else actual[at]
                if line := self._close(f"{output}[{index}]", part, seen, end == first + 1):
                    return [line]
        return []

    def _close(
        self, output: str, expected: Expected, actual: Array | None, exact: bool = False
    ) -> str | None:
        """None if one tolerance for all elements would let the wrong result pass, or would be infinite."""
        widest = float(expected.bound.max(initial=0))
        usual = [1e-7] * (0 < widest < 1e-20 and actual is not None)  # nobody writes atol=2e-38 for a zero
        for atol in (
            *usual,
            _rounded_up(widest * self._slack),
            float(f"{widest * 1.01:.3g}"),
            *[widest] * exact,
        ):
            lenient = Expected(expected.value, np.full(expected.value.shape, atol))
            if math.isfinite(atol) and (actual is None or lenient.wrong_elements(actual).any()):
                return self._call(output, expected.value, atol)
        return None

    def _call(self, output: str, value: Array, atol: float) -> str:
        tolerance = ["rtol=0", f"atol={atol!r}"]
        if self._torch:
            nans = ["equal_nan=True"] * bool(np.isnan(value).any())
            arguments = [
                output,
                self._writer.torch_tensor(value),
                *tolerance * bool(atol or is_float(value.dtype)),
            ]
            return block("torch.testing.assert_close(", [*arguments, *nans], ")")
        function = "assert_allclose" if atol else "assert_array_equal"
        expected = self._writer.array(value)
        arguments = [*tolerance * bool(atol), "strict=True"]
        line = f"np.testing.{function}({', '.join([output, expected, *arguments])})"
        if len(line) <= 100 and "\n" not in line:
            return line
        return f"expected = {expected}\nnp.testing.{function}({', '.join([output, 'expected', *arguments])})"
