"""The scenarios that come from public bug reports: each one's own request, and what it gets on the wire."""

import gzip
import json
import re

import pytest

from llmsim.scenario.library import bundled, bundled_files
from tests.support.answers import said
from tests.support.bedrock import messages_in
from tests.support.client import Connection, fetch
from tests.support.fox import FOX
from tests.support.http2 import connect


@pytest.fixture
def ask(llmsim):
    """Send the scenario's example, with changes."""
    example = llmsim.scenario.example

    def ask(path=example.path, headers=None, **changes):
        headers = {"anthropic-version": "2023-06-01", **(headers or {})}
        return fetch(llmsim.url, path, example.body | changes, headers=headers)

    return ask


def deltas(got):
    return [choice["delta"] for frame in got.data[:-1] for choice in frame["choices"]]


def reasons(got):
    return [c["finish_reason"] for frame in got.data[:-1] for c in frame["choices"] if c["finish_reason"]]


def types(got):
    return [frame["type"] for frame in got.data]


@pytest.mark.llmsim("aborted")
def test_aborted(ask):
    got = ask()
    assert (got.status, reasons(got), got.data[-1]) == (200, ["abort"], "[DONE]")


@pytest.mark.llmsim("several_tokens_per_frame")
def test_several_tokens_per_frame(ask):
    got = ask()
    assert {len(delta["content"].split()) for delta in deltas(got)[1:-1]} == {4, 5}
    assert said(got).tokens == 40


@pytest.mark.llmsim("buffered_bursts")
def test_buffered_bursts(ask):
    assert [chunk.count(b"data: ") for chunk in ask().chunks] == [65, 65, 23]


@pytest.mark.llmsim("interleaved_choices")
def test_interleaved_choices(ask, llmsim):
    got = ask()
    order = "".join(str(frame["choices"][0]["index"]) for frame in got.data[:-1])
    assert order not in ("".join(sorted(order)), ("012" * 20)[: len(order)])
    assert [said(got, index).text for index in range(3)] == [c.text for c in llmsim.journal[0].truth.choices]


@pytest.mark.llmsim("clean_end_mid_stream")
def test_clean_end_mid_stream(ask):
    got = ask()
    assert (got.ended, said(got).reason, b"[DONE]" in got.body) == ("clean", None, False)
    got = ask("/v1/messages", max_tokens=64)
    assert (got.ended, types(got)[-1]) == ("clean", "content_block_delta")


@pytest.mark.llmsim("route_timeout")
def test_route_timeout(ask):
    got = ask()
    assert (got.ended, len(said(got).text.split())) == ("close", 15)
    assert ask(max_tokens=3).ended == "clean"


@pytest.mark.llmsim("clean_end_in_reasoning")
def test_clean_end_in_reasoning(ask):
    got = ask()
    assert (got.ended, types(got)[-1]) == ("clean", "response.reasoning_summary_text.delta")
    assert "response.output_item.done" not in types(got)


@pytest.mark.llmsim("no_done")
def test_no_done(ask):
    got = ask()
    assert (got.ended, said(got).reason, b"[DONE]" in got.body) == ("clean", "stop", False)


@pytest.mark.llmsim("no_content_blocks")
def test_no_content_blocks(ask):
    assert (ask().json["content"], ask().json["stop_reason"]) == ([], "max_tokens")
    assert [block["type"] for block in ask(max_tokens=9).json["content"]] == ["text"]


@pytest.mark.llmsim("silent_overflow")
def test_silent_overflow(ask):
    got = ask()
    assert (said(got).text, said(got).reason, said(got).tokens, got.data[-1]) == ("", "stop", 10, "[DONE]")


@pytest.mark.llmsim("error_in_stream")
def test_error_in_stream(ask):
    *_, error, done = ask("/v1/completions", prompt="Hello").data
    assert error["error"] == {
        "message": "out of memory",
        "type": "InternalServerError",
        "param": None,
        "code": 500,
    }
    assert done == "[DONE]"


