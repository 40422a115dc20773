"""Ingredients that make something in the scenario large."""

from collections.abc import Callable
from typing import Any

from bench.costly.ingredient import Ingredient, Shelf
from bench.costly.inputs import Draft, fill, word, words
from llmsim import limits
from llmsim.jsonio import Json

SCENARIOS = Shelf()


def _rules(when: Callable[[int], Json]) -> Ingredient:
    """None of them matches, so that each is tried."""

    def apply(draft: Draft, room: int) -> None:
        draft.add("rules", fill(room, lambda n: {"when": when(n), "text": "a"}))

    return Ingredient("rules", apply)


def _listed(key: str, make: Callable[[int], Any], protocols: str = "") -> Ingredient:
    """An output whose items have a token or more each."""

    def apply(draft: Draft, room: int) -> None:
        items = fill(room, make)
        draft.output, draft.length = {key: items}, len(items)

    return Ingredient("output", apply, protocols)


def _setting(group: str, **keys: Any) -> Ingredient:
    return Ingredient(group, lambda draft, room: draft.script(**keys))


SCENARIOS.update(
    contains_rules=_rules(lambda n: {"contains": f"no {n}"}),
    regex_rules=_rules(lambda n: {"regex": rf"\w+ no{n}\b"}),
    nth_rules=_rules(lambda n: {"nth": n + 10}),
    body_rules=_rules(lambda n: {"body": {f"/no/{n}": n}}),
    masked_rules=_rules(lambda n: {"asks": f"********a********{n}!", "masked": True}),
    listed_tokens=_listed("text", lambda n: f" {word(n)}"),
    listed_bytes=_listed("text", lambda n: "a"),
    many_parts=_listed("parts", lambda n: {("text", "reasoning")[n % 2]: "a"}),
    many_calls=_listed("tool_calls", lambda n: {"name": "f", "arguments": {"a": n}}),
    many_server_tools=_listed(
        "server_tools", lambda n: {"name": "web_search", "result": []}, "messages responses"
    ),
    long_json=_listed("json", lambda n: [{"a": n}]),
    cumulative=_setting("frames", frames={"cumulative": True}),
    one_frame=_setting("frames", frames={"tokens_per_frame": "part"}),
    wide_frames=_setting("frames", frames={"tokens_per_frame": {"min": 1, "max": 1_000_000}}),
    usage_in_every_frame=_setting("frames", frames={"usage": "every"}),
    whole_calls=_setting("frames", frames={"calls": "whole", "reasoning": "hidden"}),
    byte_chunks=_setting("wire", wire={"chunk": "1 byte"}),
    line_chunks=_setting("wire", wire={"chunk": "line"}),
    huge_chunks=_setting("wire", wire={"chunk": "999999999 bytes"}),
    one_chunk=_setting("wire", wire={"chunk": "all"}),
    gzip=_setting("wire", wire={"gzip": True}),
    missing_bytes=_setting("wire", wire={"missing": 1}),
    tiny_delays=_setting("timing", timing={"itl": 1e-7, "jitter": 0.5}),
    prefix_cache=_setting("server", prefix_cache={"block": 1, "blocks": limits.CACHE_BLOCKS}),
    resume=_setting("server", resume=True),
    small_vocabulary=_setting("server", vocabulary=128, count_special=True),
)


@SCENARIOS.add("output")
def million_tokens(draft: Draft, room: int) -> None:
    draft.length = 1_000_000


@SCENARIOS.add("output")
def most_tokens(draft: Draft, room: int) -> None:
    draft.length = limits.REPLY_TOKENS


@SCENARIOS.add("output")
def long_reasoning(draft: Draft, room: int) -> None:
    draft.length = 1_000_000
    draft.output = {"reasoning_tokens": draft.tokens - 1, "text": "a"}


@SCENARIOS.add("output")
def long_text(draft: Draft, room: int) -> None:
    draft.output, draft.length = {"text": words(room)}, room // 8


