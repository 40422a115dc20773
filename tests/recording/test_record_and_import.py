"""`record` and `import`: round trips of the real servers' recordings, and what must never be written."""

import base64
import gzip
import json
import signal

import pytest

from llmsim import limits
from llmsim.client.response import Received
from llmsim.recording.capture import Asked, Capture
from llmsim.recording.files import RecordingFile
from llmsim.recording.importers import read_captures
from llmsim.recording.writer import Recording
from llmsim.scenario.loading import load_file, load_scenario
from tests.conformance import scripting
from tests.support.canned import canned, on_the_wire
from tests.support.client import Connection, asking, fetch
from tests.support.pages import ROOT
from tests.support.processes import run, started

REAL = [scripting.Recording(name) for name in scripting.names()]
ENDINGS = {"clean": "clean", "fin": "close", "still open": "open"}
KEY = "sk-0123456789abcdef"
STREAM = b'data: {"a":"caf\xc3\xa9"}\n\ndata: [DONE]\n\n'
CHUNKED = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"


def recording_to(upstream, out, *options):
    return started("record", "--upstream", upstream.url, "--out", out, "--port", 0, *options)


def body_of(real):
    body = real.request.get("body")
    return body.encode() if isinstance(body, str) else body


def ask(url, real):
    """What a client gets. From a server that never finishes, it takes what was recorded and leaves."""
    with Connection(url) as connection:
        connection.send(
            real.request["path"], body_of(real), real.request["method"], real.request.get("headers")
        )
        if real.response["ended"] != "still open":
            return connection.read()
        if real.response["status"] is not None:
            return connection.read(chunks=real.response["body"].count("\n\n"))
    return None


def assert_same(got, real):
    response = real.response
    assert (got.status, got.ended) == (response["status"], ENDINGS[response["ended"]]), real.name
    assert got.body == (response["body"] or "").encode(), real.name
    sent = {
        name.lower(): value
        for name, value in response["headers"]
        if name.lower() not in ("connection", "keep-alive")
    }
    assert got.headers.keys() == sent.keys(), real.name
    assert all(sent[name] in value for name, value in got.headers.items()), real.name


def answered(real):
    """Not those with no response, nor the trimmed pages, whose body is not the one that was sent."""
    length = {name.lower(): value for name, value in real.response["headers"] or ()}.get("content-length")
    whole = (
        length in (None, str(len((real.response["body"] or "").encode()))) or real.request["method"] == "HEAD"
    )
    return real.response["status"] is not None and whole


ANSWERED = [*filter(answered, REAL)]


def test_nearly_all_recordings_take_part():
    assert len(ANSWERED) >= len(REAL) - 12


def test_record_relays_and_replays_every_recording(llmsim, tmp_path):
    ending = [real for real in ANSWERED if real.response["ended"] != "still open"]
    replies = [(on_the_wire(r.response, r.request["method"] == "HEAD"), r.response["ended"]) for r in ending]
    with canned(*replies) as upstream, recording_to(upstream, tmp_path / "all.yaml") as recorder:
        relayed = []
        for real in ending:
            relayed.append(ask(recorder.url, real))
            assert "saved" in recorder.stderr.readline()
    llmsim.load(tmp_path / "all.yaml")  # The recorder was killed, and the file is whole.
    for real, first in zip(ending, relayed, strict=True):
        again = ask(llmsim.url, real)
        assert_same(again, real)
        assert (again.body, again.ended) == (first.body, first.ended)
        assert again.chunks == first.chunks or "content-length" in again.headers


def as_curl(real):
    head = on_the_wire(real.response, head_only=True)
    complaint = b"curl: (18) transfer closed with outstanding read data remaining\n"
    return head + (real.response["body"] or "").encode() + complaint * (real.response["ended"] == "fin")


def as_raw_curl(real):
    return b"HTTP/1.1 100 Continue\r\n\r\n" + on_the_wire(real.response)


