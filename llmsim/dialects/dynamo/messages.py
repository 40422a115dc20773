"""Dynamo's Messages. A stream ends with [DONE]."""

from dataclasses import replace

from llmsim.dialects.dynamo.profile import DYNAMO
from llmsim.dialects.engine_messages import ENGINE_MESSAGES, EngineMessages
from llmsim.dialects.parsers import arguments_closed
from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.chunks import DONE
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.encoding.profile import Id
from llmsim.protocols.messages.blocks import tool_input
from llmsim.protocols.messages.encode import MessagesEncoder
from llmsim.wire.http import Refusal


class DynamoMessages(EngineMessages):
    profile = replace(
        DYNAMO,
        reply_id=Id("msg_", hex=32),
        call_id=Id("toolu_", hex=32),
        reasons=MessagesEncoder.profile.reasons,
    )
    messages_profile = replace(ENGINE_MESSAGES, signature=Id("erased"))

    def usage(self, counts: Counts) -> Json:
        usage = {"input_tokens": counts.uncached, "output_tokens": counts.completion}
        usage["cache_creation_input_tokens"] = counts.cache_writes or 0
        return usage | {"cache_read_input_tokens": counts.cached or 0} if counts.completion else usage

    def _usage_at(self, tokens: int) -> Json:
        counts = self.counts_at(self.choice, tokens)
        return self.usage(counts) | {"total_tokens": counts.total}

    def block(self, part: Part, whole: bool) -> Json:
        block = super().block(part, whole)
        if block["type"] == "thinking":
            block.setdefault("signature", "")
        return block | {"input": tool_input(arguments_closed(part))} if whole and "input" in block else block

    def open(self, lane: Lane, part: Part) -> None:
        if part.shown_as == "tool":
            lane.silent(part.end)
        super().open(lane, part)

    def token_event(self, delta: Delta) -> Json:
        usage = {"usage": delta.each(lambda one: self._usage_at(one.last))} if self.has_usage else {}
        return super().token_event(delta) | usage

    def signature_event(self, part: Part) -> Json:
        """The signature comes with whatever follows the thought."""
        after = self.choice.parts[part.index + 1 : part.index + 2]
        tokens = self.choice.tokens if not after else after[0].end if after[0].call else after[0].start + 1
        event = super().signature_event(part)
        return event | {"usage": self._usage_at(tokens)} if self.has_usage else event

    def ending(self) -> Json:
        return some(**super().ending()) if self.request.stream else super().ending()

    def empty_message(self) -> Json:
        ending = {"stop_reason": None, "stop_sequence": None}
        return self.message([], ending, self.counts()._replace(completion=0))

    def end(self, lane: Lane) -> None:
        super().end(lane)
        lane.add(DONE, "done")

    def error(self, lane: Lane, failure: Refusal) -> None:
        super().error(lane, failure)
        lane.add(DONE, "done")
