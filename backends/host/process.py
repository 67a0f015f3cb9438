"""One child process: its socket, its log, its time limit and its end."""

import os
import select
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from backends.host import child
from corpus.graph import Array

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "OPENVINO_TELEMETRY_OPTOUT": "1"}
_LOG_TAIL = 6000
_DYING = 5  # the seconds that a forked copy gets to exit after its socket is closed
# This script waits for its stdin to close, which happens however the fuzzer ends, even by SIGKILL. It then
# kills the child's process group, with any compiler that the child started, and removes the child's folder.
_JANITOR = 'read _; kill -9 -"$1" 2>/dev/null; rm -rf "$2" || { sleep 1; rm -rf "$2"; }'


class Died(Exception):
    pass


class TimedOut(Exception):
    pass


class Stopped(Exception):
    """The run is over, so the answer is no longer wanted."""


class Process:
    """The child has its own scratch folder and process group, so that Ctrl-C does not look like a crash."""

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
        self._keeper: socket.socket | None = None  # the socket to the child, while a fork of it serves
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._child = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=self._log,
                cwd=self.folder,
                env={**inherited, **own, **environment},
                process_group=0,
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
        try:
            self._socket.sendall(child.encode(header, arrays))
        except ConnectionError as error:
            raise Died from error
        self._deadline = time.monotonic() + limit

    def receive(self) -> tuple[dict[str, Any], list[Array]]:
        return child.decode(self._read)

    def _read(self, size: int) -> bytes:
        while len(self._buffer) < size:
            if select.select([self._socket], [], [], 0.1)[0]:
                try:
                    chunk = self._socket.recv(1 << 16)
                except ConnectionError as error:
                    raise Died from error
                if not chunk:
                    raise Died
                self._buffer += chunk
            elif self._stop():
                raise Stopped
            elif time.monotonic() > self._deadline:
                raise TimedOut
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return data

    def fork(self) -> None:
        """Send all further requests to a forked copy of the child. The child must have agreed to `keep`."""
        self._keeper = self._socket
        self._socket, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._keeper, [b"."], [theirs.fileno()])

    def renew(self) -> str | None:
        """Replace the idle or dead copy by a new fork, and say how it ended. None if no fork can be made."""
        if not self._keeper:
            return None
        self._socket.close()
        self._socket, self._keeper, self._buffer = self._keeper, None, bytearray()
        self._deadline = time.monotonic() + _DYING
        try:
            status = self.receive()[0]["status"]
            self.fork()
        except (Died, TimedOut, Stopped, ConnectionError):
            return None
        return _ending(status)

    def finish(self, limit: float) -> int:
        """Wait for a child that is a plain script, and return its exit status."""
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
        for each in filter(None, (self._socket, self._keeper)):
            each.close()
        os.close(self._log)
        return _ending(status)


def _ending(status: int) -> str:
    return f"signal {signal.Signals(-status).name}" if status < 0 else f"exit status {status}"