def as_har(real):
    body, response = body_of(real), real.response
    text = body.decode() if isinstance(body, bytes) else json.dumps(body) if body is not None else ""
    entry = {
        "request": {
            "method": real.request["method"],
            "url": f"http://x{real.request['path']}",
            "postData": {"text": text},
        },
        "response": {
            "status": response["status"],
            "headers": [{"name": name, "value": value} for name, value in response["headers"]],
            "content": {
                "text": base64.b64encode((response["body"] or "").encode()).decode(),
                "encoding": "base64",
            },
            "_error": "net::ERR_INCOMPLETE_CHUNKED_ENCODING" if response["ended"] == "fin" else None,
        },
    }
    return json.dumps({"log": {"entries": [entry]}}).encode()


def imported(data, timed=False):
    recording = Recording(timed)
    for capture in read_captures(data, print):
        recording.add(capture)
    return load_scenario(recording.text.encode())


@pytest.mark.parametrize("saved", [as_curl, as_raw_curl, as_har])
def test_import_replays_every_recording(llmsim, saved):
    for real in ANSWERED:
        if real.request["method"] == "POST" and real.response["ended"] != "still open":
            llmsim.load(imported(saved(real)))
            assert_same(ask(llmsim.url, real) if saved is as_har else fetch(llmsim.url, *asking()), real)


def test_import_replays_every_stream_from_its_body_alone(llmsim):
    streams = [
        r.response["body"].encode()
        for r in REAL
        if (r.response["body"] or "").startswith(("data:", "event:"))
    ]
    assert len(streams) > 150
    for body in streams:
        llmsim.load(imported(body))
        got = fetch(llmsim.url, *asking())
        assert (got.body, len(got.chunks)) == (body, body.count(b"\n\n"))


@pytest.mark.parametrize(
    ("reply", "ending", "expected"),
    [
        (CHUNKED + b"2\r\n\xc3\xa9\r\n5\r\n\xc3", "reset", (200, [b"\xc3\xa9", b"\xc3"], "reset")),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nabc", "fin", (200, [b"abc"], "close")),
        (b"HTTP/1.1 200 OK\r\n\r\nabc", "fin", (200, [b"abc"], "clean")),
        (CHUNKED, "fin", (200, [], "close")),
        (b"", "fin", (None, [], "close")),
    ],
    ids=["reset in a chunk", "short body", "no framing", "headers only", "nothing"],
)
def test_breaks_come_back(llmsim, tmp_path, reply, ending, expected):
    with canned((reply, ending)) as upstream, recording_to(upstream, tmp_path / "out.yaml") as recorder:
        with Connection(recorder.url) as connection:
            connection.send(*asking())
            if ending == "reset":
                connection.read(chunks=1)
                upstream.may_reset.set()
            assert connection.read().ended == expected[2]
        llmsim.load(tmp_path / "out.yaml")
    got = fetch(llmsim.url, *asking())
    assert (got.status, [chunk for chunk in got.chunks if chunk], got.ended) == expected


def test_an_interrupted_recording_keeps_the_exchange_in_flight(llmsim, tmp_path):
    with (
        canned((CHUNKED + b"1\r\na\r\n", "still open")) as upstream,
        recording_to(upstream, tmp_path / "out.yaml", "--timing") as recorder,
        Connection(recorder.url) as connection,
    ):
        connection.send(*asking()).read(chunks=1)
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait() == 0
    (rule,) = load_file(tmp_path / "out.yaml").rules
    assert (rule.http.body, rule.faults[-1].stall, len(rule.timing.gaps)) == (["a"], "forever", 1)


