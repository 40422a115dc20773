"""What SGLang accepts, how it refuses the rest, and its headers."""

from typing import Any

from llmsim.dialects.calls import Call
from llmsim.dialects.checks import lacks_forced_tool, sampling_value
from llmsim.dialects.fastapi import FastApi, schema_message
from llmsim.dialects.sglang import cors
from llmsim.dialects.sglang.chat import SglangChat
from llmsim.dialects.sglang.completions import SglangCompletions
from llmsim.dialects.sglang.generate import SglangGenerate
from llmsim.dialects.sglang.lora import resolve_adapter
from llmsim.dialects.sglang.messages import SglangMessages
from llmsim.dialects.sglang.metrics import page
from llmsim.dialects.sglang.responses import SglangResponses
from llmsim.dialects.sglang.routes import ENDPOINTS, STEERING
from llmsim.generation.request import ParsedRequest
from llmsim.protocols.errors import ENGINE_TYPES, anthropic_error
from llmsim.protocols.reading import as_count, as_map
from llmsim.wire.http import Answer, HeaderList, Refusal

_TEMPLATE = "chat_template_kwargs.enable_thinking chat_template_kwargs.thinking"
_TOOLS = "tool_choice parallel_tool_calls"
_STOPS = "stop_token_ids stop_regex no_stop_trim"


class Sglang(FastApi):
    metrics_page = staticmethod(page)
    encoders = {
        "chat": SglangChat,
        "completions": SglangCompletions,
        "messages": SglangMessages,
        "responses": SglangResponses,
        "generate": SglangGenerate,
    }
    honours = {
        "chat": f"reasoning_effort {_TEMPLATE} separate_reasoning response_format {_TOOLS} {_STOPS} "
        "cache_salt continue_final_message",
        "completions": f"response_format json_schema {_STOPS} cache_salt",
        "messages": "thinking.type output_config.format tool_choice tool_choice.disable_parallel_tool_use",
        "responses": f"reasoning.effort {_TEMPLATE} text.format {_TOOLS} stop previous_response_id "
        "cache_salt",
    }
    routes = ENDPOINTS
    steering_routes = STEERING
    open_paths = ("/health", "/health_generate", "/ready", "/metrics")
    pause_modes = {"keep": "in_place"}
    chunked_header = "Transfer-Encoding"

    def check_model(self, request: ParsedRequest, call: Call) -> None:
        """Any name is echoed. Only what follows a colon must be known, as an adapter."""
        request.adapter = resolve_adapter(request, call)

    def check_values(self, request: ParsedRequest) -> None:
        if request.max_tokens is not None and request.max_tokens < 0:
            raise Refusal(400, f"max_new_tokens must be at least 0, got {request.max_tokens}.")
        if request.body.get("messages") == []:
            raise Refusal(400, "Messages cannot be empty.")
        if (heat := sampling_value(request, "temperature", 1)) < 0:
            raise Refusal(400, f"temperature must be a non-negative finite number, got {heat}.")
        if not 0 < (top_p := sampling_value(request, "top_p", 1)) <= 1:
            raise Refusal(400, f"top_p must be in (0, 1], got {top_p}.")
        if request.max_tokens is not None and request.min_tokens > request.max_tokens:
            span = f"[0, max_new_tokens({request.max_tokens})]"
            raise Refusal(400, f"min_new_tokens must be in {span}, got {request.min_tokens}.")
        if lacks_forced_tool(request):
            if request.body.get("tools"):
                raise Refusal(400, f"Tool '{request.named_tool:.200}' not found in tools list.")
            forced = "required" if request.named_tool is None else "a specific tool"
            raise Refusal(400, f"Tools cannot be empty if tool choice is set to {forced}.")
        thinking = as_map(request.body.get("thinking")) if request.protocol == "messages" else {}
        if thinking.get("type") == "enabled" and (budget := as_count(thinking.get("budget_tokens"))) < 1024:
            raise Refusal(400, f"thinking.budget_tokens must be >= 1024 (got {budget})")

    def check_context(self, request: ParsedRequest, context: int) -> None:
        prompt, asked = request.longest_prompt, request.max_tokens or 0
        if prompt >= context:
            message = (
                f"The input ({prompt} tokens) is longer than the model's context length ({context} tokens)."
            )
            raise Refusal(400, message, "context")
        if prompt + asked > context:
            message = (
                f"Requested token count exceeds the model's maximum context length of {context} tokens. You "
                f"requested a total of {prompt + asked} tokens: {prompt} tokens from the input messages and "
                f"{asked} tokens for the completion. Please reduce the number of tokens in the input "
                "messages or the completion to fit within the limit."
            )
            raise Refusal(400, message, "context")

    def admit(self, request: ParsedRequest, call: Call) -> None:
        if call.engine.dead:  # A pause of any mode holds the request.
            super().admit(request, call)

    def overloaded(self) -> Refusal:
        return Refusal(503, "The request queue is full.", "overloaded")

    def error_body(self, refusal: Refusal, call: Call) -> Any:
        if call.speaks("messages"):
            return anthropic_error(refusal)
        message, kind = refusal.message, refusal.type or ENGINE_TYPES.get(refusal.status, str(refusal.status))
        if refusal.fails_schema:
            where = (refusal.details.get("in", "body"), refusal.details.get("position", refusal.param))
            message, kind = schema_message(refusal, where), "Bad Request"
        return {"object": "error", "message": message, "type": kind, "param": None, "code": refusal.status}

    def chunks_body(self, call: Call) -> bool:
        return call.http.path == "/metrics"

    def preflight(self, call: Call) -> Answer | None:
        return cors.preflight(call.http.headers)

    def cors_grant(self, call: Call) -> HeaderList:
        return cors.grant(call.http.headers)

    def stream_headers(self, call: Call) -> HeaderList:
        responses = call.speaks("responses")
        return [("cache-control", "no-cache"), ("connection", "keep-alive")] if responses else []
