"""`previous_response_id`, and reading a response again."""

import openai
import pytest

from llmsim import Simulator, limits
from tests.support.answers import said
from tests.support.client import Connection, asking, fetch
from tests.support.tools import result, user

LOOP = [{"when": {"tool_result": "f"}, "text": "done"}, {"tool_calls": {"name": "f"}}]


def post(simulator, **fields):
    return fetch(simulator.url, "/v1/responses", {"model": "m", **fields})


@pytest.mark.parametrize("dialect", [None, "openai", "vllm", "sglang"])
@pytest.mark.parametrize("stream", [True, False])
def test_a_tool_loop_ends(llmsim, dialect, stream):
    llmsim.load({"dialect": dialect, "rules": LOOP})
    with openai.OpenAI() as client:
        first = client.responses.create(model="m", input="Hello", stream=stream)
        first = list(first)[-1].response if stream else first
        output = result("responses", first.output[0].call_id)
        second = client.responses.create(model="m", input=[output], previous_response_id=first.id)
        assert (second.output_text, client.responses.retrieve(first.id).output[0].call_id) == (
            "done",
            output["call_id"],
        )


def test_the_conversation_grows_and_the_instructions_do_not_carry_over(llmsim):
    llmsim.replies("one", "two", {"when": {"turn": 3}, "text": "three"})
    first = post(llmsim, input="a", instructions="Be brief").json
    second = post(llmsim, input="b", previous_response_id=first["id"]).json
    third = post(llmsim, previous_response_id=second["id"], instructions="Go on").json
    request = llmsim.journal[-1].request
    assert [message.text for message in request.messages] == ["a", "one", "b", "two"]
    assert (request.prompt, request.system, third["usage"]["input_tokens"]) == ("b", "Go on", 6)


def test_a_response_is_read_as_it_was_sent(llmsim):
    llmsim.load({"dialect": "openai", "reasoning": "Hm", "text": "a b c", "cap": 3})
    sent = post(llmsim, input="Hello").json
    assert fetch(llmsim.url, f"/v1/responses/{sent['id']}").json == sent
    assert (sent["status"], len(llmsim.journal)) == ("incomplete", 1)


def test_one_in_flight_and_then_aborted(llmsim):
    llmsim.reply(text="a b c", faults={"hold": "mid", "after": "token 2"})
    with Connection(llmsim.url) as connection:
        id = connection.send(*asking("responses")).read(1).data[0]["response"]["id"]
        llmsim.wait_held("mid")
        assert fetch(llmsim.url, f"/v1/responses/{id}").json["status"] == "in_progress"
        llmsim.abort()
        connection.read()
    got = said(fetch(llmsim.url, f"/v1/responses/{id}"))
    assert (got.text, got.reason) == ("a b", "abort")


def test_what_is_not_stored(llmsim):
    unstored, stored = (post(llmsim, input="a", store=store).json["id"] for store in (False, True))
    assert [fetch(llmsim.url, f"/v1/responses/{id}").status for id in (unstored, stored)] == [404, 200]
    assert fetch(llmsim.url, f"/s/aborted/v1/responses/{stored}").status == 404
    assert post(llmsim, input="b", previous_response_id=unstored).status == 200
    assert "began anew" in llmsim._call("GET", "/_llmsim/verify")["warnings"][0]
    llmsim.reset()
    assert fetch(llmsim.url, f"/v1/responses/{stored}").json["error"]["type"] == "invalid_request_error"


@pytest.mark.parametrize(("limit", "value"), [("STORED_RESPONSES", 2), ("STORED_BYTES", 20_000)])
def test_past_the_bound_the_oldest_is_refused(monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with Simulator() as simulator:
        ids = [post(simulator, input="a").json["id"] for _ in range(3)]
        oldest, kept = (post(simulator, input="b", previous_response_id=id) for id in ids[:2])
    assert (oldest.status, "llmsim keeps the newest" in oldest.json["error"]["message"], kept.status) == (
        400,
        True,
        200,
    )


def test_a_call_in_the_stored_response_needs_its_output(llmsim):
    llmsim.load({"dialect": "openai", "rules": LOOP})
    got = post(llmsim, input=[user()], previous_response_id=post(llmsim, input="a").json["id"])
    assert (got.status, got.json["error"]["message"][:20]) == (400, "No tool output found")


def test_check_knows_a_continuation_by_its_id(llmsim):
    llmsim.reply(text="The quick brown fox jumps.")

    def continuing():
        first = post(llmsim, input="Hello", max_output_tokens=2)
        return (
            said(first).text + said(post(llmsim, input="Go on", previous_response_id=first.json["id"])).text
        )

    assert llmsim.check(continuing) == "passed"
