"""A short reply with no faults or delays skips some stages, and nobody can tell."""

from hypothesis import given
from hypothesis import strategies as st

from llmsim.pipeline.offline import respond
from llmsim.scenario.loading import load_scenario
from llmsim.scenario.schema import DIALECT_NAMES
from llmsim.server.journal.sent import SentBody
from llmsim.server.journal.whole import WholeBody
from llmsim.wire.steps import End, Head, Write
from tests.support.answers import EXITS
from tests.support.client import asking

REPLIES = st.fixed_dictionaries(
    {"dialect": st.sampled_from([None, *DIALECT_NAMES]), "tokens": st.integers(0, 300)},
    optional={
        "reasoning": st.just("Let me see."),
        "tool_calls": st.just({"name": "f", "arguments": {"a": 1}}),
        "count_special": st.booleans(),
        "frames": st.sampled_from(
            [{"tokens_per_frame": 3}, {"reasoning": "hidden"}, {"finish": "last_token"}]
        ),
        "http": st.just({"headers": {"x-a": "1"}}),
    },
)


def as_journaled(body):
    return body.data(), [*body.labelled()], body.ending_frames, body.size, body.frames, body.truncated


@given(REPLIES, st.sampled_from(EXITS), st.integers(1, 300), st.integers(1, 2))
def test_it_is_the_same_as_when_played_step_by_step(reply, exit_, max_tokens, n):
    scenario, request = load_scenario(reply), asking(*exit_, max_tokens=max_tokens, n=n)
    short, long = respond(scenario, *request).playback, respond(scenario, *request).playback
    whole, steps = short.at_once(), list(long)
    if whole is not None:
        (head, *body), sent = whole, SentBody()
        sent.add([step for step in steps if isinstance(step, Write)], 0)
        assert head == next(step for step in steps if isinstance(step, Head))
        assert as_journaled(WholeBody(*body, 0)) == as_journaled(sent)
        assert (short.reached_end, steps[-1]) == (long.reached_end, End())


def test_the_default_reply_leaves_at_once():
    assert all(respond(load_scenario({}), *asking(*exit_)).playback.at_once() for exit_ in EXITS)
