"""SGLang's Messages."""

from dataclasses import replace

from llmsim.dialects.engine_messages import ENGINE_MESSAGES, EngineMessages
from llmsim.dialects.sglang.profile import SGLANG
from llmsim.jsonio import Json
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.encoding.profile import Id
from llmsim.protocols.messages.encode import MessagesEncoder


class SglangMessages(EngineMessages):
    profile = replace(
        SGLANG, reply_id=Id("msg_", hex=32), reasons={**MessagesEncoder.profile.reasons, "abort": "end_turn"}
    )
    messages_profile = replace(ENGINE_MESSAGES, signature=None)

    def ending(self) -> Json:
        return some(**super().ending())

    def empty_message(self) -> Json:
        return self.message([], {}, self.counts()._replace(completion=0))

    def final_usage(self, counts: Counts) -> Json:
        return {"output_tokens": counts.completion}
