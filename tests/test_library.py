"""The scenarios that come from public bug reports: each one's own request, and what it gets on the wire."""

import gzip
import json
import re

import pytest

from llmsim.scenario.library import bundled, bundled_files
from tests.support.answers import said
from tests.support.client import Connection, fetch
from tests.support.pages import assert_generated
from tests.support.processes import run

FOX = "The quick brown fox jumps over the lazy dog."
KINDS = "abort budget error finish frames framing reasoning shape status timing tools transport usage"
CHECKS = {}


def check(function):
    """The function is named for its scenario. `ask` sends the scenario's example, with changes."""
    CHECKS[function.__name__] = function
    return function


def deltas(got):
    return [choice["delta"] for frame in got.data[:-1] for choice in frame["choices"]]


def reasons(got):
    return [c["finish_reason"] for frame in got.data[:-1] for c in frame["choices"] if c["finish_reason"]]


def types(got):
    return [frame["type"] for frame in got.data]


@check
def aborted(ask, llmsim):
    got = ask()
    assert (got.status, reasons(got), got.data[-1]) == (200, ["abort"], "[DONE]")


@check
def several_tokens_per_frame(ask, llmsim):
    got = ask()
    assert {len(delta["content"].split()) for delta in deltas(got)[1:-1]} == {4, 5}
    assert said(got).tokens == 40


@check
def buffered_bursts(ask, llmsim):
    assert [chunk.count(b"data: ") for chunk in ask().chunks] == [65, 65, 23]


@check
def interleaved_choices(ask, llmsim):
    got = ask()
    order = "".join(str(frame["choices"][0]["index"]) for frame in got.data[:-1])
    assert order not in ("".join(sorted(order)), ("012" * 20)[: len(order)])
    assert [said(got, index).text for index in range(3)] == [c.text for c in llmsim.journal[0].truth.choices]


@check
def clean_end_mid_stream(ask, llmsim):
    got = ask()
    assert (got.ended, said(got).reason, b"[DONE]" in got.body) == ("clean", None, False)
    got = ask("/v1/messages", max_tokens=64)
    assert (got.ended, types(got)[-1]) == ("clean", "content_block_delta")


@check
def route_timeout(ask, llmsim):
    got = ask()
    assert (got.ended, len(said(got).text.split())) == ("close", 15)
    assert ask(max_tokens=3).ended == "clean"


@check
def clean_end_in_reasoning(ask, llmsim):
    got = ask()
    assert (got.ended, types(got)[-1]) == ("clean", "response.reasoning_summary_text.delta")
    assert "response.output_item.done" not in types(got)


@check
def no_done(ask, llmsim):
    got = ask()
    assert (got.ended, said(got).reason, b"[DONE]" in got.body) == ("clean", "stop", False)


@check
def no_content_blocks(ask, llmsim):
    assert (ask().json["content"], ask().json["stop_reason"]) == ([], "max_tokens")
    assert [block["type"] for block in ask(max_tokens=9).json["content"]] == ["text"]


@check
def silent_overflow(ask, llmsim):
    got = ask()
    assert (said(got).text, said(got).reason, said(got).tokens, got.data[-1]) == ("", "stop", 10, "[DONE]")


@check
def error_in_stream(ask, llmsim):
    *_, error, done = ask("/v1/completions", prompt="Hello").data
    assert error["error"] == {
        "message": "out of memory",
        "type": "InternalServerError",
        "param": None,
        "code": 500,
    }
    assert done == "[DONE]"


@check
def error_as_first_frame(ask, llmsim):
    got = ask()
    assert (got.status, list(got.data[0])) == (200, ["error"])


@check
def overloaded_in_stream(ask, llmsim):
    *failed, recovered = (ask() for _ in range(44))
    assert {(got.status, got.data[0]["error"]["type"]) for got in failed} == {(200, "overloaded_error")}
    assert ("retry-after" in failed[0].headers, said(recovered).text) == (False, FOX)


