"""Faults whose symptom depends on what the process did before."""

import os

import numpy as np
from faults import on, rewrite
from onnx import helper

_damaged = []


def _damage():
    if _damaged:
        os.abort()
    _damaged.append(True)
    raise RuntimeError("wrote out of bounds")


def _memory_is_filled():
    return (np.empty(4096, np.uint8) == 0x5A).all()


def _read():
    if _memory_is_filled():
        raise RuntimeError("read a pattern")


def _now_and_then():
    with open(os.environ["PLANTED_RUNS"], "a") as runs:
        runs.write(".")
        if runs.tell() == 3:
            raise RuntimeError("met an unlucky address")


def _neg_gives(value):
    def fault(model, optimizes):
        def constant(node):
            return node.op_type == "Neg" and [
                helper.make_node("Constant", [], node.output, value_floats=[value()])
            ]

        rewrite(model.graph, constant)

    return fault


def floor_damages_the_heap(model, optimizes):
    """The process dies in any model after a Floor, and in the same model if that has a Ceil too."""
    ops = {node.op_type for node in model.graph.node}
    if _damaged or ops >= {"Floor", "Ceil"}:
        os.abort()
    if "Floor" in ops:
        _damaged.append(True)


neg_gives_seven = _neg_gives(lambda: 7.0)
neg_gives_old_memory = _neg_gives(lambda: float(_memory_is_filled()))
neg_fails_in_the_third_process = on("Neg", _now_and_then)
neg_damages_memory = on("Neg", _damage)
neg_reads_unwritten_memory = on("Neg", _read)
