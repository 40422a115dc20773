"""Run other programs, and wait until they listen."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from itertools import count, islice
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Each process starts at a place of its own.
_PORTS = (20_000 + number % 12_000 for number in count(os.getpid() * 499))


def output(*command, cwd=None, env=None, timeout=600):
    """What a command printed. It must succeed."""
    done = subprocess.run(
        [*map(str, command)],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert done.returncode == 0, f"{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def free_port():
    """One that the kernel does not hand out by itself, so that no other test gets it before it is used."""
    for port in islice(_PORTS, 12_000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("no port is free")


@contextmanager
def listening(port, log, *command, env=None):
    """A server in a process group of its own, once it accepts connections."""
    with (
        log.open("w") as file,
        subprocess.Popen(
            [*map(str, command)],
            stdout=file,
            stderr=file,
            env=os.environ | (env or {}),
            start_new_session=True,
        ) as process,
    ):
        try:
            deadline = time.monotonic() + 180
            while not _accepts(port):
                assert process.poll() is None, log.read_text()[-3000:]
                assert time.monotonic() < deadline, log.read_text()[-3000:]
                time.sleep(0.005)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _accepts(port):
    with socket.socket() as sock:
        return sock.connect_ex(("127.0.0.1", port)) == 0
