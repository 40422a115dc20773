"""No credential reaches a recording, wherever it was sent and however it comes back."""

import gzip
import html
import json
import zlib
from base64 import b64decode, b64encode
from itertools import pairwise
from urllib.parse import quote, urlencode

import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from llmsim import limits
from llmsim.cli import importing
from llmsim.client.response import Received
from llmsim.recording.capture import Asked, Capture
from llmsim.recording.files import RecordingFile
from llmsim.recording.writer import Recording
from llmsim.scenario.loading import load_file, load_scenario
from llmsim.wire.aws_events import AwsEventStream
from tests.support.bedrock import messages_in
from tests.support.canned import canned
from tests.support.client import asking, fetch
from tests.support.processes import started

PATH, PLAIN = asking(stream=False)
KEY = "sk-QZ1XJ2ZQ3JX4QX5ZJ6"
# Nothing else in these tests has one of these letters, so each that is left is a piece of a key.
LETTERS = "QZXJ"
BODY_KEYS = """
    accessToken clientSecret openaiApiKey api_token hf_token azure_ad_token token private_key api_key APIKEY
    x-api-key apiKey2 key password passwd aws_secret_access_key aws_access_key_id AWS_SESSION_TOKEN secret
    refresh-token id_token authorization_token vertex_credentials subscription_key API_KEY_BACKUP openai.key
""".split()  # noqa: SIM905
PART = "Content-Disposition: form-data"
HEADERS = "x-api-key api-key x-goog-api-key x-amz-security-token ocp-apim-subscription-key helicone-auth"


def base64_of(text):
    return b64encode(text.encode()).decode()


def sent(headers=(), query="", body=PLAIN):
    data = body.encode() if isinstance(body, str) else json.dumps(body).encode()
    return Asked("POST", PATH + query, [*headers], data)


def in_body(**keys):
    return sent(body=PLAIN | keys)


def sigv4(key_id, signature):
    scope = f"{key_id}/20260101/us-east-1/bedrock/aws4_request"
    return f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=content-type;host, Signature={signature}"


def escaped(key):
    return quote(key, safe="")


WAYS_IN = {
    "bearer": lambda key: sent([("Authorization", f"Bearer {key}")]),
    **{name: lambda key, name=name: sent([(name, key)]) for name in HEADERS.split()},
    "a bearer in any header": lambda key: sent([("x-upstream", f"Bearer {key}")]),
    "cookie": lambda key: sent([("cookie", f"a=1; id={escaped(key)}; b=2")]),
    "password of a login": lambda key: sent([("authorization", f"Basic {base64_of(f'me:{key}')}")]),
    "user of a login": lambda key: sent([("authorization", f"Basic {base64_of(f'{key}:')}")]),
    "signature": lambda key: sent([("authorization", sigv4("AKIDEMO", escaped(key)))]),
    "key id": lambda key: sent([("authorization", sigv4(escaped(key), "0"))]),
    "JSON in a header": lambda key: sent([("x-portkey-config", json.dumps({"api_key": key}))]),
    "referer": lambda key: sent([("referer", f"http://a.test/?token={escaped(key)}")]),
    **{
        f"query {name}": lambda key, name=name: sent(query=f"?{urlencode({'a': 1, name: key})}")
        for name in ("key", "api-key", "access_token", "code", "sig", "X-Amz-Signature")
    },
    **{f"body {name}": lambda key, name=name: in_body(**{name: key}) for name in BODY_KEYS},
    **{f"deep {name}": lambda key, name=name: in_body(a=[{"b": {name: key}}]) for name in BODY_KEYS},
    "a tool's header": lambda key: in_body(tools=[{"headers": {"Authorization": f"Bearer {key}"}}]),
    "a list of headers": lambda key: in_body(headers=[{"name": "x-api-key", "value": key}]),
    "a map of secrets": lambda key: in_body(secrets={"github": key}),
    "a list of keys": lambda key: in_body(api_keys=[key]),
    "a data source": lambda key: in_body(a={"authentication": {"type": "api_key", "key": key}}),
    "URL's login": lambda key: in_body(a=f"use postgres://me:{escaped(key)}@db.test/x now"),
    "URL's query": lambda key: in_body(image={"url": f"https://a.test/b.png?v=1&sig={escaped(key)}"}),
    "JSON in a text": lambda key: in_body(arguments=json.dumps({"password": key})),
    "form": lambda key: sent(body=urlencode({"grant_type": "x", "client_secret": key})),
    "multipart": lambda key: sent(body=f'--b\r\n{PART}; name="api_key"\r\n\r\n{key}\r\n--b--'),
    "a list for a body": lambda key: sent(body=[{"api_key": key}]),
}  # fmt: skip


