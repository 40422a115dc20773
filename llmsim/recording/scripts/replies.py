"""A recorded reply as the keys of a script, which is played and read back before it is trusted."""

import json
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from llmsim import jsonio
from llmsim.client.response import Received
from llmsim.generation.counts import shares
from llmsim.jsonio import Json
from llmsim.pipeline.examples import fully_parsed
from llmsim.pipeline.offline import respond
from llmsim.protocols.building import Changes, ExampleRequest
from llmsim.protocols.protocol import Protocol
from llmsim.protocols.reading import ChoiceReading, Reading
from llmsim.protocols.registry import PROTOCOLS, read_reply
from llmsim.scenario.loading import load_scenario
from llmsim.scenario.mistakes import ScenarioError
from llmsim.scenario.writing import to_yaml
from llmsim.tokens.tokenizer import Tokenizer
from llmsim.wire.framing import JsonBody
from llmsim.wire.steps import Write

_REASONS = ("stop", "tool_calls", "length")  # Those that follow from a script and a limit.
_ROOMY = 65536  # The limit of a request that stands in for one that was not saved.
_FIGURES = ("prompt", "completion", "reasoning", "total", "cached", "cache_write")


class NoScript(Exception):
    """Its text is a clause that says why."""


def protocol_of(body: bytes) -> Protocol:
    """For a body that came with no request: the first protocol that makes the most of it."""

    def sense(protocol: Protocol) -> tuple[bool, int, bool]:
        reading = _read(body, protocol)
        words = sum(len(text) for choice in reading.choices.values() for text in _words(choice))
        return bool(reading.choices), words, not any(_obstacles(reading))

    return max(PROTOCOLS.values(), key=sense)


def script_of(received: Received, protocol: Protocol, sent: ExampleRequest | None, timed: bool) -> Json:
    """Raises NoScript. `sent` is None if the request was not saved."""
    reading = _read(received.body, protocol)
    is_stream = not isinstance(protocol.guess_framing(received.body), JsonBody)
    changes = Changes(stream=is_stream, max_tokens=_ROOMY)
    asked = sent or protocol.amend(protocol.build(), changes)
    request = fully_parsed(asked)
    if request is None or request.generates_nothing:
        raise NoScript("llmsim would generate nothing for its request")
    if len(request.prompts) > 1:
        raise NoScript("its request has several prompts")
    if request.previous_id:
        raise NoScript("its request goes on from a stored reply")
    if reading.choices and request.stream != is_stream:
        raise NoScript("it is one body, and its request is for a stream, or the other way round")
    script = _keys(reading, None if sent is None else request.max_tokens)
    # A request that stands in does not ask for the reasoning, which some protocols show only then.
    shown = {"frames": {"reasoning": "reasoning"}} if sent is None else {}
    body, tokens = _played(shown | script, asked)
    if difference := next(_differences(reading, _read(body, protocol)), None):
        raise NoScript(f"a script would give its request {difference}")
    return script | _given({"timing": timed and _timing(received, protocol, tokens)})


def outputs_of(script: Json) -> list[Json]:
    """Each choice's keys."""
    return [*script.get("choices", [script])]


def _read(body: bytes, protocol: Protocol) -> Reading:
    return read_reply(body, protocol, protocol.guess_framing(body))


def _keys(reading: Reading, limit: int | None) -> Json:
    if obstacle := next(_obstacles(reading), None):
        raise NoScript(obstacle)
    choices = [choice for _, choice in sorted(reading.choices.items())]
    if len(choices) > 1 and reading.reasoning_tokens:
        raise NoScript("its usage does not say how much of the reasoning is each choice's")
    lengths = _lengths(choices, reading.completion_tokens, limit)
    outputs = [_output(choice, length, reading) for choice, length in zip(choices, lengths, strict=True)]
    keys = outputs[0] if len(outputs) == 1 else {"choices": outputs}
    cache = {"cached_tokens": reading.cached_tokens, "cache_write_tokens": reading.cache_write_tokens}
    frames = {"reasoning": _reasoning_style(choices[0], reading)}
    return keys | _given({"usage": _given(cache), "frames": _given(frames)})


def _obstacles(reading: Reading) -> Iterator[str]:
    yield from (f"it breaks its protocol: {flaw}" for flaw in reading.flaws)
    if reading.error is not None:
        yield f"it holds {reading.error.rstrip('.')}"
    if not reading.choices:
        yield "its body is no reply of a model's"
    if reading.hints_at_abort:
        yield "the engine aborted it"
    for choice in reading.choices.values():
        yield from (f"it has {extra}" for extra in choice.extras)
        if choice.word is None:
            yield "it has no finish reason"
        elif choice.reason not in _REASONS:
            yield f"it ended with the reason {choice.word!r:.60}"
        elif choice.reason != "length" and not any(_words(choice)):
            yield "it has no answer"
    if not reading.terminated:
        yield "its stream lacks the last frame"


