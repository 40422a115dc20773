"""Official SDKs, recorded against llmsim on every route, get the same from the replay."""

import json
from contextlib import closing
from functools import partial

import anthropic
import ollama
import openai
import pytest

from llmsim import Simulator
from llmsim.protocols.registry import PROTOCOLS
from llmsim.recording.importers import read_captures
from llmsim.recording.writer import Recording
from llmsim.scenario.loading import load_file, load_scenario
from tests.support import bedrock, gemini
from tests.support.bedrock import no_aws_account  # noqa: F401
from tests.support.client import asking, fetch
from tests.support.processes import started

pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")  # OpenAI's completions.
HELLO = [{"role": "user", "content": "Hello"}]
KEY = "QZ-QZXJ-ZXQJ-JXZQ-XQ"  # No reply has another word with these pairs of letters.
PIECES = [KEY[at : at + 2] for at in range(0, len(KEY), 2)]


def dumped(reply, stream):
    return [one.model_dump(mode="json", warnings=False) for one in (reply if stream else [reply])]


def by_openai(api, url, stream, key, azure=False):
    if azure:
        client = openai.AzureOpenAI(azure_endpoint=url, api_version="2025-04-01-preview", api_key=key)
    else:
        client = openai.OpenAI(base_url=f"{url}/v1", api_key=key)
    with client:
        if api == "embeddings":
            return dumped(client.embeddings.create(model="m", input=f"{stream}", dimensions=4), False)
        create = {
            "chat": partial(client.chat.completions.create, messages=HELLO, logprobs=True, top_logprobs=2),
            "completions": partial(client.completions.create, prompt="Hello", logprobs=2, max_tokens=99),
            "responses": partial(client.responses.create, input="Hello"),
        }[api]
        return dumped(create(model="m", stream=stream), stream)


def by_anthropic(url, stream, key):
    with anthropic.Anthropic(base_url=url, api_key=key) as client:
        return dumped(client.messages.create(model="m", max_tokens=99, messages=HELLO, stream=stream), stream)


def by_google(api, url, stream, key):
    with gemini.google_client(url, api, key) as client:
        replies = gemini.responses(client, stream, thinking_config={"include_thoughts": True})
        return [one.model_dump(mode="json", exclude={"sdk_http_response"}) for one in replies]


def by_boto(api, url, stream, key):
    with bedrock.runtime(url, key) as client:
        if api == "converse" and not stream:
            return [client.converse(modelId=bedrock.ARN, messages=bedrock.HELLO)["output"]]
        if api == "converse":
            with closing(
                client.converse_stream(modelId=bedrock.ARN, messages=bedrock.HELLO)["stream"]
            ) as events:
                return [*events]
        body = json.dumps({"anthropic_version": "bedrock-2023-05-31", "max_tokens": 99, "messages": HELLO})
        if not stream:
            with closing(client.invoke_model(modelId=bedrock.CLAUDE, body=body)["body"]) as reply:
                return [json.load(reply)]
        with closing(
            client.invoke_model_with_response_stream(modelId=bedrock.CLAUDE, body=body)["body"]
        ) as events:
            return [json.loads(event["chunk"]["bytes"]) for event in events]


def by_ollama(api, url, stream, key):
    client = ollama.Client(url, headers={"authorization": f"Bearer {key}"})
    with client._client:
        return dumped(getattr(client, api)("m", HELLO if api == "chat" else "Hello", stream=stream), stream)


def by_socket(url, stream, key):
    """SGLang's own route has no SDK. Each frame of its stream holds all the text so far."""
    request = asking(
        "generate", stream, return_logprob=True, return_text_in_logprobs=True, top_logprobs_num=2
    )
    got = fetch(url, *request, headers={"authorization": f"Bearer {key}"})
    return got.data if stream else [got.json]


OPENAI = ("chat", "completions", "responses", "embeddings")
CALLS = {
    **{api: partial(by_openai, api) for api in OPENAI},
    **{f"azure {api}": partial(by_openai, api, azure=True) for api in OPENAI},
    "messages": by_anthropic,
    "generate": by_socket,
    "gemini": partial(by_google, "developer"),
    "vertex": partial(by_google, "vertex"),
    "vertex with a project": partial(by_google, "project"),
    "converse": partial(by_boto, "converse"),
    "invoke": partial(by_boto, "invoke"),
    "ollama": partial(by_ollama, "chat"),
    "ollama_generate": partial(by_ollama, "generate"),
}


