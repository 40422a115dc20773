"""Compile and search in a child process. Only the thread that asks waits, and the search can be ended."""

import atexit
import marshal
import os
import subprocess
import sys
import threading
from contextlib import suppress
from queue import Empty, LifoQueue, Queue
from typing import IO, Any, TypeVar, cast

from llmsim.scenario.pattern_engine import Searches, compiled

T = TypeVar("T")

_PROCESSES = 4  # At most. Further searches wait for one.
_KEPT_SECONDS = 0.5  # Of compiling. A child's patterns take memory in proportion.
_POLL_SECONDS = 0.01


def search_in_child(pattern: str, text: str) -> bool:
    """Raises a ValueError if the pattern is not usable."""
    idle = _CHILDREN.idle
    child = _next(idle)
    try:
        if child is None or child.process.poll() is not None:
            child = _Child()
        answer = child.ask(pattern, text)
    except BaseException:  # As when nobody wants the answer any more.
        if child is not None:
            child.end()
        raise
    finally:
        idle.put(child)
    if isinstance(answer, str):
        raise ValueError(answer)
    return answer


def _next(queue: Queue[T]) -> T:
    """A thread that waited in one go could not be stopped."""
    while True:
        with suppress(Empty):
            return queue.get(timeout=_POLL_SECONDS)


class _Child:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C is for the parent.
            bufsize=0,  # A buffer has a lock, which a fork or the exit may find taken.
        )
        self._questions = cast(IO[bytes], self.process.stdin)
        self._answers: Queue[bool | str | None] = Queue()
        _CHILDREN.running.add(self)
        threading.Thread(target=self._listen, name="llmsim patterns", daemon=True).start()

    def ask(self, pattern: str, text: str) -> bool | str:
        """Whether it matches, or why the pattern is not usable."""
        with suppress(BrokenPipeError):  # If it has ended, `_listen` says so.
            _send((pattern, text), self._questions)
        if (answer := _next(self._answers)) is None:
            raise RuntimeError(f"the process that searches for patterns ended with {self.process.wait()}")
        return answer

    def end(self) -> None:
        self.process.kill()
        self.process.wait()

    def _listen(self) -> None:
        with self.process, suppress(EOFError):
            while True:
                self._answers.put(marshal.load(cast(IO[bytes], self.process.stdout)))
        _CHILDREN.running.discard(self)
        self._answers.put(None)


class _Children:
    def __init__(self) -> None:
        self.start_over()

    def start_over(self) -> None:
        self.running: set[_Child] = set()
        self.idle: LifoQueue[_Child | None] = LifoQueue()  # None is room for one more.
        for _ in range(_PROCESSES):
            self.idle.put(None)

    def end_all(self) -> None:
        for child in self.running.copy():
            child.end()


def _send(value: Any, pipe: IO[bytes]) -> None:
    unsent = memoryview(marshal.dumps(value))
    while unsent:
        unsent = unsent[os.write(pipe.fileno(), unsent) :]


def _serve() -> None:
    """The child's side. It ends when the parent has gone."""
    if sys.platform == "linux":  # Also in mid-search: when the parent's end of this pipe closes, SIGIO comes.
        import fcntl

        fcntl.fcntl(sys.stderr, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(sys.stderr, fcntl.F_SETFL, os.O_ASYNC)
    searches = Searches(_KEPT_SECONDS)
    with suppress(EOFError):
        while True:
            pattern, text = marshal.load(sys.stdin.buffer)
            try:
                if pattern not in searches:
                    began = os.times().user
                    searches.keep(pattern, compiled(pattern), os.times().user - began)
                _send(searches[pattern](text), sys.stdout.buffer)
            except ValueError as error:
                _send(str(error), sys.stdout.buffer)


_CHILDREN = _Children()
atexit.register(_CHILDREN.end_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_CHILDREN.start_over)  # They answer to the parent.

if __name__ == "__main__":
    _serve()
