"""A model as the text that a repro holds."""

from findings import parse

from corpus.onnx_text import as_text
from corpus.proto import from_model


def test_a_long_line_does_not_break_between_the_outputs_of_a_node():
    name = "x" * 90
    graph = from_model(parse(f"(float[2] {name}) => (float[2] y) {{ y, mask = Dropout({name}) }}"))
    assert f"   y, mask = Dropout({name})" in as_text(graph).splitlines()