@SCENARIOS.add("output")
def long_cjk_text(draft: Draft, room: int) -> None:
    draft.output, draft.length = {"text": "世界" * (room // 6)}, room // 3


@SCENARIOS.add("output")
def counted_text(draft: Draft, room: int) -> None:
    draft.length = room // 3
    draft.output = {"text": words(room), "counts": {"completion_tokens": draft.tokens}}


@SCENARIOS.add("output")
def long_arguments(draft: Draft, room: int) -> None:
    draft.output = {"tool_calls": {"name": "f", "arguments": {"a": words(room)}}}
    draft.length = room // 8


@SCENARIOS.add("output")
def huge_token(draft: Draft, room: int) -> None:
    draft.output, draft.length = {"text": ["a" * room]}, 1


@SCENARIOS.add("output")
def loop(draft: Draft, room: int) -> None:
    draft.output, draft.length = {"text": "round and round ", "loop": True}, 1_000_000


@SCENARIOS.add("output")
def huge_token_loop(draft: Draft, room: int) -> None:
    draft.output, draft.length = {"text": ["a" * room], "loop": True}, 1_000_000


@SCENARIOS.add("output")
def empty_token_loop(draft: Draft, room: int) -> None:
    draft.output, draft.length = {"text": [""] * 1000 + ["a"], "loop": True}, 1_000_000


@SCENARIOS.add("output", "chat completions", "plain vllm sglang dynamo openai azure")
def scripted_choices(draft: Draft, room: int) -> None:
    if draft.outputs == 1:
        draft.ask("n", limits.CHOICES)
        draft.outputs = limits.CHOICES
    size = room // limits.CHOICES - 20
    draft.output, draft.length = {"choices": [{"text": words(size)}] * limits.CHOICES}, size // 8


@SCENARIOS.add("output")
def raw_chunks(draft: Draft, room: int) -> None:
    draft.output = {"http": {"body": fill(room, lambda n: "a")}}


@SCENARIOS.add("output")
def raw_events(draft: Draft, room: int) -> None:
    event = 'data: {"choices":[{"index":%d,"delta":{"content":"a"}}]}\n\n'
    draft.output = {"http": {"body": fill(room, lambda n: event % n)}}


@SCENARIOS.add("output")
def unmatched(draft: Draft, room: int) -> None:
    draft.add("rules", fill(room, lambda n: {"when": {"asks": f"Hello {n}", "model": word(n)}, "text": "a"}))
    draft.output, draft.status = {}, 404


@SCENARIOS.add("rules")
def long_regex(draft: Draft, room: int) -> None:
    pattern = "|".join([f"{word(n)}.*no" for n in range(room // 500)])
    draft.add("rules", [{"when": {"regex": pattern}, "text": "a"}])


@SCENARIOS.add("yaml")
def yaml_rules(draft: Draft, room: int) -> None:
    draft.as_yaml = True
    draft.add("rules", fill(room * 9 // 10, lambda n: {"when": {"model": word(n)}, "text": "a"}))


@SCENARIOS.add("yaml")
def yaml_aliases(draft: Draft, room: int) -> None:
    """A list that is used again is written as an alias. These expand to ten times the room."""
    draft.as_yaml, tokens = True, ["abcdefgh"] * 1000
    draft.add("rules", [{"when": {"model": word(n)}, "text": tokens} for n in range(room // 1000)])


@SCENARIOS.add("server")
def many_metrics(draft: Draft, room: int) -> None:
    draft.script(metrics=dict(fill(room, lambda n: (f"series_{n}", n))))


@SCENARIOS.add("server")
def many_metric_labels(draft: Draft, room: int) -> None:
    draft.script(metrics=dict(fill(room, lambda n: (f'series{{label="{n}"}}', n))))


@SCENARIOS.add("server")
def many_models(draft: Draft, room: int) -> None:
    draft.script(models=[*fill(room, word), "sim-model"])


@SCENARIOS.add("wire")
def many_headers(draft: Draft, room: int) -> None:
    draft.script(http={"headers": dict(fill(room, lambda n: (f"x-{n}", "a")))})


@SCENARIOS.add("timing")
def many_gaps(draft: Draft, room: int) -> None:
    draft.script(timing={"gaps": fill(room, lambda n: "0.001ms")})
