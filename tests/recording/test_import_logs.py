"""Logs of a stream's chunks, on every protocol."""

import json
from pprint import pformat

import anthropic
import openai
import pytest

from llmsim.protocols.registry import PROTOCOLS
from tests.support.client import fetch
from tests.support.importing import CHUNKS, LOOKALIKE, STREAM, imported, request_on

HELLO = [{"role": "user", "content": "Hello"}]
LOGS = {
    "lines": lambda chunks: "".join(f"{json.dumps(chunk)}\n" for chunk in chunks),
    "indented": lambda chunks: "\n".join(json.dumps(chunk, indent=2) for chunk in chunks),
    "run together": lambda chunks: "".join(map(json.dumps, chunks)),
    "logger": lambda chunks: "".join(f"12:0{n} INFO got {json.dumps(one)}\n" for n, one in enumerate(chunks)),
    "print": lambda chunks: "$ python ask.py\n" + "".join(f"{chunk}\n" for chunk in chunks) + "$ ",
    "pprint": lambda chunks: "\n".join(map(pformat, chunks)),
}


def events_of(name, got):
    """Each with its name, as a client of that protocol would find them."""
    events = PROTOCOLS[name].guess_framing(got.body).split(got.body)
    return [(one.name, "[DONE]" if one.data == b"[DONE]" else json.loads(one.data)) for one in events]


@pytest.mark.parametrize("name", PROTOCOLS)
def test_any_log_gives_the_stream_again_on_its_own_route(llmsim, name):
    llmsim.load({"text": ["Rain", " soon", LOOKALIKE]})
    sent = fetch(llmsim.url, *request_on(name, True))
    events = events_of(name, sent)
    chunks = [{event: data} if name == "converse" else data for event, data in events if data != "[DONE]"]
    logs = {form: write(chunks) for form, write in LOGS.items()}
    logs["pieces"] = "\n".join(repr(sent.body[at : at + 37]) for at in range(0, len(sent.body), 37))
    if name not in ("converse", "invoke"):  # Their streams have no lines.
        lines = [line for line in sent.body.splitlines() if line]
        logs["iter_lines"] = "\n".join(map(repr, lines))
        logs["no blank lines"] = b"\n".join(lines)
        logs["grep"] = b"\n".join(line for line in lines if not line.startswith(b"event:"))
    for form, log in logs.items():
        result = imported(log)
        llmsim.load(result.scenario)
        got = fetch(llmsim.url, *request_on(name, True))
        assert (events_of(name, got), len(got.chunks), got.ended) == (events, len(events), "clean"), form
        assert got.headers["content-type"].split(";")[0] == sent.headers["content-type"].split(";")[0], form
        assert result.notes or got.body == sent.body, form


def test_the_printed_objects_of_official_sdks_are_read_back_by_them(llmsim):
    with (
        openai.OpenAI(base_url=llmsim.base_url, api_key="dummy") as gpt,
        anthropic.Anthropic(base_url=llmsim.url, api_key="dummy") as claude,
    ):
        for ask in (
            lambda: gpt.chat.completions.create(model="m", messages=HELLO, stream=True, logprobs=True),
            lambda: gpt.responses.create(model="m", input="Hello", stream=True),
            lambda: claude.messages.create(model="m", messages=HELLO, max_tokens=99, stream=True),
        ):
            llmsim.load({"text": ["Rain", LOOKALIKE]})
            printed = "\n".join(map(repr, ask()))
            llmsim.load(imported(printed).scenario)
            assert "\n".join(map(repr, ask())) == printed


def test_done_is_added_only_to_a_reply_that_finished():
    whole, unfinished = imported("\n".join(CHUNKS)), imported("\n".join(CHUNKS[:2]))
    assert (whole.reply.body.decode(), "[DONE] was added" in whole.notes) == (STREAM, True)
    assert (b"DONE" in unfinished.reply.body, "[DONE] was not added" in unfinished.notes) == (False, True)


def test_an_array_is_a_log_unless_the_protocol_sends_arrays():
    assert imported(f"[{','.join(CHUNKS)}]").reply.body.decode() == STREAM
    array = json.dumps([{"candidates": [{"content": {"parts": [{"text": "Rain"}]}, "finishReason": "STOP"}]}])
    result = imported(array)
    assert (result.reply.body.decode(), "as one JSON body" in result.notes) == (array, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n".join(CHUNKS * 2), "several replies"),
        ("\n".join([CHUNKS[0], CHUNKS[0].replace("c1", "c2"), *CHUNKS[1:]]), "several replies"),
        ("\n".join([CHUNKS[0], CHUNKS[1][:40], CHUNKS[2]]), "not in line 2"),
        ("\n".join(CHUNKS)[:-1] + ",}", "not in line 3"),
        ('{"at": 1}\n{"at": 2}', "not the chunks of a protocol"),
        (
            '{"candidates": [{"content": {"parts": [{"text": "a"}]}, "finish_reason": null}]}\n' * 2,
            "google-genai",
        ),
        ("{'a': 1}\n{'a': print('run')}", "line 2 starts as Python's repr"),
        ("Chunk(reason=<Reason.STOP: 1>)", "line 1 starts as Python's repr"),
        ("b'data: 1'\n{'a': 1}", "both bytes and objects"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_told_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        imported(text)
