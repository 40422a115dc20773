"""HTTP/2, frame by frame."""

import gzip
import json
import zlib

import pytest
from h2.errors import ErrorCodes
from h2.settings import SettingCodes

from llmsim import ScenarioError, limits
from tests.support.answers import said
from tests.support.client import asking
from tests.support.http2 import connect

HELD = {"hold": "h", "after": "token 2"}


def cut(how="reset", **keys):
    return {"cut": how, "after": "token 3", "grace": 0} | keys


@pytest.fixture
def client(simulator):
    with connect(simulator, "2") as client:
        yield client


@pytest.fixture
def neighbour(simulator, client):
    """A held stream on the client's connection."""
    simulator.reply(tokens=5, faults=HELD, when={"contains": "neighbour"})
    stream = client.ask(*asking(prompt="neighbour"))
    simulator.wait_held("h")
    return stream


def test_the_journal_names_the_version_and_the_connection(simulator):
    with connect(simulator, "2") as two, connect(simulator, "1.1") as one:
        for connection in (two, one, two, one):
            assert connection.send(*asking()).read().ended == "clean"
        assert one.send(*asking(), version="1.0").read().ended == "clean"
    journal = simulator.journal
    first = journal[0].connection
    assert [(one.http_version, one.connection == first, one.reused) for one in journal] == [
        ("2", True, False),
        ("1.1", False, False),
        ("2", True, True),
        ("1.1", False, True),
        ("1.0", False, True),
    ]
    assert {one.tls for one in journal} == {simulator.url.startswith("https")}
    assert journal[0].request.headers["host"] == journal[1].request.headers["host"]


@pytest.mark.parametrize(
    ("keys", "code"),
    [({}, "INTERNAL_ERROR"), *(({"http2": code.name.lower()}, code.name) for code in ErrorCodes)],
)
def test_a_reset_ends_one_stream(simulator, client, neighbour, keys, code):
    simulator.reply(tokens=9, faults=cut(**keys), when={"contains": "Hello"})
    got = client.send(*asking()).read()
    assert (got.ended, got.code, len(said(got).text.split())) == ("reset", code, 3)
    simulator.release("h")
    assert client.read(stream=neighbour).ended == "clean"
    assert [one.ended for one in simulator.journal] == ["clean", "reset"]


@pytest.mark.parametrize("stream", [True, False])
def test_a_clean_cut_ends_one_stream(simulator, client, neighbour, stream):
    simulator.reply(tokens=9, faults=cut("clean"), when={"contains": "Hello"})
    assert client.send(*asking(stream=stream)).read().ended == "clean"
    simulator.release("h")
    assert client.read(stream=neighbour).ended == "clean"
    assert "cut" in [problem.kind for problem in simulator.journal[1].problems]


@pytest.mark.parametrize(
    ("fault", "goaway"),
    [
        (cut("close"), None),
        (cut(http2="goaway"), ("NO_ERROR", 3)),
        (cut(http2="goaway enhance_your_calm"), ("ENHANCE_YOUR_CALM", 3)),
    ],
)
def test_a_close_or_a_goaway_ends_every_stream(simulator, client, neighbour, fault, goaway):
    simulator.reply(tokens=9, faults=fault, when={"contains": "Hello"})
    got = client.send(*asking()).read()
    assert (got.ended, neighbour.ended, client.goaway) == ("close", "close", goaway)
    assert len(said(got).text.split()) == 3
    # The neighbour's client did not leave.
    assert [one.ended for one in simulator.wait_ended(2)] == ["close", fault["cut"]]


def test_a_reset_before_the_headers(simulator, client):
    simulator.reply(faults={"cut": "reset", "before": "headers", "http2": "refused_stream", "grace": 0})
    got = client.send(*asking()).read()
    assert (got.status, got.code) == (None, "REFUSED_STREAM")


def test_under_http1_any_code_is_a_tcp_reset(simulator):
    simulator.reply(tokens=9, faults=cut(http2="goaway"))
    with connect(simulator, "1.1") as connection:
        assert connection.send(*asking()).read().ended == "reset"


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [(cut("close", http2="cancel"), "sends no error code"), (cut(http2="refused"), "refused_stream")],
)
def test_a_code_that_cannot_be_sent_is_refused(llmsim, fault, complaint):
    with pytest.raises(ScenarioError, match=complaint):
        llmsim.load({"faults": fault})


