"""The audit's cases about the connection, through gateways that pool, and that speak HTTP/2 upstream."""

from contextlib import suppress
from dataclasses import replace
from xml.etree import ElementTree

import httpx
import pytest
from aiohttp import web

from llmsim.pipeline.cases.needs import NEEDS_REUSE, NEEDS_SERVER
from llmsim.scenario.loading import load_scenario
from llmsim.server.transport.port import bind, url_of
from tests.support.auditing import audit, audit_at, command, ids, routes
from tests.support.gateway import CHAT, FINISH

STALE, RESET, DEAD = (
    f"chat/stream/{name}" for name in ("stale_connection", "http2_stream_reset", "dead_port")
)
NEEDS_HTTP2 = "this scenario needs a request over HTTP/2"


@pytest.fixture
async def pooled(aiohttp_server):
    """Audit a gateway that keeps its connections to llmsim."""

    async def pooled(version, habit, *only, **settings):
        async def relay(request):
            sent = client.build_request("POST", CHAT, json=await request.json())
            for _ in range(5 if habit == "retries" else 1):
                with suppress(httpx.TransportError):
                    return await pass_on(request, await client.send(sent, stream=True))
            return web.json_response({"error": "no upstream"}, status=502)

        async def pass_on(request, answer):
            response = web.StreamResponse(status=answer.status_code)
            await response.prepare(request)
            try:
                async for chunk in answer.aiter_bytes():
                    await response.write(chunk)
            except httpx.TransportError:
                if habit == "finishes breaks":
                    await response.write(FINISH)
                else:
                    request.transport.close()
            return response

        sock, app = bind("127.0.0.1", 0), web.Application()
        app.router.add_post(CHAT, relay)
        http2 = version == "2"
        async with httpx.AsyncClient(
            base_url=url_of(sock), http1=not http2, http2=http2, verify=False
        ) as client:
            server = await aiohttp_server(app)
            return await audit_at(str(server.make_url("")), sock, only, **settings)

    return pooled


async def test_a_case_that_cannot_show_is_skipped_with_its_reason(aiohttp_server, tmp_path):
    only = [word for case in (STALE, RESET, DEAD, "chat/*/plain") for word in ("--only", case)]
    result = await command(aiohttp_server, None, "--edition", 5, *only, "--junit", tmp_path / "junit.xml")
    reasons = {DEAD: NEEDS_SERVER, RESET: NEEDS_HTTP2, STALE: NEEDS_REUSE}
    assert [f"Skipped: {reason}" in result.stdout for reason in reasons.values()] == [True] * 3
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "No findings in 2 cases.")
    skips = ElementTree.parse(tmp_path / "junit.xml").iter("skipped")
    assert [one.get("message") for one in skips] == [*reasons.values()]


async def test_with_only_such_cases_there_is_no_verdict(aiohttp_server):
    report = await audit(aiohttp_server, None, STALE, DEAD)
    assert (report.exit_status, report.text().splitlines()[-1]) == (2, "No verdict: every case was skipped.")
    assert report.json()["skipped"] == {DEAD: NEEDS_SERVER, STALE: NEEDS_REUSE}


@pytest.mark.parametrize("habit", [None, "retries"])
async def test_a_stale_connection_is_a_note_unless_the_gateway_tries_again(pooled, http_version, habit):
    report = await pooled(http_version, habit, STALE)
    found = report.json()
    assert (report.exit_status, found["skipped"], [*found["notes"]]) == (0, {}, [STALE] * (habit is None))


async def test_a_reset_stream_that_is_passed_off_as_whole_is_found(pooled):
    assert ids(await pooled("2", "finishes breaks", RESET)) == [f"break_hidden/{RESET}"]


async def test_an_honest_gateway_on_http2_has_no_finding(pooled):
    found = (await pooled("2", None, "chat/stream/*reset*", "*close*", "cut_*", "stale_*", "*error*")).json()
    assert (found["findings"], found["untested"], found["skipped"], found["cases"] > 15) == ([], {}, {}, True)


async def test_a_case_that_another_cuts_short_is_sent_again(pooled, monkeypatch):
    """The first is still silent when the second closes the connection that they share."""
    plain, *cases = routes()["chat/stream"]
    [slow], [closing] = (
        [one for one in cases if one.name == name] for name in ("reset_after_silence", "close_mid_stream")
    )
    silent = load_scenario(
        {"faults": [{"stall": "1s", "after": "headers"}, {"cut": "reset", "after": "frame 1"}]}
    )
    monkeypatch.setattr(
        "tests.support.auditing.routes",
        lambda _: {plain.route: [plain, replace(slow, scenario=silent), closing]},
    )
    report = await pooled("2", None, slow.id, closing.id)
    assert [[one.ended for one in result.exchanges] for result in report._results] == [["close"], ["reset"]]
