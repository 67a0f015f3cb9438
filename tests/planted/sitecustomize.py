"""Plants faults in the real ONNX Runtime, for tests of the fuzzer. The product knows nothing of this.

With this folder on PYTHONPATH, PLANTED=name,name wraps `onnxruntime.InferenceSession` when that is
imported. Each name is a function in one of the `faults*.py` files here. It takes the model and whether the
session optimizes, edits the model in place, and may return a function to call before each run. A name
that ends in `_on_threads` acts only on a session that has several.
"""

import importlib
import importlib.machinery
import os
import sys
from pathlib import Path


def wrap(onnxruntime):
    import onnx

    modules = [importlib.import_module(path.stem) for path in Path(__file__).parent.glob("faults*.py")]
    known = {name: value for module in modules for name, value in vars(module).items()}
    faults = [known[name] for name in os.environ["PLANTED"].split(",")]

    class Session(onnxruntime.InferenceSession):
        def __init__(self, model, sess_options=None, *args, **kwargs):
            options = sess_options
            model = onnx.load_from_string(model) if isinstance(model, bytes) else onnx.load(model)
            off = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            optimizes = options is None or options.graph_optimization_level != off
            has_threads = options is not None and options.intra_op_num_threads > 1
            active = [each for each in faults if has_threads or not each.__name__.endswith("_on_threads")]
            self.before_run = [hook for fault in active if (hook := fault(model, optimizes))]
            super().__init__(model.SerializeToString(), options, *args, **kwargs)

        def run(self, *args, **kwargs):
            for hook in self.before_run:
                hook()
            return super().run(*args, **kwargs)

    onnxruntime.InferenceSession = Session


class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == "onnxruntime" else None
        if spec:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (execute(module), wrap(module))
        return spec


if os.environ.get("PLANTED"):
    sys.meta_path.insert(0, Finder)