def test_credentials_are_passed_on_and_never_written(tmp_path):
    echo = f"Wrong key {KEY}, or cookie-value-123, query-key-123 or body-key-1234".encode()
    head = (
        f"HTTP/1.1 401 No\r\nset-cookie: id=fresh-cookie\r\nx-seen: {KEY}\r\ntransfer-encoding: chunked\r\n"
    )
    split = b"%b\r\n%x\r\n%b\r\n%x\r\n%b\r\n0\r\n\r\n" % (
        head.encode(),
        15,
        echo[:15],
        len(echo) - 15,
        echo[15:],
    )
    packed = gzip.compress(echo)
    zipped = b"HTTP/1.1 401 No\r\ncontent-encoding: gzip\r\ncontent-length: %d\r\n\r\n%b" % (
        len(packed),
        packed,
    )
    headers = {"authorization": f"Bearer {KEY}", "cookie": "a=cookie-value-123"}
    body = asking(prompt=f"my key is {KEY}", extra={"api_key": "body-key-1234"})[1]
    with (
        canned((split, "fin"), (zipped, "fin")) as upstream,
        recording_to(upstream, tmp_path / "out.yaml") as recorder,
    ):
        assert (
            fetch(recorder.url, "/v1/chat/completions?key=query-key-123", body, headers=headers).body == echo
        )
        fetch(recorder.url, "/other", body, headers=headers)
        log = recorder.stderr.readline() + recorder.stderr.readline()
    assert KEY.encode() in upstream.requests[0]
    rules = load_file(tmp_path / "out.yaml").rules
    written = (
        log + (tmp_path / "out.yaml").read_text() + "".join(text for rule in rules for text in rule.http.body)
    )
    assert written.count("Wrong key *****") >= 3
    for secret in (KEY, "cookie-value", "query-key", "body-key", "fresh-cookie"):
        assert secret not in written


def exchange(body, answer):
    received = Received(200, [("content-length", str(len(answer)))], [answer], "clean")
    return Capture(Asked("POST", "/v1/chat/completions", [], json.dumps(body).encode()), received)


@pytest.mark.llmsim(strict=False)
def test_each_request_gets_its_own_replies_in_order(llmsim):
    path, plain = asking(stream=False)
    longer, recording = plain | {"a/b~": 5}, Recording()
    for body, answer in [(plain, b"1"), (longer, b"2"), (plain, b"3")]:
        recording.add(exchange(body, answer))
    llmsim.load(load_scenario(recording.text.encode()))
    assert [fetch(llmsim.url, path, body).body for body in (longer, plain, plain, plain)] == [
        b"2",
        b"1",
        b"3",
        b"3",
    ]
    other = fetch(llmsim.url, path, plain | {"max_tokens": 3})
    assert (other.status, "max_tokens" in other.json["error"]["message"]) == (404, True)


