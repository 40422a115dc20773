"""A chat client that keeps its connections, as code and as a program. It is careful, unless given a habit."""

import json
import os
import sys
from contextlib import suppress

import httpx

REQUEST = {"model": "m", "messages": [{"role": "user", "content": "Hello"}], "stream": True}


def pool(url, version, verify=True):
    """Over TLS the handshake picks HTTP/2. Without it, the client must start with that."""
    http1 = version != "2" or url.startswith("https:")
    return httpx.Client(base_url=url, http1=http1, http2=version == "2", verify=verify, timeout=30)


def answer(client, habit=None, tries=2):
    pieces = []
    while True:
        try:
            _read(client, pieces, drains=habit != "leaves at once")
        except httpx.TransportError:
            tries -= habit != "never gives up"
            if habit == "swallows breaks":
                break
            if not tries:
                raise
            if habit != "glues retries":
                pieces.clear()
        else:
            break
    return "".join(pieces)


def _read(client, pieces, drains):
    """Under HTTP/1.1, only a reply that is read to its end leaves a connection to use again."""
    with client.stream("POST", "/v1/chat/completions", json=REQUEST) as response:
        lines = response.raise_for_status().iter_lines()
        for line in lines:
            if line.startswith("data: {"):
                [choice] = json.loads(line.removeprefix("data:"))["choices"]
                pieces.append(choice["delta"].get("content") or "")
                if choice["finish_reason"] == "stop":
                    with suppress(httpx.TransportError):
                        for _ in lines if drains else ():
                            pass
                    return
    raise httpx.ReadError("the reply is not whole")


if __name__ == "__main__":
    version, questions, *habit = sys.argv[1:]
    with pool(os.environ["LLMSIM_URL"], version) as client:
        answers = [answer(client, *habit) for _ in range(int(questions))]
    print(answers[-1])
