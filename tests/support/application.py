"""An application on the official SDKs. It is careful, unless it is given a bug."""

import asyncio
import json
from dataclasses import dataclass, field

import anthropic
import openai

from llmsim import Partial

SCHEMA = {"type": "object", "properties": {"place": {"type": "string"}}, "required": ["place"]}
REASONS = {"end_turn": "stop", "tool_use": "tool_calls", "max_tokens": "length", "completed": "stop"}


EXITS = [(protocol, stream) for protocol in ("chat", "messages", "responses") for stream in (True, False)]


class Unfinished(Exception):
    pass


@dataclass
class Turn:
    text: str = ""
    reasoning: str = ""
    calls: list = field(default_factory=list)  # Id, name and arguments.
    reason: str | None = None


@dataclass
class Application:
    protocol: str = "chat"
    stream: bool = True
    bug: str | None = None
    tools: bool = True
    continues: bool = False  # After a failure it sends back what it has. Otherwise it asks again.
    deadline: float | None = 20
    max_tokens: int = 1000
    base_url: str | None = None

    def __call__(self):
        return asyncio.run(self.answer())

    async def answer(self):
        answer = await self._converse()
        if self.bug == "always crashes":
            raise KeyError("choices")
        return answer

    async def _converse(self):
        sdk = anthropic.AsyncAnthropic if self.protocol == "messages" else openai.AsyncOpenAI
        history = [{"role": "user", "content": "Say ok"}]
        # No roots are loaded, which would take most of a test's time.
        http = (anthropic if self.protocol == "messages" else openai).DefaultAsyncHttpxClient(verify=False)
        async with (
            sdk(max_retries=0, base_url=self.base_url, http_client=http) as self._client,
            asyncio.timeout(None if self.bug == "no deadline" else self.deadline),
        ):
            for _ in range(4):
                turn = await self._whole_turn(history)
                if turn.reason == "partial":
                    return Partial(turn.text)
                if not turn.calls:
                    return turn.reasoning * (self.bug == "leaks reasoning") + turn.text
                history += self._results(turn.calls[: 1 if self.bug == "drops a parallel call" else None])
        raise Unfinished("too many turns")

    async def _whole_turn(self, history):
        kept = ""
        for _ in range(2):
            turn = Turn()
            so_far = [{"role": "assistant", "content": kept}] if kept and self.continues else []
            try:
                await getattr(self, f"_{self.protocol}")([*history, *so_far], turn)
                self._examine(turn)
            except Exception as error:
                failure = error
                if self.continues or self.bug == "glues retries":
                    kept += turn.text.partition("</think>")[0] * (not turn.calls)
            else:
                turn.text = kept + turn.text
                return turn
        if turn.reason == "length":
            return Turn(kept or turn.text, reason="partial")
        raise failure

    def _examine(self, turn):
        turn.reason = REASONS.get(turn.reason, turn.reason)
        if self.bug == "ignores the reason" or (self.bug == "takes any reason" and turn.reason):
            return
        if turn.reason not in ("stop", "tool_calls"):
            raise Unfinished(f"the reason is {turn.reason}")
        turn.text = turn.text.rpartition("</think>")[2]
        if not (turn.text or turn.calls):
            raise Unfinished("there is no answer")
        for _, _, arguments in turn.calls:
            json.loads(arguments)

    async def _chat(self, messages, turn):
        tool = {"type": "function", "function": {"name": "look_up", "parameters": SCHEMA}}
        extras = {"tools": [tool]} if self.tools else {}
        if self.stream:
            extras["stream_options"] = {"include_usage": True}
        reply = await self._client.chat.completions.create(
            model="m", messages=messages, max_tokens=self.max_tokens, stream=self.stream, **extras
        )
        async for chunk in reply if self.stream else _only(reply):
            for choice in chunk.choices or []:
                turn.reason = choice.finish_reason or turn.reason
                if (message := choice.delta if self.stream else choice.message) is None:
                    continue
                if isinstance(message.content, list):
                    turn.text += "".join(chunk.get("text", "") for chunk in message.content)
                else:
                    turn.text += message.content or ""
                turn.reasoning += getattr(message, "reasoning", None) or ""
                for call in message.tool_calls or []:
                    if call.function.name:
                        turn.calls.append([call.id, call.function.name, ""])
                    turn.calls[-1][2] += call.function.arguments or ""

    async def _messages(self, messages, turn):
        extras = {"tools": [{"name": "look_up", "input_schema": SCHEMA}]} if self.tools else {}
        reply = await self._client.messages.create(
            model="m", messages=messages, max_tokens=self.max_tokens, stream=self.stream, **extras
        )
        if not self.stream:
            turn.reason = reply.stop_reason
            for block in reply.content:
                turn.text += getattr(block, "text", "")
                turn.reasoning += getattr(block, "thinking", "")
                if block.type == "tool_use":
                    turn.calls.append([block.id, block.name, json.dumps(block.input)])
            return
        async for event in reply:
            if event.type == "content_block_start" and event.content_block.type == "tool_use":
                turn.calls.append([event.content_block.id, event.content_block.name, ""])
            elif event.type == "content_block_delta":
                turn.text += getattr(event.delta, "text", "")
                turn.reasoning += getattr(event.delta, "thinking", "")
                if event.delta.type == "input_json_delta":
                    turn.calls[-1][2] += event.delta.partial_json
            elif event.type == "message_delta":
                turn.reason = event.delta.stop_reason

    async def _responses(self, messages, turn):
        extras = (
            {"tools": [{"type": "function", "name": "look_up", "parameters": SCHEMA}]} if self.tools else {}
        )
        response = await self._client.responses.create(
            model="m", input=messages, max_output_tokens=self.max_tokens, stream=self.stream, **extras
        )
        if self.stream:
            events, response = response, None
            async for event in events:
                turn.text += event.delta if event.type == "response.output_text.delta" else ""
                response = (
                    event.response
                    if event.type in ("response.completed", "response.incomplete")
                    else response
                )
        if response is not None:
            turn.text = response.output_text
            turn.reason = "length" if response.status == "incomplete" else response.status
            for item in response.output:
                if item.type == "reasoning":
                    turn.reasoning += "".join(part.text for part in item.summary or item.content or [])
                elif item.type == "function_call":
                    turn.calls.append([item.call_id, item.name, item.arguments])

    def _results(self, calls):
        if self.protocol == "messages":
            uses = [
                {"type": "tool_use", "id": id, "name": name, "input": json.loads(given)}
                for id, name, given in calls
            ]
            results = [{"type": "tool_result", "tool_use_id": id, "content": "sunny"} for id, _, _ in calls]
            return [{"role": "assistant", "content": uses}, {"role": "user", "content": results}]
        if self.protocol == "responses":
            return [
                item
                for id, name, given in calls
                for item in (
                    {"type": "function_call", "call_id": id, "name": name, "arguments": given},
                    {"type": "function_call_output", "call_id": id, "output": "sunny"},
                )
            ]
        made = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": given}}
            for id, name, given in calls
        ]
        results = [{"role": "tool", "tool_call_id": id, "content": "sunny"} for id, _, _ in calls]
        return [{"role": "assistant", "tool_calls": made}, *results]


async def _only(item):
    yield item


def hurried(application, scenario):
    """Its first call has no fault, and may take its time. After that it soon gives up on what never ends."""

    def call():
        try:
            return application()
        finally:
            if "hangs" in scenario.tags and not scenario.needs.pause:
                application.deadline = 0.5

    return call
