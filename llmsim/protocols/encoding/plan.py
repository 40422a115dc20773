"""All that an encoder reads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llmsim.generation.outcome import Outcome
from llmsim.generation.request import ParsedRequest
from llmsim.scenario.schema import Reply, Scenario
from llmsim.seeds import Seed
from llmsim.tokens.tokenizer import Tokenizer
from llmsim.wire.framing import Framing
from llmsim.wire.http import Refusal


@dataclass(slots=True)
class ReplyPlan:
    request: ParsedRequest
    reply: Reply
    scenario: Scenario
    tokenizer: Tokenizer
    model: str
    choices: list[Outcome]
    seed: Seed  # For content, such as the sizes of frames.
    ids: Seed  # For ids. Differs between spaces.
    framing: Framing  # Of a stream.
    error_body: Callable[[Refusal], Any]
    pauses: tuple[str, ...] = ()  # The modes of the pauses that the request sat through.
    abort_is_known: bool = False  # It was scripted, so it can be reported on the last token's frame.
