"""What vLLM's detokeniser and parsers do to the output, on every protocol."""

from collections.abc import Collection
from itertools import accumulate

from llmsim import limits
from llmsim.dialects.parsers import has_parsers, is_cut_before_arguments, is_json, is_padding, with_head
from llmsim.generation.outcome import Kind, Outcome, Part
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.detokenizer import Detokenizer
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.protocols.parsing import flag
from llmsim.tokens.tokenizer import EOS, Token

_MOST_LAGGED = 1 << 14  # Tokens. A longer text is streamed without the lag, which needs a delta per token.


class VllmDetokenizer(Detokenizer):
    def __init__(self, plan: ReplyPlan, *, reasoning: str, raw_text: bool, lacks: Collection[Kind]) -> None:
        self.withholds_reasoning = not flag(plan.request.body, "include_reasoning", default=True)
        super().__init__(
            plan,
            reasoning="hidden" if self.withholds_reasoning else reasoning,
            raw_text=raw_text,
            lacks=lacks,
        )
        self.parsing = not raw_text and has_parsers(plan.reply)
        self._held_back: dict[int, str] = {}  # By choice: text that a stop string might yet have claimed.

    def _is_unparsed(self, part: Part) -> bool:
        """Whether a call stays in the text as markup."""
        if self.request.tool_choice == "none":
            return True
        return not self.request.stream and not (part.complete and is_json(str(part.text()) or "{}"))

    def shown(self, part: Part) -> Part | None:
        if self.request.max_tokens == 0:  # To echo alone, it generates a token and counts it.
            return None
        if part.call is not None and self._is_unparsed(part):
            return self.as_markup(part)
        if is_cut_before_arguments(part) and any(choice.cause == "limit" for choice in self.plan.choices):
            return None
        if self.parsing and is_padding(part):
            return None
        shows_eos = self.parsing or not flag(self.request.body, "skip_special_tokens", default=True)
        if shows_eos and self.request.ignore_eos:
            eos = self.plan.tokenizer.eos
            head = [Token(eos.name, eos.id) if token is EOS else token for token in part.pieces.head]
            part = with_head(part, head)
        return super().shown(part)

    def reason(self, choice: Outcome) -> str:
        if choice.lie is not None or choice.reason != "tool_calls":
            return super().reason(choice)
        if choice.cause == "limit":
            return "length"
        return "tool_calls" if self.shows_call(choice) else "stop"

    def own_deltas(self, choice: Outcome, part: Part, finishes: bool) -> list[Delta] | None:
        """With stop strings the text lags by the longest less one character, whether or not one matches."""
        lag, style = max(map(len, self.request.stop), default=0) - 1, self.plan.reply.frames
        if lag < 0 or self.request.keeps_stop or style.cumulative or style.tokens_per_frame != 1:
            return None
        if part.kind != "text" or part.index != len(choice.parts) - 1 or part.end > _MOST_LAGGED:
            return None
        if len(part.text()) * len(self.plan.choices) > limits.WHOLE_TEXT:
            return None
        text = str(part.text())
        tokens = (choice.unstopped or part.pieces).take(0, part.end - part.start)
        edges = [min(len(text), max(0, end - lag)) for end in accumulate(map(len, tokens), initial=0)]
        if finishes:
            edges[-1] = len(text)
        self._held_back[choice.index] = text[edges[-1] :]
        return [
            Delta(choice, part, part.start + i, part.start + i + 1, text[edges[i] : edges[i + 1]], [token])
            for i, token in enumerate(tokens)
        ]

    def release(self, choice: Outcome) -> str:
        return self._held_back.pop(choice.index, "")
