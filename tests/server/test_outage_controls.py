"""Outages from afar: the control routes, spaces, and the commands."""

import json
import sys

import pytest
from aiohttp.test_utils import TestClient, TestServer

from llmsim import RemoteSimulator, Simulator, create_app
from tests.support.client import asking, fetch
from tests.support.http2 import connect
from tests.support.outages import is_closed, once, refuses, until
from tests.support.processes import run, serving

CRASH = {"faults": {"error": {"fatal": True, "down": "refuse"}, "after": "token 1"}}


def test_the_route_answers_before_its_connection_closes(simulator, http_version):
    with connect(simulator, http_version) as client:
        got = client.send("/_llmsim/down", {"mode": "refuse", "for": "1h"}).read()
        assert (got.json, refuses(simulator.url)) == ({"down": "refuse"}, True)
        assert is_closed(client, http_version)


@pytest.mark.parametrize("mode", ["unhealthy", "hang"])
def test_the_routes_stay_open_in_the_other_modes(simulator, http_version, mode):
    with connect(simulator, http_version) as client:
        assert client.send("/_llmsim/down", {"mode": mode}).read().json == {"down": mode}
        assert client.send("/_llmsim/overview").read().json["down"] == mode
        assert client.send("/_llmsim/up", b"").read().json == {"down": None}
        assert client.send("/health").read().status == 200


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", "takes a mode"),
        (b"refuse", "takes a mode"),
        (["hang"], "takes a mode"),
        ({"mode": "hang", "duration": 2}, 'may take a duration: {"mode": "hang", "for": "2s"}'),
        ({"mode": "refused"}, "did you mean `refuse`?"),
        ({"mode": ["hang"]}, "is no mode of an outage"),
        ({"mode": "refuse"}, "give a duration"),
        *[({"mode": "hang", "for": bad}, "is not a duration") for bad in (-1, "soon", True, [], 1e99)],
    ],
)
def test_a_bad_order_changes_nothing(llmsim, body, message):
    got = fetch(llmsim.url, "/_llmsim/down", body)
    assert got.status == 400 and message in got.json["error"]
    assert fetch(llmsim.url, "/health").status == 200


def test_a_sidecar_refuses_for_a_time_and_up_waits_for_it():
    with serving() as process:
        server = RemoteSimulator(process.url)
        server.reply("Kept.")
        server.down("refuse", "300ms")
        server.up()
        assert b"Kept." in fetch(server.url, *asking(stream=False)).body
        server.down("refuse", "1h")
        with pytest.raises(ConnectionError, match=r"cannot reach.*refused"):
            server.verify()
        process.terminate()
        assert process.wait() == 0
        assert process.stderr.read().count("The server is down (refuse) for") == 2


def test_nothing_that_is_sent_can_close_the_port_for_good(llmsim):
    remote = RemoteSimulator(llmsim.url)
    with pytest.raises(ValueError, match="give a duration"):
        remote.down("refuse")
    for send in (lambda: remote.load({"rules": [CRASH]}), lambda: remote.reply(**CRASH)):
        with pytest.raises(ValueError, match="add a duration"):
            send()
    assert fetch(llmsim.url, *asking()).data[-1] == "[DONE]"


def test_a_space_cannot_refuse(llmsim):
    space = RemoteSimulator(f"{llmsim.url}/s/mine")
    why = "closes the whole port, and the space `mine` shares its port.*`unhealthy` or `hang`"
    with pytest.raises(ValueError, match=why):
        space.load(CRASH)
    space.load({})
    for attempt in (
        lambda: space.down("refuse", "1s"),
        lambda: space.load({"choices": [CRASH]}),
        lambda: space.reply(**CRASH),
    ):
        with pytest.raises(ValueError, match=why):
            attempt()
    assert fetch(space.url, *asking()).data[-1] == "[DONE]"


def test_a_file_of_a_folder_cannot_refuse(tmp_path):
    (tmp_path / "crash.json").write_text(json.dumps(CRASH))
    with serving("--scenario", tmp_path) as process:
        got = fetch(f"{process.url}/s/crash", *asking())
        assert got.status == 400 and b"the space `crash` shares its port" in got.body
        assert fetch(process.url, "/_llmsim/verify").status == 409


@pytest.mark.parametrize("mode", ["unhealthy", "hang"])
def test_the_other_modes_keep_to_their_space(llmsim, mode):
    down, spared = (RemoteSimulator(f"{llmsim.url}/s/{name}") for name in ("down", "spared"))
    down.load({}), spared.load({})
    down.down(mode)
    llmsim.down("refuse")
    llmsim.up()
    assert [fetch(one.url, "/health").status for one in (llmsim, spared)] == [200, 200]
    with connect(down, "1.1") as client:
        client.send("/health")
        until(lambda: down.journal)
        down.up()
        assert client.read().status == (503 if mode == "unhealthy" else None)
    assert once(down, "1.1", "/health").status == 200


async def test_the_awaitable_controls(llmsim):
    await llmsim.aio.down("refuse", "1h")
    assert refuses(llmsim.url)
    await llmsim.aio.up()
    assert not refuses(llmsim.url)


def test_a_simulator_that_is_not_running_says_so():
    with pytest.raises(ValueError, match="not running"):
        Simulator().down("hang")


async def test_an_application_has_no_port_to_close():
    with pytest.raises(ValueError, match="owns no port"):
        create_app(CRASH)
    async with TestClient(TestServer(create_app())) as client:
        refused = await client.post("/_llmsim/down", json={"mode": "refuse", "for": 1})
        assert "owns no port" in (await refused.json())["error"]
        await client.post("/_llmsim/down", json={"mode": "unhealthy"})
        assert (await client.get("/health")).status == 503


def test_run_verifies_and_saves_the_journal_of_a_server_that_stays_down(tmp_path):
    (tmp_path / "crash.json").write_text(json.dumps(CRASH))
    program = (
        "import os, urllib.request as web; url = os.environ['LLMSIM_URL'] + '/v1/completions'; "
        """web.urlopen(url, b'{"prompt": "a", "stream": true}').read()"""
    )
    options = ["--scenario", "crash.json", "--save-journal", "journal.json"]
    done = run("run", *options, "--", sys.executable, "-c", program, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert len(json.loads((tmp_path / "journal.json").read_text())["exchanges"]) == 1
