"""vLLM's /v1/messages."""

from dataclasses import replace
from typing import Any

from llmsim.dialects.engine_messages import ENGINE_MESSAGES, EngineMessages
from llmsim.dialects.vllm.profile import VLLM
from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.encoding.profile import Id
from llmsim.protocols.messages.encode import MessagesEncoder


class VllmMessages(EngineMessages):
    profile = replace(
        VLLM,
        sampling=replace(VLLM.sampling, ignores=("ignore_eos", "min_tokens")),
        reasons=MessagesEncoder.profile.reasons,
        shows_blanks=False,
        closes_on_error=True,
    )
    messages_profile = replace(ENGINE_MESSAGES, signature=Id(hex=32))

    def block_event(self, type: str, **fields: Any) -> Json:
        return {"type": type, **fields, "index": self.block_index}

    def close(self, lane: Lane, part: Part) -> None:
        self.write_extra(lane, part, self.detokenizer.release(lane.choice))
        super().close(lane, part)

    def body(self) -> Json:
        return self.message(self.content(), some(**self.ending()), self.counts())