def test_a_recording_that_outgrows_a_scenario_goes_on_in_a_new_file(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SCENARIO_BYTES", 3000)
    (tmp_path / "out-2.yaml").write_text("text: mine")
    file = RecordingFile(tmp_path / "out.yaml", timed=False)
    for number in range(3):
        file.take(file.recording.prepare(number + 1, exchange({"n": number}, b"x" * 1000)))
    assert {path.name: len(load_file(path).rules) for path in tmp_path.iterdir()} == {
        "out.yaml": 2,
        "out-2.yaml": 0,
        "out-3.yaml": 1,
    }


@pytest.mark.parametrize("url", ["://a/b", "api.example/v1/chat/completions"])
def test_a_har_entry_whose_url_has_no_path_to_read_is_refused(url):
    entry = {"request": {"method": "POST", "url": url}, "response": {"status": 200}}
    with pytest.raises(ValueError, match="entry 1 is not a HAR entry: its URL"):
        imported(json.dumps({"log": {"entries": [entry]}}).encode())


def test_a_status_beyond_599_is_refused():
    entry = {"request": {"method": "POST", "url": "/a"}, "response": {"status": 999}}
    for data in (json.dumps({"log": {"entries": [entry]}}).encode(), b"HTTP/1.1 999 No\r\n\r\n{}"):
        with pytest.raises(ValueError, match=r"999.* is not an HTTP status"):
            imported(data)


def test_the_recorded_pace_is_kept_if_asked():
    response = {"status": 200, "content": {"mimeType": "text/event-stream", "text": STREAM.decode()}}
    entry = {
        "request": {"method": "POST", "url": "/a"},
        "response": response,
        "timings": {"wait": 250, "receive": 80},
    }
    har = json.dumps({"log": {"entries": [entry]}}).encode()
    (timed,), (quick,) = imported(har, timed=True).rules, imported(har).rules
    assert (timed.faults[0].stall, timed.timing.gaps, quick.faults, quick.timing.gaps) == (
        0.25,
        [0.04, 0.04],
        [],
        [],
    )


@pytest.mark.parametrize(
    "data", [b"\xef\xbb\xbf" + STREAM, STREAM.decode().encode("utf-16")], ids=["BOM", "UTF-16"]
)
def test_import_reads_what_windows_saves(data):
    assert imported(data) == imported(STREAM)


def test_an_editor_may_trim_the_file_and_change_its_line_ends():
    recording = Recording()
    recording.add(*read_captures(STREAM, print))
    assert load_scenario(recording.text.rstrip().replace("\n", "\r\n").encode()) == imported(STREAM)


def test_nothing_is_overwritten_unasked(tmp_path):
    (tmp_path / "in.sse").write_bytes(STREAM)
    (tmp_path / "out.yaml").write_text("mine")
    for command in (["import", "in.sse"], ["record", "--upstream", "http://127.0.0.1:1"]):
        result = run(*command, "--out", "out.yaml", cwd=tmp_path)
        assert (result.returncode, "--force" in result.stderr) == (1, True)
    assert (tmp_path / "out.yaml").read_text() == "mine"
    run("import", "in.sse", "--out", "out.yaml", "--force", cwd=tmp_path)
    assert (tmp_path / "out.yaml").read_text("utf-8") == run("import", "in.sse", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"", "no event stream"),
        (b'{"log": {"entries": [', "starts as JSON"),
        (b'{"log": {"entries": []}}', "no API call"),
        (b'{"log": {"entries": [{"response": {}}]}}', "entry 1 .* lacks 'request'"),
        (b"HTTP/1.1 100 Continue\r\n\r\n", "no response"),
    ],
)
def test_a_bad_capture_is_named(data, complaint):
    with pytest.raises(ValueError, match=complaint):
        read_captures(data, print)


def test_an_upstream_that_is_down_is_loud_and_not_recorded(tmp_path):
    with canned() as upstream:
        pass
    with recording_to(upstream, tmp_path / "out.yaml") as recorder:
        got = fetch(recorder.url, *asking())
    assert (got.status, b"cannot reach" in got.body, list(tmp_path.iterdir())) == (502, True, [])


def test_files_of_format_1_open_whole(llmsim):
    """The files in tests/format_1 are never edited: users have saved ones like them."""
    folder = ROOT / "tests/format_1"
    scenario = load_file(folder / "every_key.yaml")
    left_out = {"tokenizer", "parts", "choices"}
    added_since = {"edition", "needs", "document", "refusal", "server_tools", "block"}
    added_since |= {"replica", "vocabulary", "prefix_cache", "metrics", "idle_timeout", "counts"}
    assert scenario.model_fields_set == set(type(scenario).model_fields) - left_out - added_since
    llmsim.load(folder / "recording.yaml")
    got = fetch(llmsim.url, "/v1/completions", {"model": "m", "prompt": "Hi", "stream": True})
    assert (got.chunks, got.ended) == ([b"data: caf\xc3", b"\xa9\n\n", b"data: two\n\n"], "reset")


@pytest.mark.parametrize(
    "header",
    [
        b"bad name: 1",
        b"no colon",
        b"x-a: nul\0l",
        b"x-a : 1",
        b"content-length: 7",
        b"transfer-encoding: chunked",
    ],
)
def test_a_response_with_an_illegal_header_is_recorded(llmsim, tmp_path, header):
    reply = CHUNKED[:-2] + header + b"\r\n\r\n1\r\na\r\n2\r\nbc\r\n0\r\n\r\n"
    with canned((reply, "fin")) as upstream, recording_to(upstream, tmp_path / "out.yaml") as recorder:
        fetch(recorder.url, *asking())
        assert "saved" in recorder.stderr.readline()
    llmsim.load(tmp_path / "out.yaml")
    got = fetch(llmsim.url, *asking())
    assert (got.chunks, got.ended) == ([b"a", b"bc"], "clean")
