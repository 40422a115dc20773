"""The three modes of an outage, on every pairing of HTTP and TLS."""

import logging
import select
import socket
import sys
import threading
from itertools import permutations
from urllib.parse import urlsplit

import anthropic
import httpx
import openai
import pytest
from botocore.exceptions import ClientError
from google.genai.errors import ServerError

from llmsim import RemoteSimulator, Simulator
from llmsim.scenario.schema import DIALECT_NAMES
from llmsim.server.transport import accepting
from tests.support import bedrock
from tests.support.bedrock import no_aws_account  # noqa: F401
from tests.support.client import PATIENCE, Connection, asking, fetch
from tests.support.clients import HELLO
from tests.support.gemini import asking_gemini, google_client
from tests.support.http2 import connect
from tests.support.outages import HELD, VERSION, is_closed, kinds, once, refuses, until

MODES = ("refuse", "unhealthy", "hang")


def arrived(server, count):
    until(lambda: len(server.journal) == count)


def has_heard(client, version):
    """Whether anything of a response has come, beyond what has been read."""
    if version == "1.1":
        return bool(select.select([client.socket], [], [], 0)[0])
    before = client.received.status, len(client.received.chunks), client.received.ended
    client.sync()
    return before != (client.received.status, len(client.received.chunks), client.received.ended)


# refuse


def test_the_port_refuses_and_comes_back(simulator, http_version):
    for _ in range(3):
        simulator.down("refuse")
        assert refuses(simulator.url)
        simulator.up()
        assert once(simulator, http_version, *asking()).status == 200
    assert len(simulator.journal) == 3
    simulator.verify()


def test_refuse_ends_pooled_connections(simulator, http_version):
    with connect(simulator, http_version) as pooled:
        pooled.send(*asking()).read()
        simulator.down("refuse")
        assert is_closed(pooled, http_version)


def test_refuse_ends_a_connection_that_has_sent_nothing(simulator):
    before = simulator.connections
    with Connection(simulator.url) as silent:
        until(lambda: simulator.connections > before)
        simulator.down("refuse")
        assert silent.socket.recv(1) == b""
    simulator.verify()  # Under TLS, its client is not blamed for the handshake.


