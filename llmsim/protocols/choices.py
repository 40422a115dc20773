"""What chat and completions share in their requests, and in how their `choices` are read."""

from collections.abc import Callable, Iterable

from llmsim.generation.request import ParsedRequest, Prompt
from llmsim.jsonio import Json
from llmsim.protocols import fields
from llmsim.protocols.building import Changes, amended
from llmsim.protocols.fields import engine_field, field
from llmsim.protocols.parsing import Body, Int, SamplingFields, strings
from llmsim.protocols.reading import ChoiceReading, Reading, as_count, as_map, as_maps
from llmsim.wire.framing import Event

_MEANINGS = {"function_call": "tool_calls", "cancelled": "abort"}


class StreamOptions(Body):
    include_usage: bool | None = None
    continuous_usage_stats: bool | None = None


class ChunkFields(SamplingFields):
    max_tokens: Int | None = None
    stop: str | list[str] | None = None
    n: Int | None = None
    echo: bool | None = None
    stream_options: StreamOptions | None = None

    def request(self, protocol: str, body: Json, prompts: list[Prompt]) -> ParsedRequest:
        request = super().request(protocol, body, prompts)
        request.max_tokens = self.max_tokens
        request.stop = strings(self.stop)
        request.n = 1 if self.n is None else self.n
        request.echo = bool(self.echo)
        if self.stream_options is not None and self.stream_options.include_usage:
            request.include_usage = True
            request.continuous_usage = bool(self.stream_options.continuous_usage_stats)
        return request


def amended_with_usage(body: Json, changes: Changes) -> Json:
    """A request that is made a stream asks for usage too."""
    body = amended(body, changes)
    if changes.max_tokens is not None:
        body.pop("max_completion_tokens", None)
    if changes.stream:
        body.setdefault("stream_options", {"include_usage": True})
    return body


def read_choices(events: Iterable[Event], take_entry: Callable[[ChoiceReading, Json], None]) -> Reading:
    """`take_entry` reads what an entry of `choices` says."""
    reading = Reading()
    for payload in reading.payloads(events):
        usage = as_map(payload.get("usage"))
        details = as_map(usage.get("completion_tokens_details"))
        reading.take_usage(
            usage.get("prompt_tokens"),
            usage.get("completion_tokens"),
            details.get("reasoning_tokens"),
            usage.get("total_tokens"),
        )
        cache = as_map(usage.get("prompt_tokens_details"))
        reading.take_cache_usage(cache.get("cached_tokens"), cache.get("cache_write_tokens"))
        reading.extensions |= as_map(payload.get("nvext"))
        reading.hints_at_abort |= reading.extensions.get("detailed_finish_reason") == "cancelled"
        reading.note_flaw(
            "a frame has no list of choices", not (reading.error or isinstance(payload.get("choices"), list))
        )
        for position, entry in enumerate(as_maps(payload.get("choices"))):
            choice = reading.choices[as_count(entry.get("index"), position)]
            take_entry(choice, entry)
            choice.note_keys(entry, "logprobs", "prompt_logprobs", "token_ids")
            choice.note_keys(payload, "prompt_logprobs", "citations", "search_results", "nvext")
            choice.take_reason(entry.get("finish_reason"), _MEANINGS)
    return reading


SHARED_FIELDS = [
    *fields.sampling(),
    *fields.penalties(),
    field("seed", 7),
    field("seed", 0, label="zero"),
    field("stop", fields.STOPS, read=fields.stops),
    field("stop", fields.STOPS[0], read=fields.stops, label="string"),
    field("n", 2),
    field("logit_bias", {"1734": -100}),
    engine_field("top_k", 40),
    engine_field("min_p", 0.125),
    engine_field("repetition_penalty", 1.25),
    engine_field("min_tokens", 3),
    engine_field("stop_token_ids", [1734]),
    engine_field("include_stop_str_in_output", True),
    engine_field("skip_special_tokens", False),
    engine_field("structured_outputs.json", fields.SCHEMA, "schema", fields.schema),
]
