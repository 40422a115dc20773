"""Ollama makes a prompt fit its context without a word, and shifts the context to make room for a reply."""

from dataclasses import replace

from llmsim import limits
from llmsim.dialects.calls import Call
from llmsim.generation.request import ParsedRequest
from llmsim.jsonio import Json
from llmsim.protocols.ollama.native import count_in
from llmsim.protocols.parsing import converse, flag
from llmsim.protocols.reading import as_map
from llmsim.wire.http import Refusal

_DEFAULT_CONTEXT = 4096
_LEAST_CONTEXT = 4
_KEPT_FIRST = 4
_MOST_SHIFTS = 10  # A reply ends after so many times the context's length.


def context_of(call: Call, body: Json) -> int:
    """`body` is that of a request to one of its own routes. The others cannot choose."""
    if (asked := count_in(as_map(body.get("options")).get("num_ctx"))) is not None:
        return max(_LEAST_CONTEXT, asked)
    return call.scenario.context if "context" in call.scenario.model_fields_set else _DEFAULT_CONTEXT


def served_context(call: Call, body: Json) -> int:
    """The plain dialect borrows some routes, and there a request cannot choose."""
    return context_of(call, body) if call.scenario.dialect else call.scenario.context


def too_long() -> Refusal:
    return Refusal(400, "the input length exceeds the context length", "context")


def fit_to_context(request: ParsedRequest, call: Call, body: Json) -> None:
    """Rules and callbacks still see every message."""
    context, sent = context_of(call, body), request.prompt_tokens
    if sent > context:
        if not flag(body, "truncate", default=True):
            raise too_long()
        _drop_history(request, call, context)
        (prompt,) = request.prompts
        if prompt.tokens > context:
            prompt.tokens, prompt.trimmed, prompt.kept_first = context, True, min(_KEPT_FIRST, context - 1)
        prompt.lost = max(1, sent - prompt.tokens)
    if flag(body, "shift", default=True):
        request.room = min(_MOST_SHIFTS * context, limits.REPLY_TOKENS)
    else:
        request.room = context - request.prompt_tokens + 1


def _drop_history(request: ParsedRequest, call: Call, context: int) -> None:
    """The oldest messages go, each as a whole. System messages and the last one stay."""
    turns, count = request.turns, call.tokenizer.count
    if len(turns) < 2:
        return
    overhead = count("", context)
    sizes = [count(turn.text, context) - overhead for turn in turns]
    excess, first = overhead + sum(sizes) - context, 0
    while excess > 0 and first < len(turns) - 1:
        excess -= 0 if turns[first].role == "system" else sizes[first]
        first += 1
    kept = [turn for turn in turns[:first] if turn.role == "system"] + turns[first:]
    if len(kept) < len(turns):
        request.prompts = converse(replace(request), kept).prompts
        call.measure(request.prompts)