@pytest.mark.parametrize(
    "keys",
    [{"wire": {"missing": 3}}, {"faults": {"cut": "reset", "after": "frame -1", "grace": 0}}],
    ids=["short of its length", "reset behind its last byte"],
)
def test_a_length_hides_no_ending(simulator, client, keys):
    simulator.reply(text="ok", **keys)
    assert said(client.send(*asking(stream=False)).read()).text == "ok"
    assert not simulator.journal[-1].truth.complete


def test_a_clients_reset_is_client_left(simulator, client, neighbour):
    client.h2.reset_stream(neighbour.id, ErrorCodes.CANCEL)
    client.flush()
    assert simulator.wait_ended(1)[0].ended == "client_left"
    assert client.send(*asking()).read().ended == "clean"


def test_a_client_that_closes_leaves_every_stream(simulator, client, neighbour):
    client.ask(*asking(prompt="neighbour"))
    simulator.wait_held("h", 2)
    client.close()
    assert [one.ended for one in simulator.wait_ended(2)] == ["client_left"] * 2


def test_a_clients_goaway_lets_its_streams_finish(simulator, client, neighbour):
    client.wire.sendall(bytes.fromhex("000008 07 00 00000000 00000000 00000000"))
    client.sync()
    simulator.release("h")
    assert client.read(stream=neighbour).ended == "clean"


def test_resetting_a_space_spares_the_streams_of_another(simulator, client, neighbour):
    client.send("/s/other/_llmsim/scenario", {"faults": HELD}, "PUT").read()
    other = client.ask(*asking(), headers={"x-llmsim-space": "other"})
    client.read(1, other)
    assert client.send("/s/other/_llmsim/reset", b"").read().status == 200
    assert client.read(stream=other).code == "INTERNAL_ERROR"
    simulator.release("h")
    assert client.read(stream=neighbour).ended == "clean"


def test_a_pause_aborts_a_held_stream(simulator, client, neighbour):
    simulator.pause()
    assert said(client.read(stream=neighbour)).reason == "abort"


def test_the_window_is_respected_and_the_reset_waits_for_it(simulator):
    simulator.reply(tokens=9, faults=cut())
    with connect(simulator, "2", window=100, grants=False) as client:
        got = client.ask(*asking())
        simulator.wait_ended(1)
        client.sync()
        assert (len(got.body), got.ended) == (100, "open")
        client.h2.increment_flow_control_window(50, got.id)
        client.sync()
        assert (len(got.body), got.ended) == (150, "open")
        client.h2.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: 60_000})
        client.flush()
        assert (client.read().ended, got.body) == ("reset", simulator.journal[-1].sent_bytes)


def test_a_stream_that_is_not_read_stops_generating_and_stops_no_other(simulator):
    simulator.reply(tokens=200_000, when={"contains": "long"})
    with connect(simulator, "2", window=5000, grants=False) as client:
        stuck = client.ask(*asking(prompt="long"))
        client.read(1)
        assert client.send(*asking()).read().ended == "clean"
        assert len(stuck.body) == 5000
        assert (simulator.journal[0].ended, len(simulator.journal[0].sent) < 300_000) == ("open", True)


def test_streams_take_turns_at_the_connections_window(simulator, client):
    simulator.reply(tokens=100_000, when={"contains": "long"})
    long, short = client.ask(*asking(stream=False, prompt="long")), client.ask(*asking())
    client.read(stream=short)
    assert long.ended == "open"
    assert len(said(client.read(stream=long)).text.split()) == 100_000


def test_a_body_larger_than_the_windows_arrives(simulator, client):
    prompt = "x" * (3 * limits.MIB)
    simulator.load({"context": 10_000_000})
    assert client.send(*asking(prompt=prompt)).read().status == 200
    assert simulator.journal[-1].request.prompt == prompt


