"""Start the servers under test, load them, and read what they cost."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from e2e.installing import node_packages, program
from e2e.running import free_port, listening, output
from llmsim.jsonio import Json

TOKENS = 256


class Server(NamedTuple):
    pid: int
    port: int
    url: str


@contextmanager
def _started(command: Callable[[int, Path], list[object]], file_text: str = "") -> Iterator[Server]:
    """`command` makes the arguments from a port and the path of a JSON file."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "script.json")
        file.write_text(file_text)
        with listening(port, Path(folder, "log"), *command(port, file)) as process:
            yield Server(process.pid, port, f"http://127.0.0.1:{port}")


def llmsim(scenario: Json) -> AbstractContextManager[Server]:
    serve = [sys.executable, "-m", "llmsim", "serve", "--quiet"]
    return _started(lambda port, file: [*serve, "--port", port, "--scenario", file], json.dumps(scenario))


def aimock() -> AbstractContextManager[Server]:
    cli = node_packages("aimock", "@copilotkit/aimock@1.44.0") / "node_modules/.bin/llmock"
    fixtures = {"fixtures": [{"match": {"userMessage": "Hello"}, "response": {"content": " abc" * TOKENS}}]}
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


def wrk(server: Server, path: str, body: Json, seconds: int) -> int:
    """The number of replies that 32 connections got."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(f'wrk.method = "POST"\nwrk.body = [==[{json.dumps(body)}]==]\n')
        script.write('wrk.headers["content-type"] = "application/json"\n')
        script.flush()
        text = output(
            program("wrk", "wrk"),
            "-t1",
            "-c32",
            f"-d{seconds}s",
            "--timeout",
            "10s",
            "-s",
            script.name,
            server.url + path,
        )
    assert "Non-2xx" not in text, text
    assert "Socket errors" not in text, text
    return int(re.search(r"(\d+) requests in", text)[1])
