"""What Anthropic accepts, how it refuses the rest, and its headers."""

from typing import Any

from llmsim.dialects import routes
from llmsim.dialects.anthropic.checks import check_fields
from llmsim.dialects.anthropic.history import check_history
from llmsim.dialects.anthropic.messages import AnthropicMessages
from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call
from llmsim.generation.request import ParsedRequest
from llmsim.protocols.errors import anthropic_error
from llmsim.wire.http import DATE, EVENT_STREAM, Answer, HeaderList, Refusal

_NOW = "2026-01-01T00:00:00Z"
_RATE_LIMITS = [
    (f"anthropic-ratelimit-{unit}-{name}", str(value))
    for unit, most in (
        ("input-tokens", 2000000),
        ("output-tokens", 400000),
        ("requests", 4000),
        ("tokens", 2400000),
    )
    for name, value in (("limit", most), ("remaining", most - 1), ("reset", _NOW))
]


def _models(call: Call) -> Answer:
    data = [{"type": "model", "id": name, "display_name": name, "created_at": _NOW} for name in call.models]
    return Answer({"data": data, "has_more": False, "first_id": call.models[0], "last_id": call.models[-1]})


class Anthropic(Dialect):
    hosted = True
    usual_protocol = "messages"
    encoders = {"messages": AnthropicMessages}
    routes = routes.ENDPOINTS | {("GET", "/v1/models"): _models}

    def check_headers(self, call: Call) -> None:
        if "anthropic-version" not in call.http.headers:
            raise Refusal(400, "anthropic-version: header is required")

    def check_values(self, request: ParsedRequest) -> None:
        check_fields(request)
        super().check_values(request)
        check_history(request.body["messages"])

    def check_context(self, request: ParsedRequest, context: int) -> None:
        if request.longest_prompt > context:
            raise Refusal(
                400, f"prompt is too long: {request.longest_prompt} tokens > {context} maximum", "context"
            )

    def overloaded(self) -> Refusal:
        return Refusal(529, "Overloaded", "overloaded")

    def error_body(self, refusal: Refusal, call: Call) -> Any:
        if refusal.cause == "model":
            refusal = Refusal(404, f"model: {refusal.details['model']}")
        elif refusal.cause == "api_key":
            refusal = Refusal(401, "invalid x-api-key")
        return anthropic_error(refusal) | {"request_id": _request_id(call)}

    def headers(self, call: Call, status: int, content: HeaderList, delimiting: HeaderList) -> HeaderList:
        own = [("x-should-retry", "false")] if status in (400, 401) else _RATE_LIMITS
        cache = [("cache-control", "no-cache")] if ("content-type", EVENT_STREAM) in content else []
        return [
            ("date", DATE),
            *content,
            *delimiting,
            *cache,
            *own,
            ("request-id", _request_id(call)),
            ("server", "cloudflare"),
        ]


def _request_id(call: Call) -> str:
    return f"req_{call.ids.alnum('request', 24)}"