@pytest.mark.llmsim("error_as_first_frame")
def test_error_as_first_frame(ask):
    got = ask()
    assert (got.status, list(got.data[0])) == (200, ["error"])


@pytest.mark.llmsim("overloaded_in_stream")
def test_overloaded_in_stream(ask):
    *failed, recovered = (ask() for _ in range(44))
    assert {(got.status, got.data[0]["error"]["type"]) for got in failed} == {(200, "overloaded_error")}
    assert ("retry-after" in failed[0].headers, said(recovered).text) == (False, FOX)


@pytest.mark.llmsim("error_body_with_200")
def test_error_body_with_200(ask):
    got = ask()
    assert (got.status, list(got.json), got.json["error"]["type"]) == (200, ["error"], "server_error")


@pytest.mark.llmsim("null_final_output")
def test_null_final_output(ask):
    got = ask()
    assert types(got)[-2:] == ["response.output_item.done", "response.completed"]
    assert got.data[-1]["response"]["output"] is None


@pytest.mark.llmsim("second_finish_reason")
def test_second_finish_reason(ask):
    got = ask()
    assert reasons(got) == ["tool_calls", "stop"]
    assert ("tool_calls" in deltas(got)[-2], deltas(got)[-1]) == (True, {"content": None})


@pytest.mark.llmsim("no_finish_reason")
def test_no_finish_reason(ask):
    got = ask()
    assert (reasons(got), said(got).text, got.data[-1]) == ([], FOX, "[DONE]")
    assert ask(stream_options={"include_usage": True}).data[-2]["choices"] == []


@pytest.mark.llmsim("responses_incomplete")
def test_responses_incomplete(ask):
    got = ask()
    assert (types(got)[-1], "response.completed" in types(got)) == ("response.incomplete", False)
    assert got.data[-1]["response"]["incomplete_details"] == {"reason": "max_output_tokens"}


@pytest.mark.llmsim("unknown_finish_reason")
def test_unknown_finish_reason(ask):
    assert ask().json["choices"][0]["finish_reason"] == "eos_token"


@pytest.mark.llmsim("empty_choices_first")
def test_empty_choices_first(ask):
    got = ask()
    first = got.data[0]
    assert [first[key] for key in ("choices", "id", "model", "object", "created")] == [[], "", "", "", 0]
    assert (len(first["prompt_filter_results"][0]["content_filter_results"]), said(got).text) == (4, FOX)


@pytest.mark.llmsim("null_choices")
def test_null_choices(ask):
    got = ask()
    assert ([frame["choices"] for frame in got.data[:-1]].count(None), said(got).text) == (1, FOX)


@pytest.mark.llmsim("role_only_first_frame")
def test_role_only_first_frame(ask):
    assert deltas(ask())[:2] == [{"role": "assistant"}, {"content": "The"}]


@pytest.mark.llmsim("choice_without_delta")
def test_choice_without_delta(ask):
    got = ask()
    assert set(got.data[5]["choices"][0]) == {
        "index",
        "finish_reason",
        "content_filter_offsets",
        "content_filter_results",
    }
    assert said(got).text == FOX


@pytest.mark.llmsim("empty_first_deltas")
def test_empty_first_deltas(ask):
    assert [delta["content"] for delta in deltas(ask())[:4]] == ["", "", "", "The"]


@pytest.mark.llmsim("data_without_space")
def test_data_without_space(ask):
    got = ask()
    assert ({chunk[:6] for chunk in got.chunks}, said(got).text) == ({b"data:{", b"data:["}, FOX)


@pytest.mark.llmsim("no_event_lines")
def test_no_event_lines(ask):
    got = ask()
    assert (b"event:" in got.body, types(got)[-1]) == (False, "response.completed")


@pytest.mark.llmsim("crlf_line_ends")
def test_crlf_line_ends(ask):
    got = ask()
    assert all(re.fullmatch(rb"data: [^\r\n]+\r\n\r\n", chunk) for chunk in got.chunks)
    assert said(got).text == FOX


