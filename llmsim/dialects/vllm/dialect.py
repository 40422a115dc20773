"""What vLLM accepts, how it refuses the rest, and its headers."""

from typing import Any

from llmsim.dialects.calls import Call
from llmsim.dialects.fastapi import FastApi, schema_message
from llmsim.dialects.vllm.chat import VllmChat
from llmsim.dialects.vllm.checks import bad_parameter, check_content_type, check_fields
from llmsim.dialects.vllm.completions import VllmCompletions
from llmsim.dialects.vllm.messages import VllmMessages
from llmsim.dialects.vllm.responses import VllmResponses
from llmsim.dialects.vllm.routes import ENDPOINTS, STEERING
from llmsim.generation.request import ParsedRequest
from llmsim.jsonio import Json
from llmsim.protocols.errors import anthropic_error, vllm_error
from llmsim.wire.http import Refusal

_TEMPLATE = "chat_template_kwargs.enable_thinking chat_template_kwargs.thinking"
_PROMPT = "truncate_prompt_tokens cache_salt prompt_logprobs return_tokens_as_token_ids"
_LAST_MESSAGE = "continue_final_message add_generation_prompt"
_TOOLS = "tool_choice parallel_tool_calls"
_SAMPLER = "thinking_token_budget structured_outputs.json stop_token_ids include_stop_str_in_output"


class Vllm(FastApi):
    encoders = {
        "chat": VllmChat,
        "completions": VllmCompletions,
        "messages": VllmMessages,
        "responses": VllmResponses,
    }
    honours = {
        "chat": f"reasoning_effort {_TEMPLATE} response_format {_TOOLS} {_SAMPLER} {_PROMPT} {_LAST_MESSAGE}",
        "completions": f"response_format {_SAMPLER} {_PROMPT}",
        "messages": f"thinking.type thinking.budget_tokens {_TEMPLATE} output_config.format "
        "tool_choice tool_choice.disable_parallel_tool_use cache_salt",
        "responses": f"reasoning.effort {_TEMPLATE} text.format {_TOOLS} {_SAMPLER} "
        "stop truncation previous_response_id cache_salt",
    }
    routes = ENDPOINTS
    steering_routes = STEERING

    def authorise(self, call: Call) -> None:
        if call.generates or call.http.path.startswith("/v1"):
            super().authorise(call)

    def check_headers(self, call: Call) -> None:
        check_content_type(call)

    def check_values(self, request: ParsedRequest) -> None:
        check_fields(request)
        super().check_values(request)

    def check_context(self, request: ParsedRequest, context: int) -> None:
        if (asked := request.max_tokens) is not None and asked > context:
            problem = f"max_tokens={asked} cannot be greater than max_model_len={context}."
            raise bad_parameter("max_tokens", f"{problem} Please request fewer output tokens.", asked)
        if request.longest_prompt == context:
            raise bad_parameter("max_tokens", "max_tokens must be at least 1, got 0.", 0)
        if request.longest_prompt > context:
            message = (
                f"This model's maximum context length is {context} tokens. However, your prompt contains at "
                f"least {context + 1} input tokens, which exceeds this limit even without any output tokens. "
                "Please reduce the length of the input prompt."
            )
            raise bad_parameter("input_tokens", message, context + 1)

    def admit(self, request: ParsedRequest, call: Call) -> None:
        if call.engine.paused in ("abort", "wait") and not call.engine.dead:
            streams_chat = request.stream and request.protocol == "chat"
            kind = "InternalServerError" if streams_chat else "ServiceUnavailableError"
            message = "Generation is paused. Please retry after it resumes."
            raise Refusal(
                503, message, "paused", type=None if request.protocol == "messages" else kind, in_stream=True
            )
        super().admit(request, call)

    def overloaded(self) -> Refusal:
        advice = "Please try again later or on a different instance."
        return Refusal(
            503, f"The engine is currently busy and cannot accept new requests. {advice}", "overloaded"
        )

    def error_body(self, refusal: Refusal, call: Call) -> Any:
        if refusal.fails_schema:
            return _schema_error(refusal, call)
        return anthropic_error(refusal) if call.speaks("messages") else vllm_error(refusal)


def _schema_error(refusal: Refusal, call: Call) -> Json:
    if (refusal.param, refusal.details.get("kind")) == ("prompt", "missing"):
        return vllm_error(
            bad_parameter("prompt", "Either prompt or prompt_embeds must be provided and non-empty.")
        )
    where = f"{refusal.details.get('in', 'body')}.{refusal.details.get('position', refusal.param)}"
    return vllm_error(Refusal(400, schema_message(refusal, where), param=where, type="Bad Request"))