@check
def error_body_with_200(ask, llmsim):
    got = ask()
    assert (got.status, list(got.json), got.json["error"]["type"]) == (200, ["error"], "server_error")


@check
def null_final_output(ask, llmsim):
    got = ask()
    assert types(got)[-2:] == ["response.output_item.done", "response.completed"]
    assert got.data[-1]["response"]["output"] is None


@check
def second_finish_reason(ask, llmsim):
    got = ask()
    assert reasons(got) == ["tool_calls", "stop"]
    assert ("tool_calls" in deltas(got)[-2], deltas(got)[-1]) == (True, {"content": None})


@check
def no_finish_reason(ask, llmsim):
    got = ask()
    assert (reasons(got), said(got).text, got.data[-1]) == ([], FOX, "[DONE]")
    assert ask(stream_options={"include_usage": True}).data[-2]["choices"] == []


@check
def responses_incomplete(ask, llmsim):
    got = ask()
    assert (types(got)[-1], "response.completed" in types(got)) == ("response.incomplete", False)
    assert got.data[-1]["response"]["incomplete_details"] == {"reason": "max_output_tokens"}


@check
def unknown_finish_reason(ask, llmsim):
    assert ask().json["choices"][0]["finish_reason"] == "eos_token"


@check
def empty_choices_first(ask, llmsim):
    got = ask()
    first = got.data[0]
    assert [first[key] for key in ("choices", "id", "model", "object", "created")] == [[], "", "", "", 0]
    assert (len(first["prompt_filter_results"][0]["content_filter_results"]), said(got).text) == (4, FOX)


@check
def null_choices(ask, llmsim):
    got = ask()
    assert ([frame["choices"] for frame in got.data[:-1]].count(None), said(got).text) == (1, FOX)


@check
def role_only_first_frame(ask, llmsim):
    assert deltas(ask())[:2] == [{"role": "assistant"}, {"content": "The"}]


@check
def choice_without_delta(ask, llmsim):
    got = ask()
    assert set(got.data[5]["choices"][0]) == {
        "index",
        "finish_reason",
        "content_filter_offsets",
        "content_filter_results",
    }
    assert said(got).text == FOX


@check
def empty_first_deltas(ask, llmsim):
    assert [delta["content"] for delta in deltas(ask())[:4]] == ["", "", "", "The"]


@check
def data_without_space(ask, llmsim):
    assert all(chunk.startswith((b"data:{", b"data:[DONE]")) for chunk in ask().chunks)


@check
def no_event_lines(ask, llmsim):
    got = ask()
    assert (b"event:" in got.body, types(got)[-1]) == (False, "response.completed")


@check
def crlf_line_ends(ask, llmsim):
    assert all(re.fullmatch(rb"data: [^\r\n]+\r\n\r\n", chunk) for chunk in ask().chunks)


@check
def gzip_stream(ask, llmsim):
    packed = ask(headers={"accept-encoding": "br, gzip;q=0.5"})
    assert packed.headers["content-encoding"] == "gzip"
    assert gzip.decompress(packed.body).decode() == llmsim.journal[0].sent
    for headers in ({}, {"accept-encoding": "identity"}, {"accept-encoding": "gzip; q=0.0"}):
        assert said(ask(headers=headers)).text == FOX


@check
def html_gateway_timeout(ask, llmsim):
    got = ask()
    assert (got.status, got.headers["content-type"]) == (504, "text/html")
    assert got.body.count(b"504 Gateway Time-out") == 2


@check
def stop_tokens_beat_ignore_eos(ask, llmsim):
    assert (said(ask()).tokens, said(ask(stop_token_ids=[])).tokens) == (560, 1024)


@check
def short_stop(ask, llmsim):
    assert (said(ask()).tokens, said(ask()).reason) == (3, "stop")


@check
def comments_before_data(ask, llmsim):
    got = ask()
    assert (got.chunks[:3], said(got).text) == ([b": OPENROUTER PROCESSING\n\n"] * 3, FOX)
    assert said(ask(stream=False)).text == FOX


