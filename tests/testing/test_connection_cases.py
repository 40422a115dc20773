"""Sweeps and `check` on the cases about the connection, and for clients that pool or speak HTTP/2."""

import gc
from functools import partial

import pytest

from llmsim import RemoteSimulator
from llmsim.pipeline.cases.needs import NEEDS_REUSE, NEEDS_SERVER
from llmsim.scenario.library import bundled_files
from llmsim.testing.sweeps import sweep
from tests.support.fox import FOX
from tests.support.pooling import answer, pool
from tests.support.sweeping import lay, verdict

CASES = ["stale_connection", "http2_stream_reset", "dead_port"]
NEEDS_HTTP2 = "this scenario needs a request over HTTP/2"
CLOSE_AT_THE_END = {"faults": {"cut": "close", "after": "frame -1", "grace": "5ms"}}


@pytest.fixture
def server(simulator):
    """A sweep's case outlasts a reset."""
    yield simulator
    simulator._start_over({}, shared=False)


@pytest.fixture
def client(server, http_version):
    with pool(server.url, http_version, server.url.startswith("https:") and server.ssl_context) as client:
        yield client


@pytest.mark.parametrize("tries", [1, 2])
@pytest.mark.parametrize("case", CASES)
def test_careful_code_passes_whether_it_retries_or_not(server, client, http_version, case, tries):
    lay(server, case)
    found = verdict(server, partial(answer, client, tries=tries))
    if (case, http_version) == ("http2_stream_reset", "1.1"):
        assert (found, {one.ended for one in server.journal}) == (f"skipped: {NEEDS_HTTP2}", {"clean"})
    else:
        broken = [one for one in server.journal if one.ended != "clean"]
        assert (found, len(broken) >= 2) == ("passed", True)  # Both trials with the fault met it.
        assert {one.http_version for one in server.journal} == {http_version}


@pytest.mark.parametrize("case", CASES)
def test_code_that_swallows_the_break_is_wrong(server, client, http_version, case):
    lay(server, case)
    found = verdict(server, partial(answer, client, "swallows breaks"), accept="wrong")
    assert found == (f"skipped: {NEEDS_HTTP2}" if (case, http_version) == (CASES[1], "1.1") else "wrong")


@pytest.mark.parametrize("http_version", ["2"])
def test_a_retry_that_is_glued_to_a_reset_stream_is_wrong(server, client):
    lay(server, "http2_stream_reset")
    with pytest.raises(AssertionError, match="wrong, with the fault once"):
        server.check(partial(answer, client, "glues retries"))


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_code_that_retries_a_dead_port_without_end_hangs(llmsim):
    lay(llmsim, "dead_port")
    with (
        pool(llmsim.url, "1.1", verify=False) as client,
        pytest.raises(AssertionError, match="hung, with the fault on every"),
    ):
        llmsim.check(partial(answer, client, "never gives up"), timeout=1)
    gc.collect()  # The code may have been interrupted while it opened a socket.


@pytest.mark.parametrize("down", ["unhealthy", "hang"])
def test_other_outages_need_no_server_of_their_own(llmsim, down):
    space = RemoteSimulator(f"{llmsim.url}/s/mine")
    space.load({})
    lay(space, {"faults": {"error": {"fatal": True, "silent": True, "down": down}, "after": "token 2"}})
    with pool(space.url, "1.1", verify=False) as client:

        def impatient():
            try:
                return answer(client)
            finally:
                client.timeout = 0.5  # The call with no fault may take its time.

        assert verdict(space, impatient) == "passed"
    assert [one.status for one in space.journal] == [200, *[200, 503 if down == "unhealthy" else None] * 2]


def test_without_a_pool_a_stale_connection_is_skipped(server, http_version):
    def ask():
        with pool(server.url, http_version, verify=False) as client:
            return answer(client, "swallows breaks")

    lay(server, "stale_connection")
    assert verdict(server, ask) == f"skipped: {NEEDS_REUSE}"


def test_a_pool_that_lasts_for_one_call_meets_it_at_its_second_request(llmsim):
    def ask_twice():
        with pool(llmsim.url, "1.1", verify=False) as client:
            return [answer(client), answer(client)]

    lay(llmsim, "stale_connection")
    assert verdict(llmsim, ask_twice) == "passed"
    assert [one.reused for one in llmsim.journal if one.ended == "reset"] == [True, True]