@pytest.mark.llmsim("gzip_stream")
def test_gzip_stream(ask, llmsim):
    packed = ask(headers={"accept-encoding": "br, gzip;q=0.5"})
    assert packed.headers["content-encoding"] == "gzip"
    assert gzip.decompress(packed.body).decode() == llmsim.journal[0].sent
    for headers in ({}, {"accept-encoding": "identity"}, {"accept-encoding": "gzip; q=0.0"}):
        assert said(ask(headers=headers)).text == FOX


@pytest.mark.llmsim("html_gateway_timeout")
def test_html_gateway_timeout(ask):
    got = ask()
    assert (got.status, got.headers["content-type"]) == (504, "text/html")
    assert got.body.count(b"504 Gateway Time-out") == 2


@pytest.mark.llmsim("stop_tokens_beat_ignore_eos")
def test_stop_tokens_beat_ignore_eos(ask):
    assert (said(ask()).tokens, said(ask(stop_token_ids=[])).tokens) == (560, 1024)


@pytest.mark.llmsim("short_stop")
def test_short_stop(ask):
    assert (said(ask()).tokens, said(ask()).reason) == (3, "stop")


@pytest.mark.llmsim("comments_before_data")
def test_comments_before_data(ask):
    got = ask()
    assert (got.chunks[:3], said(got).text) == ([b": OPENROUTER PROCESSING\n\n"] * 3, FOX)
    assert said(ask(stream=False)).text == FOX


@pytest.mark.llmsim("only_pings_while_thinking")
def test_only_pings_while_thinking(ask):
    got = ask()
    assert "content_block_delta ping ping content_block_delta" in " ".join(types(got))
    assert said(got).text == FOX


@pytest.mark.llmsim("unary_body_as_event_stream")
def test_unary_body_as_event_stream(ask):
    got = ask()
    assert got.headers["content-type"] == "text/event-stream"
    assert json.loads(got.body.removesuffix(b"data: [DONE]\n\n"))["object"] == "chat.completion"
    assert (got.body.endswith(b"[DONE]\n\n"), said(ask(stream=False)).text) == (True, FOX)


@pytest.mark.llmsim("weight_update_aborts")
def test_weight_update_aborts(llmsim):
    example = llmsim.scenario.example
    with Connection(llmsim.url) as connection:
        connection.send(example.path, example.body)
        llmsim.wait_held("mid")
        fetch(llmsim.url, "/pause_generation", {"mode": "in_place"})
        assert llmsim.journal[0].ended == "open"
        assert fetch(llmsim.url, "/update_weight_version", {"new_version": "2"}).json["success"]
        assert llmsim.journal[0].ended == "open"
        fetch(llmsim.url, "/continue_generation", {})
        got = said(connection.read())
    assert (got.text, got.reason) == ("The quick brown fox jumps", "abort")


@pytest.mark.llmsim("hidden_reasoning_lie")
def test_hidden_reasoning_lie(ask):
    got = ask()
    assert got.json["choices"][0]["message"]["content"] is None
    assert (said(got).reasoning, said(got).reason, said(got).tokens) == ("", "stop", 16)
    assert said(ask(max_tokens=2000)).text == "XMU-5635-FB"


@pytest.mark.llmsim("reasoning_budget")
def test_reasoning_budget(ask):
    got = said(ask())
    assert (len(got.reasoning.split()), got.text, got.reason) == (64, "", "length")


@pytest.mark.llmsim("reasoning_field_only")
def test_reasoning_field_only(ask):
    assert deltas(ask())[1:3] == [{"reasoning": "A"}, {"reasoning": " pangram"}]


@pytest.mark.llmsim("whitespace_loop")
def test_whitespace_loop(ask):
    got = said(ask())
    assert (got.text.rstrip(), got.text.count("\n"), got.reason) == ("The answer is 42.", 14, "length")


