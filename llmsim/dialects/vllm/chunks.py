"""vLLM's chat and completions. The shapes are the plain ones: only the quirks are here."""

import json

from llmsim.dialects.parsers import is_json
from llmsim.dialects.vllm.output import VllmOutput
from llmsim.generation.outcome import Outcome, Part
from llmsim.generation.sampler import SamplerProfile
from llmsim.jsonio import Json
from llmsim.protocols.chat import Chat
from llmsim.protocols.completions import Completions
from llmsim.protocols.encoding.chunks import DONE, OpenAiStyle
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import Counts
from llmsim.protocols.encoding.lane import Lane
from llmsim.wire.http import Refusal

_STOPS_IN = ("text", "reasoning")


class _VllmChunks(VllmOutput, OpenAiStyle):
    on_last_token = ("limit", "stop_string", "stop_id")

    def finishes_on_last_token(self, choice: Outcome) -> bool:
        """A closing marker is a token without text, so it gets a frame of its own."""
        ends_on_marker = choice.cause == "limit" and choice.parts[-1].trail and not self.raw_text
        return super().finishes_on_last_token(choice) and not ends_on_marker

    def finish(self, lane: Lane, delta: Delta) -> None:
        delta.text = self.held_back.pop(lane.choice.index, "")
        super().finish(lane, delta)


class VllmChat(_VllmChunks, Chat):
    sampling = SamplerProfile(stops_in=_STOPS_IN)

    def make_id(self) -> str:
        return f"chatcmpl-{self.request_id()}"

    @property
    def _names_a_tool(self) -> bool:
        return isinstance(self.request.body.get("tool_choice"), dict)

    def close(self, lane: Lane, part: Part) -> None:
        """Without valid JSON the parser cannot tell where the arguments end, and sends one more brace."""
        if (
            part.shown_as == "tool"
            and part.complete
            and not lane.finished
            and not is_json(str(part.text()) or "{}")
        ):
            self.write(lane, Delta(lane.choice, part, lane.tokens, lane.tokens, "}"))

    def reported_reason(self, choice: Outcome) -> str:
        word = super().reported_reason(choice)
        return "stop" if word == "tool_calls" and self._names_a_tool and not choice.lie else word

    def counts_reasoning(self, counts: Counts) -> bool:
        return self.parsing

    def delta(self, delta: Delta) -> Json:
        if delta.final and delta.text == "" and (self.parsing or not delta.choice.tokens):
            return {}
        withheld = self.parsing and self.request.body.get("include_reasoning") is False
        return super().delta(delta) | ({"reasoning": None} if withheld else {})

    def message(self, choice: Outcome) -> Json:
        message = super().message(choice)
        forced = self._names_a_tool or self.request.body.get("tool_choice") == "required"
        if "tool_calls" in message and not str(message["content"] or "").strip():
            message["content"] = "" if forced else None
        return message


class VllmCompletions(_VllmChunks, Completions):
    sampling = SamplerProfile(default_max_tokens=16, stops_in=_STOPS_IN, budget=lambda asked: max(1, asked))

    def make_id(self) -> str:
        return f"cmpl-{self.request_id()}"

    def counts_reasoning(self, counts: Counts) -> bool:
        return False

    def shown(self, part: Part) -> Part | None:
        """To echo alone, it generates a token and counts it."""
        return None if self.request.max_tokens == 0 else super().shown(part)

    def body_entry(self, choice: Outcome) -> Json:
        entry = super().body_entry(choice)
        if self.echoes and self.request.logprobs is not None:
            entry["prompt_logprobs"] = [None] + [
                {str(chosen.id): {"logprob": chosen.logprob, "rank": 1, "decoded_token": chosen.token}}
                for chosen, _ in self.prompt_scores(choice)[1:]
            ]
        return entry

    def error(self, lane: Lane, failure: Refusal) -> None:
        lane.add(json.dumps(self.plan.error_body(failure)).encode(), "error")  # With spaces, unlike the rest.
        lane.add(DONE, "done")
