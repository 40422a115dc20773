"""Requests as an SDK sends them, which all differ, and the programs that cycle through them."""

import json
import re
import tempfile
from pathlib import Path
from random import Random
from typing import NamedTuple

from bench.servers import TOKENS, Server
from e2e.installing import program
from e2e.running import output
from llmsim.jsonio import Json
from llmsim.protocols.building import Changes
from llmsim.protocols.registry import PROTOCOLS
from llmsim.tokens.tokenizer import WORDS

REQUESTS = 2000
CONNECTIONS = 32
# Those of OpenAI's Python SDK.
HEADERS = {
    "Accept-Encoding": "gzip, deflate",
    "Accept": "application/json",
    "Content-Type": "application/json",
    "User-Agent": "OpenAI/Python 2.8.0",
    "X-Stainless-Lang": "python",
    "X-Stainless-Package-Version": "2.8.0",
    "X-Stainless-OS": "Linux",
    "X-Stainless-Arch": "x64",
    "X-Stainless-Runtime": "CPython",
    "X-Stainless-Runtime-Version": "3.11.7",
    "Authorization": "Bearer dummy",
    "X-Stainless-Async": "false",
    "x-stainless-retry-count": "0",
    "x-stainless-read-timeout": "600",
}
_HERE = Path(__file__).parent


class Load(NamedTuple):
    path: str
    bodies: list[Json]


def chat(*, stream: bool, messages: int = 1) -> Load:
    """Conversations that end with the user's message. An even number begins with a system prompt."""
    random, load = Random(1), of_protocol("chat", stream=stream)
    roles = ["assistant" if back % 2 else "user" for back in reversed(range(messages))]
    roles[0] = "user" if messages % 2 else "system"
    for body in load.bodies:
        body["messages"] = [{"role": role, "content": _message(random)} for role in roles]
    return load


def of_protocol(name: str, *, stream: bool, model: str | None = None) -> Load:
    """One message each."""
    random, protocol = Random(1), PROTOCOLS[name]
    changes = [
        Changes(model=model, prompt=_message(random), stream=stream, max_tokens=2 * TOKENS)
        for _ in range(REQUESTS)
    ]
    requests = [protocol.amend(protocol.build(), one) for one in changes]
    return Load(requests[0].path, [request.body for request in requests])


def _message(random: Random) -> str:
    words = [word + "," * (random.random() < 0.1) for word in random.choices(WORDS, k=random.randint(5, 80))]
    return " ".join(words).rstrip(",").capitalize() + "?"


def over_http1(server: Server, load: Load, seconds: int) -> int:
    """How many replies came in that time."""
    wrk = [program("wrk", "wrk"), "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "10s"]
    headers = [part for name, value in HEADERS.items() for part in ("-H", f"{name}: {value}")]
    text = _run([*wrk, *headers, "-s", _HERE / "cycle.lua", server.url + load.path, "--"], load)
    assert "Non-2xx" not in text, text
    assert "Socket errors" not in text, text
    return int(re.search(r"(\d+) requests in", text)[1])


def over_http2(server: Server, load: Load, seconds: int) -> int:
    """The same, with as many streams on one connection."""
    script = [_HERE / "cycle.mjs", server.url + load.path, json.dumps(HEADERS), CONNECTIONS, seconds]
    return int(_run([program("node", "nodejs"), *script], load))


def _run(command: list[object], load: Load) -> str:
    """The command's last argument is a file with a body on each line."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(json.dumps(body, separators=(",", ":")) + "\n" for body in load.bodies)
        file.flush()
        return output(*command, file.name)
