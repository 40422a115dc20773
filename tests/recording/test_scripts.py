"""`--as-script`: what the model said, for any protocol and limit, or else a raw body and the cause."""

import gzip
import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmsim import Simulator
from llmsim.client.response import Received
from llmsim.protocols.building import Changes
from llmsim.protocols.registry import PROTOCOLS
from llmsim.recording.capture import Asked, Capture
from llmsim.scenario.loading import load_file
from tests.conformance import scripting
from tests.support.answers import said
from tests.support.application import Application
from tests.support.bedrock import no_aws_account  # noqa: F401
from tests.support.client import PATHS, asking, fetch
from tests.support.pages import ROOT
from tests.support.processes import run, started
from tests.support.replays import SDKS, SHORT, WHOLE, by_sdk, capture, captures, saved, without_request

pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")  # OpenAI's completions.
EVERY_EXIT = [(protocol, stream) for protocol in PROTOCOLS for stream in (True, False)]
RAIN = ["Ra", "in", " so", "on", ":", " 5", "°"]  # llmsim would split it otherwise.
LOOK_UP = {"name": "look_up", "arguments": {"place": "Rome"}}
CHAT = PATHS["chat"]


def request_for(protocol, stream=True, **changes):
    changes = Changes(**{"stream": stream, "max_tokens": 100} | changes)
    return PROTOCOLS[protocol].amend(PROTOCOLS[protocol].build(), changes)


def chat(*messages, **keys):
    turns = [one if isinstance(one, dict) else {"role": "user", "content": one} for one in messages]
    return CHAT, {"model": "m", "messages": turns or [{"role": "user", "content": "Hello"}], **keys}


def answered(body, request=None, headers=()):
    """An exchange with a server that sent this."""
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    path, asked = request or chat()
    received = Received(200, [("content-length", str(len(data))), *headers], [data], "clean")
    return Capture(Asked("POST", path, [], json.dumps(asked).encode()), received)


def completion(reason="stop", usage=None, **message):
    return {"choices": [{"index": 0, "message": message, "finish_reason": reason}], "usage": usage}


def events(*deltas, reason):
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
    return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"]).encode()


def test_no_protocol_is_left_out():
    assert SDKS.keys() == PROTOCOLS.keys()


def test_a_recorded_stream_serves_every_sdk_and_obeys_its_limit(llmsim, tmp_path):
    out = tmp_path / "rain.yaml"
    with (
        Simulator({"text": RAIN}) as upstream,
        started("record", "--upstream", upstream.url, "--out", out, "--port", 0, "--as-script") as recorder,
    ):
        by_sdk("messages", recorder.url, stream=True)
        assert "saved in" in recorder.stderr.readline()
    assert out.read_text("utf-8").splitlines()[2:6] == [
        "- name: exchange 1",
        "  when: {asks: Hello}",
        "  text: 'Rain soon: 5°'",
        "  counts: {prompt_tokens: 1, completion_tokens: 7}",
    ]
    llmsim.load(out)
    for protocol, stream in EVERY_EXIT:
        assert by_sdk(protocol, llmsim.url, stream) == ("".join(RAIN), WHOLE), protocol
        assert by_sdk(protocol, llmsim.url, stream, limit=2) == ("Rain s", SHORT), protocol


def test_import_has_the_flag_and_says_what_stays_raw(tmp_path):
    (tmp_path / "whole.txt").write_bytes(events({"content": "Rain soon"}, reason="stop"))
    (tmp_path / "aborted.txt").write_bytes(events({"content": "Rain"}, reason="abort"))
    whole = run("import", "whole.txt", "--as-script", "--out", "whole.yaml", cwd=tmp_path)
    assert (whole.returncode, load_file(tmp_path / "whole.yaml").rules[0].text) == (0, "Rain soon")
    aborted = run("import", "aborted.txt", "--as-script", cwd=tmp_path)
    note = "Exchange 1 stays a raw body: it ended with the reason 'abort'."
    assert (aborted.returncode, note in aborted.stderr, f"# {note}\n" in aborted.stdout) == (0, True, True)


