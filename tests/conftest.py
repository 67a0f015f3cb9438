import os
import signal
from unittest import mock

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

# A background job or nohup ignores these. The commands under test would inherit that, and never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def environment_restored():
    """A run sets variables for its workers, which must not outlast a test that runs in this process."""
    with mock.patch.dict(os.environ):
        yield
