"""The Messages protocol as the open engines speak it: far fewer keys than Anthropic sends."""

from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.messages.encode import MessagesEncoder, MessagesProfile
from llmsim.wire.http import Refusal

ENGINE_MESSAGES = MessagesProfile(opens_call_with_blank=False, closes_cut_call=True)


class EngineMessages(MessagesEncoder):
    lacks = ("refusal", "server_tool")

    def ending(self) -> Json:
        return {"stop_reason": self.reason(self.choice), "stop_sequence": self.stop_sequence}

    def usage(self, counts: Counts) -> Json:
        return {"input_tokens": counts.prompt, "output_tokens": counts.completion}

    def final_usage(self, counts: Counts) -> Json:
        return self.usage(counts)

    def message(self, content: list[Json], ending: Json, counts: Counts) -> Json:
        head = {"id": self.id, "type": "message", "role": "assistant", "content": content}
        usage = {"usage": self.usage(counts)} if self.has_usage else {}
        return {**head, "model": self.plan.model, **ending, **usage}

    def empty_message(self) -> Json:
        return self.message([], dict.fromkeys(self.ending()), self.counts()._replace(completion=0))

    def block(self, part: Part, whole: bool) -> Json:
        block = super().block(part, whole)
        block.pop("caller", None)
        if not whole:
            block.pop("signature", None)
        return block

    def error(self, lane: Lane, failure: Refusal) -> None:
        lane.add(self.plan.error_body(failure), "error")
