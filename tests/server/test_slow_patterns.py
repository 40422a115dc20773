"""A pattern that takes minutes to search, or long to compile, holds up only its own request."""

import json
import select
import sys
import threading
from pathlib import Path
from random import Random

import pytest

from llmsim.scenario import pattern_process
from llmsim.server import workers
from tests.support.answers import said
from tests.support.client import PATIENCE, Connection, asking, fetch
from tests.support.processes import serving

SLOW = r"[ab]*a[ab]{20000}\d"
TEXT = "".join(Random(0).choices("ab", k=900_000))
IN_A_RULE = {"text": "yes", "rules": {"when": {"regex": SLOW}, "text": "no"}}, asking(prompt=TEXT)
IN_A_STOP = {"text": [TEXT]}, asking(stop_regex=SLOW)


@pytest.mark.llmsim(strict=False)
@pytest.mark.parametrize(("scenario", "asked"), [IN_A_RULE, IN_A_STOP], ids=["rule", "stop"])
def test_others_are_served_and_the_search_ends_with_its_client(llmsim, monkeypatch, scenario, asked):
    searching, began, ask = [], threading.Event(), pattern_process._Child.ask

    def noting(child, pattern, text):
        if text == TEXT:
            searching.append(child.process)
            began.set()
        return ask(child, pattern, text)

    monkeypatch.setattr(pattern_process._Child, "ask", noting)
    monkeypatch.setattr(workers, "_GRACE", 0.01)
    llmsim.load(scenario)
    with Connection(llmsim.url) as client:
        client.send(*asked)
        assert began.wait(PATIENCE)
        assert fetch(llmsim.url, "/_llmsim/health").status == 200
        assert said(fetch(f"{llmsim.url}/s/short_stop", *asking(stop_regex=r"\p{Greek}"))).tokens == 3
        assert searching[0].poll() is None
    assert searching[0].wait(PATIENCE) != 0


def test_the_loop_never_waits_for_a_child(llmsim, monkeypatch):
    threads, ask = [], pattern_process._Child.ask

    def noting(*arguments):
        threads.append(threading.current_thread().name)
        return ask(*arguments)

    monkeypatch.setattr(pattern_process._Child, "ask", noting)
    rules = [
        {"when": {"regex": r"^\p{Thai}*$", "path": "/v1/chat/completions"}, "http": {"status": 418}},
        {"when": {"regex": r"^\p{Han}+$"}, "text": "yes"},
    ]
    assert fetch(llmsim.url, "/_llmsim/scenario", {"rules": rules}, method="PUT").status == 200
    assert fetch(llmsim.url, "/v1/chat/completions", {"messages": 1}).status == 418
    assert said(fetch(llmsim.url, *asking(prompt="世界", stop_regex=r"\p{Lao}"))).text == "yes"
    assert set(threads) == {"llmsim worker"}


def _is_searching(child):
    """It has used a second of CPU, which its start does not."""
    return int(Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[11]) > 100


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere the child first finishes its search")
@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_a_search_ends_with_the_server(tmp_path, ending):
    (tmp_path / "slow.json").write_text(json.dumps(IN_A_RULE[0]))
    with serving("--scenario", tmp_path / "slow.json", "--quiet") as server, Connection(server.url) as client:
        client.send(*IN_A_RULE[1])
        (child,) = "".join(
            one.read_text() for one in Path(f"/proc/{server.pid}/task").glob("*/children")
        ).split()
        while not _is_searching(child):
            assert fetch(server.url, "/_llmsim/health").status == 200
        # Only the child writes to this pipe, so its end shows as the pipe's. Not every Python has pidfd_open.
        with open(f"/proc/{child}/fd/1", "rb", buffering=0) as answers:
            getattr(server, ending)()
            server.wait(PATIENCE)
            assert select.select([answers], [], [], PATIENCE)[0]
            assert answers.read(1) == b""