def _words(choice: ChoiceReading) -> list[str]:
    return [choice.reasoning, choice.text, choice.refusal, *(text or "{}" for _, text in choice.calls)]


def _lengths(choices: list[ChoiceReading], total: int | None, limit: int | None) -> list[int | None]:
    """Each choice's tokens. None where no figure was reported, and llmsim's own count will do."""
    if total is None:
        return [_likely_length(choice, limit) for choice in choices]
    if len(choices) == 1:
        return [total]
    spent = [limit if choice.reason == "length" else None for choice in choices]
    others = [_own_count(choice) for choice, length in zip(choices, spent, strict=True) if not length]
    rest = iter(shares(total - sum(filter(None, spent)), others))
    return [length or next(rest) for length in spent]


def _likely_length(choice: ChoiceReading, limit: int | None) -> int | None:
    count = _own_count(choice)
    if choice.reason == "length":  # With fewer characters than the limit, something else ended it.
        return limit if limit and limit <= sum(map(len, _words(choice))) else count
    return limit - 1 if limit and count >= limit else None  # It did fit.


def _own_count(choice: ChoiceReading) -> int:
    return sum(len(Tokenizer().split(words)) for words in _words(choice))


def _output(choice: ChoiceReading, length: int | None, reading: Reading) -> Json:
    ids = choice.call_ids if len(choice.call_ids) == len(choice.calls) else [""] * len(choice.calls)
    calls = [
        _given({"name": name, "arguments": _arguments(text), "id": id})
        for (name, text), id in zip(choice.calls, ids, strict=True)
    ]
    words = {"reasoning": choice.reasoning, "text": choice.text, "refusal": choice.refusal}
    counts = {
        "prompt_tokens": reading.prompt_tokens,
        "completion_tokens": length,
        "reasoning_tokens": reading.reasoning_tokens,
        "unfinished": choice.reason == "length",
    }
    keys = _given(words | {"tool_calls": calls}) or {"text": ""}
    return keys | _given({"counts": _given(counts)}) | ({"cap": length} if counts["unfinished"] else {})


def _arguments(text: str) -> Any:
    """A map, if llmsim would spell that the same."""
    value = jsonio.parsed_or_text(text)
    return value if isinstance(value, dict) and json.dumps(value, ensure_ascii=False) == text else text


def _reasoning_style(choice: ChoiceReading, reading: Reading) -> str | None:
    if reading.reasoning_tokens and not choice.reasoning:
        return "signature" if choice.is_signed else "hidden"
    return choice.reasoning_as


def _given(keys: Json) -> Json:
    return {key: value for key, value in keys.items() if value}


def _played(script: Json, sent: ExampleRequest) -> tuple[bytes, int]:
    """What the script, read from a file, answers to the request, and the tokens of its longest choice."""
    try:
        response = respond(load_scenario(to_yaml(script).encode()), *sent)
    except ScenarioError as error:
        raise NoScript(f"a script cannot hold it ({error.lines[0].partition(': ')[2]:.200})") from None
    if response.refusal is not None:
        raise NoScript(f"llmsim would refuse its request with the status {response.refusal.status}")
    body = b"".join([step.data for step in response.playback if isinstance(step, Write)])
    return body, max([choice.tokens for choice in response.playback.choices], default=0)


def _differences(recorded: Reading, played: Reading) -> Iterator[str]:
    if recorded.choices.keys() != played.choices.keys():
        yield "other choices"
    for index, was in recorded.choices.items():
        now = played.choice(index)
        if was.word != now.word:
            yield f"the reason {now.word!r} in place of {was.word!r}"
        if (was.text, was.refusal) != (now.text, now.refusal):
            yield "another text"
        if (was.reasoning, was.reasoning_as) != (now.reasoning, now.reasoning_as):
            yield "other reasoning"
        if was.is_signed and not now.is_signed:
            yield "no signature"
        if _calls(was) != _calls(now):
            yield "other tool calls"
    for name in _FIGURES:
        given, again = (getattr(reading, f"{name}_tokens") for reading in (recorded, played))
        if given and again is not None and given != again:
            yield f"{again} {name.replace('_', ' ')} tokens in place of {given}"


def _calls(choice: ChoiceReading) -> list[tuple[str, str]]:
    """A stream may send nothing for a whole call that has no arguments."""
    return [(name, text if choice.reason == "length" else text or "{}") for name, text in choice.calls]


def _timing(received: Received, protocol: Protocol, tokens: int) -> Json:
    """The first token comes when it did, and the rest evenly until the last chunk's time."""

    def has_words(chunks: int) -> bool:
        reading = _read(b"".join(received.chunks[: chunks + 1]), protocol)
        return any(any(_words(choice)) for choice in reading.choices.values())

    times = received.times or [received.head_time]
    first = times[bisect_left(range(len(times) - 1), True, key=has_words)]
    return _given({"ttft": round(first, 4), "itl": round((times[-1] - first) / max(1, tokens - 1), 5)})