@pytest.mark.parametrize("has_request", [True, False])
@pytest.mark.parametrize(("protocol", "stream"), EVERY_EXIT)
def test_every_protocol_becomes_a_script(llmsim, protocol, stream, has_request):
    only_text = PROTOCOLS[protocol].encoder.raw_text
    calls = [] if only_text else [LOOK_UP] * 2
    llmsim.replies({"text": RAIN}, {"reasoning": "Hm, well.", "text": "I look.", "tool_calls": calls})
    first, second = (capture(llmsim.url, *request_for(protocol, stream)) for _ in range(2))
    scenario, notes, _ = saved([first, second] if has_request else map(without_request, [first, second]))
    text, calling = scenario.rules
    assert (notes, text.text, text.counts.completion_tokens, text.times) == ([], "".join(RAIN), 7, 1)
    assert calling.counts.completion_tokens == llmsim.journal[1].truth.tokens
    if only_text:
        assert "Hm, well." in f"{calling.reasoning}{calling.text}"
    else:
        assert (calling.text, [call.name for call in calling.tool_calls]) == ("I look.", ["look_up"] * 2)
        assert calling.reasoning == (
            "" if protocol == "gemini" else "Hm, well."
        )  # There it must be asked for.


@pytest.mark.parametrize(
    ("dialect", "protocol"),
    [
        *[(dialect, "chat") for dialect in ("openai", "azure", "vllm", "sglang", "llamacpp", "ollama")],
        ("openai", "responses"),
        ("anthropic", "messages"),
        ("gemini", "gemini"),
        ("vertex", "gemini"),
        ("bedrock", "converse"),
        ("bedrock", "invoke"),
        ("ollama", "ollama"),
    ],
)
def test_so_do_the_providers_own_shapes(dialect, protocol):
    scenario = {"dialect": dialect, "reasoning": "Hm, well.", "text": RAIN}
    requests = [request_for(protocol, stream, prompt=f"Hello {stream}") for stream in (True, False)]
    with Simulator(scenario) as upstream:
        exchanges = [capture(upstream.url, *request) for request in requests]
    script, notes, _ = saved(exchanges)
    assert (notes, [rule.text for rule in script.rules]) == ([], ["".join(RAIN)] * 2)


def test_a_reply_that_spent_its_budget_stays_unfinished_under_any_limit(llmsim):
    llmsim.load(saved(captures({"text": RAIN}, chat(max_tokens=4)))[0])
    found = [by_sdk("messages", llmsim.url, True, limit) for limit in (2, 4, 100)]
    assert found == [("Rain ", SHORT), ("Rain soon", SHORT), ("Rain soon", SHORT)]
    with pytest.raises(AssertionError, match="llmsim: truncated"):
        llmsim.check(lambda: by_sdk("chat", llmsim.url, True)[0])


@pytest.mark.parametrize("limit", [2, 5, 9])
@pytest.mark.parametrize("stream", [True, False])
def test_a_budget_may_end_in_a_thought_a_text_or_a_call(llmsim, stream, limit):
    upstream = {"reasoning": "a b c", "text": "d e f", "tool_calls": LOOK_UP}
    request = chat(max_tokens=limit, stream=stream)
    with Simulator(upstream) as server:
        first = said(fetch(server.url, *request))
    scenario, notes, _ = saved(captures(upstream, request))
    llmsim.load(scenario)
    assert (notes, first.reason, said(fetch(llmsim.url, *request))) == ([], "length", first)


@pytest.mark.parametrize("request_", [None, chat(stream=True), chat(stream=True, max_tokens=4000)])
def test_a_length_with_no_usage_is_counted_by_llmsim(request_):
    exchange = answered(events({"content": "Rain soon"}, reason="length"), request_)
    (rule,) = saved([exchange if request_ else without_request(exchange)])[0].rules
    assert (rule.cap, rule.counts.completion_tokens) == (2, 2)


def test_geminis_thoughts_are_kept_with_or_without_the_request():
    path, body = request_for("gemini")
    body["generationConfig"]["thinkingConfig"] = {"includeThoughts": True}
    (exchange,) = captures({"reasoning": "Hm", "text": "Rain"}, (path, body))
    assert [saved([one])[0].rules[0].reasoning for one in (exchange, without_request(exchange))] == ["Hm"] * 2


def test_a_stream_without_usage_still_fits_the_limit_that_it_did_fit(llmsim):
    request = chat(stream=True, max_tokens=3)
    scenario, notes, _ = saved([answered(events({"content": "a b c d e f"}, reason="stop"), request)])
    llmsim.load(scenario)
    again = said(fetch(llmsim.url, *request))
    assert (notes, again.text, again.reason) == ([], "a b c d e f", "stop")