@check
def only_pings_while_thinking(ask, llmsim):
    got = ask()
    assert "content_block_delta ping ping content_block_delta" in " ".join(types(got))
    assert said(got).text == FOX


@check
def unary_body_as_event_stream(ask, llmsim):
    got = ask()
    assert got.headers["content-type"] == "text/event-stream"
    assert json.loads(got.body.removesuffix(b"data: [DONE]\n\n"))["object"] == "chat.completion"
    assert (got.body.endswith(b"[DONE]\n\n"), said(ask(stream=False)).text) == (True, FOX)


@check
def weight_update_aborts(ask, llmsim):
    example = llmsim.scenario.example
    with Connection(llmsim.url) as connection:
        connection.send(example.path, example.body)
        llmsim.wait_held("mid")
        fetch(llmsim.url, "/pause_generation", {"mode": "in_place"})
        assert llmsim.journal[0].ended == "open"
        assert fetch(llmsim.url, "/update_weight_version", {"new_version": "2"}).json["success"]
        got = said(connection.read())
    assert (got.text, got.reason) == ("The quick brown fox jumps", "abort")


@check
def hidden_reasoning_lie(ask, llmsim):
    got = ask()
    assert got.json["choices"][0]["message"]["content"] is None
    assert (said(got).reasoning, said(got).reason, said(got).tokens) == ("", "stop", 16)
    assert said(ask(max_tokens=2000)).text == "XMU-5635-FB"


@check
def reasoning_budget(ask, llmsim):
    got = said(ask())
    assert (len(got.reasoning.split()), got.text, got.reason) == (64, "", "length")


@check
def reasoning_field_only(ask, llmsim):
    assert deltas(ask())[1:3] == [{"reasoning": "A"}, {"reasoning": " pangram"}]


@check
def whitespace_loop(ask, llmsim):
    got = said(ask())
    assert (got.text.rstrip(), got.text.count("\n"), got.reason) == ("The answer is 42.", 14, "length")


@check
def reset_after_silence(ask, llmsim):
    got = ask()
    assert (got.status, len(got.chunks), got.ended) == (200, 1, "reset")
    assert "stall" in llmsim.journal[0].marks[0].what


@check
def early_stop_without_usage(ask, llmsim):
    got = said(ask())
    assert (got.text, got.reason, got.tokens) == (FOX[:-1], "stop", None)


@check
def stall_in_reasoning(ask, llmsim):
    example = llmsim.scenario.example
    with Connection(llmsim.url) as connection:
        assert said(connection.send(example.path, example.body).read(chunks=2)).reasoning == "A"
        assert llmsim.journal[0].ended == "open"
    exchange = llmsim.wait_ended()[0]
    assert (exchange.ended, len(exchange.frames)) == ("client_left", 2)


@check
def overloaded_529(ask, llmsim):
    got = ask()
    assert (got.status, got.headers["x-should-retry"], "retry-after" in got.headers) == (529, "true", False)
    assert (got.json["error"]["type"], "request-id" in got.headers) == ("overloaded_error", True)


@check
def retry_after_a_day(ask, llmsim):
    got = ask()
    assert (got.status, got.headers["retry-after"]) == (429, "86400")


@check
def stray_closing_think_tag(ask, llmsim):
    for got in (said(ask()), said(ask(stream=False))):
        assert (got.text, got.reasoning) == (f"A pangram will do here.</think>{FOX}", "")


@check
def cut_call_reported_whole(ask, llmsim):
    got = said(ask())
    assert (got.reason, said(ask(stream=False)).reason) == ("tool_calls", "length")
    with pytest.raises(json.JSONDecodeError):
        json.loads(got.calls[0][1])


@check
def parallel_calls_share_index(ask, llmsim):
    calls = [delta["tool_calls"][0] for delta in deltas(ask()) if "tool_calls" in delta]
    assert [json.loads(call["function"]["arguments"])["city"] for call in calls] == ["Paris", "Lima", "Oslo"]
    assert ({call["index"] for call in calls}, len({call["id"] for call in calls})) == ({0}, 3)


