"""Start the servers under test, and read what they cost."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from e2e.installing import node_packages
from e2e.running import free_port, listening
from llmsim.jsonio import Json

TOKENS = 256


class Server(NamedTuple):
    pid: int
    port: int
    url: str


@contextmanager
def _started(
    command: Callable[[int, Path], list[object]], file_text: str = "", scheme: str = "http"
) -> Iterator[Server]:
    """`command` makes the arguments from a port and the path of a JSON file."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "script.json")
        file.write_text(file_text)
        with listening(port, Path(folder, "log"), *command(port, file)) as process:
            yield Server(process.pid, port, f"{scheme}://127.0.0.1:{port}")


def llmsim(scenario: Json, *, tls: bool = False) -> AbstractContextManager[Server]:
    serve = [sys.executable, "-m", "llmsim", "serve", "--quiet", *["--tls"] * tls]
    return _started(
        lambda port, file: [*serve, "--port", port, "--scenario", file],
        json.dumps(scenario),
        "https" if tls else "http",
    )


def aimock() -> AbstractContextManager[Server]:
    cli = node_packages("aimock", "@copilotkit/aimock@1.44.0") / "node_modules/.bin/llmock"
    fixtures = {"fixtures": [{"match": {}, "response": {"content": " abc" * TOKENS}}]}
    return _started(
        lambda port, file: [cli, "-p", port, "-f", file, "-c", 4, "--log-level", "silent"],
        json.dumps(fixtures),
    )


def bare() -> AbstractContextManager[Server]:
    return _started(lambda port, _: [sys.executable, "-m", "bench.bare", port])


def cpu_seconds(process: Server) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(process: Server, field: str = "VmRSS") -> float:
    return (
        int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024 / 1e6
    )
