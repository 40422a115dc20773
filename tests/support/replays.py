"""Recordings made in a test, and an official SDK for each protocol to ask them with."""

import json
from contextlib import closing
from functools import partial

import anthropic
import ollama
import openai

from llmsim import Simulator
from llmsim.client.response import Received
from llmsim.recording.capture import Asked, Capture
from llmsim.recording.writer import Recording
from llmsim.scenario.loading import load_scenario
from tests.support import bedrock, gemini
from tests.support.client import asking, fetch

HELLO = [{"role": "user", "content": "Hello"}]
WHOLE, SHORT = "whole", "short"
_ENDINGS = dict.fromkeys(["stop", "end_turn", "completed", "STOP"], WHOLE) | dict.fromkeys(
    ["length", "max_tokens", "incomplete", "MAX_TOKENS"], SHORT
)


def capture(url, path, body):
    got = fetch(url, path, body, headers={"anthropic-version": "2023-06-01"})
    received = Received(got.status, [*got.headers.items()], got.chunks, got.ended)
    return Capture(Asked("POST", path, [], json.dumps(body).encode()), received)


def captures(scenario, *requests):
    with Simulator(scenario) as upstream:
        return [capture(upstream.url, *request) for request in requests]


def without_request(one):
    return Capture(None, one.received)


def saved(exchanges, as_script=True, timed=False):
    """The scenario, the notes, and the file's text."""
    notes = []
    recording = Recording(timed, notes.append, as_script)
    for one in exchanges:
        recording.add(one)
    text = recording.text
    return load_scenario(text.encode()), notes, text


def _openai(api, url, stream, limit):
    http = openai.DefaultHttpxClient(verify=False)  # To load the roots would take most of a test's time.
    with openai.OpenAI(base_url=f"{url}/v1", api_key="dummy", max_retries=0, http_client=http) as client:
        if api == "responses":
            reply = client.responses.create(model="m", input="Hello", max_output_tokens=limit, stream=stream)
            reply = [*reply][-1].response if stream else reply
            return reply.output_text, reply.status
        create = partial(client.completions.create, prompt="Hello")
        if api == "chat":
            create = partial(client.chat.completions.create, messages=HELLO)
        reply = create(model="m", max_tokens=limit, stream=stream)
        choices = [one for chunk in (reply if stream else [reply]) for one in chunk.choices]
    if api == "chat":
        texts = [(one.delta if stream else one.message).content or "" for one in choices]
    else:
        texts = [one.text for one in choices]
    return "".join(texts), choices[-1].finish_reason


def _anthropic(url, stream, limit):
    http = anthropic.DefaultHttpxClient(verify=False)
    asked = {"model": "m", "max_tokens": limit, "messages": HELLO}
    with anthropic.Anthropic(base_url=url, api_key="dummy", max_retries=0, http_client=http) as client:
        if stream:
            with client.messages.stream(**asked) as events:
                message = events.get_final_message()
        else:
            message = client.messages.create(**asked)
    return "".join(getattr(block, "text", "") for block in message.content), message.stop_reason


def _google(url, stream, limit):
    with gemini.google_client(url) as client:
        replies = [*gemini.responses(client, stream, max_output_tokens=limit)]
    reason = replies[-1].candidates[0].finish_reason
    return gemini.text_of(replies), reason and reason.value


def _boto(call, url, stream, limit):
    said = call(url, stream, max_tokens=limit)
    return said.text, said.reason


def _ollama(api, url, stream, limit):
    client = ollama.Client(url, verify=False)
    with closing(client._client):
        asked = HELLO if api == "chat" else "Hello"
        reply = getattr(client, api)("m", asked, stream=stream, options={"num_predict": limit})
        frames = [*reply] if stream else [reply]
    texts = [(one.message.content if api == "chat" else one.response) or "" for one in frames]
    return "".join(texts), frames[-1].done_reason


def _socket(url, stream, limit):
    """SGLang's own route has no SDK."""
    got = fetch(url, *asking("generate", stream, max_tokens=limit))
    last = [one for one in got.data if isinstance(one, dict)][-1] if stream else got.json
    return last["text"], last["meta_info"]["finish_reason"]["type"]


SDKS = {
    **{api: partial(_openai, api) for api in ("chat", "completions", "responses")},
    "messages": _anthropic,
    "generate": _socket,
    "gemini": _google,
    "converse": partial(_boto, bedrock.converse),
    "invoke": partial(_boto, bedrock.invoke),
    "ollama": partial(_ollama, "chat"),
    "ollama_generate": partial(_ollama, "generate"),
}


def by_sdk(protocol, url, stream, limit=100):
    """The text of the answer to "Hello", and whether it is WHOLE or SHORT."""
    text, word = SDKS[protocol](url, stream, limit)
    return text, _ENDINGS.get(word)