@check
def same_call_id_every_time(ask, llmsim):
    (only,) = {deltas(ask())[1]["tool_calls"][0]["id"] for _ in range(3)}
    assert len(only) == 32


@check
def call_with_empty_id(ask, llmsim):
    choice = ask().json["choices"][0]
    message = choice["message"]
    assert (message["content"], message["tool_calls"][0]["id"], choice["finish_reason"]) == (None, "", "stop")


@check
def cut_call_loses_parameter(ask, llmsim):
    got = ask().json
    assert (got["content"][0]["input"], got["stop_reason"]) == ({"file_path": "notes.txt"}, "max_tokens")


@check
def line_separator_in_text(ask, llmsim):
    assert b"\xe2\x80\xa8" in ask().body


@check
def usage_on_every_frame(ask, llmsim):
    totals = [frame["usage"]["completion_tokens"] for frame in ask().data[:-1]]
    assert (totals, totals[-1]) == (sorted(totals), 20)
    assert sum(totals) > 100


@check
def usage_sent_twice(ask, llmsim):
    first, *_, closing, _ = ask().data
    for usage in (first["message"]["usage"], closing["usage"]):
        assert (usage["input_tokens"], usage["cache_read_input_tokens"]) == (200, 1000)


@check
def finish_on_last_token(ask, llmsim):
    *_, last, usage, _ = ask(stream_options={"include_usage": True}).data
    assert (last["choices"][0]["delta"], last["choices"][0]["finish_reason"]) == ({"content": "."}, "stop")
    assert (usage["choices"], usage["usage"]["completion_tokens"]) == ([], 10)


@check
def usage_never_sent(ask, llmsim):
    got = ask()
    assert (said(got).tokens, got.data[-1]) == (None, "[DONE]")


@pytest.mark.parametrize("name", [name for name in bundled_files() if bundled(name).source])
def test_the_reported_behaviour_is_on_the_wire(llmsim, name):
    llmsim.load(name)
    example = bundled(name).example

    def ask(path=example.path, headers=None, **changes):
        headers = {"anthropic-version": "2023-06-01", **(headers or {})}
        return fetch(llmsim.url, path, example.body | changes, headers=headers)

    CHECKS[name](ask, llmsim)


def test_every_report_is_bundled_once():
    sources = [source for name in bundled_files() for source in bundled(name).source]
    assert len(set(sources)) == len(sources) == 56


@pytest.mark.parametrize("name", bundled_files())
def test_a_scenario_explains_itself(name):
    scenario = bundled(name)
    kind, verdict, *others = scenario.tags
    assert (kind in KINDS.split(), verdict in ("valid", "broken"), others in ([], ["hangs"])) == (True,) * 3
    assert all([scenario.description, scenario.symptom, scenario.example])


def test_list_groups_by_kind():
    lines = run("list", "--tag", "hangs").stdout.splitlines()
    assert [line for line in lines if line[:1].isalpha()] == ["abort", "timing"]
    assert lines[1].split()[:3] == ["abort_pause", "broken", "(hangs)"]


def test_the_catalogue_is_generated_from_the_files():
    lines = []
    for kind in KINDS.split():
        lines += [
            f"## {kind.capitalize()}",
            "",
            "| Scenario | Tags | On the wire | Symptom |",
            "|---|---|---|---|",
        ]
        for name in (name for name in bundled_files() if bundled(name).tags[0] == kind):
            one = bundled(name)
            links = "".join(f" [{link.split('/')[4]}#{link.split('/')[-1]}]({link})" for link in one.source)
            cells = [
                f"[`{name}`](../scenarios/{name}.yaml)",
                ", ".join(one.tags[1:]),
                one.description,
                one.symptom + links,
            ]
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")
    assert_generated("docs/catalogue.md", "\n".join(lines))
