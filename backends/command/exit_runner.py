import os
import subprocess
import tempfile
from pathlib import Path


def build(model: bytes, command: list[str], folder: str) -> bytes:
    """Run the command in `folder`, with no shell. It fails by any exit status but 0."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONSAFEPATH"}
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model.onnx")
        path.write_bytes(model)
        words = [word.replace("{model}", str(path)) for word in command]
        if subprocess.run(words, cwd=folder, env=environment).returncode:
            raise RuntimeError("the command fails")
    return model
