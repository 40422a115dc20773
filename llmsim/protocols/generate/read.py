"""Read a reply of SGLang's native route."""

from collections.abc import Iterable

from llmsim.protocols.reading import Reading, as_count, as_map, as_text
from llmsim.wire.framing import Event


def read(events: Iterable[Event]) -> Reading:
    reading = Reading()
    tokens: dict[int, int] = {}  # Each choice counts its own.
    for event in events:
        # A frame names its choice. In the list of a unary reply, the position does.
        for position, payload in enumerate(reading.payloads([event])):
            if "meta_info" not in payload:
                continue
            index, meta = as_count(payload.get("index"), position), as_map(payload["meta_info"])
            choice = reading.choices[index]
            choice.text = as_text(payload.get("text"))  # Each frame has all the text so far.
            choice.take_reason(as_map(meta.get("finish_reason")).get("type"), {})
            choice.note_keys(meta, "output_token_logprobs", "input_token_logprobs", "hidden_states")
            reading.take_cache_usage(meta.get("cached_tokens"))
            if type(meta.get("completion_tokens")) is int:
                tokens[index] = meta["completion_tokens"]
            reading.take_usage(meta.get("prompt_tokens"), sum(tokens.values()) if tokens else None)
    return reading
