"""A case that the gateway keeps from llmsim is no pass, in any of the reports."""

import json
from xml.etree import ElementTree

import pytest

from tests.support.auditing import audit, command, ids

ONLY = ("--only", "chat/*/plain", "--only", "interleaved_choices")
UNTESTED = ["chat/stream/interleaved_choices", "chat/unary/interleaved_choices"]


def too_busy_for_choices(path, body):
    return 503 if "n" in body else None


async def test_it_is_exit_2_in_each_report(aiohttp_server, tmp_path):
    text = await command(aiohttp_server, None, *ONLY, "--junit", tmp_path / "xml", gate=too_busy_for_choices)
    assert (text.returncode, "No findings" in text.stdout) == (2, False)
    for fact in (
        "Not tested (2): the gateway did not pass it on: status 503",
        "only 2 of 4 cases were tested",
    ):
        assert fact in text.stdout
    suite = ElementTree.parse(tmp_path / "xml").getroot()
    assert [suite.get(key) for key in ("tests", "errors", "failures", "skipped")] == ["4", "2", "0", "0"]

    data = await command(aiohttp_server, None, *ONLY, "--json", gate=too_busy_for_choices)
    report = json.loads(data.stdout)
    assert (data.returncode, report["passed"], [*report["untested"]]) == (2, False, UNTESTED)


async def test_once_accepted_it_passes_and_is_still_shown(aiohttp_server):
    only = ("plain", "interleaved_choices")
    report = await audit(aiohttp_server, None, *only, gate=too_busy_for_choices, accept=["untested/chat"])
    data = report.json()
    assert (report.exit_status, data["passed"], report.unused) == (0, True, [])
    assert [*data["untested"]] == data["untested_accepted"] == UNTESTED
    assert "No findings in 2 of 4 cases. The rest were not tested" in report.text()
    suite = ElementTree.fromstring(report.junit())
    assert (suite.get("errors"), suite.get("skipped")) == ("0", "2")


@pytest.mark.parametrize("pattern", ["chat", "interleaved_choices", "*", "untested/chat/unary"])
async def test_only_a_pattern_that_says_untested_and_names_it_accepts_it(aiohttp_server, pattern):
    report = await audit(
        aiohttp_server, None, "interleaved_choices", gate=too_busy_for_choices, accept=[pattern]
    )
    assert report.exit_status == 2


async def test_a_new_finding_is_still_exit_1(aiohttp_server):
    only = ("chat/unary/aborted", "interleaved_choices")
    report = await audit(aiohttp_server, "relabels abort", *only, gate=too_busy_for_choices)
    assert (report.exit_status, ids(report)) == (1, ["abort_hidden/chat/unary/aborted"])
    assert "in 1 of 3 cases" in report.text()
