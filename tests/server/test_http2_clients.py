"""httpx with `http2=True`, alone and under the OpenAI SDK. e2e/test_http2_clients.py has curl and Node."""

import asyncio

import httpx
import openai
import pytest

from tests.support.answers import said
from tests.support.client import Received, asking
from tests.support.fox import FIVE, FOX


def settings(simulator):
    """Without TLS there is no ALPN, so the client must know beforehand."""
    if simulator.url.startswith("https"):
        return {"http2": True, "verify": simulator.ssl_context}
    return {"http2": True, "http1": False}


@pytest.mark.parametrize(
    ("fault", "text", "complaint", "survives"),
    [
        (None, FOX, None, True),
        ({"cut": "clean"}, FIVE, None, True),
        ({"cut": "reset"}, FIVE, "StreamReset stream_id:1, error_code:2", True),
        ({"cut": "reset", "http2": "cancel"}, FIVE, "StreamReset stream_id:1, error_code:8", True),
        ({"cut": "reset", "http2": "goaway"}, FIVE, "ConnectionTerminated error_code:0", False),
        ({"cut": "close"}, FIVE, "Server disconnected|EOF", False),
    ],
)
def test_each_kind_of_cut(simulator, fault, text, complaint, survives):
    simulator.reply(text="Next")
    simulator.reply(text=FOX, faults=[fault | {"after": "token 5", "grace": 0}] if fault else [], times=1)
    path, body = asking()
    pieces = []

    def read():
        with client.stream("POST", path, json=body) as response:
            assert response.http_version == "HTTP/2"
            pieces.extend(response.iter_bytes())

    with httpx.Client(base_url=simulator.url, **settings(simulator)) as client:
        if complaint is None:
            read()
        else:
            with pytest.raises(httpx.TransportError, match=complaint):
                read()
        assert client.post(path, json=body).status_code == 200
    first, second = simulator.journal
    assert b"".join(pieces) == first.sent_bytes
    assert said(Received(200, b"\r\ncontent-type: text/event-stream", pieces)).text == text
    assert (second.connection == first.connection) == survives


async def test_the_sdk_shares_one_connection_among_many_streams(simulator):
    simulator.reply(text=FOX, faults={"hold": "h", "after": "token 2"})

    async def answer():
        stream = await sdk.chat.completions.create(**asking()[1])
        return "".join([choice.delta.content or "" async for chunk in stream for choice in chunk.choices])

    own = openai.DefaultAsyncHttpxClient(**settings(simulator))
    async with openai.AsyncOpenAI(base_url=simulator.base_url, api_key="none", http_client=own) as sdk:
        await sdk.models.list()  # Until a connection has spoken, the client cannot know that it will share.
        answers = asyncio.gather(*(answer() for _ in range(50)))
        await asyncio.to_thread(simulator.wait_held, "h", 50)
        simulator.release("h")
        assert await answers == [FOX] * 50
    assert len({(one.http_version, one.connection) for one in simulator.journal}) == 1
