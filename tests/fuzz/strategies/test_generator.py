def test_a_body_leaves_open_the_sizes_of_a_result_that_comes_from_an_if():
    cases = CaseGenerator(Options.checked(ops=["If", "Identity", "Concat"], max_nodes=8), 1)
    bodies = [body for index in range(150) for node in cases[index].graph.walk() for body in node.subgraphs]
    ifs = [(body, node) for body in bodies for node in body.nodes if node.op == "If"]
    sizes = [
        size for b, node in ifs for name in b.outputs.keys() & node.outputs for size in b.outputs[name].shape
    ]
    assert set(sizes) == {None}