def events(payloads):
    return "".join(f"data: {json.dumps(payload)}\n\n" for payload in payloads).encode()


def deltas(pieces):
    return [{"choices": [{"delta": {"content": piece}}]} for piece in pieces]


def logprob(piece):
    return {"token": piece, "logprob": -1.5, "bytes": [*piece.encode()]}


def two_choices(pieces):
    return [
        {"choices": [{"delta": {"content": text}, "index": index}]}
        for piece in pieces
        for index, text in enumerate(["no", piece])
    ]


def as_arguments(pieces):
    inner = [json.dumps(piece)[1:-1] for piece in pieces]
    return [{"delta": {"partial_json": piece}} for piece in ['{"a": "', *inner, '"}']]


def aws(payloads, in_chunks):
    framing = AwsEventStream(in_chunks=in_chunks)
    return b"".join(framing.wrap(json.dumps(payload).encode(), "delta") for payload in payloads)


WAYS_BACK = {
    "text": lambda pieces: f"no such key: {''.join(pieces)}".encode(),
    "a page": lambda pieces: f"<p>{html.escape(''.join(pieces))}</p>".encode(),
    "a URL": lambda pieces: json.dumps({"see": f"/a?b={escaped(''.join(pieces))}"}).encode(),
    "a map's key": lambda pieces: json.dumps({"".join(pieces): 1}).replace("/", "\\/").encode(),
    "JSON in JSON": lambda pieces: json.dumps({"error": json.dumps({"a": "".join(pieces)})}).encode(),
    "all escaped": lambda pieces: b'{"a": "%b"}' % b"".join(b"\\u%04x" % ord(c) for c in "".join(pieces)),
    "deltas": lambda pieces: events(deltas(["is ", *pieces, "."])),
    "cut in the last frame": lambda pieces: events(deltas(pieces))[:-7],
    "bare data": lambda pieces: "".join(f"data: {escaped(piece)}\n\n" for piece in pieces).encode(),
    "two choices": lambda pieces: events(two_choices(pieces)),
    "arguments": lambda pieces: events(as_arguments(pieces)),
    "all so far": lambda pieces: events({"text": "".join(pieces[: n + 1])} for n in range(len(pieces))),
    "logprobs": lambda pieces: events(
        {"logprobs": [logprob(piece) | {"top_logprobs": [logprob("no"), logprob(piece)][:: n % 2 or -1]}]}
        for n, piece in enumerate(pieces)
    ),
    "lines": lambda pieces: "\n".join(json.dumps(one, ensure_ascii=False) for one in deltas(pieces)).encode(),
    "an array": lambda pieces: json.dumps(deltas(pieces), indent=2).encode(),
    "aws": lambda pieces: aws(deltas(pieces), in_chunks=False),
    "aws chunks": lambda pieces: aws(deltas(pieces), in_chunks=True),
}  # fmt: skip
PACKINGS = {"identity": bytes, "gzip": gzip.compress, "deflate": zlib.compress}


def answer(body=b"{}", headers=(), edges=()):
    edges = sorted({0, len(body), *(edge % len(body) for edge in edges)})
    chunks = [body[start:stop] for start, stop in pairwise(edges)]
    return Received(200, [*headers, ("transfer-encoding", "chunked")], chunks, "clean")