@pytest.mark.llmsim("reset_after_silence")
def test_reset_after_silence(ask, llmsim):
    got = ask()
    assert (got.status, len(got.chunks), got.ended) == (200, 1, "reset")
    assert "stall" in llmsim.journal[0].marks[0].what


@pytest.mark.llmsim("early_stop_without_usage")
def test_early_stop_without_usage(ask):
    got = said(ask())
    assert (got.text, got.reason, got.tokens) == (FOX[:-1], "stop", None)


@pytest.mark.llmsim("stall_in_reasoning")
def test_stall_in_reasoning(llmsim):
    example = llmsim.scenario.example
    with Connection(llmsim.url) as connection:
        assert said(connection.send(example.path, example.body).read(chunks=2)).reasoning == "A"
        assert llmsim.journal[0].ended == "open"
    exchange = llmsim.wait_ended()[0]
    assert (exchange.ended, len(exchange.frames)) == ("client_left", 2)


@pytest.mark.llmsim("overloaded_529")
def test_overloaded_529(ask):
    got = ask()
    assert (got.status, got.headers["x-should-retry"], "retry-after" in got.headers) == (529, "true", False)
    assert (got.json["error"]["type"], "request-id" in got.headers) == ("overloaded_error", True)


@pytest.mark.llmsim("retry_after_a_day")
def test_retry_after_a_day(ask):
    got = ask()
    assert (got.status, got.headers["retry-after"]) == (429, "86400")


@pytest.mark.llmsim("stray_closing_think_tag")
def test_stray_closing_think_tag(ask):
    for got in (said(ask()), said(ask(stream=False))):
        assert (got.text, got.reasoning) == (f"A pangram will do here.</think>{FOX}", "")


@pytest.mark.llmsim("cut_call_reported_whole")
def test_cut_call_reported_whole(ask):
    got = said(ask())
    assert (got.reason, said(ask(stream=False)).reason) == ("tool_calls", "length")
    with pytest.raises(json.JSONDecodeError):
        json.loads(got.calls[0][1])


@pytest.mark.llmsim("parallel_calls_share_index")
def test_parallel_calls_share_index(ask):
    calls = [delta["tool_calls"][0] for delta in deltas(ask()) if "tool_calls" in delta]
    assert [json.loads(call["function"]["arguments"])["city"] for call in calls] == ["Paris", "Lima", "Oslo"]
    assert ({call["index"] for call in calls}, len({call["id"] for call in calls})) == ({0}, 3)


@pytest.mark.llmsim("same_call_id_every_time")
def test_same_call_id_every_time(ask):
    (only,) = {deltas(ask())[1]["tool_calls"][0]["id"] for _ in range(3)}
    assert len(only) == 32


@pytest.mark.llmsim("call_with_empty_id")
def test_call_with_empty_id(ask):
    choice = ask().json["choices"][0]
    message = choice["message"]
    assert (message["content"], message["tool_calls"][0]["id"], choice["finish_reason"]) == (None, "", "stop")


@pytest.mark.llmsim("cut_call_loses_parameter")
def test_cut_call_loses_parameter(ask):
    got = ask().json
    assert (got["content"][0]["input"], got["stop_reason"]) == ({"file_path": "notes.txt"}, "max_tokens")


@pytest.mark.llmsim("line_separator_in_text")
def test_line_separator_in_text(ask):
    assert b"\xe2\x80\xa8" in ask().body


@pytest.mark.llmsim("usage_on_every_frame")
def test_usage_on_every_frame(ask):
    totals = [frame["usage"]["completion_tokens"] for frame in ask().data[:-1]]
    assert (totals, totals[-1]) == (sorted(totals), 20)
    assert sum(totals) > 100


@pytest.mark.llmsim("usage_sent_twice")
def test_usage_sent_twice(ask):
    first, *_, closing, _ = ask().data
    for usage in (first["message"]["usage"], closing["usage"]):
        assert (usage["input_tokens"], usage["cache_read_input_tokens"]) == (200, 1000)


