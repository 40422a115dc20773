"""The log on stderr. A thread writes it, so that a pipe which nobody reads cannot stop the server."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue

_BACKLOG = 10_000  # Lines.
_STDERR = 2


class _Writer(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._lines: SimpleQueue[str | None] = SimpleQueue()
        self._lost = 0
        self._thread = threading.Thread(target=self._write, name="llmsim log", daemon=True)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        if self._lines.qsize() >= _BACKLOG:
            self._lost += 1
            return
        if self._lost:
            self._lines.put(f"({self._lost} lines were lost, since nothing read stderr)\n")
            self._lost = 0
        self._lines.put(f"{'warning: ' * (record.levelno == logging.WARNING)}{self.format(record)}\n")

    def _write(self) -> None:
        lines: list[str | None] = []
        while None not in lines:
            lines = [self._lines.get(), *[self._lines.get() for _ in range(self._lines.qsize())]]
            data = "".join(filter(None, lines)).encode("utf-8", "backslashreplace")
            with suppress(OSError):
                while data:
                    data = data[os.write(_STDERR, data) :]

    def finish(self) -> None:
        self._lines.put(None)
        self._thread.join(0.2)


@contextmanager
def log_to_stderr(quiet: bool) -> Iterator[None]:
    logger, writer = logging.getLogger("llmsim"), _Writer()
    logger.setLevel(logging.ERROR if quiet else logging.INFO)
    logger.addHandler(writer)
    try:
        yield
    finally:
        logger.removeHandler(writer)
        writer.finish()
