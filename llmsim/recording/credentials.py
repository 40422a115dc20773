"""Keep credentials out of a recording: where they were sent, and wherever they come back."""

import gzip
import re
import zlib
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any
from urllib.parse import parse_qsl

from llmsim.client.response import Received
from llmsim.recording.capture import Asked
from llmsim.wire.http import is_credential

# Shorter ones, such as `none` and `EMPTY`, are placeholders, and masking them would damage the text.
_SHORTEST = 8
_BODY_KEY = re.compile(
    r"(.*[_-])?(api[_-]?key|secret|(access|secret)[_-]key|password|authorization|credentials"
    r"|(access|auth|authorization|session|refresh|bearer)[_-]token)",
    re.IGNORECASE,
)


class Secrets:
    """All the credentials seen so far."""

    def __init__(self) -> None:
        self._values: set[str] = set()

    def learn(self, asked: Asked, body: Any) -> None:
        named = [*asked.headers, *parse_qsl(asked.target.partition("?")[2])]
        values = [value for name, value in named if is_credential(name) or name == "key"]
        for value in [*values, *_in_body(body)]:
            parts = [part.partition("=")[2].strip() for part in value.split(";")]  # Of a cookie.
            self._values |= {one for one in (value.rpartition(" ")[2], *parts) if len(one) >= _SHORTEST}

    def masked(self, text: str) -> str:
        return self._masked(text.encode("utf-8", "surrogatepass")).decode("utf-8", "surrogatepass")

    def without(self, body: dict[str, Any]) -> dict[str, Any]:
        """A request's body without the keys that hold a credential at any depth."""
        pairs = ({key: value} for key, value in body.items())
        clean = [pair for pair in pairs if not _in_body(pair) and not self._occur_in(pair)]
        return {key: value for pair in clean for key, value in pair.items()}

    def cleaned(self, received: Received) -> Received:
        """A mask is as long as what it hides, so lengths and chunks stay."""
        headers = [(name, self.masked(value)) for name, value in received.headers if not is_credential(name)]
        received = replace(received, headers=headers)
        with suppress(OSError, EOFError, zlib.error):
            plain = gzip.decompress(received.body)
            if plain != self._masked(plain):
                kept = [
                    one for one in headers if one[0].lower() not in ("content-encoding", "content-length")
                ]
                received = replace(received, headers=kept, chunks=[plain], times=received.times[-1:])
        body = self._masked(received.body)
        edges = pairwise([0, *accumulate(map(len, received.chunks))])
        return replace(received, chunks=[body[start:stop] for start, stop in edges])

    def _masked(self, data: bytes) -> bytes:
        for value in sorted(self._values, key=len, reverse=True):
            secret = value.encode("utf-8", "replace")
            data = data.replace(secret, b"*" * len(secret))
        return data

    def _occur_in(self, value: Any) -> bool:
        if isinstance(value, dict | list):
            return any(map(self._occur_in, [*value, *value.values()] if isinstance(value, dict) else value))
        return isinstance(value, str) and any(secret in value for secret in self._values)


def _in_body(value: Any) -> list[str]:
    if isinstance(value, list):
        return [secret for item in value for secret in _in_body(item)]
    if not isinstance(value, dict):
        return []
    own = [item for key, item in value.items() if isinstance(item, str) and _BODY_KEY.fullmatch(key)]
    return own + _in_body([*value.values()])