def recorded(*captures):
    notes = []
    recording = Recording(note=notes.append)
    for capture in captures:
        recording.add(capture)
    return load_scenario(recording.text.encode()), notes


def spelled_out(value):
    """All that a reader could make of a value."""
    if isinstance(value, dict):
        return spelled_out([*value, *(v for k, v in value.items() if k != "p")])  # That is AWS's padding.
    if isinstance(value, list):
        return "".join(map(spelled_out, value))
    return chr(value) if type(value) is int and value < 256 else str(value)


def readable(rule):
    body = rule.http.raw_body()
    if coding := rule.http.headers.get("content-encoding", "").replace("identity", ""):
        body = gzip.decompress(body) if coding == "gzip" else zlib.decompress(body)
    if body.startswith(b"\0"):  # botocore verifies the checksums.
        payloads = [payload for _, payload in messages_in(body)]
        return spelled_out([json.loads(b64decode(one["bytes"])) if "p" in one else one for one in payloads])
    if b'"logprobs"' in body:
        return spelled_out([json.loads(line[5:]) for line in body.split(b"\n\n")[:-1]])
    text = body.decode()
    for letter in LETTERS:
        text = text.replace(f"\\u{ord(letter):04x}", letter)
    return text


def pieces_left(scenario):
    texts = [f"{rule.when} {rule.http.headers} {readable(rule)}" for rule in scenario.rules]
    return [letter for letter in "".join(texts) if letter in LETTERS]


@st.composite
def leaks(draw):
    """Two exchanges. The second sends a key, which one of the two has in its prompt and its reply."""
    middle = draw(st.text(LETTERS * 3 + '/+=-_.é"\\&<', min_size=6, max_size=40))
    key = f"Q{middle}Z"
    edges = sorted({0, len(key), *draw(st.sets(st.integers(1, len(key))))})
    coding = draw(st.sampled_from([*PACKINGS]))
    back = WAYS_BACK[draw(st.sampled_from([*WAYS_BACK]))]([key[a:b] for a, b in pairwise(edges)])
    headers = [("content-encoding", coding), ("x-seen", escaped(key))]
    reply = answer(PACKINGS[coding](back), headers, draw(st.lists(st.integers(0, 9999), max_size=4)))
    asked, prompt = WAYS_IN[draw(st.sampled_from([*WAYS_IN]))](key), in_body(prompt=f"is {key} right?")
    replies = [reply, answer()][:: draw(st.sampled_from([1, -1]))]
    return [Capture(prompt, replies[0]), Capture(asked, replies[1])]


def as_har(captures):
    def listed(headers):
        return [{"name": name, "value": value} for name, value in headers]

    entries = [
        {
            "request": {
                "method": "POST",
                "url": f"http://a.test{one.asked.target}",
                "headers": listed(one.asked.headers),
                "postData": {"text": one.asked.body.decode()},
            },
            "response": {
                "status": 200,
                "headers": listed(one.received.headers),
                "content": {"text": b64encode(one.received.body).decode(), "encoding": "base64"},
            },
        }
        for one in captures
    ]
    return json.dumps({"log": {"entries": entries}})


def as_cassette(captures):
    def mapped(headers):
        return {name: [value] for name, value in headers}

    interactions = [
        {
            "request": {
                "method": "POST",
                "uri": f"http://a.test{one.asked.target}",
                "headers": mapped(one.asked.headers),
                "body": one.asked.body.decode(),
            },
            "response": {
                "status": {"code": 200},
                "headers": mapped(one.received.headers),
                "body": {"string": one.received.body},
            },
        }
        for one in captures
    ]
    return yaml.safe_dump({"interactions": interactions})


def pieces_told(log):
    return [letter for letter in log.replace("JSON", "") if letter in LETTERS]