@pytest.mark.llmsim("stale_connection", strict=False)
@pytest.mark.parametrize(
    ("habit", "keeps_pool", "found"),
    [(None, True, "passed"), ("swallows breaks", True, "wrong"), (None, False, f"skipped: {NEEDS_REUSE}")],
)
def test_outside_a_sweep_check_sees_to_a_used_connection_too(llmsim, habit, keeps_pool, found):
    with pool(llmsim.url, "1.1", verify=False) as client:
        client.headers["connection"] = "keep-alive" if keeps_pool else "close"
        assert verdict(llmsim, partial(answer, client, habit), accept="wrong") == found


@pytest.mark.parametrize("http_version", ["2"])
def test_a_connection_that_an_earlier_trial_closed_is_not_held_against_the_code(server, client):
    """httpx leaves before the close, and learns of it only when its next request fails."""
    calls = []

    def ask():
        calls.append(len(server.journal))
        return answer(client, "leaves at once", tries=1)

    lay(server, CLOSE_AT_THE_END)
    assert (verdict(server, ask), calls) == ("passed", [0, 1, 2, 2])


def test_nor_is_one_that_an_earlier_test_closed(server, client):
    server.reply(text=FOX)
    assert answer(client) == FOX
    server.down("refuse")
    server.up()
    assert verdict(server, partial(answer, client, tries=1)) == "passed"


def test_code_that_never_gets_through_is_called_only_once_more(llmsim):
    calls = []
    with pytest.raises(AssertionError, match="tested nothing"):
        llmsim.check(lambda: calls.append(1) or 1 / 0)
    assert len(calls) == 2


@pytest.mark.parametrize("path", ["", "/s/mine"])
def test_a_server_that_others_may_use_never_closes_its_port(llmsim, path):
    remote = RemoteSimulator(llmsim.url + path)
    remote.load({})
    lay(remote, "dead_port")
    with pool(remote.url, "1.1", verify=False) as client:
        assert verdict(remote, partial(answer, client)) == f"skipped: {NEEDS_SERVER}"
    assert [one.ended for one in remote.journal] == ["clean"]


@pytest.mark.parametrize(
    ("more", "needs_reuse"),
    [("", True), ("- {when: {nth: 3}, http: {status: 500}}", False), ("usage: none", False)],
)
def test_a_case_of_ones_own_need_not_say_that_it_needs_a_used_connection(tmp_path, more, needs_reuse):
    rule = "- {when: {reused: true}, faults: {cut: reset, before: headers}}"
    (tmp_path / "stale.yaml").write_text(f"rules:\n{rule}\n{more}")
    [case] = sweep(folder=tmp_path)
    assert case.scenario.needs.reused == needs_reuse


WITHOUT_CHECK = """
    import httpx
    import pytest

    from tests.support.pooling import answer, pool

    pools = {}

    @pytest.mark.llmsim_sweep(folder="cases")
    @pytest.mark.parametrize("questions", [2, 1])
    @pytest.mark.parametrize("version", ["1.1", "2"])
    def test_it(llmsim, version, questions):
        client = pools.setdefault((llmsim.url, version), pool(llmsim.url, version, verify=False))
        with pytest.raises(httpx.TransportError):
            for _ in range(questions):
                answer(client, tries=1)
"""


@pytest.mark.parametrize("sidecar", [False, True])
def test_a_sweep_without_check_skips_with_the_reason(run, pytester, llmsim, sidecar):
    """A connection that the test before has left does not count, or the order of the tests would matter."""
    folder = pytester.mkdir("cases")
    for name in CASES:
        (folder / f"{name}.yaml").write_bytes(bundled_files()[name].read_bytes())
    result = run(WITHOUT_CHECK, *["--llmsim-url", llmsim.url] * sidecar)
    result.assert_outcomes(passed=4 if sidecar else 8, skipped=8 if sidecar else 4)
    reasons = [f"*4  {NEEDS_SERVER}"] * sidecar + [f"*2  {NEEDS_HTTP2}", f"*2  {NEEDS_REUSE}"]
    result.stdout.fnmatch_lines(reasons)
