"""Recordings that the released llmsim saved replay as they did then, byte for byte."""

import json
from pathlib import Path

import pytest

from tests.support.client import fetch

FOLDER = Path(__file__).with_name("released")
REPLAYS = json.loads((FOLDER / "replays.json").read_bytes())


def test_each_file_has_its_replays():
    assert REPLAYS.keys() == {path.name for path in FOLDER.glob("*.yaml")} != set()


@pytest.mark.parametrize("name", REPLAYS)
def test_head_chunks_and_ending_are_the_same(llmsim, name):
    llmsim.load(FOLDER / name)
    for then in REPLAYS[name]:
        got = fetch(llmsim.url, **then["request"])
        chunks = got.chunks if b"chunked" in got.head else [got.body]
        now = {"head": got.head.decode("latin-1"), "chunks": [chunk.decode("latin-1") for chunk in chunks]}
        assert now | {"request": then["request"], "ended": got.ended} == then