def ask_all(url, key):
    return {
        (name, stream): call(url, stream, key) for name, call in CALLS.items() for stream in (False, True)
    }


def record_all(scenario, out):
    with (
        Simulator(scenario) as upstream,
        started("record", "--upstream", upstream.url, "--out", out, "--port", 0) as recorder,
    ):
        return ask_all(recorder.url, KEY)


def test_no_protocol_is_left_out():
    assert CALLS.keys() >= PROTOCOLS.keys()


def test_each_call_gets_its_own_reply_again(llmsim, tmp_path):
    first = record_all({"tokens": 5}, tmp_path / "all.yaml")
    assert not any(rule.times for rule in load_file(tmp_path / "all.yaml").rules)  # So order does not matter.
    llmsim.load(tmp_path / "all.yaml")
    assert ask_all(llmsim.url, "another-key") == first
    assert [one.as_json()["rule"] for one in llmsim.journal] == [
        f"exchange {n + 1}" for n in range(len(first))
    ]


def texts_in(value):
    if isinstance(value, dict):
        own = [bytes(value["bytes"]).decode()] if isinstance(value.get("bytes"), list) else []
        return [*own, *value, *texts_in([*value.values()])]
    if isinstance(value, list):
        return [text for item in value for text in texts_in(item)]
    return [value] if isinstance(value, str) else []


def with_some_of_the_key(replies):
    return [text for text in texts_in(replies) if text in PIECES or KEY[:4] in text or KEY[-4:] in text]


def test_a_key_that_the_model_repeats_in_pieces_is_masked_and_sdks_read_the_rest(llmsim, tmp_path):
    call = {"name": "login", "arguments": ['{"with": "', *PIECES, '"}']}
    scenario = {
        "reasoning": ["Hm", " ", *PIECES],
        "text": ["It", " is", " ", *PIECES, "."],
        "tool_calls": call,
    }
    first = record_all(scenario, tmp_path / "all.yaml")
    llmsim.load(tmp_path / "all.yaml")
    for name, replies in ask_all(llmsim.url, "another-key").items():
        assert bool(with_some_of_the_key(first[name])) == ("embeddings" not in name[0]), name
        assert with_some_of_the_key(replies) == [], name
        for before, after in zip(texts_in(first[name]), texts_in(replies), strict=False):
            if "completions" not in name[0]:  # Its alternatives are keys, and masked ones fall together.
                assert before == after or ("*" in after and len(before) == len(after)), name


@pytest.mark.llmsim(strict=False)
@pytest.mark.parametrize("forms", [("sse", "array"), ("array", "sse"), ("sse",), ("array",)], ids=" ".join)
def test_geminis_two_streams_are_told_apart(llmsim, tmp_path, forms):
    with (
        Simulator() as upstream,
        started(
            "record", "--upstream", upstream.url, "--out", tmp_path / "out.yaml", "--port", 0
        ) as recorder,
    ):
        first = {form: gemini.generate(recorder, form).body for form in forms}
    llmsim.load(tmp_path / "out.yaml")
    for form in ("sse", "array") * 2:
        got = gemini.generate(llmsim, form)
        assert got.body == first[form] if form in forms else b"query alt: wants" in got.body


@pytest.mark.parametrize("name", [*PROTOCOLS, "embeddings"])
def test_a_response_saved_without_its_request_is_served_on_its_own_route(llmsim, name):
    path, body = PROTOCOLS[name].build() if name in PROTOCOLS else ("/v1/embeddings", {"input": "Hello"})
    with Simulator({"seed": 5, "text": "Rain soon"}) as upstream:
        first = fetch(upstream.url, path, body)
    recording = Recording()
    recording.add(*read_captures(first.head + first.body, print))
    llmsim.load(load_scenario(recording.text.encode()))
    assert (first.status, fetch(llmsim.url, path, body).body) == (200, first.body)
    assert llmsim.journal[0].as_json()["rule"] == "exchange 1"
