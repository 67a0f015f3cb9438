"""Two faults with one symptom in one operator."""


def ignoring(name):
    def fault(model, optimizes):
        for node in model.graph.node:
            for attribute in node.attribute:
                if (node.op_type, attribute.name) == ("CumSum", name):
                    attribute.i = 0

    return fault


reverse_ignored = ignoring("reverse")
exclusive_ignored = ignoring("exclusive")
