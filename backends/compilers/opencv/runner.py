from collections.abc import Callable, Sequence

import cv2
import numpy as np
import onnx

cv2.setNumThreads(0)


def import_model(model: bytes) -> cv2.dnn.Net:
    """The reader gives an empty network for most errors, and names them only in a detailed log."""
    net = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
    if net.empty():
        level = cv2.utils.logging.getLogLevel()
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_INFO)
        cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
        cv2.utils.logging.setLogLevel(level)
        raise RuntimeError("the model cannot be loaded by the DNN engine")
    return net


def build(model: bytes, lossy: Sequence[str] = ()) -> Callable:
    graph, net = onnx.load_from_string(model).graph, import_model(model)
    constants = {each.name for each in graph.initializer}
    names = [each.name for each in graph.input if each.name not in constants]
    net.enableWinograd("winograd" in lossy)

    def run(inputs: list[np.ndarray]) -> list[np.ndarray]:
        for name, array in zip(names, inputs):
            net.setInput(cv2.Mat(array, wrap_channels=False), name)  # or the last of three axes is channels
        return list(net.forward([each.name for each in graph.output]))

    return run
