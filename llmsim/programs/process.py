"""A program in a process group of its own, with its output kept."""

import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO

from llmsim import limits

_DRAINING = 1.0  # Seconds. A process that has left the group may keep the pipes open for good.


class _Capture(threading.Thread):
    """Reads a pipe to its end, and keeps the last of it."""

    def __init__(self, pipe: IO[bytes] | None) -> None:
        super().__init__(name="llmsim output", daemon=True)
        assert pipe is not None
        self.overflowed = False
        self._pipe, self._data = pipe, bytearray()
        self.start()

    def run(self) -> None:
        with self._pipe:
            while data := self._pipe.read(1 << 16):
                self._data += data
                self.overflowed |= len(self._data) > limits.PRINTED_BYTES
                del self._data[: -limits.PRINTED_BYTES]

    def text(self) -> str:
        self.join(_DRAINING)
        return bytes(self._data).decode("utf-8", "replace")


class Process:
    def __init__(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        """Raises OSError if it cannot start."""
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
            bufsize=0,
            start_new_session=True,
        )
        self.stdout, self.stderr = _Capture(self._process.stdout), _Capture(self._process.stderr)
        self.ended = threading.Event()
        threading.Thread(target=self._wait, name="llmsim process", daemon=True).start()

    @property
    def status(self) -> int:
        """Once it has ended. Negative if a signal ended it."""
        return self._process.returncode

    def _wait(self) -> None:
        self._process.wait()
        self.kill()  # Whatever it has left behind.
        self.ended.set()

    def kill(self) -> None:
        if self.ended.is_set():  # The number may be another group's by now.
            return
        with suppress(ProcessLookupError, PermissionError):
            if os.name == "nt":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)
