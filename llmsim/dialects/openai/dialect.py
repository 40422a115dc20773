"""What OpenAI accepts, how it refuses the rest, and its headers."""

from typing import Any

from llmsim.dialects import fields, routes
from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call
from llmsim.dialects.openai.chat import OpenAiChat
from llmsim.dialects.openai.completions import OpenAiCompletions
from llmsim.dialects.openai.profile import PRETTY
from llmsim.dialects.openai.responses import OpenAiResponses
from llmsim.generation.request import ParsedRequest
from llmsim.protocols.errors import openai_error
from llmsim.wire.framing import Framing
from llmsim.wire.http import CREATED, DATE, Answer, HeaderList, Refusal

_FIELDS = {"chat": fields.CHAT, "completions": fields.COMPLETIONS, "responses": fields.RESPONSES}
_RATE_LIMITS = [
    (f"x-ratelimit-{name}-{unit}", value)
    for name, values in (
        ("limit", ("10000", "30000000")),
        ("remaining", ("9999", "29999990")),
        ("reset", ("6ms", "0s")),
    )
    for unit, value in zip(("requests", "tokens"), values, strict=True)
]


def _models(call: Call) -> Answer:
    data = [{"id": name, "object": "model", "created": CREATED, "owned_by": "system"} for name in call.models]
    return Answer({"object": "list", "data": data})


class OpenAi(Dialect):
    hosted = True
    encoders = {"chat": OpenAiChat, "completions": OpenAiCompletions, "responses": OpenAiResponses}
    routes = routes.ENDPOINTS | {("GET", "/v1/models"): _models}

    def credentials(self, call: Call) -> list[str]:
        return super().credentials(call)[:1]

    def check_values(self, request: ParsedRequest) -> None:
        body, responses = request.body, request.protocol == "responses"
        if strays := fields.unknown(body, _FIELDS[request.protocol]):
            if responses:
                message = f"Unknown parameter: '{strays[0]}'."
                raise Refusal(400, message, param=strays[0], code="unknown_parameter")
            raise Refusal(400, f"Unrecognized request argument supplied: {', '.join(strays)}")
        if body.get("stream_options") and not request.stream:
            message = "The 'stream_options' parameter is only allowed when 'stream' is enabled."
            raise Refusal(400, message, param="stream_options")
        if len(request.stop) > 4:
            message = "Invalid 'stop': array too long. Expected an array with maximum length 4."
            raise Refusal(400, message, param="stop", code="array_above_max_length")
        if responses and request.max_tokens is not None and request.max_tokens < 16:
            message = (
                f"Invalid 'max_output_tokens': expected a value >= 16, but got {request.max_tokens} instead."
            )
            raise Refusal(400, message, param="max_output_tokens", code="integer_below_min_value")
        super().check_values(request)

    def check_context(self, request: ParsedRequest, context: int) -> None:
        if (prompt := request.longest_prompt) < context:
            return
        if request.protocol == "responses":
            raise Refusal(400, "Your input exceeds the context window of this model.", "context", "input")
        message = (
            f"This model's maximum context length is {context} tokens. However, your messages resulted in"
        )
        raise Refusal(400, f"{message} {prompt} tokens.", "context", "messages")

    def error_body(self, refusal: Refusal, call: Call) -> Any:
        if refusal.cause == "model":
            message = (
                f"The model `{refusal.details['model']}` does not exist or you do not have access to it."
            )
            refusal = Refusal(404, message, "model")
        elif refusal.cause == "api_key":
            refusal = Refusal(401, "Incorrect API key provided.", "api_key")
        return openai_error(refusal)

    def answer_framing(self, call: Call) -> Framing:
        return PRETTY

    def headers(self, call: Call, status: int, content: HeaderList, delimiting: HeaderList) -> HeaderList:
        own = [("openai-processing-ms", "0"), ("openai-version", "2020-10-01"), *_RATE_LIMITS]
        id = ("x-request-id", f"req_{call.ids.hex('request', 32)}")
        return [("date", DATE), *content, *delimiting, ("server", "cloudflare"), *own, id]
