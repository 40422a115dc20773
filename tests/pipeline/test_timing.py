"""Nothing leaves before its time. How late it leaves is for the benchmarks."""

from itertools import pairwise

from tests.support.answers import said
from tests.support.client import asking, fetch


def test_no_token_leaves_before_its_time(ask, llmsim):
    ask(timing={"ttft": "20ms", "itl": "3ms", "prefill": "10ms"})
    exchange = llmsim.journal[-1]
    times = [frame.time - exchange.started for frame in exchange.frames if "text" in frame.kinds]
    assert all(time >= 0.03 + 0.003 * index - 1e-6 for index, time in enumerate(times))
    assert all(first <= second for first, second in pairwise(times))


def test_a_unary_reply_takes_as_long_as_its_stream(ask, llmsim):
    ask(stream=False, timing={"ttft": "10ms", "itl": "3ms"})
    assert llmsim.journal[-1].duration >= 0.037 - 1e-6


def test_parts_with_their_own_gaps_are_stamped_in_the_journal(llmsim):
    llmsim.reply(
        parts=[{"reasoning": ["hm"]}, {"text": ["a"]}, {"reasoning": ["so"]}],
        timing={"gaps": ["30ms", "10ms", "20ms"]},
        frames={"reasoning": "reasoning_content", "finish": "own"},
        usage="none",
        faults=[{"drop": "finish"}],
    )
    got = fetch(llmsim.url, *asking())
    assert (got.data[1]["choices"][0]["delta"], said(got).reason, said(got).tokens) == (
        {"reasoning_content": "hm"},
        None,
        None,
    )
    exchange = llmsim.journal[0]
    assert [frame.kinds for frame in exchange.frames] == [
        ["start"],
        ["reasoning"],
        ["text"],
        ["reasoning"],
        ["done"],
    ]
    assert all(a.time <= b.time for a, b in pairwise(exchange.frames))
    assert exchange.frames[3].time - exchange.started >= 0.059  # Never early. How late is for the benchmark.
