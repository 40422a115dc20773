"""Mistakes that lie between keys. They are looked for in the raw data, so that all are found at once."""

from collections.abc import Iterator
from typing import Any

from llmsim.scenario.output import Output, OutputPart
from llmsim.tokens.tokenizer import Tokenizer
from llmsim.values import keys_of
from llmsim.wire.routes import EMBEDDINGS, EMBEDDINGS_ROUTE, embeddings_parameters, find_route

KeyPath = tuple[str | int, ...]
Found = Iterator[tuple[KeyPath, str]]

_NEEDS_A_PROMPT = (
    "protocol",
    "asks",
    "contains",
    "regex",
    "system",
    "tool_result",
    "tool_result_contains",
    "turn",
)
_OWN_LENGTHS = ("tokens", "reasoning_tokens", "loop", "parts", "choices")
_PART_KEYS = keys_of(OutputPart)
_WORDS = ("reasoning", "server_tools", "text", "json", "refusal", "tool_calls")


def check_reply(reply: dict[str, Any], tokenizer: Tokenizer, path: KeyPath = ()) -> Found:
    """Check a scenario, a rule, a choice or a part, and all that it holds."""
    yield from _lengths(reply, tokenizer, path)
    if isinstance(reply.get("counts"), dict):
        yield from _counts(reply, (*path, "counts"))
    beside = [key for key in _PART_KEYS if key in reply]
    if reply.get("parts") and beside:
        yield (*path, beside[0]), "`parts` stands instead of this key: move it into a part"
    if "json" in reply:
        for key in ("text", "tokens", "loop"):
            if key in reply:
                yield (*path, key), "`json` is the whole answer: remove this key, or give each its own part"
    elif reply.get("loop") is True and not any(reply.get(key) for key in ("text", "tokens")):
        yield (*path, "loop"), "there is no text to repeat: add `text`"
    if reply.get("max_waiting") is not None and reply.get("max_running") is None:
        yield (*path, "max_waiting"), "nothing ever waits without `max_running`: add it"
    if type(size := reply.get("vocabulary")) is int and size < (tokenizer.vocabulary or 0):
        yield (
            (*path, "vocabulary"),
            f"the tokenizer has {tokenizer.vocabulary} tokens: raise it, or remove it",
        )
    if isinstance(reply.get("when"), dict):
        yield from _when(reply, path)
    for key in ("rules", "choices", "parts"):
        items = reply.get(key)
        for index, item in enumerate(items if isinstance(items, list) else [items]):
            if isinstance(item, dict):
                yield from check_reply(item, tokenizer, (*path, key, index))


def _lengths(reply: dict[str, Any], tokenizer: Tokenizer, path: KeyPath) -> Found:
    for words_key, length_key in (("text", "tokens"), ("reasoning", "reasoning_tokens")):
        words, length = reply.get(words_key), reply.get(length_key)
        least = length.get("min") if isinstance(length, dict) else length
        if not (isinstance(words, str | list) and isinstance(least, int)):
            continue
        if len(tokenizer.split_to_fit(words, least) if isinstance(words, str) else words) > least >= 0:
            count = len(tokenizer.split(words) if isinstance(words, str) else words)
            fix = f"raise it to {count}, or use `cap` to cut the reply short"
            yield (*path, length_key), f"`{words_key}` is {count} tokens long, more than {least}: {fix}"


def _counts(reply: dict[str, Any], path: KeyPath) -> Found:
    total, thought = (reply["counts"].get(key) for key in ("completion_tokens", "reasoning_tokens"))
    if clash := next((key for key in _OWN_LENGTHS if key in reply), None):
        fix = "give each choice its own" if clash == "choices" else "remove one of the two"
        yield path, f"`counts` splits words that are written out beside it, and not `{clash}`: {fix}"
    elif reply.keys().isdisjoint(_WORDS):
        yield path, "there is nothing to count: add `text`"
    elif thought == 0 and reply.get("reasoning"):
        yield (*path, "reasoning_tokens"), "`reasoning` takes at least one token: raise it, or remove it"
    elif type(total) is int and total < (least := _fewest_tokens(reply, thought)):
        yield (*path, "completion_tokens"), f"this output takes at least {least} tokens: raise it"


def _fewest_tokens(reply: dict[str, Any], thought: object) -> int:
    """One for each block of output, unless the reasoning's are given."""
    tokens = {key: 1 for key in _WORDS if reply.get(key) or (key == "json" and key in reply)}
    for key in ("server_tools", "tool_calls"):
        if isinstance(reply.get(key), list):
            tokens[key] = len(reply[key])
    if type(thought) is int:
        tokens["reasoning"] = thought
    return sum(tokens.values())


def _when(rule: dict[str, Any], path: KeyPath) -> Found:
    when = rule["when"]
    nth, every, route = when.get("nth"), when.get("every"), when.get("path")
    if isinstance(nth, int) and isinstance(every, int) and nth > every:
        yield (
            (*path, "when", "nth"),
            f"a group of {every} has no request {nth}: lower `nth`, or raise `every`",
        )
    if when.get("tool_result") is False and when.get("tool_result_contains") is not None:
        yield (*path, "when", "tool_result"), "there is then no result to look in: remove one of the two"
    of_embeddings = when.get("protocol") in (EMBEDDINGS, [EMBEDDINGS]) and (
        route is None or embeddings_parameters(str(route)) is not None
    )
    if of_embeddings and route is None:
        route = EMBEDDINGS_ROUTE
    if not isinstance(route, str) or find_route(route) or not route.startswith("/"):
        return
    if route.startswith("/_llmsim"):
        yield (*path, "when", "path"), "the control routes cannot be scripted: choose another path"
    for key in sorted(rule.keys() & {*keys_of(Output), "choices"}):
        yield (*path, key), f"nothing is generated on {route:.60}: answer with `http`"
    for key in _NEEDS_A_PROMPT:
        if key in when and not (key == "protocol" and of_embeddings):
            yield (*path, "when", key), f"a request to {route:.60} has no prompt to match: use `body`"
