"""`llmsim audit`, through small gateways with one planted fault each."""

import asyncio
import json
from xml.etree import ElementTree

import pytest

from e2e.running import free_port
from llmsim.audit.driver import Driver, Settings
from llmsim.audit.report import AuditReport
from llmsim.client.connection import Target
from llmsim.judging.gateway import KINDS
from llmsim.server.transport.port import bind, url_of
from tests.support.gateway import gateway
from tests.support.pages import ROOT
from tests.support.processes import run

PLANTED = {
    None: set(),
    "retries": set(),
    "cools down": set(),
    "rewrites harmlessly": set(),
    "relabels length": {"finish_reason_changed"},
    "relabels abort": {"abort_hidden"},
    "finishes breaks": {"break_hidden"},
    "ends breaks cleanly": {"break_softened"},
    "swallows errors": {"error_swallowed"},
    "refuses choices": {"failure_invented"},
    "loses text": {"text_changed"},
    "loses reasoning": {"reasoning_changed"},
    "renames tools": {"tool_calls_changed"},
    "loses usage": {"usage_changed"},
    "loses nvext": {"nvext_changed"},
    "drops nvext": {"nvext_changed"},
    "drops stream_options": {"usage_changed"},
    "drops max_tokens": {"max_tokens_dropped"},
    "drops ignore_eos": {"ignore_eos_dropped"},
    "buffers": {"stream_buffered"},
    "keeps going": {"hang_up_ignored"},
}
SLOW = ("stall", "stall_keepalive", "only_pings_while_thinking")


async def audit(url, sock, only=(), patience=10, timeout=30):
    headers = [("content-type", "application/json"), ("anthropic-version", "2023-06-01")]
    settings = Settings(
        gateway=Target(url),
        model="m",
        headers=headers,
        only=only,
        timeout=timeout,
        patience=patience,
        concurrency=24,
    )
    return AuditReport(await Driver(settings, lambda *_: None).run(sock), [], [])


async def test_with_nothing_in_between_there_are_no_findings():
    sock = bind("127.0.0.1", 0)
    report = (await audit(url_of(sock), sock)).json()
    assert (report["findings"], report["untested"], report["not_served"]) == ([], {}, {})
    assert report["cases"] > 450


@pytest.mark.parametrize("fault", PLANTED)
async def test_a_planted_fault_is_found_and_nothing_else(aiohttp_server, monkeypatch, fault):
    monkeypatch.setattr(Driver, "_is_wanted", lambda _, case: fault is None or case.name not in SLOW)
    sock = bind("127.0.0.1", 0)
    server = await aiohttp_server(gateway(url_of(sock), fault))
    report = await audit(
        str(server.make_url("")), sock, patience=1 if fault in ("buffers", "keeps going") else 10
    )
    assert {finding.difference.kind for finding in report.findings} == PLANTED[fault], report.text()
    assert (len(report.json()["not_served"]), report.json()["untested"]) == (8, {})


async def test_a_client_that_is_left_waiting(aiohttp_server):
    sock = bind("127.0.0.1", 0)
    server = await aiohttp_server(gateway(url_of(sock), "never ends breaks"))
    report = await audit(str(server.make_url("")), sock, ["chat/stream/close_mid_stream"], timeout=2)
    assert [finding.id for finding in report.findings] == ["no_answer/chat/stream/close_mid_stream"]


async def command(aiohttp_server, fault, *options):
    port = free_port()
    server = await aiohttp_server(gateway(f"http://127.0.0.1:{port}", fault))
    return await asyncio.to_thread(run, "audit", "--via", server.make_url("/v1"), "--port", port, *options)


async def test_the_reports(aiohttp_server, tmp_path):
    only = ("--only", "aborted", "--only", "plain")
    table = await command(aiohttp_server, "relabels abort", *only, "--junit", tmp_path / "audit.xml")
    assert (table.returncode, "4 of 4 cases" in table.stderr) == (1, True)
    for fact in ("sent     finish reason abort", "arrived  finish reason stop", "--only chat/stream/aborted"):
        assert fact in table.stdout
    suite = ElementTree.parse(tmp_path / "audit.xml").getroot()
    assert (suite.get("tests"), suite.get("failures"), len(suite.findall("*/failure"))) == ("4", "2", 2)

    (tmp_path / "known").write_bytes(b"\xef\xbb\xbfabort_hidden/chat/unary  # reported\r\n\r\n")
    some = await command(
        aiohttp_server, "relabels abort", *only, "--json", "--accept-from", tmp_path / "known"
    )
    findings = json.loads(some.stdout)["findings"]
    assert (some.returncode, [one["accepted"] for one in findings]) == (1, [False, True])
    assert ('"abort"' in findings[0]["upstream"]["reply"], '"abort"' in findings[0]["reply"]) == (True, False)
    assert (
        await command(aiohttp_server, "relabels abort", *only, "--accept", "abort_hidden")
    ).returncode == 0


async def test_no_audit_is_an_error(aiohttp_server):
    silent = await command(aiohttp_server, "answers by itself")
    typo = await command(aiohttp_server, None, "--only", "abortd")
    down = run("audit", "--via", f"http://127.0.0.1:{free_port()}", "--port", free_port())
    for result, complaint in [
        (silent, "never called llmsim"),
        (typo, "matches no case"),
        (down, "cannot reach"),
    ]:
        assert (result.returncode, complaint in result.stderr, "Traceback" in result.stderr) == (
            2,
            True,
            False,
        )


def test_a_list_of_findings_that_is_not_utf_8(tmp_path):
    (tmp_path / "known").write_bytes(b"# caf\xe9")
    result = run("audit", "--via", "http://127.0.0.1:1", "--accept-from", tmp_path / "known")
    assert (result.returncode, "UTF-8" in result.stderr, "Traceback" in result.stderr) == (2, True, False)


def test_every_kind_of_finding_is_planted_and_documented():
    assert set().union(*PLANTED.values()) | {"no_answer"} == set(KINDS)
    page = (ROOT / "docs/audit.md").read_text("utf-8")
    assert all(f"| `{kind}` | {meaning}" in page for kind, meaning in KINDS.items())
