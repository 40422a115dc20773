"""vLLM's /v1/messages."""

from typing import Any

from llmsim.dialects.messages import EngineMessages
from llmsim.dialects.vllm.output import VllmOutput
from llmsim.generation.outcome import Part
from llmsim.generation.sampler import SamplerProfile
from llmsim.jsonio import Json
from llmsim.protocols.encoding.encoder import some
from llmsim.protocols.encoding.lane import Lane


class VllmMessages(VllmOutput, EngineMessages):
    sampling = SamplerProfile(stops_in=("text", "reasoning"), ignores=("ignore_eos", "min_tokens"))
    closes_on_error = True

    def make_id(self) -> str:
        return f"chatcmpl-{self.request_id()}"

    def signature(self, part: Part) -> str:
        return self.plan.ids.hex(f"signature {part.index}", 32)

    def block_event(self, type: str, **fields: Any) -> Json:
        return {"type": type, **fields, "index": self.block_index}

    def close(self, lane: Lane, part: Part) -> None:
        self.flush(lane, part)
        super().close(lane, part)

    def body(self) -> Json:
        return self.message(self.content(), some(**self.ending()), self.counts())
