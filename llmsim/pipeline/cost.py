"""Which work may take more than a few milliseconds, so that the server does it beside its loop.

To take quick work for costly wastes a tenth of a millisecond. The other mistake delays every client. So these
name what is surely quick, and `python3 tasks.py bench costly` looks for what they miss.
"""

from llmsim.faults.triggers import Trigger
from llmsim.generation.request import ParsedRequest
from llmsim.protocols.encoding.encoder import Encoder
from llmsim.scenario.delivery import Wire
from llmsim.scenario.patterns import is_quick_to_search, size_to_search
from llmsim.scenario.portions import is_small
from llmsim.scenario.schema import Reply

QUICK_BODY_BYTES = 32 << 10
_RULES_TIMES_BYTES = 2_000_000
_BYTES_FOR_A_RULE = 4096  # Trying a rule costs as much as searching so many.
_CHOICES, _STOPS, _FAULTS = 8, 8, 16
_STOP_CHARACTERS = 32
_EDITS = 4  # Each may double a frame.
_TOKENS = 4096
_CHARACTERS = 64 << 10
_TOKENS_FOR_A_LOGPROB = 4


def is_costly_to_read(body: bytes) -> bool:
    return len(body) > QUICK_BODY_BYTES or b'"stop_regex"' in body  # A short pattern can be slow to compile.


def is_costly_to_match(rules: int, prompts: int, body_bytes: int) -> bool:
    return rules * (body_bytes + prompts * _BYTES_FOR_A_RULE) > _RULES_TIMES_BYTES


def is_costly_to_search(weight: int, request: ParsedRequest) -> bool:
    """For patterns of that weight together. Rules see the last message, or each prompt of a batch."""
    texts = [request.asked] if len(request.prompts) == 1 else [prompt.text for prompt in request.prompts]
    return not is_quick_to_search(weight, sum(map(size_to_search, texts)))


def is_large(reply: Reply) -> bool:
    """Whether much is written in it. A scenario's rules are not counted."""
    written = [getattr(reply, key) for key in reply.model_fields_set if key != "rules"]
    return len(reply.faults) > _FAULTS or not is_small(*written)


def is_costly_to_measure(triggers: list[Trigger], wire: Wire) -> bool:
    """Whether finding the body's length may take long even for a short reply."""
    edits = sum([trigger.fault.changes_frames for trigger in triggers])
    return bool(wire.model_fields_set) or edits > _EDITS or any(trigger.at_byte for trigger in triggers)


def asks_much(request: ParsedRequest) -> bool:
    """Whether sampling may be costly even with a small rule."""
    if request.batch or request.n * len(request.prompts) > _CHOICES:
        return True
    return bool(
        request.schema is not None
        or request.tool_choice == "required"
        or (request.stop and _has_long_stops(request))
        or request.stop_ids
        or request.stop_patterns
    )


def _has_long_stops(request: ParsedRequest) -> bool:
    return len(request.stop) > _STOPS or max(map(len, request.stop)) > _STOP_CHARACTERS


def is_long(encoder: Encoder) -> bool:
    """Whether the frames may be costly even with a small rule. Some list every token, or the prompt's."""
    request, tokens, characters = encoder.request, 0, 0
    for choice in encoder.choices:
        tokens += choice.tokens + request.prompt_of(choice.index).tokens
        for part in choice.parts:
            characters += part.pieces.length * part.pieces.widest
    if request.stop and _has_long_stops(request):  # Some dialects hold back what may be the start of one.
        return True
    if request.logprobs is not None or request.prompt_logprobs is not None:
        if encoder.cumulative and request.stream:
            return True
        tokens *= _TOKENS_FOR_A_LOGPROB * (1 + max(request.logprobs or 0, request.prompt_logprobs or 0))
    return tokens > _TOKENS or characters > _CHARACTERS or len(encoder.choices) > _CHOICES
