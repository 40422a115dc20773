"""What passes through the recorder and must not spoil its file: health checks, odd requests and loops."""

import pytest

from e2e.running import free_port
from llmsim import Simulator
from llmsim.scenario.loading import load_file
from tests.support.canned import canned
from tests.support.client import asking, fetch
from tests.support.processes import run, started

OK = (b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}", "fin")
DEEP = b'{"a": %b, "b": 1}' % (b"[" * 195 + b"]" * 195)
ODD = [
    ("PROPFIND", "/a", None),
    ("OPTIONS", "/v1/chat/completions", None),
    ("GET", "/v1/chat/completions", None),
    ("GET", "/a%3Fb%00%ff?c=%ff&c=2&=", None),
    ("GET", "/a%3Fb%00%ff?c=%fe", None),
    ("POST", "/v1/embeddings", b"not JSON"),
    ("POST", "/v1/chat/completions", b'{"": "\\ud800", "n": NaN, "m": 1e999}'),
    ("POST", "/v1/chat/completions", b'{"n": %b}' % (b"9" * 5000)),
    ("POST", "/v1/chat/completions", DEEP),
    ("POST", "/v1/chat/completions", b"[" * 100_000),
    ("POST", "/a", b'{"a": "%b"}' % (b"[" * 900 + b"]" * 900)),
    ("POST", "/a", b'{"<<": {"<<": 1}, "%b": 1}' % (b"k" * 2000)),
]


def recording_from(url, out, *options, port=0):
    return started("record", "--upstream", url, "--out", out, "--port", port, *options)


def test_a_health_check_is_answered_by_the_recorder_and_not_saved(tmp_path):
    with canned(OK) as upstream, recording_from(upstream.url, tmp_path / "out.yaml") as recorder:
        assert fetch(recorder.url, "/_llmsim/health").json == {"status": "ok"}
        fetch(recorder.url, *asking())
    assert (len(upstream.requests), len(load_file(tmp_path / "out.yaml").rules)) == (1, 1)


def test_a_control_route_is_passed_on_and_left_out_with_a_note(tmp_path):
    with Simulator() as upstream, recording_from(upstream.url, tmp_path / "out.yaml") as recorder:
        fetch(recorder.url, *asking())
        assert fetch(recorder.url, "/_llmsim/journal").status == 200
        _, line = recorder.stderr.readline(), recorder.stderr.readline()
    assert ("NOT SAVED" in line, "control routes cannot be scripted" in line) == (True, True)
    assert len(load_file(tmp_path / "out.yaml").rules) == 1


@pytest.mark.parametrize("options", [(), ("--as-script",)], ids=["raw", "as a script"])
def test_the_file_loads_after_any_request(tmp_path, options):
    out = tmp_path / "out.yaml"
    with canned(*[OK] * len(ODD)) as upstream, recording_from(upstream.url, out, *options) as recorder:
        for number, (method, path, body) in enumerate(ODD, 1):
            assert fetch(recorder.url, path, body, method).body == b"{}", number
            assert "saved in" in recorder.stderr.readline(), number
            assert len(load_file(out).rules) == number


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_its_own_address_is_refused_as_the_upstream(tmp_path, host):
    port = free_port()
    result = run("record", "--upstream", f"http://{host}:{port}/v1", "--port", port, "--out", tmp_path / "a")
    assert (result.returncode, "the recorder's own address" in result.stderr) == (1, True)


def test_a_request_that_comes_round_again_is_stopped(tmp_path):
    port = free_port()
    with (
        recording_from(f"http://127.0.0.1:{port}", tmp_path / "proxy.yaml") as proxy,
        recording_from(proxy.url, tmp_path / "out.yaml", port=port) as recorder,
    ):
        got = fetch(recorder.url, *asking())
        recorder.terminate()
        log = recorder.stderr.read()
    assert (got.status, b"leads back to this recorder" in got.body) == (508, True)
    assert (log.count("leads back"), (tmp_path / "out.yaml").exists()) == (1, False)