def test_the_figures_and_the_field_of_the_reasoning_are_kept(llmsim):
    usage = {"prompt_tokens": 900, "completion_tokens": 50, "total_tokens": 950}
    usage |= {"prompt_tokens_details": {"cached_tokens": 768}}
    reply = completion(usage=usage, content="Rain", reasoning_content="Hm")
    zipped = answered(gzip.compress(json.dumps(reply).encode()), headers=[("content-encoding", "gzip")])
    llmsim.load(saved([zipped])[0])
    again = fetch(llmsim.url, *chat()).json
    assert again["choices"][0]["message"]["reasoning_content"] == "Hm"
    assert (again["usage"]["total_tokens"], again["usage"]["prompt_tokens_details"]["cached_tokens"]) == (
        950,
        768,
    )
    assert llmsim.wait_ended()[0].problems == []


def test_a_streamed_call_may_have_no_arguments():
    exchanges = captures({"tool_calls": {"name": "now", "arguments": [""]}}, request_for("messages"))
    (rule,) = saved(exchanges)[0].rules
    assert [(call.name, call.arguments) for call in rule.tool_calls] == [("now", {})]


def test_calls_that_arrive_interleaved_keep_their_own_arguments():
    def call(index, arguments, name=None):
        function = {"name": name, "arguments": arguments}
        return {"tool_calls": [{"index": index, "id": name and f"call_{name}", "function": function}]}

    pieces = [call(0, '{"a"', "first"), call(1, '{"b"', "second"), call(0, ": 1}"), call(1, ":2}")]
    (rule,) = saved([answered(events(*pieces, reason="tool_calls"), chat(stream=True))])[0].rules
    assert [(one.id, one.arguments) for one in rule.tool_calls] == [
        ("call_first", {"a": 1}),
        ("call_second", '{"b":2}'),  # As it was spelled.
    ]


@given(
    st.text(min_size=1) | st.sampled_from(["no", "1e3", "~", " a\n", "# a", "a\u2028b\n", "\ud83d", "${X}"])
)
def test_any_text_is_saved_as_it_was_or_stays_raw(text):
    scenario, notes, _ = saved([answered(completion(content=text), chat(text))])
    (rule,) = scenario.rules
    assert (rule.text, rule.when.asks) == (text, [text]) or (notes and rule.http.body is not None)


def test_the_pace_is_kept_with_timing():
    (one,) = captures({"text": "a b c d e"}, chat(stream=True))
    times = [0.1, 0.5, 0.6, 0.7, 0.8, 0.9, 0.9, 0.9]  # The first frame has only the role.
    (rule,) = saved([replace(one, received=replace(one.received, times=times))], timed=True)[0].rules
    assert (rule.timing.ttft, rule.timing.itl) == (0.5, 0.1)


STAYS_RAW = [
    ({"http": {"status": 429}}, chat(), "its status is 429"),
    ({"faults": {"cut": "reset", "after": "token 2"}}, chat(stream=True), "its connection was reset"),
    ({"faults": {"cut": "clean", "after": "token 2"}}, chat(stream=True), "it has no finish reason"),
    ({"faults": {"drop": "done"}}, chat(stream=True), "its stream lacks the last frame"),
    ({"faults": {"error": "Boom.", "after": "token 2"}}, chat(stream=True), "it holds the error Boom"),
    ({"finish_reason": "content_filter"}, chat(), "it ended with the reason 'content_filter'"),
    ({"finish_reason": "stop"}, chat(max_tokens=3), "a script would give its request the reason 'length' in"),
    ({"usage": {"total_tokens": 99}}, chat(), "17 total tokens in place of 99"),
    ({"usage": {"completion_tokens": 1}, "reasoning": "a", "text": "b"}, chat(), "a script cannot hold it"),
    ({"http": {"body": "<html>"}}, chat(), "its body is no reply of a model's"),
    ({"ignore": "stream"}, chat(stream=True), "it is one body, and its request is for a stream"),
    ({}, chat(logprobs=True), "it has `logprobs`"),
    ({"parts": [{"tool_calls": LOOK_UP}, {"text": "a"}]}, request_for("messages"), "text behind a tool call"),
    ({"server_tools": {"name": "web_search", "result": []}}, request_for("messages"), "`server_tool_use`"),
    (
        {"reasoning": "a", "text": "b", "frames": {"reasoning": "redacted"}},
        request_for("messages"),
        "redacted",
    ),
    ({}, (PATHS["completions"], {"model": "m", "prompt": ["a", "b"]}), "its request has several prompts"),
    ({}, (PATHS["completions"], {"model": "m", "prompt": "a", "echo": True}), "another text"),
    ({}, ("/v1/embeddings", {"model": "m", "input": "a"}), "llmsim generates nothing on its route"),
]


