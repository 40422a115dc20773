"""Dynamo's chat. It has no frame for the role alone: a choice's first frame brings it along."""

from collections.abc import Iterable
from typing import Any

from llmsim.dialects.dynamo import chunks
from llmsim.dialects.dynamo.profile import DYNAMO, DYNAMO_CHUNKS
from llmsim.dialects.parsers import arguments_closed, has_parsers
from llmsim.generation.logprobs import Score
from llmsim.generation.outcome import Outcome, Part
from llmsim.jsonio import Json
from llmsim.protocols.chat.encode import ChatEncoder, opening_new_turns
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.payloads import some, with_last
from llmsim.wire.http import CREATED


class DynamoChat(ChatEncoder):
    profile, chunk_profile = opening_new_turns(DYNAMO), DYNAMO_CHUNKS
    _introduces = False  # The frame being written is its choice's first, and so has the role.

    def envelope(self, object: str, choices: list[Json]) -> Json:
        return {
            "id": self.id,
            "choices": choices,
            "created": CREATED,
            "model": self.plan.model,
            "object": object,
        }

    def usage(self, counts: Counts) -> Json:
        usage = super().usage(counts) | chunks.prompt_details(
            self.plan, {"cached_tokens": counts.cached or 0}
        )
        if has_parsers(self.plan.reply):
            usage["completion_tokens_details"] = {"reasoning_tokens": counts.reasoning}
        return usage

    def first_alone(self) -> bool:
        return True

    def begin(self, lane: Lane) -> None:
        pass

    def open(self, lane: Lane, part: Part) -> None:
        if part.shown_as == "reasoning" and not lane.frames:  # The opening marker leaves only the role.
            self._introduces = True
            lane.add(self.chunk(Delta(lane.choice, None, lane.tokens, lane.tokens, "")), "start")

    def kinds(self, delta: Delta) -> tuple[str, ...]:
        return ("start", *super().kinds(delta)) if self._introduces else super().kinds(delta)

    def write(self, lane: Lane, delta: Delta) -> None:
        self._introduces = not lane.frames
        super().write(lane, delta)

    def delta(self, delta: Delta) -> Json:
        part, fields = delta.part, {} if delta.text == "" else super().delta(delta)
        if part is not None and part.shown_as == "tool":
            fields = {
                "content": "",
                "tool_calls": [{"index": part.call_index} | self.call(delta.choice, part)],
            }
        return fields | {"role": "assistant"} if self._introduces else fields

    def entry(self, delta: Delta) -> Json:
        return with_last(super().entry(delta), "logprobs")

    def chunk(self, delta: Delta) -> Json:
        return super().chunk(delta) | (chunks.nvext(self.request, delta.choice) if delta.final else {})

    def logprobs(self, scores: Iterable[Score]) -> Json:
        return super().logprobs(scores) | {"refusal": None}

    def score(self, score: Score) -> Json:
        chosen = score.chosen
        entry = {
            "token": chosen.token,
            "logprob": chosen.logprob,
            "token_id": chosen.id,
            "bytes": chosen.utf8,
        }
        return entry | {"top_logprobs": [*map(self.candidate, score.top)]}

    def call(self, choice: Outcome, part: Part) -> Json:
        call = super().call(choice, part)
        call["function"]["arguments"] = arguments_closed(part) or "{}"
        return call

    def message(self, choice: Outcome) -> Json:
        return {
            "content": self.detokenizer.text(choice) or None,
            "refusal": None,
            **some(tool_calls=self.calls(choice)),
            "role": "assistant",
            **some(**self.whole_thought(choice)),
        }

    def body_entry(self, choice: Outcome) -> Json:
        return with_last(super().body_entry(choice), "logprobs")

    def body(self) -> Any:
        return super().body() | chunks.body_nvext(self.plan)