@pytest.mark.parametrize("declared", [True, False])
def test_a_body_over_the_limit_gets_413_and_the_connection_goes_on(client, monkeypatch, declared):
    monkeypatch.setattr(limits, "REQUEST_BYTES", limits.MIB)
    body = b" " * (3 * limits.MIB)
    got = client.ask(asking()[0], body, headers={"content-length": str(len(body))} if declared else None)
    assert client.read().status == 413
    assert "at most 1 MiB" in got.json["error"]["message"]
    assert client.send(*asking()).read().status == 200


@pytest.mark.parametrize(
    ("encoding", "pack", "status"),
    [
        ("gzip", gzip.compress, 200),
        ("deflate", zlib.compress, 200),
        ("gzip", lambda data: gzip.compress(data)[:-9], 400),
        ("gzip", bytes, 400),
        ("gzip", lambda data: gzip.compress(data + b" " * limits.MIB), 413),
    ],
)
def test_a_packed_body(client, monkeypatch, encoding, pack, status):
    monkeypatch.setattr(limits, "REQUEST_BYTES", limits.MIB)
    path, body = asking()
    got = client.send(path, pack(json.dumps(body).encode()), headers={"content-encoding": encoding}).read()
    assert got.status == status


def test_a_client_that_expects_100_gets_it(client):
    path, body = asking()
    stream = client.open(path, headers={"expect": "100-continue"})
    while not stream.interim:
        client.receive()
    client.upload(stream, json.dumps(body).encode())
    assert (stream.interim, client.read().status) == ([100], 200)


def test_head_and_204_have_no_body(simulator, client):
    simulator.reply(http={"status": 204, "body": "text"})
    for got in (client.send("/v1/models", method="HEAD").read(), client.send(*asking()).read()):
        assert (got.ended, got.body) == ("clean", b"")


def test_headers_are_fitted_to_http2(simulator, client):
    simulator.reply(http={"headers": {"X-Mine": " é ", "Keep-Alive": "timeout=5", "Upgrade": "h3"}})
    headers = client.send(*asking()).read().headers
    assert headers["x-mine"] == "é"
    assert headers.keys().isdisjoint(["keep-alive", "upgrade", "transfer-encoding"])


def test_connection_close_is_a_goaway_once_the_other_streams_have_ended(simulator, client, neighbour):
    simulator.reply(http={"headers": {"Connection": "close"}}, when={"contains": "Hello"})
    assert client.send(*asking()).read().ended == "clean"
    simulator.release("h")
    client.read_to_end()
    assert (neighbour.ended, client.goaway) == ("clean", ("NO_ERROR", 3))


def test_the_controls_work_too(client):
    assert client.send("/_llmsim/scenario", {"text": "two"}, "PUT").read().status == 200
    assert said(client.send(*asking()).read()).text == "two"
    assert [one["http_version"] for one in client.send("/_llmsim/journal").read().json["exchanges"]] == ["2"]


def test_a_request_to_upgrade_is_served_as_http1(simulator):
    upgrade = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABk"}
    with connect(simulator, "1.1") as connection:
        for _ in range(2):
            assert connection.send(*asking(), headers=upgrade).read().status == 200
    assert [one.http_version for one in simulator.journal] == ["1.1"] * 2


def test_headers_over_the_limit_get_a_goaway(client):
    client.open("/health", "GET", {f"x-{number}": "a" * 1000 for number in range(70)})
    assert (client.read_to_end(), client.goaway[0]) == ("close", "ENHANCE_YOUR_CALM")


def test_a_chunk_of_megabytes_goes_on_without_a_word_from_the_client(simulator):
    body = "0123456789" * 350_000
    simulator.reply(http={"body": body})
    with connect(simulator, "2", window=1 << 30, grants=False) as client:
        client.h2.increment_flow_control_window(1 << 30)
        client.sync()
        assert client.send(*asking()).read().body == body.encode()


def test_a_body_in_thousands_of_frames_that_come_at_once(client):
    path, fields = asking()
    stream = client.open(path)
    for byte in json.dumps(fields).encode().rjust(5000):
        client.h2.send_data(stream.id, bytes([byte]))
    client.upload(stream, b"")
    assert (client.read().status, client.send("/health").read().status) == (200, 200)