@pytest.mark.llmsim("finish_on_last_token")
def test_finish_on_last_token(ask):
    *_, last, usage, _ = ask(stream_options={"include_usage": True}).data
    assert (last["choices"][0]["delta"], last["choices"][0]["finish_reason"]) == ({"content": "."}, "stop")
    assert (usage["choices"], usage["usage"]["completion_tokens"]) == ([], 10)


@pytest.mark.llmsim("usage_never_sent")
def test_usage_never_sent(ask):
    got = ask()
    assert (said(got).tokens, got.data[-1]) == (None, "[DONE]")


@pytest.mark.llmsim("json_cut_after_element")
def test_json_cut_after_element(ask):
    got = said(ask())
    assert (got.text, got.reason) == ('{"name": "Bo", "items": ["fig", "kale"', "length")


@pytest.mark.llmsim("refusal")
def test_refusal(ask):
    got = ask()
    assert [*dict.fromkeys(types(got))][-5:] == [
        f"response.{name}"
        for name in ("refusal.delta", "refusal.done", "content_part.done", "output_item.done", "completed")
    ]
    words = "I cannot help with that request."
    assert got.data[-1]["response"]["output"][0]["content"] == [{"type": "refusal", "refusal": words}]
    assert b"event: response.refusal.delta\n" in got.body and b"output_text" not in got.body


@pytest.mark.llmsim("paused_turn")
def test_paused_turn(ask, llmsim):
    message = ask().json
    kinds = ["text", "server_tool_use", "web_search_tool_result", "server_tool_use"]
    assert ([block["type"] for block in message["content"]], message["stop_reason"]) == (kinds, "pause_turn")
    history = [
        *llmsim.scenario.example.body["messages"],
        {"role": "assistant", "content": message["content"]},
    ]
    refused = ask(messages=[*history, {"role": "user", "content": "And?"}])
    assert (refused.status, message["content"][-1]["id"] in refused.json["error"]["message"]) == (400, True)
    assert said(ask(messages=history)).text == "It is sunny in both."


@pytest.mark.llmsim("thinking_only_signature")
def test_thinking_only_signature(ask):
    frames = [frame for frame in ask().data if frame.get("index") == 0]
    assert frames[0]["content_block"] == {"type": "thinking", "thinking": "", "signature": ""}
    assert [frame.get("delta", frame)["type"] for frame in frames[1:]] == [
        "signature_delta",
        "content_block_stop",
    ]


@pytest.mark.llmsim("content_is_a_list")
def test_content_is_a_list(ask):
    contents = [delta["content"] for delta in deltas(ask())]
    assert (contents[1], contents[7]) == (
        [{"type": "thinking", "thinking": [{"type": "text", "text": "A"}]}],
        "The",
    )
    thought, text = ask(stream=False).json["choices"][0]["message"]["content"]
    assert (thought["thinking"][0]["text"], text) == (
        "A short answer will do.",
        {"type": "text", "text": FOX},
    )


@pytest.mark.llmsim("gemini_thinks_anyway")
def test_gemini_thinks_anyway(ask):
    reply = ask().json
    content = {"role": "model", "parts": [{"text": ""}]}
    assert reply["candidates"] == [{"content": content, "finishReason": "MAX_TOKENS", "index": 0}]
    assert reply["usageMetadata"]["thoughtsTokenCount"] == 2000


@pytest.mark.llmsim("gemini_bare_error")
def test_gemini_bare_error(ask):
    got = ask()
    *frames, rest = got.body.split(b"\r\n\r\n")
    assert (got.status, got.ended, len(frames), b"finishReason" in got.body) == (200, "clean", 5, False)
    assert rest.startswith(b'{\n  "error": {\n')
    assert [json.loads(rest)["error"][key] for key in ("code", "status")] == [429, "RESOURCE_EXHAUSTED"]


@pytest.mark.llmsim("gemini_array_in_pieces")
def test_gemini_array_in_pieces(ask):
    got = ask()
    assert "".join(one["candidates"][0]["content"]["parts"][0]["text"] for one in got.json) == FOX
    assert (got.headers["content-type"][:16], {len(chunk) for chunk in got.chunks[:-1]}) == (
        "application/json",
        {100},
    )