def test_refuse_breaks_running_and_queued_requests_of_every_space(simulator, http_version):
    simulator.load(HELD | {"max_running": 1})
    space = RemoteSimulator._of(simulator)._space("other")
    space.load(HELD)
    space.reset()
    path, body = asking()
    with (
        connect(simulator, http_version) as running,
        connect(simulator, http_version) as queued,
        connect(simulator, http_version) as other,
    ):
        running.send(path, body).read(chunks=3)
        queued.send(path, body).read(chunks=0)
        other.send(f"/s/other{path}", body).read(chunks=3)
        simulator.down("refuse")
        assert {client.read().ended for client in (running, queued, other)} <= {"close", "reset"}
        assert b"[DONE]" not in running.received.body + other.received.body
    simulator.up()
    for exchange in [*simulator.journal, *space.journal]:
        assert (exchange.ended, kinds(exchange)) == ("close", ["cut"])
        assert exchange.marks[-1].what == "the server went down"
    assert (len(simulator.journal), len(space.journal)) == (2, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the port is let go")
def test_no_other_server_gets_the_port_meanwhile(simulator):
    simulator.down("refuse")
    with pytest.raises(OSError, match="already in use"):
        Simulator(port=urlsplit(simulator.url).port).start()


def test_a_port_that_was_let_go_and_taken_is_reported(monkeypatch):
    monkeypatch.setattr(accepting, "_BOUND_PORT_REFUSES", False)  # As on macOS.
    with Simulator() as server:
        server.down("refuse")
        assert refuses(server.url)
        with (
            socket.create_server(("127.0.0.1", urlsplit(server.url).port)),
            pytest.raises(OSError, match="cannot have its port back after the outage: Address already"),
        ):
            server.up()
        server.up()
        assert fetch(server.url, "/health").status == 200
        with pytest.raises(AssertionError, match="cannot have its port back"):
            server.verify()


# unhealthy


def test_unhealthy_fails_health_and_generation_on_the_same_connection(simulator, http_version):
    simulator.reply("Once.", times=1)
    requests = [("/health",), asking(), asking(stream=False), ("/v1/embeddings", {"input": "a"})]
    spared = ["/v1/models", "/metrics", "/_llmsim/health"]
    with connect(simulator, http_version) as client:
        simulator.down("unhealthy")
        assert [client.send(*one).read().status for one in requests] == [503] * 4
        assert [client.send(path).read().status for path in spared] == [200] * 3
        simulator.up()
        assert client.send("/health").read().status == 200
        assert b"Once." in client.send(*asking(stream=False)).read().body
    for exchange in simulator.journal[:4]:
        assert (exchange.rule, kinds(exchange)) == (None, ["error_status"])
        assert [mark.what for mark in exchange.marks] == ["the server was unhealthy"]
    simulator.verify()


def test_unhealthy_lets_a_request_in_flight_finish(simulator, http_version):
    simulator.load(HELD)
    with connect(simulator, http_version) as client:
        client.send(*asking()).read(chunks=3)
        simulator.down("unhealthy")
        simulator.release("mid")
        assert client.read().data[-1] == "[DONE]"


def test_unhealthy_overrules_a_rule_on_the_health_route(simulator):
    simulator.reply(when={"path": "/health"}, http={"body": "fine"})
    simulator.down("unhealthy")
    assert once(simulator, "1.1", "/health").status == 503


_NATIVE = {
    "anthropic": (*asking("messages"), "POST", VERSION),
    "gemini": asking_gemini(),
    "vertex": asking_gemini(),
    "bedrock": ("/model/m/converse", {"messages": bedrock.HELLO}),
    "ollama": ("/api/chat", {"model": "m", "messages": HELLO}),
    "azure": ("/openai/v1/chat/completions", asking()[1]),
}


@pytest.mark.parametrize("dialect", DIALECT_NAMES)
def test_the_503_has_the_shape_of_the_dialect(llmsim, dialect):
    request, scripted = (
        _NATIVE.get(dialect, asking()),
        {"status": 503, "message": "Service temporarily unavailable"},
    )
    llmsim.load({"dialect": dialect, "http": scripted})
    expected = fetch(llmsim.url, *request)
    llmsim.down("unhealthy")
    got = fetch(llmsim.url, *request)
    assert got.status == expected.status == 503
    assert got.json | {"request_id": 0} == expected.json | {"request_id": 0}
    assert [one.rule is None for one in llmsim.journal] == [False, True]


@pytest.mark.parametrize(
    ("dialect", "asked"),
    [
        *[(dialect, ("/health",)) for dialect in (None, "vllm", "sglang", "dynamo", "llamacpp")],
        *[("sglang", (path,)) for path in ("/health_generate", "/ready", "/ping")],
        ("vllm", ("/ping", {})),
        (None, ("/health", None, "HEAD")),
        ("ollama", ("/",)),
        ("ollama", ("/", None, "HEAD")),
        ("ollama", ("/api/embed", {"model": "m", "input": "a"})),
        (None, ("/api/embeddings", {"model": "m", "prompt": "a"})),
        ("azure", ("/openai/v1/embeddings", {"model": "m", "input": "a"})),
    ],
)
def test_every_probe_of_health_fails(llmsim, dialect, asked):
    llmsim.load({"dialect": dialect})
    assert fetch(llmsim.url, *asked).status == 200
    llmsim.down("unhealthy")
    assert fetch(llmsim.url, *asked).status == 503


def test_the_sdks_take_the_503_for_their_servers_own(llmsim):
    llmsim.down("unhealthy")
    with (
        openai.OpenAI(base_url=llmsim.base_url, api_key="dummy", max_retries=0) as client,
        pytest.raises(openai.InternalServerError, match="temporarily unavailable"),
    ):
        client.chat.completions.create(model="m", messages=HELLO)
    with (
        anthropic.Anthropic(base_url=llmsim.url, api_key="dummy", max_retries=0) as client,
        pytest.raises(anthropic.APIStatusError, match=r"503.*temporarily unavailable"),
    ):
        client.messages.create(model="m", max_tokens=9, messages=HELLO)
    with google_client(llmsim.url) as client, pytest.raises(ServerError, match="503 UNAVAILABLE"):
        client.models.generate_content(model="m", contents="Hi")
    with (
        bedrock.runtime(llmsim.url) as client,
        pytest.raises(ClientError, match="ServiceUnavailableException"),
    ):
        client.converse(modelId="m", messages=bedrock.HELLO)


# hang


@pytest.mark.parametrize("asked", [asking(), ("/health",), ("/nowhere",), ("/v1/chat/completions", b"{")])
def test_hang_accepts_and_never_answers(simulator, http_version, asked):
    simulator.down("hang")
    with connect(simulator, http_version) as client:
        assert client.send("/_llmsim/health").read().status == 200
        client.send(*asked)
        arrived(simulator, 1)
        assert not has_heard(client, http_version)
        assert [(one.ended, one.status, kinds(one)) for one in simulator.journal] == [
            ("open", None, ["never_ends"])
        ]
        simulator.up()
        assert (client.read().status, client.received.ended in ("close", "reset")) == (None, True)
    assert once(simulator, http_version, *asking()).status == 200
    simulator.verify()


def test_a_hung_request_spends_no_rule_and_steers_nothing(simulator, http_version):
    simulator.load({"dialect": "vllm"})
    simulator.reply("Once.", times=1)
    simulator.down("hang")
    for count, asked in enumerate([asking(prompt="Lost"), ("/pause", {})], 1):
        with connect(simulator, http_version) as client:
            client.send(*asked)
            arrived(simulator, count)
    lost, _ = simulator.wait_ended(2, PATIENCE)
    assert (lost.request.prompt, kinds(lost)) == ("Lost", ["never_ends", "client_left"])
    simulator.up()
    assert b"Once." in once(simulator, http_version, *asking(stream=False)).body


def test_hang_freezes_a_stream_whatever_wakes_it(simulator, http_version):
    simulator.load(HELD)
    with connect(simulator, http_version) as client:
        client.send(*asking("completions")).read(chunks=3)
        simulator.wait_held("mid")
        simulator.down("hang")
        simulator.release("mid")
        for _ in range(20):
            simulator.pause("keep")
            simulator.resume()
        simulator.abort()
        assert not has_heard(client, http_version)
        simulator.up()
        assert (len(client.read().chunks), client.received.ended in ("close", "reset")) == (3, True)
    assert {"cut", "never_ends"} <= {*kinds(simulator.journal[0])}
    simulator.verify()


@pytest.mark.parametrize("mode", MODES)
def test_an_outage_meets_a_request_whose_callback_is_running(simulator, mode):
    began, may_end = threading.Event(), threading.Event()
    simulator.reply(lambda request: (began.set(), may_end.wait(PATIENCE), "Late.")[-1])
    with connect(simulator, "1.1") as client:
        client.send(*asking())
        began.wait(PATIENCE)
        simulator.down(mode)
        may_end.set()
        if mode == "hang":
            simulator.up()
        assert client.read().status == (503 if mode == "unhealthy" else None)
    simulator.verify()


# All three.


def meet(server, version):
    """What httpx makes of a request."""
    verify = server.ssl_context if server.url.startswith("https") else False
    settings = {"http1": version == "1.1", "http2": version == "2", "verify": verify}
    hangs = server._call("GET", "/_llmsim/overview")["down"] == "hang"
    path, body = asking()
    with httpx.Client(
        timeout=httpx.Timeout(PATIENCE, read=0.05 if hangs else PATIENCE), **settings
    ) as client:
        try:
            return client.post(server.url + path, json=body).status_code
        except (httpx.ConnectError, httpx.ReadTimeout) as error:
            return type(error)


SEEN = {"refuse": httpx.ConnectError, "unhealthy": 503, "hang": httpx.ReadTimeout}


@pytest.mark.parametrize(("first", "second"), [*permutations(MODES, 2)])
def test_one_mode_takes_the_place_of_another(simulator, http_version, first, second):
    for mode in (first, second):
        simulator.down(mode)
        assert meet(simulator, http_version) == SEEN[mode]
    simulator.up()
    assert meet(simulator, http_version) == 200


@pytest.mark.parametrize("mode", MODES)
def test_a_duration_ends_it_and_the_log_tells(simulator, caplog, mode):
    with caplog.at_level(logging.INFO, "llmsim"):
        simulator.down(mode, "20ms")
        until(lambda: len(caplog.messages) == 2)
    assert caplog.messages == [f"The server is down ({mode}) for 0.02 s.", "The outage is over."]
    assert meet(simulator, "1.1") == 200


def test_an_earlier_duration_does_not_end_a_later_outage(llmsim):
    llmsim.down("refuse", "20ms")
    llmsim.down("refuse")
    with Simulator({"timing": {"ttft": "60ms"}}) as clock:
        fetch(clock.url, *asking())
    assert refuses(llmsim.url)


@pytest.mark.parametrize("mode", MODES)
def test_a_reset_or_a_restart_ends_it_and_a_new_scenario_does_not(mode):
    with Simulator() as server:
        server.down(mode, "1h")
        server.load({"text": "New."})
        assert meet(server, "1.1") == SEEN[mode]
        server.reset()
        assert meet(server, "1.1") == 200
        server.down(mode)
        server.stop()
        assert meet(server.start(), "1.1") == 200


def test_up_leaves_a_pause_alone(llmsim):
    llmsim.pause()
    llmsim.down("refuse")
    llmsim.up()
    assert b"paused" in fetch(llmsim.url, *asking()).body


def test_an_sdk_that_retries_gets_through_though_an_earlier_test_sent_the_same(llmsim):
    llmsim.reply(http={"status": 500}, times=1)
    with (
        openai.OpenAI(base_url=llmsim.base_url, api_key="dummy", max_retries=0) as client,
        pytest.raises(openai.InternalServerError),
    ):
        client.chat.completions.create(model="m", messages=HELLO)
    llmsim._end_test()
    llmsim.reset()
    llmsim.reply("Back.")
    tries = []

    def before_try(request):
        tries.append(refuses(llmsim.url))
        if len(tries) == 2:
            llmsim.up()

    http = openai.DefaultHttpxClient(event_hooks={"request": [before_try]})
    with openai.OpenAI(base_url=llmsim.base_url, api_key="dummy", http_client=http) as client:
        llmsim.down("refuse")
        assert client.chat.completions.create(model="m", messages=HELLO).choices[0].message.content == "Back."
    assert (tries, len(llmsim.journal)) == ([True, True], 1)


@pytest.mark.parametrize("mode", ["unhealthy", "hang"])
@pytest.mark.parametrize("end", [lambda server: None, Simulator.up, lambda server: server.down("refuse")])
def test_verify_fails_for_an_outage_that_no_request_met(simulator, mode, end):
    once(simulator, "1.1", *asking())
    simulator.down(mode)
    once(simulator, "1.1", "/_llmsim/health" if mode == "hang" else "/metrics")
    end(simulator)
    with pytest.raises(AssertionError, match=f"the outage `{mode}` never failed a request") as failure:
        simulator.verify()
    assert str(failure.value).count("the outage") == 1


def test_a_wait_that_times_out_names_the_outage(simulator):
    simulator.down("refuse")
    with pytest.raises(TimeoutError, match=r"The server is down \(refuse\)"):
        simulator.wait_ended(timeout=0)