@given(leaks(), st.sampled_from([as_har, as_cassette]), st.sampled_from([[], ["--as-script"]]))
def test_import_writes_and_prints_no_piece_of_a_credential(captures, saved, options):
    result = CliRunner().invoke(importing.command, ["-", *options], input=saved(captures))
    scenario = load_scenario(result.stdout_bytes)
    assert (len(scenario.rules), pieces_left(scenario), pieces_told(result.stderr)) == (2, [], [])
    assert "credential" in result.stderr


def on_the_wire(received):
    head = "".join(f"{name}: {value}\r\n" for name, value in received.headers)
    chunks = b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in [*received.chunks, b""])
    return f"HTTP/1.1 200 OK\r\n{head}\r\n".encode() + chunks


def test_record_writes_and_logs_no_piece_of_a_credential(tmp_path):
    out = tmp_path / "out.yaml"
    with (
        canned() as upstream,
        started("record", "--upstream", upstream.url, "--out", out, "--port", 0) as recorder,
    ):

        @settings(max_examples=40)
        @given(leaks())
        def check(captures):
            for one in captures:
                upstream.replies.append((on_the_wire(one.received), "fin"))
                got = fetch(recorder.url, one.asked.target, one.asked.body, headers=dict(one.asked.headers))
                assert got.body == one.received.body
                line = recorder.stderr.readline().replace(str(out), "")
                assert ("saved in" in line, pieces_told(line)) == (True, [])
            assert pieces_left(load_file(out)) == []

        check()


@pytest.mark.parametrize("way", WAYS_IN)
def test_each_way_of_sending_a_key_is_known(way):
    scenario, notes = recorded(Capture(WAYS_IN[way](KEY), answer(f"not {KEY}!".encode())))
    assert (pieces_left(scenario), scenario.rules[0].http.body) == ([], [f"not {'*' * len(KEY)}!"])
    assert "Exchange 1: It repeats a credential, which is written as asterisks." in notes


@pytest.mark.parametrize("way", WAYS_BACK)
@pytest.mark.parametrize("length", [8, 13, len(KEY)])
def test_each_way_of_repeating_a_key_is_known_even_if_the_reply_ends_inside_it(way, length):
    body = WAYS_BACK[way]([*KEY[: len(KEY) if length < 12 and way in UNENDED else length]])
    scenario, _ = recorded(Capture(WAYS_IN["bearer"](KEY), answer(body)))
    assert (pieces_left(scenario), len(scenario.rules[0].http.raw_body())) == ([], len(body))


UNENDED = ("a page", "a map's key", "JSON in JSON", "deltas", "arguments")  # Their text goes on behind it.


def test_ordinary_fields_are_kept():
    words = "customer_name"
    schema = {
        "properties": {name: {"type": "string", "description": words} for name in ("token", "password")}
    }
    body = PLAIN | {
        "max_tokens": 12345678,
        "stop_token_ids": [12345678],
        "stop_token": words,
        "eos_token": words,
        "prompt_cache_key": words,
        "pageToken": words,
        "secretary": words,
        "monkey": words,
        "api_key_name": words,
        "tools": [{"parameters": schema | {"required": ["token", "password"]}}],
        "filters": {"type": "eq", "key": words, "value": 1},
        "history": [
            {"logprobs": [logprob(words)]},
            {"input": {"key": words, "token": words, "issue_key": "PROJECT-123"}},
            {"arguments": json.dumps({"key": words})},
            {"role": "tool", "content": json.dumps({"key": "PROJECT-123", "token": words})},
            {"text": "pip install sk-learn-and-all-of-its-many-friends"},
            {"signature": words, "text": f"see https://a.test/b?page={words} or mail me@a.test"},
        ],
    }
    reply = json.dumps(body).encode()
    headers = [("authorization", sigv4("AKIDLLMSIMDUMMY", "f" * 64)), (":authority", "api.example.test")]
    place = b" api.example.test us-east-1/bedrock/aws4_request content-type;host"
    scenario, notes = recorded(
        Capture(sent(headers, body=body), answer(reply)), Capture(sent(headers), answer(place))
    )
    assert scenario.rules[0].when.body == {f"/{key}": value for key, value in body.items()}
    assert ([rule.http.raw_body() for rule in scenario.rules], notes) == ([reply, place], [])


