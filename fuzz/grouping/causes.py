"""The causes that can make one bug of failures with different symptoms or operators.

OpenCV splits along the last axis if a Split has no `axis`. That gives a wrong shape or an error, depending on
the sizes, and both go away when `axis=0` is written out. Such an edit changes nothing that the model
computes, so it cures the compiler's handling of that one spelling. That is the failure's *cause*.

An error without such a cure may have a worst form that is silently wrong. Its cause is then the ID that this
form would have, so that two errors which turn into the same wrong result are one bug.
"""

BROADCAST, CONSTANT_INPUTS, SHARED_OUTPUT = "broadcast", "constant inputs", "shared output"
LARGE_VALUES, SATURATION = "large values", "saturation"
IGNORED = "ignored "  # and then the name of an attribute or input
#: The causes that lie in code which all operators share.
OF_ANY_OPERATOR = (CONSTANT_INPUTS, SHARED_OUTPUT)
#: The features of a model file that are causes by themselves, since the minimizer has tried another spelling.
SPELLINGS = ("unnamed input", "unnamed output", "constant spelling")
