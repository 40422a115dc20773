"""The journal's frames are those that were sent, each with the bytes of it that were."""

import zlib

from hypothesis import given
from hypothesis import strategies as st

from tests.support.answers import EXITS
from tests.support.client import asking, fetch

FRAME_PLACES = st.sampled_from(
    ["start", "text", "text 2", "token 1", "token 3", "finish", "usage", "frame -1"]
)
BYTE_PLACES = st.integers(-300, 900).filter(bool).map("byte {}".format)
QUIET = [{"split": 0}, {"abort": True}, {"error": "boom"}, {"cut": "clean"}, {"cut": "close", "grace": 0}]
ADDING = [{"insert": {"x": 1}}, {"insert": ": hi\n\n"}, {"stall": "1.5ms", "keepalive": "1ms"}]
EDITS = st.builds(lambda verb, place: {verb: place}, st.sampled_from(["drop", "repeat"]), FRAME_PLACES)


def placed(verbs, sides, places):
    return st.builds(
        lambda verb, side, place: verb | {side: place}, st.sampled_from(verbs), st.sampled_from(sides), places
    )


def faults(at_bytes):
    at_frames = placed(QUIET + ADDING, ["before", "after", "in", "at"], FRAME_PLACES)
    return st.lists(EDITS | at_frames | placed(at_bytes, ["before", "after"], BYTE_PLACES), max_size=4)


CHUNKS = st.sampled_from([{}, *({"chunk": chunk} for chunk in ("all", "line", "37 bytes", "2 frames"))])


def sizes(llmsim):
    return [frame.size for frame in llmsim.journal[-1].frames]


@given(exit_=st.sampled_from(EXITS), faults=faults(QUIET + ADDING), wire=CHUNKS)
def test_sizes_add_up_to_the_bytes(llmsim, exit_, faults, wire):
    llmsim.reply(text="a b € d", faults=faults, wire=wire)
    got, total = fetch(llmsim.url, *asking(*exit_)), sum(sizes(llmsim))
    llmsim.reset()
    assert total == len(got.body)


@given(exit_=st.sampled_from(EXITS), faults=faults(QUIET), wire=CHUNKS)
def test_under_gzip_they_add_up_to_what_can_be_unpacked(llmsim, exit_, faults, wire):
    llmsim.reply(text="a b € d", faults=faults, wire=wire | {"gzip": True})
    got, total = fetch(llmsim.url, *asking(*exit_)), sum(sizes(llmsim))
    llmsim.reset()
    assert total == len(zlib.decompressobj(31).decompress(got.body))


def test_a_split_frame_is_one_frame_of_its_whole_size(ask, llmsim):
    frames = ask().chunks
    ask({"split": "1ms", "in": "token 1"})
    assert sizes(llmsim) == [*map(len, frames)]


def test_a_frame_sent_inside_another_has_its_own_size(ask, llmsim):
    start, first, *rest = map(len, ask().chunks)
    ask({"insert": ": hi\n\n", "in": "token 1"})
    assert sizes(llmsim) == [start, first, len(": hi\n\n"), *rest]


def test_a_cut_unary_body_has_the_size_that_was_sent(ask, llmsim):
    got = ask({"cut": "clean", "after": "token 1"}, stream=False)
    assert sizes(llmsim) == [len(got.body)]


def test_a_split_ending_is_still_read_when_the_body_is_too_long_to_keep(llmsim):
    llmsim.reply(tokens=6000, faults=[{"split": 0, "in": "finish"}, {"split": 0, "in": "usage"}])
    fetch(llmsim.url, *asking())
    (exchange,) = llmsim.journal
    assert (exchange.truncated, exchange.reported.finish_reason, exchange.reported.completion_tokens) == (
        True,
        "stop",
        6000,
    )
