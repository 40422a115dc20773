"""A log of a stream's chunks, as JSON documents one after another, and the stream that it stands for."""

import json
import re
from typing import Any, NamedTuple

from llmsim import jsonio
from llmsim.protocols.encoding.chunks import DONE
from llmsim.protocols.protocol import Protocol
from llmsim.protocols.reading import Reading, as_map, as_text
from llmsim.protocols.registry import PROTOCOLS
from llmsim.recording.importers.saved import Note, as_bytes
from llmsim.recording.importers.streams import event_name
from llmsim.scenario.delivery import Wire
from llmsim.wire.framing import Framing, Sse

_SPACE = re.compile(r"\s*")
_SENT_AS_ARRAYS = ("gemini", "generate")  # Protocols in which a body may be a JSON array.
_SNAKE_CASE = re.compile(rb'(?<!\\)"(finish_reason|usage_metadata|model_version)"')
_ADDED_BY_BEDROCK = "amazon-bedrock-invocationMetrics"  # To the last of the events of Messages.
_REASONS = ("stop", "length", "tool_calls", "content_filter", "abort")


class LoggedJson(NamedTuple):
    value: Any
    line: bytes  # As it was written, if that was on one line.


def documents_in(text: str) -> tuple[list[LoggedJson], str]:
    """Those with which the text begins, and the rest of it."""
    decoder, documents, at = json.JSONDecoder(), [], 0
    while (space := _SPACE.match(text, at)) and text.startswith(("{", "["), at := space.end()):
        try:
            value, stop = decoder.raw_decode(text, at)
        except (ValueError, RecursionError):
            break
        if not jsonio.is_json(source := as_bytes(text[at:stop])):
            break
        documents.append(LoggedJson(value, jsonio.dumps(value) if re.search(rb"[\r\n]", source) else source))
        at = stop
    return documents, text[at:]


def as_lines(text: str, note: Note, *, broke: bool, is_untouched: bool) -> bytes:
    """A body that is known to be JSON lines."""
    documents, rest = documents_in(text)
    if "\n" in rest.strip() and not is_untouched:
        raise _not_json(text, rest)
    if rest and not broke:
        note(f"Line {len(documents) + 1} is not JSON, and replays as it is.")
    lines = b"".join([document.line + b"\n" for document in documents])
    if rest or broke or lines == as_bytes(text.replace("\r\n", "\n")):
        return as_bytes(text)
    note("Each JSON document was given one whole line.")
    return lines


def as_stream(text: str, note: Note, *, broke: bool) -> tuple[str, bytes] | None:
    """The Content-Type and the body. None if the text is one JSON body."""
    documents, rest = documents_in(text)
    has_done = as_bytes(rest.removeprefix("data:").strip()) == DONE
    rest = "" if has_done else rest
    if not documents and broke:
        return None
    if rest and not (documents and _is_cut_short(rest.strip())):
        raise _not_json(text, rest)
    is_array = len(documents) == 1 and isinstance(documents[0].value, list)
    if is_array:
        documents = [LoggedJson(value, jsonio.dumps(value)) for value in documents[0].value]
    elif len(documents) == 1 and not (rest or has_done or broke or _is_chunk(documents[0].value)):
        return None
    protocol = _protocol_of(documents)
    if is_array and not rest and protocol is None:
        return None
    if protocol is None:
        raise ValueError("these JSON documents are not the chunks of a protocol that llmsim serves")
    if is_array and not rest and protocol.name in _SENT_AS_ARRAYS:
        note("The array replays as one JSON body. If it is a log of a stream, save a chunk on each line.")
        return None
    if protocol.name == "gemini" and any(_SNAKE_CASE.search(document.line) for document in documents):
        raise ValueError("these are google-genai's objects, whose keys are not the API's: log its responses")
    _check_one_reply(protocol, documents)
    framing = _framing(protocol)
    body = _framed(framing, documents)
    media_type = framing.content_type.partition(";")[0]
    note(f"The chunks were framed as {media_type}, for the protocol `{protocol.name}`.")
    if rest:
        note("The last chunk is cut short, and replays as an unfinished frame.")
        last = as_bytes(rest.strip())
        frame = framing.wrap(last, "" if not isinstance(framing, Sse) else None)
        body += frame[: frame.index(last) + len(last)] if last in frame else b""
    elif isinstance(framing, Sse) and (has_done or not event_name(documents[0].value)):
        words = [choice.word for choice in _read(protocol, documents).choices.values()]
        if has_done or (all(words) and not broke):
            body += framing.wrap(DONE)
        if not has_done:
            added = "added" if body.endswith(framing.wrap(DONE)) else "not added, as the reply did not finish"
            note(f"{DONE.decode()} was {added}.")
    return framing.content_type, body


