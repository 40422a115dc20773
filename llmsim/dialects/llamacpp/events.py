"""llama.cpp's /v1/messages and /v1/responses. In both, the blocks stay open until the reply ends."""

from typing import Any

from llmsim.dialects.llamacpp.output import LlamaOutput
from llmsim.dialects.messages import EngineMessages
from llmsim.dialects.responses import EngineResponses
from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import Counts
from llmsim.protocols.encoding.lane import Lane
from llmsim.wire.http import CREATED, Refusal


class LlamaMessages(LlamaOutput, EngineMessages):
    def signature(self, part: Part) -> str:
        return ""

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
        for index, part in enumerate(self.parts(self.choice)):
            self.block_index = index
            super().close(lane, part)
        super().finish(lane, delta)

    def error(self, lane: Lane, failure: Refusal) -> None:
        lane.add(self.plan.error_body(failure)["error"], "error", event="error")


class LlamaResponses(LlamaOutput, EngineResponses):
    statuses = EngineResponses.statuses | {"length": "completed"}

    def make_id(self) -> str:
        return f"resp_{self.plan.ids.alnum('id', 32)}"

    def item_digits(self, label: str, part: Part) -> str:
        return self.plan.ids.alnum(label, 32)

    def event(self, type: str, number: Any, fields: Json) -> Json:
        order: tuple[str, ...] = ("response", "item", "item_id", "part", "delta", "text")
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
        for part in self.parts(self.choice):
            if part.shown_as == "text":
                self.close_text(lane, part)
            self.emit(lane, "output_item.done", item=self.item(part, whole=True))
        super().finish(lane, delta)

    def error(self, lane: Lane, failure: Refusal) -> None:
        lane.add(self.plan.error_body(failure), "error")
