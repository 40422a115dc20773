"""The commands, as processes."""

import json
import signal
import socket

import pytest

from llmsim import RemoteSimulator
from tests.support.answers import said
from tests.support.client import PATIENCE, Connection, asking, fetch
from tests.support.processes import run, serving


def test_a_bundled_name_is_served_and_logged(tmp_path):
    with serving("--scenario", "short_stop.yaml", cwd=tmp_path) as server:
        assert said(fetch(server.url, *asking(max_tokens=16, ignore_eos=True))).tokens == 3
        assert "/v1/chat/completions" in server.stderr.readline()


def test_a_file_wins_over_a_bundled_name(tmp_path):
    (tmp_path / "short_stop.yaml").write_text("text: mine")
    with serving(cwd=tmp_path, env={"LLMSIM_SCENARIO": "short_stop"}) as server:
        assert said(fetch(server.url, *asking())).text == "mine"


def test_each_file_of_a_folder_is_a_space(tmp_path):
    (tmp_path / "a.yaml").write_text("text: A")
    (tmp_path / "b.json").write_text('{"text": "B"}')
    with serving("--scenario", tmp_path) as server:
        assert [said(fetch(f"{server.url}/s/{name}", *asking())).text for name in "ab"] == ["A", "B"]
        assert fetch(server.url, *asking()).status == 404


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_server_with_streams_open(number):
    with serving("--scenario", "abort_pause", "--quiet") as server, Connection(server.url) as connection:
        connection.send(*asking()).read(chunks=6)
        server.send_signal(number)
        assert (server.wait(PATIENCE), server.stderr.read()) == (0, "")
        assert connection.read().ended != "clean"


def test_a_port_in_use_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run("serve", "--port", taken.getsockname()[1])
    assert (done.returncode, done.stderr.count("\n"), "in use" in done.stderr) == (1, 1, True)


def test_watch_keeps_the_old_scenario_when_an_edit_is_broken(tmp_path):
    file = tmp_path / "s.yaml"
    file.write_text("text: one")
    with serving("--scenario", file, "--watch") as server:

        def edit(text, until):
            file.write_text(text)
            while until not in (line := server.stderr.readline()):
                assert line
            return said(fetch(server.url, *asking())).text

        assert edit("txt: two", until="s.yaml:1") == "one"
        assert edit("text: three", until="Loaded") == "three"


def test_the_control_token_guards_all_but_health():
    with serving("--control-token", "sesame", "--journal", 1) as server:
        assert [fetch(server.url, f"/_llmsim/{route}").status for route in ("health", "journal")] == [
            200,
            401,
        ]
        with pytest.raises(PermissionError):
            RemoteSimulator(server.url, token="wrong").pause()
        assert [fetch(server.url, *asking()).status for _ in range(2)] == [200, 200]
        assert [exchange.ordinal for exchange in RemoteSimulator(server.url, token="sesame").journal] == [2]


def test_validate_reports_every_file(tmp_path):
    (tmp_path / "a.yaml").write_text("text: ok\ntokns: 3\n")
    (tmp_path / "b.yaml").write_text("dialect: vlm\n")
    done = run("validate", "a.yaml", "b.yaml", "missing.yaml", cwd=tmp_path)
    output = done.stdout + done.stderr
    assert done.returncode == 1
    assert all(part in output for part in ("a.yaml:2", "tokens", "b.yaml:1", "vllm", "missing.yaml"))
    assert "Traceback" not in output


def test_show_prints_what_the_server_sends(llmsim, tmp_path):
    llmsim.load("short_stop")
    path, body = asking(max_tokens=16, ignore_eos=True)
    (tmp_path / "request.json").write_text(json.dumps(body))
    done = run("show", "short_stop", "--request", tmp_path / "request.json")
    assert done.stdout.strip() == fetch(llmsim.url, path, body).body.decode().strip()


@pytest.mark.parametrize(
    ("scenario", "mark"),
    [("stall", "2"), ("abort_pause", "mid"), ("reset_mid_stream", "reset"), ("never_answers", "forever")],
)
def test_show_marks_waits_holds_and_cuts(scenario, mark):
    done = run("show", scenario)
    marks = [line for line in (done.stdout + done.stderr).splitlines() if not line.startswith("data:")]
    assert done.returncode == 0
    assert any(mark in line for line in marks)


def test_list_filters_by_tag():
    listed = run("list", "--tag", "transport").stdout
    assert ("reset_mid_stream" in listed, "short_stop" in listed) == (True, False)
    assert run("list", "--tag", "trasnport").returncode != 0


def test_schema_is_json():
    assert "tokens" in json.loads(run("schema").stdout)["properties"]


def test_the_list_as_json():
    listed = {one["name"]: one for one in json.loads(run("list", "--json", "--tag", "budget").stdout)}
    assert [*listed] == [line.split()[0] for line in run("list", "--tag", "budget").stdout.splitlines()[1:]]
    short = listed["short_stop"]
    assert (short["tags"], short["edition"], short["needs"]) == (
        ["budget", "broken"],
        1,
        {"ignore_eos": True},
    )
    assert (short["description"][:20], short["example"]["body"]["ignore_eos"]) == (
        "Stops after 3 tokens",
        True,
    )
