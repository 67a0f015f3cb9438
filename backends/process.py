"""One child process: its pipes, its log, its time limit and its end."""

import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from backends import child
from corpus.graph import Array

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "OPENVINO_TELEMETRY_OPTOUT": "1"}
_LOG_TAIL = 6000
# Waits for its pipe to close, which happens however this process ends, even by SIGKILL. It then ends the
# child's process group, with any compiler that the child started, and removes the child's folder.
_JANITOR = 'read _; kill -9 -"$1" 2>/dev/null; rm -rf "$2" || { sleep 1; rm -rf "$2"; }'


class Died(Exception):
    pass


class TimedOut(Exception):
    pass


class Stopped(Exception):
    """The run is over, so the answer is no longer wanted."""


class Process:
    """Runs in a scratch folder and a process group of its own, so that Ctrl-C does not look like a crash."""

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        stop: Callable[[], bool],
        files: Mapping[str, bytes] | None = None,
    ) -> None:
        self._stop = stop
        self.folder = Path(tempfile.mkdtemp(prefix="fuzz-"))
        for name, data in (files or {}).items():
            (self.folder / name).write_bytes(data)
        self._log = os.open(self.folder / "log", os.O_RDWR | os.O_CREAT | os.O_APPEND)
        inherited = dict(os.environ)
        if paths := inherited.get("PYTHONPATH"):  # they may be relative to the user's folder
            inherited["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))
        own = {"PYTHONSAFEPATH": "1", "TMPDIR": str(self.folder), **ONE_THREAD, **NO_TELEMETRY}
        self._child: Any = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            cwd=self.folder,
            env={**inherited, **own, **environment},
            process_group=0,
            bufsize=0,
        )
        self._janitor: Any = subprocess.Popen(
            ["sh", "-c", _JANITOR, "sh", str(self._child.pid), str(self.folder)],
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self._buffer = bytearray()
        self._deadline = 0.0

    def send(self, header: dict[str, Any], arrays: Sequence[Array], limit: float) -> None:
        """Start a request, whose replies must all come within `limit` seconds."""
        if os.fstat(self._log).st_size:
            os.ftruncate(self._log, 0)
        data = memoryview(child.encode(header, arrays))
        try:
            while data:
                data = data[self._child.stdin.write(data) :]
        except BrokenPipeError as error:
            raise Died from error
        self._deadline = time.monotonic() + limit

    def receive(self) -> tuple[dict[str, Any], list[Array]]:
        return child.decode(self._read)

    def _read(self, size: int) -> bytes:
        while len(self._buffer) < size:
            if select.select([self._child.stdout], [], [], 0.1)[0]:
                chunk = os.read(self._child.stdout.fileno(), 1 << 16)
                if not chunk:
                    raise Died
                self._buffer += chunk
            else:
                self._check()
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return data

    def _check(self) -> None:
        if self._stop():
            raise Stopped
        if time.monotonic() > self._deadline:
            raise TimedOut

    def finish(self, limit: float) -> int:
        """The exit status of a child that is a plain script."""
        self._deadline = time.monotonic() + limit
        try:
            while True:
                self._read(1 << 16)
        except Died:
            return int(self._child.wait())

    def log(self) -> str:
        size = os.fstat(self._log).st_size
        return os.pread(self._log, _LOG_TAIL, max(size - _LOG_TAIL, 0)).decode(errors="replace")

    def close(self) -> str:
        """End the child, and say how it ended."""
        self._janitor.stdin.close()
        self._janitor.wait()
        self._child.kill()
        status = self._child.wait()
        self._child.stdin.close()
        self._child.stdout.close()
        os.close(self._log)
        return f"signal {signal.Signals(-status).name}" if status < 0 else f"exit status {status}"
