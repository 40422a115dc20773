"""The server runs beside a test that freezes the clock, mocks sleep or forks."""

import os
import warnings
from unittest.mock import AsyncMock, patch

import pytest
from freezegun import freeze_time

from llmsim import Simulator
from tests.support.client import Connection, asking, fetch

SLOW_THEN_RESET = {
    "text": "a b c",
    "timing": {"itl": "1ms"},
    "faults": [{"stall": "1ms", "after": "token 1"}, {"cut": "reset", "after": "token 2"}],
}


def test_a_frozen_clock_stops_no_reply():
    with freeze_time("2020-01-01"), Simulator(SLOW_THEN_RESET) as simulator:
        assert fetch(simulator.url, *asking()).ended == "reset"
        assert simulator.journal[0].duration >= 0.001


def test_a_mocked_sleep_sees_none_of_the_servers_waits(llmsim):
    llmsim.load(SLOW_THEN_RESET)
    with patch("asyncio.sleep", AsyncMock()) as sleep:
        assert fetch(llmsim.url, *asking()).ended == "reset"
    assert sleep.mock_calls == []


@pytest.mark.parametrize("way", ["close", "reset"])
def test_a_break_reaches_the_client_after_a_fork(llmsim, way):
    llmsim.reply(faults=[{"hold": "mid", "after": "token 1"}, {"cut": way, "after": "token 2"}])
    (started, start), (ending, end) = os.pipe(), os.pipe()
    with Connection(llmsim.url) as connection:
        connection.send(*asking())
        llmsim.wait_held("mid")
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if not child:
            os.write(start, b"x")
            os.read(ending, 1)
            os._exit(0)
        try:
            os.read(started, 1)
            llmsim.release("mid")
            assert connection.read().ended == way
        finally:
            os.write(end, b"x")
            os.waitpid(child, 0)
            for descriptor in (started, start, ending, end):
                os.close(descriptor)
