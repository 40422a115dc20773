"""What the journals keep."""

import json

import pytest

from llmsim import Simulator
from tests.support.client import Connection, asking, fetch
from tests.support.limits import KIB, MIB, limit
from tests.support.processes import serving


def dropped(url):
    return fetch(url, "/_llmsim/journal?last=0").json["dropped"]


def assert_keeps(url, most):
    with Connection(url) as connection:
        for _ in range(most):
            connection.send(*asking(stream=False, max_tokens=1)).read()
        assert dropped(url) == 0
        connection.send(*asking()).read()
    journal = fetch(url, f"/_llmsim/journal?count={most + 1}").json
    assert ([one["ordinal"] for one in journal["exchanges"]], journal["dropped"]) == (
        [*range(2, most + 2)],
        1,
    )


@limit("Exchanges in one journal", 1_000)
def test_exchanges(llmsim, most):
    assert_keeps(llmsim.url, most)


def test_exchanges_with_the_option():
    with serving("--journal", 3) as server:
        assert_keeps(server.url, 3)


@limit("All journals, with their request bodies", 256 * MIB)
def test_the_journals_share_one_budget_and_drop_the_oldest(most):
    """What an exchange takes besides its request's body is an estimate, of a few KiB."""
    path, body = asking(max_tokens=1)
    with Simulator() as simulator:
        spaces = [simulator.url, f"{simulator.url}/s/short_stop"]
        for space in spaces * 4:
            fetch(space, path, json.dumps(body).encode().rjust(most // 8 - 8 * KIB))
        assert [*map(dropped, spaces)] == [0, 0]
        fetch(spaces[1], path, json.dumps(body).encode().rjust(8 * 8 * KIB))
        assert [*map(dropped, spaces)] == [1, 0]


@limit("`sent` and `frames` of one exchange", MIB)
@pytest.mark.parametrize("more", [0, 1])
def test_what_was_sent(llmsim, most, more):
    llmsim.load({"http": {"body": ["a" * (most - 1), "b", *["c"] * more]}})
    body = fetch(llmsim.url, *asking()).body
    (exchange,) = llmsim.wait_ended()
    assert (len(body), exchange.truncated) == (most + more, bool(more))
    assert (exchange.sent_bytes, [frame.size for frame in exchange.frames]) == (body[:most], [most - 1, 1])


@limit("`marks` of one exchange", 1_000)
@pytest.mark.parametrize("more", [0, 1])
def test_marks(llmsim, most, more):
    llmsim.load({"dialect": "vllm", "faults": {"hold": "mid", "after": "token 1"}})
    with Connection(llmsim.url) as held, Connection(llmsim.url) as connection:
        held.send(*asking())
        llmsim.wait_held("mid")
        for number in range(2, most + more + 1):  # The hold is the first mark.
            connection.send("/update_weight_version", {"new_version": f"v{number}"}).read()
        marks = llmsim.journal[-1].marks
    assert (len(marks), f"v{most}" in str(marks[-1])) == (most, True)
