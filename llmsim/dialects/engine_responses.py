"""The Responses protocol as the open engines speak it: the reasoning is the item's content, not a summary."""

from typing import Any

from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.profile import Id
from llmsim.protocols.responses.encode import ResponsesEncoder, ResponsesProfile

ENGINE_RESPONSES = ResponsesProfile(item_id=Id(hex=32), reasoning_delta="reasoning_text.delta")


class EngineResponses(ResponsesEncoder):
    def encrypts_reasoning(self) -> bool:
        return False

    def event(self, type: str, number: Any, fields: Json) -> Json:
        return dict(sorted({**fields, "sequence_number": number, "type": type}.items(), key=lambda kv: kv[0]))

    def within(self, part: Part) -> Json:
        keys: Json = {"item_id": self.item_id(part), "output_index": self.output_index}
        return keys if part.shown_as == "tool" else keys | {"content_index": 0}

    def text_part(self, text: Any) -> Json:
        return {"annotations": [], "text": text, "type": "output_text", "logprobs": None}

    def thought_part(self, text: Any) -> Json:
        return {"text": text, "type": "reasoning_text"}

    def item(self, part: Part, whole: bool) -> Json:
        id, status = self.item_id(part), self.item_status(part) if whole else "in_progress"
        if part.shown_as == "text":
            content = [self.text_part(part.text())] if whole else []
            return {"id": id, "content": content, "role": "assistant", "status": status, "type": "message"}
        if part.call is None:
            content = [self.thought_part(part.text())] if whole else []
            thought = {"id": id, "summary": [], "type": "reasoning", "content": content}
            return thought | {"encrypted_content": None, "status": status}
        call = {
            "arguments": self.arguments(part) if whole else "",
            "call_id": self.call_id(self.choice, part),
        }
        return call | {"name": part.call.name, "type": "function_call", "id": id, "status": status}

    def tools(self, **defaults: Any) -> Any:
        """The request's function tools with these keys, in this order."""
        given = self.asked("tools", [])
        return [
            {key: tool.get(key, default) for key, default in defaults.items()}
            if isinstance(tool, dict) and tool.get("type") == "function"
            else tool
            for tool in (given if isinstance(given, list) else [])
        ]

    def open_thought(self, lane: Lane, part: Part) -> None:
        self.emit(lane, "content_part.added", **self.within(part), part=self.thought_part(""))

    def close_thought(self, lane: Lane, part: Part) -> None:
        self.emit(lane, "reasoning_text.done", **self.within(part), text=part.text())
        self.emit(lane, "content_part.done", **self.within(part), part=self.thought_part(part.text()))

    def close_call(self, lane: Lane, part: Part) -> None:
        assert part.call is not None
        fields: Json = self.within(part) | {"arguments": self.arguments(part), "name": part.call.name}
        self.emit(lane, "function_call_arguments.done", **fields)
