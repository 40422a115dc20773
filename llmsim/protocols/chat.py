"""POST /v1/chat/completions. The default shapes are vLLM's."""

from collections.abc import Iterator
from typing import Any, ClassVar

from llmsim.generation.logprobs import Candidate, Score
from llmsim.generation.outcome import Outcome, Part
from llmsim.generation.request import ParsedRequest
from llmsim.jsonio import Json
from llmsim.protocols.encoding.chunks import ChunkFields, OpenAiStyle
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import some
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.parsing import Body, Int, MessageContent, Turn, converse, text_of, validated


class ChatMessage(Body):
    role: str
    content: MessageContent = None
    name: str | None = None
    tool_call_id: str | None = None
    tool_calls: list[dict[str, Any]] | None = None


class ChatBody(ChunkFields):
    messages: list[ChatMessage]
    max_completion_tokens: Int | None = None
    logprobs: bool | None = None
    top_logprobs: Int | None = None


def parse(body: Json) -> ParsedRequest:
    fields = validated(ChatBody, body)
    request = fields.request("chat", body, [])
    if fields.max_completion_tokens is not None:
        request.max_tokens = fields.max_completion_tokens
    if fields.logprobs:
        request.logprobs = fields.top_logprobs or 0
    return converse(request, _turns(fields.messages))


def _turns(messages: list[ChatMessage]) -> Iterator[Turn]:
    called: dict[str, str] = {}
    for message in messages:
        for call in message.tool_calls or ():
            if isinstance(function := call.get("function"), dict):
                called[text_of(call.get("id"))] = text_of(function.get("name"))
        if message.role in ("tool", "function"):
            yield Turn(
                "tool", text_of(message.content), called.get(message.tool_call_id or "", message.name or "")
            )
        else:
            yield Turn(message.role, text_of(message.content))


def example(prompt: str, max_tokens: int | None) -> Json:
    return {
        "model": "sim-model",
        "messages": [{"role": "user", "content": prompt}],
        **some(max_tokens=max_tokens),
    }


class Chat(OpenAiStyle):
    chunk_object = "chat.completion.chunk"
    reasoning_keys: ClassVar[dict[str, tuple[str, ...]]] = {
        "reasoning_content": ("reasoning_content",),
        "both": ("reasoning", "reasoning_content"),
    }

    def make_id(self) -> str:
        return f"chatcmpl-{self.plan.ids.hex('id', 16)}"

    def make_call_id(self, label: str) -> str:
        return f"chatcmpl-tool-{self.plan.ids.hex(label, 16)}"

    def thought(self, text: Any) -> Json:
        """Reasoning, under the key or keys that it goes by."""
        return dict.fromkeys(self.reasoning_keys.get(self.reasoning, ("reasoning",)), text)

    def begin(self, lane: Lane) -> None:
        lane.add(self.role_chunk(Delta(lane.choice, None, 0, 0, "")), "start")

    def role_chunk(self, delta: Delta) -> Json:
        role = {"role": "assistant", "content": ""}
        entry = {"index": delta.choice.index, "delta": role, "logprobs": None, "finish_reason": None}
        prompt_ids = self.prompt_ids(delta.choice) if self.returns_ids else None
        extras = {"prompt_token_ids": prompt_ids, "prompt_text": None}
        return self.envelope(self.chunk_object, [entry]) | self.usage_in(delta) | extras

    def open(self, lane: Lane, part: Part) -> None:
        if part.shown_as == "tool":
            chunk = self.chunk(Delta(lane.choice, part, lane.tokens, lane.tokens, ""))
            chunk["choices"][0]["delta"] = self.call_opening(lane.choice, part)
            lane.add(chunk, "tool")

    def write_call(self, lane: Lane, part: Part, arguments: Delta) -> None:
        chunk = self.chunk(arguments)
        call = chunk["choices"][0]["delta"] = self.call_opening(lane.choice, part)
        call["tool_calls"][0]["function"]["arguments"] = arguments.text
        lane.add(chunk, *self.kinds(arguments), carrying=arguments)

    def call_opening(self, choice: Outcome, part: Part) -> Json:
        """The `delta` that names a call."""
        assert part.call is not None
        call = {"id": self.call_id(choice, part), "type": "function", "index": part.call_index}
        return {"content": None, "tool_calls": [call | {"function": {"name": part.call.name}}]}

    def delta(self, delta: Delta) -> Json:
        part = delta.part
        if part is None or part.shown_as == "text":
            return {"content": delta.text}
        if part.shown_as == "reasoning":
            return self.thought(delta.text)
        return {
            "content": None,
            "tool_calls": [{"index": part.call_index, "function": {"arguments": delta.text}}],
        }

    def entry(self, delta: Delta) -> Json:
        choice = delta.choice
        entry: Json = {"index": choice.index, "delta": self.delta(delta), "logprobs": self.logprobs_in(delta)}
        if not delta.final:
            return entry | {"finish_reason": None, "token_ids": self.ids_in(delta)}
        return entry | {
            "finish_reason": self.reason(choice),
            "stop_reason": choice.stop,
            "token_ids": self.ids_in(delta),
            "weight_versions": None,
        }

    def logprobs_in(self, delta: Delta) -> Any:
        if self.request.logprobs is None:
            return None
        return delta.each(
            lambda one: self.logprobs(self.scores(one.tokens, one.first)) if one.tokens else None
        )

    def logprobs_of(self, choice: Outcome) -> Json | None:
        return None if self.request.logprobs is None else self.logprobs(self.scores(choice.sampled()))

    def logprobs(self, scores: list[Score]) -> Json:
        content = [
            self.candidate(chosen) | {"top_logprobs": [*map(self.candidate, top)]} for chosen, top in scores
        ]
        return {"content": content}

    def candidate(self, candidate: Candidate) -> Json:
        return {"token": candidate.token, "logprob": candidate.logprob, "bytes": candidate.utf8}

    def calls(self, choice: Outcome) -> list[Json]:
        return [self.call(choice, part) for part in self.parts(choice) if part.shown_as == "tool"]

    def call(self, choice: Outcome, part: Part) -> Json:
        assert part.call is not None
        function = {"name": part.call.name, "arguments": part.text()}
        return {"id": self.call_id(choice, part), "type": "function", "function": function}

    def message(self, choice: Outcome) -> Json:
        text = self.text(choice)
        return {
            "role": "assistant",
            "content": text if text is not None or choice.parts else "",
            "refusal": None,
            "audio": None,
            "function_call": None,
            **some(tool_calls=self.calls(choice) or None),
            **self.thought(self.text(choice, "reasoning")),
        }

    def body_entry(self, choice: Outcome) -> Json:
        return {
            "index": choice.index,
            "message": self.message(choice),
            "logprobs": self.logprobs_of(choice),
            "finish_reason": self.reason(choice),
            "stop_reason": choice.stop,
            "token_ids": self.ids_of(choice),
            "routed_experts": None,
            "weight_versions": None,
        }

    def body(self) -> Json:
        return {
            **self.envelope("chat.completion", [self.body_entry(choice) for choice in self.choices]),
            "service_tier": None,
            "system_fingerprint": self.fingerprint,
            **self.body_usage(),
            "prompt_logprobs": None,
            "prompt_token_ids": self.prompt_ids(self.choices[0]) if self.returns_ids else None,
            "prompt_text": None,
            "kv_transfer_params": None,
            "ec_transfer_params": None,
            "metrics": None,
        }