def test_a_short_credential_is_masked_only_where_it_was_sent():
    asked = in_body(password="cat", url="redis://me:cat@db.test", arguments='{"secret": "cat"}', pet="cat")
    (rule,) = recorded(Capture(asked, answer(b"cat")))[0].rules
    assert (f"{rule.when.body}".count("cat"), rule.when.body["/pet"], rule.http.body) == (1, "cat", ["cat"])


def test_a_number_stays_a_number():
    (rule,) = recorded(Capture(in_body(password=13572468), answer(b'{"a": 13572468}')))[0].rules
    assert (rule.when.body["/password"], rule.http.body) == ("********", ['{"a": 99999999}'])


def test_a_credential_that_a_response_hands_out_is_masked():
    other = KEY[::-1]
    issued = answer(
        json.dumps({"access_token": KEY, "a": other}).encode(), [("set-cookie", f"id={other}; a=b")]
    )
    assert pieces_left(recorded(Capture(None, issued))[0]) == []


@pytest.mark.parametrize("key", ["anything", "everything", KEY])
def test_prompts_that_hold_the_key_keep_their_own_answers(llmsim, key):
    def ask(word):
        return [asking(stream=False, prompt=f"{verb} {word}", api_key=word)[1] for verb in ("Say", "Spell")]

    captures = [Capture(sent(body=body), answer(f"{n} {key}".encode())) for n, body in enumerate(ask(key))]
    llmsim.load(recorded(*captures)[0])
    said = key if key == "anything" else "*" * len(key)
    for word in {key, key if key == "anything" else "dummy"}:
        got = [fetch(llmsim.url, PATH, body).body.decode() for body in reversed(ask(word))]
        assert got == [f"1 {said}", f"0 {said}"]


def test_a_key_that_is_learned_later_leaves_a_file_that_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SCENARIO_BYTES", 2000)
    file = RecordingFile(tmp_path / "out.yaml", timed=False)
    signed = sent([("authorization", "Bearer some-other-key")])
    file.take(file.recording.prepare(1, Capture(signed, answer(events(deltas(KEY))))))
    file.take(file.recording.prepare(2, Capture(signed, answer(b"x" * 1000))))
    assert (pieces_left(load_file(tmp_path / "out.yaml")) != [], file.path.name) == (True, "out-2.yaml")
    file.take(file.recording.prepare(3, Capture(WAYS_IN["bearer"](KEY), answer())))
    assert pieces_left(load_file(tmp_path / "out.yaml")) == []


def test_a_compressed_stream_that_was_cut_is_searched_as_far_as_it_came():
    packer = zlib.compressobj(wbits=31)
    reply = answer(packer.compress(events(deltas(KEY))) + packer.flush(zlib.Z_SYNC_FLUSH))
    reply.headers, reply.ended = [("content-encoding", "gzip"), ("content-length", "999")], "close"
    scenario, _ = recorded(Capture(WAYS_IN["bearer"](KEY), reply))
    assert (pieces_left(scenario), scenario.rules[0].faults[0].cut) == ([], "close")


def test_a_body_that_cannot_be_searched_is_kept_only_if_no_credential_was_sent():
    reply = answer(b"\x28\xb5\x2f\xfd\x00\x58\x11\x00\x00{}", [("content-encoding", "zstd")])
    scenario, notes = recorded(Capture(WAYS_IN["bearer"](KEY), reply), Capture(sent(), reply))
    assert ([rule.http.raw_body() for rule in scenario.rules], len(notes)) == ([reply.body], 1)
    assert "left out: llmsim cannot decompress it" in notes[0]


