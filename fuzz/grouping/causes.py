"""The causes that can make one bug of failures with different symptoms or operators.

OpenCV splits along the last axis if a Split has no `axis`. That gives a wrong shape or an error, depending on
the sizes, and both go away when `axis=0` is written out. So both come from its handling of the default axis,
which is their *cause*. Most causes are traits, which `fuzz/findings/traits` finds by such edits.

An error without one may have a worst form that is silently wrong. Its cause is then the ID that this form
would have, so that two errors which turn into the same wrong result are one bug.
"""

from fuzz.graphs.equations import UPPER_CASE

BROADCAST, CONSTANT_INPUTS, SHARED_OUTPUT = "broadcast", "constant inputs", "shared output"
LARGE_VALUES, SATURATION = "large values", "saturation"
DIFFERENT_INPUTS, READS_UNNAMED = "different inputs", "reads an unnamed output"
ITERATION_NUMBER, UNCHANGED_SIZE, UNNAMED_INPUT = "iteration number", "unchanged size", "unnamed input"
#: How some causes start. The rest names the setting that is ignored, the operator whose result has the wrong
#: type, the pass that trips on a type, the first opset that works, or the operator with the larger operand.
IGNORED, TYPE_OF, TYPE_IN = "ignored ", "type of ", "type in "
OPSET_BEFORE, ENLARGING = "opset before ", "enlarging "
#: How the causes start that `fuzz/findings/shared_code.py` finds.
SHARED_CODE = "shared code for "
#: How the causes start that are only an edge case which minimizing has left, such as a Loop that never runs.
EDGE_CASE = "edge case "
#: An input is named "" because a later one is given. Many cases have that, so it joins only equal errors.
SKIPPED_INPUT = EDGE_CASE + "a skipped input"
#: Stands for the cause of a crash that repeats at times, and has none of its own.
FLAKY_CRASH = "flaky crash"
#: The cause of a crash that does not repeat. An earlier case has most likely damaged the heap.
DAMAGED_PROCESS = "damaged process"
#: The causes, or their starts, that lie in code which all operators share.
OF_ANY_OPERATOR = (CONSTANT_INPUTS, SHARED_OUTPUT, TYPE_IN, OPSET_BEFORE, ENLARGING)
#: The causes that lie in how a compiler connects nodes, reads an equation or skips a node, so that the
#: operators and their settings only decide what the failure looks like.
OF_ANY_FORM = (DIFFERENT_INPUTS, READS_UNNAMED, ITERATION_NUMBER, UPPER_CASE, UNCHANGED_SIZE)
#: The starts of the causes that lie in what makes a tensor, so that each reader fails in its own way.
OF_ANY_READER = (TYPE_OF, "value_")
#: The features of a model file that are causes by themselves, since the minimizer has tried another spelling.
SPELLINGS = (UNNAMED_INPUT, "unnamed output", "constant spelling")
