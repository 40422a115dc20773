"""Cassettes: real ones of VCR.py, recorded against llmsim, and the layouts of other versions and ports."""

import asyncio
import gzip
import json
from base64 import b64encode

import aiohttp
import httpx
import openai
import pytest
import requests
import vcr

from llmsim.protocols.registry import PROTOCOLS
from tests.support.client import fetch
from tests.support.importing import KEY, LOOKALIKE, UNARY, imported, request_on

HEADERS = {"authorization": f"Bearer {KEY}"}
URL = "https://api.example/v1/chat/completions"


def by_requests(url, bodies):
    with requests.Session() as session:
        session.trust_env = False
        return [session.post(url + path, json=body, headers=HEADERS).content for path, body in bodies]


def by_httpx(url, bodies):
    with httpx.Client(trust_env=False) as client:
        return [client.post(url + path, json=body, headers=HEADERS).content for path, body in bodies]


def by_aiohttp(url, bodies):
    async def ask():
        async with aiohttp.ClientSession(headers=HEADERS) as session:
            return [await (await session.post(url + path, json=body)).read() for path, body in bodies]

    return asyncio.run(ask())


@pytest.mark.parametrize("serializer", ["yaml", "json"])
@pytest.mark.parametrize("client", [by_requests, by_httpx, by_aiohttp])
def test_a_real_cassette_replays_every_protocol(llmsim, tmp_path, client, serializer):
    llmsim.load({"text": ["Rain", LOOKALIKE]})
    unsaved = [("converse", True), ("invoke", True)] * (serializer == "json")  # It takes no binary body.
    asked = [
        request_on(name, stream)
        for name in PROTOCOLS
        for stream in (False, True)
        if (name, stream) not in unsaved
    ]
    with vcr.use_cassette(str(tmp_path / "cassette"), serializer=serializer, record_mode="all"):
        bodies = client(llmsim.url, asked)
    saved = (tmp_path / "cassette").read_bytes()
    result = imported(saved)
    assert (KEY.encode() in saved, KEY in result.text, result.notes) == (True, False, "")
    llmsim.load(result.scenario)
    assert [fetch(llmsim.url, *one).body for one in reversed(asked)] == bodies[::-1]


def test_an_sdk_gets_from_the_replay_what_it_got_while_the_cassette_was_made(llmsim, tmp_path):
    def ask():
        with openai.OpenAI(base_url=llmsim.base_url, api_key=KEY, max_retries=0) as client:
            return [
                *client.chat.completions.create(
                    model="m", messages=[{"role": "user", "content": "Hi"}], stream=True
                )
            ]

    with vcr.use_cassette(str(tmp_path / "cassette"), filter_headers=["authorization"]):
        first = ask()
    llmsim.load(imported((tmp_path / "cassette").read_bytes()).scenario)
    assert (ask(), len(first) > 3) == (first, True)


PACKED = b64encode(gzip.compress(UNARY.encode())).decode()
LAYOUTS = {
    "httpx before VCR.py 6": f"""interactions:
- request: {{method: POST, uri: '{URL}', body: '{{"a": 1}}', headers: {{authorization: [{KEY}]}}}}
  response: {{status_code: 200, headers: {{content-encoding: [gzip]}}, content: '{UNARY}'}}""",
    "Python's tags": f"""interactions:
- request:
    method: !!python/unicode POST
    uri: {URL}
    body: !!python/object/new:_io.BytesIO
      state: !!python/tuple [!!binary {b64encode(b'{"a": 1}').decode()}, 0, null]
  response:
    status: {{code: 200}}
    headers: {{Content-Encoding: gzip, Set-Cookie: null}}
    body: {{string: !!binary {PACKED}}}""",
    "parsed bodies": f"""interactions:
- request: {{method: POST, uri: '{URL}', parsed_body: {{a: 1}}}}
  response: {{status: {{code: 200}}, headers: {{content-length: ['9999']}}, parsed_body: {UNARY}}}""",
    "Ruby": f"""---
http_interactions:
- request: {{method: post, uri: '{URL}', body: {{encoding: UTF-8, string: '{{"a": 1}}'}}}}
  response:
    status: {{code: 200}}
    body: {{encoding: ASCII-8BIT, string: !binary {b64encode(UNARY.encode()).decode()}}}""",
    "go-vcr": f"""version: 2
interactions:
- request: {{method: POST, url: '{URL}', body: '{{"a": 1}}'}}
  response: {{status: 200 OK, code: 200, body: '{UNARY}'}}""",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_another_layout_reads_the_same(llmsim, layout):
    result = imported(LAYOUTS[layout])
    llmsim.load(result.scenario)
    got = fetch(llmsim.url, "/v1/chat/completions", {"a": 1})
    assert (got.json, got.ended, "content-encoding" in got.headers) == (json.loads(UNARY), "clean", False)
    assert result.scenario.rules[0].when.exact


def test_a_request_whose_body_was_not_saved_matches_by_its_route(llmsim):
    result = imported(LAYOUTS["go-vcr"].replace("""'{"a": 1}'""", "null"))
    llmsim.load(result.scenario)
    assert fetch(llmsim.url, "/v1/chat/completions", {"b": 2}).body.decode() == UNARY
    assert "answers any request on its route" in result.notes


def test_a_cassette_in_a_markdown_block_is_read():
    assert imported(f"Mine:\n```yaml\n{LAYOUTS['Ruby']}\n```\n").text == imported(LAYOUTS["Ruby"]).text


def test_a_tag_runs_no_code(tmp_path):
    tag = f"!!python/object/apply:os.mkdir ['{tmp_path / 'made'}']"
    imported(LAYOUTS["go-vcr"].replace("""'{"a": 1}'""", tag))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"interactions:\n- request:\n    authorization: {KEY}: [\n", "not YAML in line 3"),
        (f"interactions:\n- request: !!int {KEY}", "does not fit its type"),
        (f"interactions:\n- request: {{method: POST, uri: 'http://me:{KEY}@a℀/'}}", "no valid host"),
        ("interactions:\n- request: {method: POST, uri: /a}", "entry 1 .* lacks 'response'"),
        ("interactions:\n- request: {method: POST., uri: /a}", "its method"),
        ("interactions: []", "no API call"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_cassette_is_refused_and_its_key_is_not_shown(text, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        imported(text)
    assert KEY not in str(refusal.value)
