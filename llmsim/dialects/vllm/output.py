"""What vLLM's detokeniser and parsers do to the output, on every protocol."""

from dataclasses import replace
from itertools import accumulate

from llmsim.dialects.parsers import has_parsers, is_cut_before_arguments, is_json, is_padding
from llmsim.generation.outcome import Outcome, Part
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import Encoder, ReplyPlan
from llmsim.protocols.encoding.lane import Lane
from llmsim.tokens.pieces import Pieces
from llmsim.tokens.tokenizer import EOS, Token

_MOST_LAGGED = 1 << 14  # Tokens. A longer text is streamed without the lag, which needs a delta per token.


class VllmOutput(Encoder):
    start_waits = True

    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        self.parsing = not self.raw_text and has_parsers(plan.reply)
        self.held_back: dict[int, str] = {}  # By choice: text that a stop string might yet have claimed.
        if plan.request.body.get("include_reasoning") is False:
            self.reasoning = "hidden"

    def request_id(self) -> str:
        return self.request.headers.get("x-request-id") or self.plan.ids.hex("id", 16)

    def make_call_id(self, label: str) -> str:
        return f"chatcmpl-tool-{self.plan.ids.hex(label, 16)}"

    def is_unparsed(self, part: Part) -> bool:
        """Whether a call stays in the text as markup."""
        if self.request.body.get("tool_choice") == "none":
            return True
        return not self.request.stream and not (part.complete and is_json(str(part.text()) or "{}"))

    def shown(self, part: Part) -> Part | None:
        if part.call is not None and self.is_unparsed(part):
            return self.as_markup(part)
        if is_cut_before_arguments(part) and any(choice.cause == "limit" for choice in self.choices):
            return None
        if self.parsing and is_padding(part):
            return None
        shows_eos = self.parsing or self.request.body.get("skip_special_tokens") is False
        if shows_eos and self.request.ignore_eos:
            given = part.pieces
            head = [Token(EOS.name, EOS.id) if token is EOS else token for token in given.head]
            part = replace(part, pieces=Pieces(head, given.length, given.ring, given.offset, given.widest))
        return super().shown(part)

    def reported_reason(self, choice: Outcome) -> str:
        if choice.lie is not None or choice.reason != "tool_calls":
            return super().reported_reason(choice)
        if choice.cause == "limit":
            return "length"
        return "tool_calls" if any(part.shown_as == "tool" for part in self.parts(choice)) else "stop"

    def deltas(self, lane: Lane, part: Part, finishes: bool) -> list[Delta]:
        """With stop strings the text lags by the longest less one character, whether or not one matches."""
        choice, lag = lane.choice, max(map(len, self.request.stop), default=0) - 1
        plain = part.kind == "text" and part.index == len(choice.parts) - 1 and not self.cumulative
        if lag < 0 or self.request.keeps_stop or not plain or part.end > _MOST_LAGGED:
            return super().deltas(lane, part, finishes)
        if self.style.tokens_per_frame != 1:
            return super().deltas(lane, part, finishes)
        text = str(part.text())
        tokens = (choice.unstopped or part.pieces).take(0, part.end - part.start)
        edges = [min(len(text), max(0, end - lag)) for end in accumulate(map(len, tokens), initial=0)]
        if finishes:
            edges[-1] = len(text)
        self.held_back[choice.index] = text[edges[-1] :]
        return [
            Delta(choice, part, part.start + i, part.start + i + 1, text[edges[i] : edges[i + 1]], [token])
            for i, token in enumerate(tokens)
        ]

    def flush(self, lane: Lane, part: Part) -> None:
        """Write the text that was held back, in a frame of its own."""
        if text := self.held_back.pop(lane.choice.index, ""):
            self.write(lane, Delta(lane.choice, part, lane.tokens, lane.tokens, text))
