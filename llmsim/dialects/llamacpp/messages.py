"""llama.cpp's Messages. The blocks stay open until the reply ends."""

from dataclasses import replace

from llmsim.dialects.engine_messages import ENGINE_MESSAGES, EngineMessages
from llmsim.dialects.llamacpp.profile import LLAMA
from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.profile import Id
from llmsim.protocols.messages.encode import MessagesEncoder
from llmsim.wire.http import Refusal


class LlamaMessages(EngineMessages):
    profile = replace(LLAMA, reasons=MessagesEncoder.profile.reasons)
    messages_profile = replace(ENGINE_MESSAGES, signature=Id(""))

    def usage(self, counts: Counts) -> Json:
        cached = counts.cached or 0
        return {"cache_read_input_tokens": cached} | super().usage(
            counts._replace(prompt=max(0, counts.prompt - cached))
        )

    def final_usage(self, counts: Counts) -> Json:
        return {"output_tokens": counts.completion}

    def block(self, part: Part, whole: bool) -> Json:
        return {key: value for key, value in super().block(part, whole).items() if whole or key != "input"}

    def close(self, lane: Lane, part: Part) -> None:
        pass

    def finish(self, lane: Lane, delta: Delta) -> None:
        for index, part in enumerate(self.detokenizer.parts(self.choice)):
            self.block_index = index
            if part.block is None:
                super().close(lane, part)
        super().finish(lane, delta)

    def error(self, lane: Lane, failure: Refusal) -> None:
        lane.add(self.plan.error_body(failure)["error"], "error", event="error")
