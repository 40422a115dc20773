"""What an engine's reasoning and tool parsers do to the output, where several engines agree."""

import json
from dataclasses import replace

from pydantic_core import from_json

from llmsim.generation.outcome import Part
from llmsim.scenario.schema import Reply
from llmsim.tokens.pieces import Pieces


def has_parsers(reply: Reply) -> bool:
    """Parsers are launch flags that change a few keys. A reply that needs one is served with both on."""
    return reply.frames.reasoning is not None or any(
        part.reasoning or part.reasoning_tokens or part.tool_calls
        for choice in (reply, *reply.choices)
        for part in (choice, *choice.parts)
    )


def is_json(text: str) -> bool:
    try:
        from_json(text.encode("utf-8", "replace"))
    except ValueError:
        return False
    return True


def arguments_closed(part: Part) -> str:
    """A call's arguments. Cut ones are made into valid JSON, which hides the cut."""
    text = str(part.pieces.text())
    if part.complete or is_json(text):
        return text
    try:
        value = from_json(text.encode("utf-8", "replace"), allow_partial="trailing-strings")
    except ValueError:
        return text
    return json.dumps(value, ensure_ascii=False)


def is_cut_before_arguments(part: Part) -> bool:
    return part.call is not None and not part.complete and not part.pieces.text()


def is_padding(part: Part) -> bool:
    """Whether a part is white space behind a call, which the parser swallows."""
    return (
        part.kind == "text" and part.call_index > 0 and not part.pieces.ring and not str(part.text()).strip()
    )


def with_head(part: Part, head: list[str]) -> Part:
    """The part with these in place of the tokens that come before its filler."""
    given = part.pieces
    return replace(part, pieces=Pieces(head, given.length, given.ring, given.offset, given.widest))