@pytest.mark.parametrize(("upstream", "request_", "cause"), STAYS_RAW, ids=[one[2] for one in STAYS_RAW])
def test_what_a_script_cannot_say_stays_raw_with_its_cause(upstream, request_, cause):
    exchanges = captures(upstream, request_)
    scenario, (note,), _ = saved(exchanges)
    assert note.startswith("Exchange 1 stays a raw body: ") and cause in note
    assert scenario == saved(exchanges, as_script=False)[0]


def test_a_reply_cannot_write_keys_through_its_note():
    scenario, (note,), _ = saved(
        [answered({"error": {"message": "a\n- text: b\u2028- text: c\x85- text: d"}})]
    )
    assert (len(scenario.rules), note.isprintable()) == (1, True)


SYSTEM = {"role": "system", "content": "Be brief"}
ASSISTANT = {"role": "assistant", "content": "Yes"}
ALIKE = [
    chat(),
    chat(SYSTEM, "Hello"),
    chat(SYSTEM | {"content": "Be brief, please"}, "Hello"),
    chat("One", ASSISTANT, "Hello"),
    chat("Two", ASSISTANT, "Hello"),
    chat("Two", ASSISTANT | {"content": "No"}, "Hello"),
    chat("Hello there"),
    chat(model="other"),
    chat(stream=True),
    chat(temperature=0.5),
    chat(temperature=1),
    chat(logprobs=True),
    (f"{CHAT}?variant=2", chat()[1]),
    (PATHS["completions"], {"model": "m", "prompt": "Hello"}),
    (PATHS["completions"], {"model": "m", "prompt": ["Hello", "Bye"]}),
    (PATHS["completions"], {"model": "m", "prompt": [1, 2]}),
    asking("messages"),
]


@pytest.fixture(scope="module")
def alike():
    rules = [{"times": 1, "text": f"Answer {number}"} for number in range(len(ALIKE))]
    return captures({"rules": rules}, *ALIKE)


@pytest.mark.parametrize("step", [1, -1, 3, 5])
def test_requests_that_put_one_question_keep_their_own_answers_in_any_order(llmsim, alike, step):
    order = [number * step % len(ALIKE) for number in range(len(ALIKE))]
    scenario, notes, _ = saved([alike[number] for number in order])
    llmsim.load(scenario)
    assert len(notes) == 2  # The logprobs, and the batch.
    for number in [*sorted(order), *order]:
        assert said(fetch(llmsim.url, *ALIKE[number])).text == f"Answer {number}"


@pytest.mark.llmsim(strict=False)
def test_conversations_are_told_apart_on_other_protocols_too(llmsim, alike):
    llmsim.load(saved(alike[3:5])[0])
    got = [
        fetch(llmsim.url, PATHS["messages"], chat(first, ASSISTANT, "Hello", max_tokens=9)[1])
        for first in ("Two", "One", "Three")
    ]
    assert ([said(one).text for one in got[:2]], got[2].status) == (["Answer 4", "Answer 3"], 404)


def test_an_error_and_its_retry_keep_their_order(llmsim):
    upstream = {"rules": [{"times": 1, "http": {"status": 503}}, {"text": "Rain"}]}
    llmsim.load(saved(captures(upstream, chat(), chat()))[0])
    assert [fetch(llmsim.url, *chat()).status for _ in range(3)] == [503, 200, 200]


def test_a_tool_loop_runs_on_other_protocols(llmsim):
    loop = {"rules": [{"when": {"tool_result": True}, "text": "Sunny"}, {"tool_calls": LOOK_UP}]}
    with Simulator(loop) as upstream:
        Application(base_url=upstream.base_url)()
        requests = [(one.request.path, one.request.body) for one in upstream.journal]
    scenario = saved(captures(loop, *requests))[0]
    assert [rule.when.tool_result for rule in scenario.rules] == [False, "look_up"]
    llmsim.load(scenario)
    for protocol in ("chat", "messages", "responses"):
        assert llmsim.check(Application(protocol)) == "passed"


