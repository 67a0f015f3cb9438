"""The first lines of every compiler that takes a program through `torch.export`."""

EXPORT = "exported = torch.export.export(model, inputs, dynamic_shapes=shapes)"
# Every importer starts from the decomposed program, so a fault in the decompositions is not its own.
DECOMPOSED = f"{EXPORT}\ncompiled = exported.run_decompositions().module()"