def _is_cut_short(line: str) -> bool:
    """Whether it is the start of a chunk, and not one with a mistake in it."""
    try:
        json.loads(line)
    except json.JSONDecodeError as error:
        is_unfinished = error.pos == len(line) or "Unterminated" in error.msg or not line.endswith("}")
        return is_unfinished and line.startswith("{") and "\n" not in line
    except RecursionError:
        pass
    return False


def _not_json(text: str, rest: str) -> ValueError:
    line = text.count("\n", 0, len(text) - len(rest)) + 1
    cause = "it has a value that JSON does not allow, such as NaN, or is not saved as UTF-8"
    try:
        json.JSONDecoder().raw_decode(rest)
    except json.JSONDecodeError as error:
        line, cause = line + error.lineno - 1, error.msg.removesuffix(" at")
    except RecursionError:
        cause = "it is nested too deeply"
    return ValueError(f"this starts as JSON, and is not in line {line}: {cause}")


def _is_chunk(value: Any) -> bool:
    return as_text(as_map(value).get("object")).endswith(".chunk")


def _framing(protocol: Protocol) -> Framing:
    return protocol.framing(Wire.model_construct())


def _framed(framing: Framing, documents: list[LoggedJson]) -> bytes:
    return b"".join(
        [
            framing.wrap(line, event_name(value) if isinstance(framing, Sse) else None)
            for value, line in documents
        ]
    )


def _read(protocol: Protocol, documents: list[LoggedJson]) -> Reading:
    framing = _framing(protocol)
    return protocol.read(framing.split(_framed(framing, documents)))


def _protocol_of(documents: list[LoggedJson]) -> Protocol | None:
    """The one whose reader finds the most in them."""
    if not all(isinstance(document.value, dict) for document in documents):
        return None
    if any(_ADDED_BY_BEDROCK in document.value for document in documents):
        return PROTOCOLS["invoke"]
    readings = {protocol: _read(protocol, documents) for protocol in PROTOCOLS.values()}
    found = [protocol for protocol, reading in readings.items() if reading.choices]
    return max(found, key=lambda protocol: bool(_speaking(readings[protocol])), default=None)


def _speaking(reading: Reading) -> set[int]:
    return {index for index, one in reading.choices.items() if one.text or one.reasoning or one.calls}


def _check_one_reply(protocol: Protocol, documents: list[LoggedJson]) -> None:
    """A log may hold several, one after another or mixed. Some servers give each chunk an id of its own."""
    values = [document.value for document in documents]
    ids = [id for value in values if (id := as_text(value.get("id") or value.get("responseId")))]
    inner = {as_text(as_map(value.get(key)).get("id")) for value in values for key in ("message", "response")}
    several, ended = 1 < len({*ids}) < len(ids) or len(inner - {""}) > 1, set[int]()
    # Gemini's older models give a reason in every chunk.
    for document in documents if protocol.name != "gemini" else ():
        reading = _read(protocol, [document])
        several |= bool(ended & _speaking(reading))
        ended |= {index for index, choice in reading.choices.items() if choice.reason in _REASONS}
    if several:
        raise ValueError("this log holds several replies: save each to a file of its own")
