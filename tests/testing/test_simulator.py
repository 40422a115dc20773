"""`Simulator`, `RemoteSimulator` and `create_app`."""

import threading
from typing import get_args, get_type_hints
from urllib.parse import urlsplit

import pytest

import llmsim as package
from llmsim import RemoteSimulator, Scenario, Simulator, create_app
from llmsim.scenario import delivery, schema
from llmsim.testing import keys
from llmsim.testing.awaitable import AsyncControls
from llmsim.testing.controls import Controls
from llmsim.values import keys_of
from tests.support.answers import said
from tests.support.client import Connection, asking, fetch
from tests.support.models import MODELS


def test_it_stops_with_requests_in_flight_and_starts_again_on_the_same_port():
    threads = threading.active_count()
    simulator = Simulator("abort_pause")
    with simulator, Connection(simulator.url) as connection:
        url = simulator.url
        connection.send(*asking())
        simulator.wait_held("mid")
        simulator.stop()
        assert connection.read().ended in ("close", "reset")
    with simulator:
        assert (simulator.url, fetch(url, "/health").status) == (url, 200)
    with Simulator("short_stop", port=urlsplit(url).port):
        assert said(fetch(url, *asking(stream=False))).tokens == 3
    assert threading.active_count() == threads


def test_a_port_in_use_is_an_error(llmsim):
    with pytest.raises(OSError, match="in use"), Simulator(port=urlsplit(llmsim.url).port):
        pass


@pytest.mark.parametrize("remote", [False, True], ids=["local", "remote"])
async def test_the_controls_act_alike(llmsim, remote, tmp_path):
    controls = RemoteSimulator(llmsim.url) if remote else llmsim
    (tmp_path / "own.yaml").write_text("text: from a file")
    for source in ("short_stop", tmp_path / "own.yaml", {"text": "a b c"}, Scenario(text="x y z")):
        controls.load(source)
        fetch(controls.url, *asking())
        assert controls.journal[-1].truth.tokens == 3
    assert controls.scenario.text == "x y z"
    await controls.aio.reply(tokens=9, faults={"hold": "mid", "after": "token 2"})
    with Connection(controls.url) as connection:
        connection.send(*asking())
        await controls.aio.wait_held("mid")
        await controls.aio.abort()
        assert said(connection.read()).reason == "abort"
    assert (await controls.aio.wait_ended(5)) == llmsim.journal
    controls.reply(times=1)
    with pytest.raises(AssertionError, match="times: 1"):
        controls.verify()
    with pytest.raises(package.ScenarioError, match="did you mean `text`"):
        controls.reply(txt="a")
    with pytest.raises(TimeoutError, match="arrived: 5"):
        controls.wait_ended(6, timeout=0)
    controls.reset()
    assert controls.journal == []


def test_every_control_has_an_awaitable_twin():
    names = {name for name in vars(Controls) if not name.startswith("_")}
    assert names - set(vars(AsyncControls)) == {
        "url",
        "base_url",
        "ca_file",
        "ssl_context",
        "aio",
        "env",
        "scenario",
    }


async def test_the_plain_application(aiohttp_client):
    client = await aiohttp_client(create_app("short_stop"))
    path, body = asking(stream=False)
    assert (await (await client.post(path, json=body)).json())["usage"]["completion_tokens"] == 3
    journal = await (await client.get("/_llmsim/journal")).json()
    assert journal["exchanges"][0]["truth"]["reason"] == "stop"


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.__name__)
def test_an_editor_completes_the_keys_that_exist(model):
    assert set(get_type_hints(getattr(keys, model.__name__))) == set(keys_of(model))


def test_an_editor_completes_the_ways_to_show_reasoning():
    allowed = get_args(delivery.FrameStyle.model_fields["reasoning"].annotation)[0]
    assert get_type_hints(keys.FrameStyle)["reasoning"] == allowed


def test_a_server_that_never_answers_counts_connections_then_refuses_them():
    with Simulator({"faults": {"hold": "ever", "before": "headers"}}) as simulator:
        with Connection(simulator.url) as first, Connection(simulator.url) as second:
            first.send(*asking())
            second.send(*asking())
            simulator.wait_held("ever", 2)
        assert (simulator.connections, [one.status for one in simulator.wait_ended(2)]) == (2, [None, None])
    with pytest.raises(ConnectionRefusedError):
        fetch(simulator.url, "/health")


def test_an_editor_completes_the_fields_to_ignore():
    assert keys.Ignorable == schema.Ignorable
