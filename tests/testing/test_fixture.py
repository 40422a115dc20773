"""The fixture and its marker, through real pytest runs."""

import pytest

from llmsim.testing import plugin
from tests.support.processes import serving

ISOLATION = """
import os, pytest
from tests.support.client import asking, fetch

@pytest.mark.parametrize("number", range(6))
def test_it(llmsim, number):
    assert (llmsim.journal, os.environ["OPENAI_BASE_URL"]) == ([], llmsim.base_url)
    llmsim.reply(text=f"answer {number}")
    fetch(llmsim.url, *asking())
    assert [(one.ordinal, one.truth.text) for one in llmsim.journal] == [(1, f"answer {number}")]
    llmsim.pause()

@pytest.mark.llmsim("mine")
async def test_async(llmsim):
    fetch(llmsim.url, *asking())
    assert (await llmsim.aio.wait_ended())[0].truth.text == "café"

@pytest.mark.llmsim("mine")
@pytest.mark.parametrize("number", range(2))
def test_the_marker_is_enough(number):
    assert "caf" in fetch(os.environ["ANTHROPIC_BASE_URL"], *asking()).body.decode()

def test_nothing_is_left():
    assert "OPENAI_BASE_URL" not in os.environ
"""


@pytest.mark.parametrize("options", [(), ("-n", "2")], ids=["alone", "xdist"])
def test_each_test_starts_afresh(run, options):
    run(ISOLATION, *options).assert_outcomes(passed=10)


def test_the_same_tests_run_against_a_sidecar(run):
    with serving("--control-token", "secret", "--quiet") as server:
        run(ISOLATION, "-n", "2", "--llmsim-url", server.url, "--llmsim-token", "secret").assert_outcomes(
            passed=10
        )
        refused = run(ISOLATION, "--llmsim-url", server.url)
    refused.assert_outcomes(passed=1, errors=9)
    assert "token" in refused.stdout.str()


def test_a_test_that_does_not_use_it_pays_nothing(run):
    test = (
        "import sys\ndef test_it(): assert {'aiohttp', 'pydantic', 'llmsim'} & {*sys.modules} == {'llmsim'}"
    )
    run(test, "-p", "no:aiohttp").assert_outcomes(passed=1)


def test_failures_and_false_greens_explain_themselves(run):
    result = run(
        """
        import pytest
        from tests.support.client import asking, fetch

        @pytest.mark.llmsim("reasoning_budget_lie")
        def test_fails(llmsim):
            fetch(llmsim.url, *asking(max_tokens=64))
            llmsim.wait_held("mid", timeout=0)

        def test_unmatched(llmsim):
            llmsim.reply(when={"contains": "Helo"}, text="x")
            fetch(llmsim.url, *asking())

        @pytest.mark.llmsim(strict=False)
        def test_meant(llmsim):
            llmsim.reply(times=2)

        @pytest.mark.llmsim("short_stpo")
        def test_typo(): pass
        """
    )
    result.assert_outcomes(passed=2, failed=1, errors=2)
    for fact in [
        "Requests that arrived: 1",
        "#1 POST /v1/chat/completions -> 200",
        "truth    length, 64 tokens (64 of reasoning)",
        "reported finish_reason 'stop'",
        "ended    clean",
        "this would be a false green",
        "did you mean `short_stop`",
    ]:
        assert fact in result.stdout.str()


def test_warnings_are_shown_and_fail_no_suite_that_makes_errors_of_them(run):
    result = run("def test_it(llmsim): llmsim.reply(timing={'jitter': 0.5})", "-W", "error")
    result.assert_outcomes(passed=1, warnings=1)
    result.stdout.fnmatch_lines(["*llmsim: added?0?: `timing.jitter` does nothing*"])


def test_no_request_arrived_is_said_only_where_it_is_true_and_helps(run):
    result = run(
        """
        from tests.support.client import fetch

        def test_typo(llmsim): llmsim.reply(txt="a")

        def test_embeds(llmsim):
            assert fetch(llmsim.url, "/v1/embeddings", {"input": "a"}).status == 429
        """
    )
    result.assert_outcomes(failed=2)
    assert ("No request arrived" in result.stdout.str(), "/v1/embeddings arrived" in result.stdout.str()) == (
        False,
        True,
    )


def test_a_retry_of_the_last_tests_request_does_not_reach_this_one(run):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        import openai, pytest
        from tests.support.client import asking, fetch

        pool, left = ThreadPoolExecutor(), []

        @pytest.mark.parametrize("place", [{"before": "headers"}, {"after": "byte 5"}])
        @pytest.mark.parametrize("turn", ["leaves one", "follows"], ids=str)
        def test_it(llmsim, turn, place):
            if turn == "leaves one":
                llmsim.reply(faults={"hold": "mid", **place})
                create = openai.OpenAI().chat.completions.create
                left.append(pool.submit(create, model="m", messages=[{"role": "user", "content": "Hi"}]))
                llmsim.wait_held("mid", timeout=30)
            else:
                llmsim.reply(times=1, text="mine")
                assert "has ended" in str(left.pop().exception(30))
                assert fetch(llmsim.url, *asking()).status == 200
        """
    run(source).assert_outcomes(passed=4)


def test_it_starts_under_an_old_pluggy():
    """Before 1.2, pluggy refuses the `wrapper` option, and that would stop every pytest run."""
    hooks = [
        getattr(one, "pytest_impl", {}) for one in (*vars(plugin).values(), *vars(plugin.PytestRun).values())
    ]
    assert {(hook["hookwrapper"], hook["wrapper"]) for hook in hooks if isinstance(hook, dict) and hook} == {
        (True, False)
    }
