"""The recorder saves beside the relay, loses nothing, and does no work twice."""

import asyncio
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from llmsim import Simulator
from llmsim.cli.record import _Keeper
from llmsim.client.response import Received
from llmsim.pipeline.credentials import of_response
from llmsim.recording import writer
from llmsim.recording.capture import Asked, Capture
from llmsim.recording.files import RecordingFile
from llmsim.recording.secrets import Secrets
from llmsim.recording.writer import Recording
from llmsim.scenario.loading import load_file, load_scenario
from tests.support.client import PATIENCE, Connection, asking, fetch
from tests.support.processes import started

KEY = "a9f3k2m8q7x4z1c6"


def exchange(prompt, reply, headers=(), path="/a"):
    asked = Asked("POST", path, [*headers], json.dumps({"prompt": prompt}).encode())
    return Capture(asked, Received(200, [("content-length", str(len(reply)))], [reply.encode()], "clean"))


def test_a_save_holds_up_neither_other_streams_nor_a_signal_and_is_not_lost(tmp_path):
    """The file is a pipe, so that a save lasts until the test has read it."""
    os.mkfifo(out := tmp_path / "out.yaml")
    rules = [{"when": {"contains": "long"}, "tokens": 1000}, {"faults": {"hold": "mid", "after": "token 2"}}]
    with (
        ThreadPoolExecutor() as pool,
        Simulator({"rules": rules}) as upstream,
        started("record", "--upstream", upstream.url, "--out", out, "--port", 0, "--force") as recorder,
        Connection(recorder.url) as long,
        Connection(recorder.url) as other,
    ):
        long.send(*asking(prompt="long"))
        with out.open("rb") as first:
            assert fetch(recorder.url, "/_llmsim/health").status == 200
            assert other.send(*asking()).read(chunks=3).status == 200
            for _ in range(2):
                recorder.terminate()
                assert other.read().ended in ("close", "reset")
            with out.open("wb"):  # Or the pipe would end between the two saves.
                saves = pool.submit(first.read)
                assert recorder.wait(PATIENCE) == 0
            last = saves.result().rpartition(b"version: 1\n")[2]
    assert [rule.name for rule in load_scenario(last).rules] == ["exchange 1", "exchange 2"]


async def test_a_short_exchange_passes_a_long_one_and_stands_behind_it(tmp_path, monkeypatch):
    def prepare(recording, number, capture):
        assert capture.received.body != b"long" or may_go_on.wait(PATIENCE)
        return usual(recording, number, capture)

    def saved():
        return [(rule.name, rule.times, rule.http.body) for rule in load_file(keeper.file.path).rules]

    usual, may_go_on, keeper = (
        Recording.prepare,
        threading.Event(),
        _Keeper(tmp_path / "a.yaml", False, False),
    )
    monkeypatch.setattr(Recording, "prepare", prepare)
    await keeper.keep(exchange("left out", "", path="/_llmsim/journal"))
    long, short = (asyncio.create_task(keeper.keep(exchange("same", reply))) for reply in ("long", "short"))
    await short
    assert saved() == [("exchange 2", None, "short")]
    long.cancel()
    may_go_on.set()
    with pytest.raises(asyncio.CancelledError):
        await long
    assert saved() == [("exchange 1", 1, "long"), ("exchange 2", None, "short")]


def test_a_credential_that_is_learned_while_a_rule_is_prepared_is_masked(tmp_path):
    file = RecordingFile(tmp_path / "out.yaml", timed=False)
    early = file.recording.prepare(1, exchange("a", f"It is {KEY}."))
    file.take(file.recording.prepare(2, exchange("b", "No.", [("x-api-key", KEY)])))
    file.take(early)
    assert [rule.http.body for rule in load_file(file.path).rules] == [f"It is {'*' * len(KEY)}.", "No."]


@pytest.mark.parametrize("others", [0, 100])
def test_a_credential_is_found_among_few_and_among_many(others):
    secrets = Secrets([KEY, "abababababab", *(f"{number:03}" * 6 for number in range(others))])
    text = f"{KEY} ababababababab".ljust(5000) + KEY
    assert secrets.places_in(text.encode()) == {at for at, letter in enumerate(text) if letter != " "}


def test_a_well_known_key_is_found_anywhere_in_a_long_text():
    keys = [f"sk-{KEY}{number:08}" for number in range(5000)]
    assert of_response([], " ".join(keys).encode()) == keys


def test_an_exchange_is_made_into_yaml_once(monkeypatch):
    usual, made, recording = writer.to_yaml, [], Recording()
    monkeypatch.setattr(writer, "to_yaml", lambda value: made.append(usual(value)) or made[-1])
    for _ in range(5):
        recording.add(exchange("question", "answer"))
        text = recording.text
    assert [text.count(word) for word in ("question", "answer", "times")] == [5, 5, 4]
    assert ["".join(made).count(word) for word in ("question", "answer")] == [5, 5]
