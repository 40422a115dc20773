"""Run a program as if llmsim were not in between: with its input, output, signals and exit status."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NoReturn

from llmsim import limits


def _signals(names: str) -> list[int]:
    return [getattr(signal, name) for name in names.split() if hasattr(signal, name)]


def heeded_signals(names: str) -> list[int]:
    """One that is ignored, as under nohup, must stay so for llmsim and for its programs."""
    return [number for number in _signals(names) if signal.getsignal(number) != signal.SIG_IGN]


_FROM_THE_KEYBOARD = _signals("SIGINT SIGQUIT")
_PASSED_ON = "SIGINT SIGQUIT SIGTERM SIGHUP SIGUSR1 SIGUSR2"
_WITHOUT_A_CORE_DUMP = _signals("SIGINT SIGTERM SIGHUP SIGPIPE")


def run_in_foreground(command: Sequence[str], env: Mapping[str, str], started: Callable[[], None]) -> int:
    """The exit status, which is negative if a signal ended the program. Raises OSError."""
    process: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, _: object) -> None:
        if process is None:
            early.append(number)
        elif not (number in _FROM_THE_KEYBOARD and _has_the_terminal()):  # That sends it to the program too.
            process.send_signal(number)

    before = {number: signal.signal(number, pass_on) for number in heeded_signals(_PASSED_ON)}
    try:
        process = subprocess.Popen(command, env=env, close_fds=False)  # llmsim's own files are not inherited.
        for number in early:
            process.send_signal(number)
        started()
        # With a timeout it polls. A plain wait would sleep through a signal that the server's thread took.
        return process.wait(limits.SECONDS)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _has_the_terminal() -> bool:
    with suppress(OSError):
        return os.isatty(0) and (os.name == "nt" or os.tcgetpgrp(0) == os.getpgrp())
    return False


def exit_with(status: int) -> NoReturn:
    """A shell stops its script after Ctrl-C only if the command was ended by that signal."""
    if -status in _WITHOUT_A_CORE_DUMP:
        signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    raise SystemExit(status if status >= 0 else 128 - status)