def event_types(got):
    return [headers.get(":event-type") for headers, _ in messages_in(got.body)]


@pytest.mark.llmsim("bedrock_call_never_closed")
def test_bedrock_call_never_closed(ask):
    got = ask()
    deltas = ["contentBlockDelta"] * 16
    assert event_types(got) == ["messageStart", "contentBlockStart", *deltas, "messageStop", "metadata"]
    payloads = [payload for _, payload in messages_in(got.body)]
    assert (
        "".join(one["delta"]["toolUse"]["input"] for one in payloads[2:-2])
        == '{"city": "Paris", "country": "France'
    )
    assert payloads[-2]["stopReason"] == "max_tokens"


@pytest.mark.llmsim("bedrock_exception_in_stream")
def test_bedrock_exception_in_stream(ask):
    got = ask()
    assert (got.status, event_types(got)) == (200, ["messageStart", *["contentBlockDelta"] * 5, None])
    headers, payload = messages_in(got.body)[-1]
    assert (headers[":message-type"], headers[":exception-type"]) == (
        "exception",
        "modelStreamErrorException",
    )
    assert [*payload] == ["message"]


@pytest.mark.llmsim("bedrock_usage_after_stop")
def test_bedrock_usage_after_stop(ask):
    got = ask()
    assert event_types(got)[-2:] == ["messageStop", "metadata"]
    usages = [payload.get("usage") for _, payload in messages_in(got.body)]
    assert (any(usages[:-1]), usages[-1]["outputTokens"]) == (False, 10)


@pytest.mark.llmsim("ollama_thinking_spends_budget")
def test_ollama_thinking_spends_budget(ask):
    reply = ask().json
    assert (reply["message"]["content"], reply["done_reason"], reply["eval_count"]) == ("", "length", 80)
    assert (len(reply["message"]["thinking"].split()), ask(think=False).json["eval_count"]) == (80, 9)


@pytest.mark.llmsim("ollama_cut_call_is_500")
def test_ollama_cut_call_is_500(ask):
    got = ask()
    assert (got.status, got.json) == (500, {"error": "failed to parse JSON: unexpected end of JSON input"})


@pytest.mark.llmsim("stale_connection")
def test_stale_connection(llmsim, http_version):
    path, body = llmsim.scenario.example.path, llmsim.scenario.example.body
    with connect(llmsim, http_version) as pooled:
        first, second = pooled.send(path, body).read(), pooled.send(path, body).read()
    assert (first.json["choices"][0]["message"]["content"], "connection" in first.headers) == (FOX, False)
    assert (second.status, second.body) == (None, b"")
    assert second.ended == ("reset" if http_version == "1.1" else "close")  # Of the whole connection.
    with connect(llmsim, http_version) as new:
        assert new.send(path, body).read().status == 200


@pytest.mark.llmsim("http2_stream_reset", tls=True)
def test_http2_stream_reset(llmsim):
    with connect(llmsim, "2") as client:
        got = client.send(llmsim.scenario.example.path, llmsim.scenario.example.body).read()
        assert (got.status, got.ended, got.code) == (200, "reset", "INTERNAL_ERROR")
        assert (said(got).text, said(got).reason) == ("The quick brown fox jumps", None)
        assert client.send("/health").read().status == 200


@pytest.mark.llmsim("dead_port")
def test_dead_port(ask, llmsim):
    got = ask()
    assert (got.ended, said(got).text, b"error" in got.body) == ("close", "The quick brown fox jumps", False)
    for _ in range(3):
        with pytest.raises(ConnectionRefusedError):
            ask()
    llmsim.up()
    assert said(ask()).text == FOX


def test_every_reported_bug_has_a_test_here():
    assert [
        name for name in bundled_files() if bundled(name).source and f"test_{name}" not in globals()
    ] == []