def test_what_is_taken_for_a_credential_is_told_once():
    headers = [("Set-Cookie", "a=b"), ("x-prompt-tokens", "12"), ("www-authenticate", "Bearer")]
    captures = [
        Capture(in_body(metadata={"key": colour}), answer(headers=headers)) for colour in ("red", "blue")
    ]
    scenario, notes = recorded(*captures)
    assert [name for name, value in scenario.rules[0].http.headers.items() if value] == [
        "x-prompt-tokens",
        "www-authenticate",
    ]
    assert notes == [
        "A request's 'key' holds a credential. It is written as asterisks, which match any.",
        "The response header 'set-cookie' is left out, since it holds a credential.",
    ]


def test_a_mask_does_not_take_the_requests_of_a_later_rule(llmsim):
    bodies = [asking(stream=False, prompt=f"Say {word}")[1] for word in (KEY, "hello")]
    bodies = [PLAIN | {"api_key": KEY}, PLAIN, bodies[0] | {"api_key": KEY}, bodies[1] | {"api_key": KEY}]
    llmsim.load(recorded(*(Capture(sent(body=one), answer(b"%d" % n)) for n, one in enumerate(bodies)))[0])
    assert [fetch(llmsim.url, PATH, body).json for body in bodies] == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "key",
    [
        f"sk-proj-{'QZ1' * 8}",
        f"AIza{'QZXJ1' * 7}",
        f"hf_{'QZ' * 17}",
        f"AKIA{'QZXJ' * 4}",
        "eyJQZQZQZQZ.eyJXJXJXJXJ.QZ",
    ],
    ids=lambda key: key[:3],
)
def test_a_well_known_kind_of_key_is_known_by_its_look(key):
    in_a_prompt = Capture(in_body(prompt=f"Try:\n{key}"), answer(events(deltas(key))))
    saved_alone = Capture(None, answer(json.dumps({"error": f"{key} is wrong"}).encode()))
    assert [pieces_left(recorded(one)[0]) for one in (in_a_prompt, saved_alone)] == [[], []]


def test_token_ids_cannot_spell_a_credential_again():
    def reply(first, second):
        ids = {"token_ids": [first, second], "context": [first], "tokenId": second, "created": 1234}
        return ids | {"output_token_logprobs": [[-1.5e-05, first, None], [None, second, "a"]]}

    received = answer(json.dumps(reply(3456, 78)).encode())
    for prompt, expected in [("Hello", reply(3456, 78)), (KEY, reply(0, 0))]:
        (rule,) = recorded(Capture(in_body(api_key=KEY, prompt=prompt), received))[0].rules
        assert json.loads(rule.http.raw_body()) == expected


@pytest.mark.parametrize("key", ['Q"QZXJQZXJQZXJ', "Q<<\\/<<Z", "Q%41/&lt;Z"])
def test_a_key_may_hold_quotes_and_what_looks_like_an_escape(key):
    captures = [Capture(WAYS_IN["bearer"](key), answer(back([key]))) for back in WAYS_BACK.values()]
    assert pieces_left(recorded(*captures)[0]) == []


def test_an_upstream_that_echoes_the_request_puts_no_key_in_the_log(tmp_path):
    with (
        canned((f"POST /a?key={KEY} HTTP/1.1\r\n\r\n".encode(), "fin")) as upstream,
        started("record", "--upstream", upstream.url, "--out", tmp_path / "a", "--port", 0) as recorder,
    ):
        assert fetch(recorder.url, f"/a?key={KEY}", PLAIN).status == 502
        line = recorder.stderr.readline()
    assert ("/a?key=********" in line, pieces_told(line)) == (True, [])


@pytest.mark.parametrize(
    "saved",
    [{"url": f"http://me:{KEY}@a.test/a"}, {"url": "/a", "cookies": [{"name": "id", "value": KEY}]}],
    ids=["a URL's login", "a list of cookies"],
)
def test_a_har_file_has_credentials_in_places_of_its_own(saved):
    entry = {"request": {"method": "POST"} | saved, "response": {"status": 401, "content": {"text": KEY}}}
    result = CliRunner().invoke(importing.command, ["-"], input=json.dumps({"log": {"entries": [entry]}}))
    assert load_scenario(result.stdout_bytes).rules[0].http.raw_body() == b"*" * len(KEY)