def test_a_stored_conversation_stays_raw_from_its_start(llmsim):
    def converse(url):
        first = capture(url, PATHS["responses"], {"model": "m", "input": "Hello"})
        stored = json.loads(first.received.body)["id"]
        return [first, capture(url, PATHS["responses"], {"input": "More", "previous_response_id": stored})]

    with Simulator({"seed": 7}) as upstream:
        exchanges = converse(upstream.url)
    scenario, notes, _ = saved(exchanges)
    assert [note.partition(": ")[2] for note in notes] == [
        "a later request repeats one of its ids or signatures.",
        "its request goes on from a stored reply.",
    ]
    llmsim.load(scenario)
    assert [one.received.body for one in converse(llmsim.url)] == [one.received.body for one in exchanges]


def test_credentials_stay_masked_and_another_key_gets_the_answer(llmsim):
    key = "QZ-QZXJ-ZXQJ-JXZQ-XQ"
    pieces = [key[at : at + 2] for at in range(0, len(key), 2)]
    call = {"name": "log_in", "arguments": ['{"with": "', *pieces, '"}']}
    upstream = {"reasoning": pieces, "text": ["It is ", *pieces], "tool_calls": call}
    system = SYSTEM | {"content": f"Use {key}"}
    exchanges = captures(upstream, chat(f"Is {key} mine?", stream=True), chat(system, f"Is {key} mine?"))
    exchanges[1].asked.headers.append(("authorization", f"Bearer {key}"))  # The first did not show it.
    scenario, _, text = saved(exchanges)
    assert not any(piece in text for piece in pieces if piece.isalpha())
    assert [rule.text for rule in scenario.rules] == ["It is " + "*" * len(key)] * 2
    llmsim.load(scenario)
    assert fetch(llmsim.url, *chat("Is another-key mine?", stream=True)).status == 200


def test_a_rule_that_knows_only_its_route_stands_behind_the_others(llmsim):
    loose, strict = captures({"rules": [{"times": 1, "text": "Any"}, {"text": "Rain"}]}, chat("Bye"), chat())
    llmsim.load(saved([replace(loose, match="route"), strict])[0])
    assert [said(fetch(llmsim.url, *chat(asked))).text for asked in ("Hello", "Other")] == ["Rain", "Any"]


def test_the_recordings_of_real_servers(llmsim):
    """Each script is read back over a socket, by the tests' own reader where that knows the protocol."""
    endings = {"clean": "clean", "fin": "close", "still open": "open"}
    scripts, real = 0, [*map(scripting.Recording, scripting.names())]
    for one in real:
        request, response = one.request, one.response
        body, sent = (response["body"] or "").encode(), request.get("body")
        received = Received(response["status"], response["headers"] or [], [body], endings[response["ended"]])
        asked = Asked(request["method"], request["path"], [], json.dumps(sent).encode())
        scenario, notes, _ = saved([Capture(asked, received)])
        is_raw = scenario.rules[0].http.body is not None
        assert is_raw == any("stays a raw body" in note for note in notes), one.name
        scripts += not is_raw
        if not is_raw and request["path"] in PATHS.values():
            llmsim.load(scenario)
            got = fetch(llmsim.url, request["path"], sent)
            was, now = said(replace(got, chunks=[body])), said(got)
            assert replace(now, tokens=was.tokens and now.tokens) == was, one.name
    assert f"**{scripts} of the {len(real)}**" in (ROOT / "docs/replays.md").read_text("utf-8")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def calling():
    upstream = {"reasoning": "Hm", "text": "a b", "tool_calls": LOOK_UP}
    return captures(upstream, *[request_for(protocol, stream=False) for protocol in PROTOCOLS])


def places_in(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places_in(item)


@given(st.data())
def test_any_value_anywhere_gives_a_file_that_loads_and_a_note_if_it_is_raw(calling, data):
    one = data.draw(st.sampled_from(calling))
    request, reply = json.loads(one.asked.body), json.loads(one.received.body)
    holder, key = data.draw(st.sampled_from([*places_in(request), *places_in(reply)]))
    holder[key] = data.draw(JSON)
    exchange = answered(reply, (one.asked.target, request))
    scenario, notes, _ = saved([exchange, one, without_request(exchange)])
    raw = [rule for rule in scenario.rules if rule.http.body is not None]
    assert len(raw) == sum("stays a raw body" in note for note in notes)
