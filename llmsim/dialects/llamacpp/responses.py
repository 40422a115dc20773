"""llama.cpp's Responses. The blocks stay open until the reply ends."""

from dataclasses import replace
from typing import Any

from llmsim.dialects.engine_responses import ENGINE_RESPONSES, EngineResponses
from llmsim.dialects.llamacpp.profile import LLAMA
from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.profile import Id
from llmsim.protocols.responses.encode import ResponsesEncoder
from llmsim.wire.http import CREATED, Refusal


class LlamaResponses(EngineResponses):
    profile = replace(LLAMA, reply_id=Id("resp_", alnum=32), reasons=ResponsesEncoder.profile.reasons)
    responses_profile = replace(ENGINE_RESPONSES, item_id=Id(alnum=32), statuses={"length": "completed"})

    def event(self, type: str, number: Any, fields: Json) -> Json:
        order: tuple[str, ...] = ("response", "item", "item_id", "part", "delta", "text", "refusal")
        if type != "response.output_text.delta" and "delta" in fields:
            order = ("delta", "item_id")
        return {"type": type} | {key: fields[key] for key in order if key in fields}

    def text_part(self, text: Any) -> Json:
        whole: Json = {"annotations": [], "logprobs": []} if text != "" else {}
        return {"type": "output_text", **whole, "text": text}

    def item(self, part: Part, whole: bool) -> Json:
        item, closing = super().item(part, whole), whole and self.request.stream
        if part.shown_as == "text":
            order = ("type", "status", "id", "content") if closing else ("content", "id")
            return {key: item[key] for key in order} | item
        if part.call is None:
            item["encrypted_content"] = ""
            if closing:
                del item["status"]
        return item

    def usage(self, counts: Counts) -> Json:
        usage = {
            "input_tokens": counts.prompt,
            "output_tokens": counts.completion,
            "total_tokens": counts.total,
        }
        return usage | {"input_tokens_details": {"cached_tokens": counts.cached or 0}}

    def response(
        self, status: str | None, output: list[Json], usage: Json | None, error: Json | None = None
    ) -> Json:
        head: Json = {"id": self.id, "object": "response"}
        if status == "in_progress":
            return head | {"status": status}
        rest = {"created_at": CREATED, "status": status, "model": self.plan.model, "output": output}
        if self.request.stream:
            return head | rest | {"usage": usage}
        whole = head | rest | {"completed_at": CREATED, "usage": usage}
        return {key: whole[key] for key in sorted(whole)}

    def open_thought(self, lane: Lane, part: Part) -> None:
        pass

    def close(self, lane: Lane, part: Part) -> None:
        pass

    def finish(self, lane: Lane, delta: Delta) -> None:
        for part in self.detokenizer.parts(self.choice):
            if part.shown_as == "text":
                self.close_text(lane, part)
            if part.kind not in ("server_tool", "block"):  # Those are done at once.
                self.emit(lane, "output_item.done", item=self.any_item(part, whole=True))
        super().finish(lane, delta)

    def error(self, lane: Lane, failure: Refusal) -> None:
        lane.add(self.plan.error_body(failure), "error")
