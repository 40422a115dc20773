"""Which cases an audit has, and that each is sent with a request that shows it."""

import json
from dataclasses import replace

import pytest

from e2e.running import free_port
from llmsim.audit.cases import audited_scenarios, cases_by_route
from llmsim.protocols.registry import PROTOCOLS
from llmsim.scenario.library import EDITION
from tests.support.auditing import routes
from tests.support.processes import run


def direct(*options):
    port = free_port()
    return run("audit", "--via", f"http://127.0.0.1:{port}", "--port", port, *options)


def newest():
    return {case.id: case for cases in routes(with_slow=True).values() for case in cases}


def test_with_nothing_in_between_the_newest_edition_is_clean():
    """It has every case of the earlier ones."""
    result = direct("--edition", EDITION, "--json", "--patience", 10)
    report = json.loads(result.stdout)
    assert [report[key] for key in ("findings", "untested", "not_served", "notes")] == [[], {}, {}, {}]
    skipped = {case.rpartition("/")[2] for case in report["skipped"]}
    assert skipped == {"stale_connection", "http2_stream_reset", "dead_port"}
    assert (result.returncode, report["cases"], report["edition"]) == (0, len(newest()), EDITION)
    assert all(line.endswith(" cases") for line in result.stderr.splitlines())


def test_an_edition_keeps_its_cases():
    counts = [sum(map(len, cases_by_route(number).values())) for number in (1, 2, 3, 4)]
    assert counts == [882, 888, 922, 1738]


def test_without_an_edition_it_is_the_first_and_says_that_there_are_more():
    only = ("--only", "chat/unary/plain")
    assert f"This was edition 1. With --edition {EDITION} there are " in direct(*only).stdout
    assert "--edition" not in direct(*only, "--edition", 1).stdout
    as_json = direct(*only, "--json")
    assert (json.loads(as_json.stdout)["edition"], "This was edition 1" in as_json.stderr) == (1, True)
    later = direct("--only", "chat/unary/refusal")
    assert (later.returncode, "matches no case of this edition" in later.stderr) == (2, True)


@pytest.mark.parametrize("number", [0, EDITION + 1])
def test_an_edition_that_there_is_not(number):
    result = direct("--edition", number)
    assert (result.returncode, "--edition" in result.stderr) == (2, True)


def test_a_later_protocol_joins_only_its_own_edition(monkeypatch):
    monkeypatch.setitem(PROTOCOLS, "generate", replace(PROTOCOLS["generate"], edition=2))
    assert ["generate/unary" in cases_by_route(number) for number in (1, 2)] == [False, True]


def test_every_scenario_has_a_case():
    assert set(audited_scenarios(EDITION)) <= {case.name for case in newest().values()}


def test_a_scenario_that_calls_a_tool_is_offered_it():
    for case in newest().values():
        if case.protocol in ("chat", "messages", "responses"):
            offered = {tool.name for tool in PROTOCOLS[case.protocol].tools(case.request.body)}
            assert {call.name for call in case.scenario.calls} <= offered, case.id


@pytest.mark.parametrize("protocol", ["chat", "completions", "responses"])
def test_a_thinking_budget_is_sent_where_the_scenario_needs_one(protocol):
    case = newest()[f"{protocol}/unary/thinking_budget_leaves_no_room"]
    assert (case.request.body["thinking_token_budget"], case.baseline.direct.choice(0).reason) == (
        62,
        "length",
    )


@pytest.mark.parametrize("protocol", ["chat", "completions", "generate"])
def test_several_choices_are_asked_for_where_the_scenario_needs_them(protocol):
    assert len(newest()[f"{protocol}/stream/interleaved_choices"].baseline.direct.choices) > 1


def test_a_later_scenario_is_left_out_where_no_request_can_show_it():
    absent = {"completions/unary/parallel_calls", "completions/unary/refusal"}
    assert absent.isdisjoint(newest())
    assert "generate/unary/thinking_budget_ignored" not in newest()
