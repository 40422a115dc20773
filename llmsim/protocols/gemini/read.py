"""Read a Gemini reply."""

from collections.abc import Iterable

from llmsim import jsonio
from llmsim.jsonio import Json
from llmsim.protocols.encoding.chunks import DONE
from llmsim.protocols.gemini import reasons
from llmsim.protocols.gemini.spelling import enum_word
from llmsim.protocols.reading import ChoiceReading, Reading, as_count, as_map, as_maps, as_text
from llmsim.wire.framing import Event
from llmsim.wire.json_array import CLOSING, OPENING

_MEANINGS = {"STOP": "stop", "MAX_TOKENS": "length", **dict.fromkeys(reasons.FILTERED, "content_filter")}
_READ = frozenset(["text", "thought", "thoughtSignature", "functionCall"])
# Other servers send such lines, and Google's Python SDK raises on each.
_FOREIGN = (b":", b"event:", b"id:", b"retry:", b"data:", DONE)


def read(events: Iterable[Event]) -> Reading:
    """Server-sent events have no last frame but the one with the reason."""
    reading, is_open = Reading(), False
    for event in events:
        data = event.data
        if data in (OPENING, CLOSING):
            is_open = data == OPENING
            continue
        if data.startswith(_FOREIGN):
            reading.note_flaw("a line is not `data: ` and a JSON object")
            data = data[5:] if data.startswith(b"data:") else b"{}"
        for payload in reading.payloads([Event(None, data)]):
            _take_payload(reading, payload)
    for choice in reading.choices.values():
        choice.cover_calls_with("STOP")
    words = [choice.word for choice in reading.choices.values()]
    reading.terminated = bool(words) and None not in words and not is_open
    return reading


def _take_payload(reading: Reading, payload: Json) -> None:
    for place, candidate in enumerate(as_maps(payload.get("candidates"))):
        _take_candidate(reading.choices[as_count(candidate.get("index"), place)], candidate)
    if blocked := as_map(payload.get("promptFeedback")).get("blockReason"):
        choice = reading.choices[0]
        choice.word, choice.reason, choice.withheld = str(blocked), reasons.PROMPT_BLOCKED, True
    _take_usage(reading, as_map(payload.get("usageMetadata")))


def _take_usage(reading: Reading, usage: Json) -> None:
    """A zero is left out, and the candidates' count lacks the thoughts."""
    if any(key.endswith("TokenCount") for key in usage):
        thoughts = as_count(usage.get("thoughtsTokenCount"))
        completion = as_count(usage.get("candidatesTokenCount")) + thoughts
        reading.take_usage(usage.get("promptTokenCount"), completion, thoughts, usage.get("totalTokenCount"))
        reading.take_cache_usage(usage.get("cachedContentTokenCount"))


def _take_candidate(choice: ChoiceReading, candidate: Json) -> None:
    choice.note_keys(
        candidate, "groundingMetadata", "citationMetadata", "urlContextMetadata", "logprobsResult"
    )
    for part in as_maps(as_map(candidate.get("content")).get("parts")):
        choice.note_other_keys(part, _READ)
        (choice.take_reasoning if part.get("thought") else choice.take_text)(part.get("text"))
        choice.is_signed |= bool(part.get("thoughtSignature"))
        if call := as_map(part.get("functionCall")):
            arguments = jsonio.dumps(call.get("args") or {}).decode("utf-8", "replace")
            choice.calls.append([as_text(call.get("name")), arguments])
            if id := as_text(call.get("id")):  # Before Gemini 3, a call has none.
                choice.call_ids.append(id)
    word = candidate.get("finishReason")
    choice.take_reason(enum_word(word, reasons.NUMBERED) if type(word) is int else word, _MEANINGS)
    choice.withheld = choice.word in reasons.WITHOUT_CONTENT and not (choice.text or choice.calls)
