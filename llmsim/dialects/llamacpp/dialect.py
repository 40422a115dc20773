"""What llama.cpp accepts, how it refuses the rest, and its headers."""

from typing import Any

from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call
from llmsim.dialects.checks import continues_and_opens_turn
from llmsim.dialects.llamacpp import routes
from llmsim.dialects.llamacpp.chat import LlamaChat
from llmsim.dialects.llamacpp.completions import LlamaCompletions
from llmsim.dialects.llamacpp.messages import LlamaMessages
from llmsim.dialects.llamacpp.metrics import page
from llmsim.dialects.llamacpp.responses import LlamaResponses
from llmsim.generation.request import ParsedRequest
from llmsim.protocols.protocol import Protocol
from llmsim.wire.http import JSON, Answer, HeaderList, Refusal

_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    503: "unavailable_error",
}
_TEMPLATE = "chat_template_kwargs.enable_thinking"
_BUDGETS = "thinking_budget_tokens reasoning_budget_tokens"
_TOOLS = "tool_choice parallel_tool_calls"
_SAMPLER = "json_schema n_predict stop_token_ids"


class LlamaCpp(Dialect):
    metrics_page = staticmethod(page)
    encoders = {
        "chat": LlamaChat,
        "completions": LlamaCompletions,
        "messages": LlamaMessages,
        "responses": LlamaResponses,
    }
    honours = {
        "chat": f"reasoning_effort {_TEMPLATE} {_BUDGETS} reasoning_format response_format "
        f"{_TOOLS} {_SAMPLER} continue_final_message add_generation_prompt",
        "completions": _SAMPLER,
        "messages": f"thinking.budget_tokens {_TEMPLATE} tool_choice",
        "responses": f"reasoning.effort {_TEMPLATE} {_BUDGETS} {_TOOLS} stop",
    }
    routes = routes.ENDPOINTS
    open_paths = ("/", "/health", "/v1/models")

    def reply_model(self, request: ParsedRequest, call: Call) -> str:
        """The one that is loaded."""
        return call.models[0] if call.scenario.models else super().reply_model(request, call)

    def read_options(self, request: ParsedRequest, protocol: Protocol) -> None:
        """It cannot force one tool. On Messages it then forces any, and there it knows no `none`."""
        super().read_options(request, protocol)
        on_messages = request.protocol == "messages"
        if (request.tool_choice == "none" and on_messages) or (request.named_tool and not on_messages):
            request.tool_choice = "auto"
        request.named_tool = None

    def check(self, request: ParsedRequest, call: Call) -> None:
        """Any model name and any budget pass."""
        if request.protocol == "responses" and request.body.get("previous_response_id"):
            raise Refusal(400, "llama.cpp does not support 'previous_response_id'.")
        if request.protocol == "chat" and continues_and_opens_turn(request):
            raise Refusal(400, "Cannot set both add_generation_prompt and continue_final_message to true.")
        if (prompt := request.longest_prompt) >= (context := call.scenario.context):
            room = f"the available context size ({context} tokens)"
            details = {"n_prompt_tokens": prompt, "n_ctx": context}
            message = f"request ({prompt} tokens) exceeds {room}, try increasing it"
            raise Refusal(400, message, "context", type="exceed_context_size_error", details=details)

    def error_body(self, refusal: Refusal, call: Call) -> Any:
        status, message = refusal.status, refusal.message
        kind = refusal.type or _TYPES.get(status, "server_error")
        if refusal.cause in ("api_key", "path"):
            message = "Invalid API Key" if status == 401 else "File Not Found"
            return {"error": {"message": message, "type": kind, "code": status}}
        details = refusal.details if refusal.cause == "context" else {}
        return {"error": {"code": status, "message": message, "type": kind, **details}}

    def refuse(self, refusal: Refusal, call: Call) -> Answer:
        if refusal.cause == "json":
            refusal = Refusal(500, f"[json.exception.parse_error.101] {refusal.message}")
        elif refusal.cause == "method":
            refusal = Refusal(404, refusal.message, "path")
        return super().refuse(refusal, call)

    def preflight(self, call: Call) -> Answer:
        granted = {"Credentials": "true", "Methods": "GET, POST", "Headers": "*"}
        headers = [(f"Access-Control-Allow-{name}", value) for name, value in granted.items()]
        return Answer(content_type="text/html", headers=headers)

    def headers(self, call: Call, status: int, content: HeaderList, delimiting: HeaderList) -> HeaderList:
        content = [(name, f"{JSON}; charset=utf-8" if value == JSON else value) for name, value in content]
        first = ("Connection", "close") if status >= 400 else ("Keep-Alive", "timeout=5, max=100")
        grant = ("Access-Control-Allow-Origin", call.http.headers.get("origin", ""))
        headers = [first, *content, ("Server", "llama.cpp"), *delimiting, grant]
        return [(name.title(), value) for name, value in headers]
