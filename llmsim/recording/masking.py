"""A response without the credentials that it repeats. A mask is as long as what it hides, so chunks stay."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, groupby, pairwise

from llmsim.client.response import Received
from llmsim.pipeline.credentials import is_credential_header
from llmsim.recording.secrets import END, JSON_ESCAPES, Search, runs_of
from llmsim.recording.strings import String, strands_of, strings_in
from llmsim.recording.unpacking import unpacked
from llmsim.wire.aws_messages import CHECKSUM, AwsMessage, payload_start, pieces_of, with_checksum

_BETWEEN_PAYLOADS = b"\n\n"
_WRAPPED = re.compile(rb'\{"bytes": ?"((?:[A-Za-z\d+/]{4})*(?:[A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?)')
# With the model's tokenizer these spell the text again: lists of ids, ids beside logprobs, and single ones.
_TOKEN_IDS = re.compile(
    rb'"(?:\w+_ids|context)":\s*(\[[\[\]\d\s,]*)|\[\s*(?:null|-?\d[\d.e-]*),\s*(\d+),\s*(?:null|")'
    rb'|"(?:token_id|tokenId)":\s*(\d+)'
)


def masked_response(received: Received, search: Search) -> Received:
    """One that is compressed stays so, unless it holds a credential. Search the request first."""
    if search.is_needed and (plain := unpacked(received)) is not None:
        body = _masked_body(plain.body, search)
        if body != plain.body:
            edges = pairwise([0, *accumulate(map(len, plain.chunks))])
            received = replace(plain, chunks=[body[start:stop] for start, stop in edges])
    headers = [
        (name, search.masked(value))
        for name, value in received.headers
        if not is_credential_header(name, value) and search.masked(name) == name
    ]
    return replace(received, headers=headers)


def _masked_body(body: bytes, search: Search) -> bytes:
    pieces = [*pieces_of(body)]
    if not any(isinstance(piece, AwsMessage) or piece.promised for piece in pieces):
        return _masked_anywhere(body, _masked_strings(body, search), search)
    # AWS's messages. Their payloads are masked together, as if they were the frames of a text.
    found = [_payload_of(piece.data, isinstance(piece, AwsMessage)) for piece in pieces]
    payloads = _masked_strings(_BETWEEN_PAYLOADS.join(payload for _, payload, _ in found), search)
    masked, at = [], 0
    for piece, (start, payload, is_wrapped) in zip(pieces, found, strict=True):
        new, at = payloads[at : at + len(payload)], at + len(payload) + len(_BETWEEN_PAYLOADS)
        data = piece.data
        if new != payload:
            new = b64encode(new) if is_wrapped else new
            data = data[:start] + new + data[start + len(new) :]
        data = _masked_anywhere(piece.data, data, search)
        masked.append(with_checksum(data) if isinstance(piece, AwsMessage) and piece.is_sound else data)
    return b"".join(masked)


def _payload_of(message: bytes, is_whole: bool) -> tuple[int, bytes, bool]:
    """Where it starts, its JSON, and whether that was in base64."""
    start = payload_start(message)
    if wrapped := _WRAPPED.match(message, start):
        return wrapped.start(1), b64decode(wrapped[1]), True
    return start, message[start : -CHECKSUM if is_whole else None], False


def _masked_strings(body: bytes, search: Search) -> bytes:
    strings, masked = strings_in(body), bytearray(body)
    hidden: dict[tuple[int, bytes], set[int]] = {}  # By frame and text.
    for strand in strands_of(strings):
        for one, places in _places_in_strand(strand, search):
            one.mask(masked, places)
            hidden.setdefault((one.frame, one.text), set()).update(places)
    for one in strings if hidden else ():
        if (one.frame, one.text) in hidden and one.is_alternative:
            one.mask(masked, hidden[one.frame, one.text])
    for ids in _TOKEN_IDS.finditer(body) if search.has_found else ():
        place = slice(*ids.span(ids.lastindex or 0))
        masked[place] = re.sub(rb"\d+", lambda number: b"0".ljust(len(number[0])), body[place])
    return bytes(masked)


def _places_in_strand(strand: list[String], search: Search) -> Iterator[tuple[String, set[int]]]:
    """The strings that hold some of a credential, and where."""
    texts = [one.text for one in strand]
    places = search.places_in(b"".join(texts))
    apart = search.places_in(END.join(texts)) if len(strand) > 1 else set()
    if not places and not apart:
        return
    starts = [0, *accumulate(map(len, texts))]
    for number, (start, stop) in enumerate(pairwise(starts)):
        places.update(at for at in range(start, stop) if at + number in apart)
    # Some streams send all the text so far in each frame, so that the early ones have a credential's start.
    frames = [[*numbers] for _, numbers in groupby(range(len(strand)), lambda number: strand[number].frame)]
    lines = [(starts[numbers[0]], b"".join(texts[numbers[0] : numbers[-1] + 1])) for numbers in frames]
    for (later_start, later), (start, line) in pairwise(reversed(lines)):
        if later.startswith(line):
            places.update(start + at for at in range(len(line)) if later_start + at in places)
    for one, start in zip(strand, starts, strict=False):
        if own := {at for at in range(len(one.text)) if start + at in places}:
            yield one, own


def _masked_anywhere(body: bytes, masked: bytes, search: Search) -> bytes:
    """Adds to `masked` what is no JSON string: a page of HTML, a key of a map, a number. Quotes stay."""
    if not (places := {at for at in search.places_in(body) if body[at] != ord('"')}):
        return masked
    for escape in JSON_ESCAPES.pattern.finditer(body):
        if not places.isdisjoint(range(*escape.span())):
            places.update(range(*escape.span()))
    result = bytearray(masked)
    for run in runs_of(places):
        result[run] = (b"9" if masked[run].isdigit() else b"*") * len(body[run])
    return bytes(result)
