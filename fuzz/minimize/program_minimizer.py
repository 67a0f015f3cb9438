"""The minimizer for programs: its passes, its order of simplicity, and the gate that keeps the best."""

import ast
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice

from backends.host.process import Stopped
from corpus.failure import Failure
from corpus.program import Program
from fuzz.grouping.program_patterns import conditions_of
from fuzz.judging.program_judge import ProgramVerdict
from fuzz.minimize import program_details as details
from fuzz.minimize import program_statements as statements
from fuzz.programs.outline import Outline
from fuzz.programs.session import ProgramSession
from fuzz.programs.syntax import assigns
from fuzz.programs.variables import Described

Pass = Callable[[Described], Iterable[Outline]]
_PLAINEST = ("clone", "add", "add_")


def _complexity(case: Described) -> tuple[int, ...]:
    outline, text = case.outline, "\n".join((*case.outline.body, *case.outline.members))
    ops = [op for each in outline.body for op in outline.operators([each])]
    types = re.findall(r"torch\.(bool|u?int8|int16)|torch\.(int\d+|b?float16|float64)", outline.source)
    parts = {
        "statements": len(outline.body),
        "outputs_and_calls": len(outline.outputs) + len(outline.calls),
        "odd_operators": sum(_PLAINEST.index(op) if op in _PLAINEST else 3 for op in ops),
        "conditions": len(set(conditions_of(case))),
        "odd_inputs": sum(
            2 - each["plain"] - each["finite"] + each["gradient"] for each in case.inputs.values()
        ),
        "odd_types": sum(2 if narrow else 1 for narrow, _ in types),
        "syntax": len(list(ast.walk(ast.parse(text)))),
        "dimensions": sum(sum(each["shape"]) for each in case.inputs.values()),
    }
    return tuple(parts.values())


class ProgramMinimizer:
    """Keeps in `best` the simplest program so far that eager mode runs, and that fails in the same way."""

    def __init__(
        self,
        case: Described,
        failure: Failure,
        judge: Callable[[Program], ProgramVerdict],
        session: ProgramSession,
        stop: Callable[[], bool] = lambda: False,
    ) -> None:
        self.best, self.failure, self.judge = case, failure, judge
        self._session, self._stop = session, stop
        programs = session.backend.programs
        self._portable = bool(programs and not programs.effects and case.is_portable)
        self._tried: set[str] = set()

    def fewer_statements(self, known: Callable[[], bool] = lambda: False) -> None:
        """It ends early once the best program so far is a `known` bug."""
        self._first([statements.one_call_each(self.best.outline)], simpler=False)
        self._first(statements.slices(self.best, self._wrong()))
        if self.failure.kind in ("value", "shape", "dtype", "stride") and len(self.best.outline.body) > 1:
            self._to_first_wrong()
        for each in (statements.ends, statements.cuts):
            self._exhaust(each, known)

    def fewer_conditions(self) -> None:
        for each in (details.calls, details.inputs, details.types, details.fillers, details.expressions):
            self._exhaust(each)
        if len(self.best.outline.body) > 1:
            self._exhaust(statements.cuts)

    def shrink(self) -> None:
        self._exhaust(details.sizes)
        self._first(details.tidied(self.best), simpler=False)

    def _wrong(self) -> list[str]:
        """The variables that the failure is about."""
        outputs, words = self.best.outline.outputs, self.failure.message.partition("\n")[0]
        if not self.failure.is_wrong_result:
            return []
        numbers = [int(each) for each in re.findall(r"output (\d+)", words)]
        names = [outputs[each] for each in numbers if each < len(outputs)] + re.findall(
            r"the input (\w+)", words
        )
        return [] if self.failure.kind == "gradient" else names

    def _to_first_wrong(self) -> None:
        """Return every variable, and keep what the first wrong one needs."""
        before = self.best, self.failure
        made = [name for each in self.best.outline.body for name in self.best.tensors(assigns(each))]
        everything = replace(self.best.outline, outputs=tuple(dict.fromkeys(made)))
        if self._first([everything], simpler=False):
            shorter = (each for each in statements.slices(self.best, self._wrong()))
            if not self._first(each for each in shorter if len(each.body) < len(everything.body)):
                self.best, self.failure = before

    def _first(self, candidates: Iterable[Outline], simpler: bool = True) -> bool:
        return any(self._accept(each, simpler) for each in candidates)

    def _exhaust(self, make: Pass, known: Callable[[], bool] = lambda: False) -> None:
        """Accept each candidate that fails. After a success, carry on at the same place in the new list."""
        start = 0
        while not known():
            places = enumerate(islice(make(self.best), start, None), start)
            found = next((index for index, each in places if self._accept(each)), None)
            if found is None:
                return
            start = max(found - 2, 0)

    def _accept(self, outline: Outline, simpler: bool = True) -> bool:
        if self._stop():
            raise Stopped
        source = outline.source
        if source in self._tried or outline == self.best.outline or not outline.body:
            return False
        self._tried.add(source)
        case = Described.of(outline, self._session)
        if not case or (simpler and _complexity(case) >= _complexity(self.best)):
            return False
        if self._portable and not case.is_portable:
            return False
        verdict = self.judge(Program(source))
        if not (verdict.failure and verdict.fails_like(self.failure)):
            return False
        self.best, self.failure = case, verdict.failure
        return True
