"""What Ollama accepts, how it refuses the rest, and its headers."""

from typing import Any

from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call
from llmsim.dialects.ollama import errors, routes
from llmsim.dialects.ollama.chat import OllamaChat
from llmsim.dialects.ollama.completions import OllamaCompletions
from llmsim.dialects.ollama.context import fit_to_context
from llmsim.dialects.ollama.escaping import GoBody
from llmsim.dialects.ollama.messages import OllamaMessages
from llmsim.dialects.ollama.models import installed_model, note_use
from llmsim.dialects.ollama.native import OllamaNativeChat, OllamaNativeGenerate
from llmsim.dialects.ollama.responses import OllamaResponses
from llmsim.generation.request import ParsedRequest
from llmsim.protocols.ollama.native import count_in
from llmsim.protocols.options import value_at
from llmsim.protocols.parsing import flag, invalid
from llmsim.protocols.protocol import Protocol
from llmsim.protocols.reading import as_map, as_maps
from llmsim.wire.framing import Framing
from llmsim.wire.http import DATE, JSON, Answer, HeaderList, Refusal

_OWN_PROTOCOLS = ("ollama", "ollama_generate")
_PLAIN_ERRORS = {"path": b"404 page not found", "method": b"405 method not allowed"}
_KEPT_OPEN = [("Cache-Control", "no-cache"), ("Connection", "keep-alive")]


class Ollama(Dialect):
    encoders = {
        "ollama": OllamaNativeChat,
        "ollama_generate": OllamaNativeGenerate,
        "chat": OllamaChat,
        "completions": OllamaCompletions,
        "messages": OllamaMessages,
        "responses": OllamaResponses,
    }
    honours = {
        "chat": "reasoning_effort response_format",
        "completions": "",
        "messages": "thinking.type",
        "responses": "reasoning.effort text.format",
    }
    routes = routes.ENDPOINTS | routes.OTHER_ENDPOINTS
    open_paths = ("/",)
    usual_protocol = "ollama"
    most_sized_bytes = 2048

    def read_options(self, request: ParsedRequest, protocol: Protocol) -> None:
        super().read_options(request, protocol)
        request.n, request.stores, request.echo = 1, False, False
        if request.protocol == "chat":  # It does not read `max_completion_tokens`.
            request.max_tokens = count_in(request.body.get("max_tokens"))
            request.thinks &= value_at(request.body, "reasoning.effort") != "none"
        elif request.protocol != "messages":
            request.max_tokens = count_in(request.max_tokens)
        if not request.thinks:  # The parser is off too, should the model think all the same.
            request.reasoning_as = "tags"
        elif request.schema is not None and request.protocol == "ollama_generate":
            request.thinks = False  # The format holds from the first token.
        else:
            request.answer_restarts = request.schema is not None

    def check(self, request: ParsedRequest, call: Call) -> None:
        own = request.body if request.protocol in _OWN_PROTOCOLS else {}
        self.check_values(request)
        note_use(call, installed_model(call, request.model), own)
        fit_to_context(request, call, own)

    def check_values(self, request: ParsedRequest) -> None:
        body = request.body
        if request.protocol in _OWN_PROTOCOLS:
            _check_own_fields(request)
        elif request.protocol == "completions" and not isinstance(body["prompt"], str):
            field = "Go struct field CompletionRequest.prompt of type string"
            raise Refusal(400, f"json: cannot unmarshal array into {field}")
        elif request.protocol == "chat" and not body["messages"]:
            raise Refusal(400, "[] is too short - 'messages'")
        elif request.protocol == "messages" and (request.max_tokens or 0) < 1:
            raise Refusal(400, "max_tokens is required and must be positive")
        elif request.protocol == "messages" and not body["messages"]:
            raise Refusal(400, "messages is required")

    def overloaded(self) -> Refusal:
        message = "server busy, please try again.  maximum pending requests exceeded"
        return Refusal(503, message, "overloaded")

    def error_body(self, refusal: Refusal, call: Call) -> Any:
        return errors.shaped(errors.reworded(refusal, call), call)

    def refuse(self, refusal: Refusal, call: Call) -> Answer:
        if refusal.cause in _PLAIN_ERRORS:
            return Answer(
                _PLAIN_ERRORS[refusal.cause], refusal.status, "text/plain", self.allow(refusal, call)
            )
        refusal = errors.reworded(refusal, call)
        answer = Answer(errors.shaped(refusal, call), refusal.status)
        streams = call.generates and flag(errors.sent_body(call), "stream", default=errors.is_native(call))
        if streams and refusal.cause in ("context", "engine"):  # The runner's, in place of a first frame.
            answer.content_type, answer.headers, answer.chunked = None, [("Content-Type", JSON)], True
        if streams and refusal.cause not in ("invalid", "json") and _keeps_open(call):
            answer.headers += _KEPT_OPEN
        return answer

    def answer_framing(self, call: Call) -> Framing:
        return GoBody(final=b"" if errors.is_native(call) else b"\n")

    def headers(self, call: Call, status: int, content: HeaderList, delimiting: HeaderList) -> HeaderList:
        usual = ("content-type", JSON)
        if errors.is_native(call):
            content = [(usual[0], f"{JSON}; charset=utf-8") if one == usual else one for one in content]
        elif ("content-type", "text/event-stream") in content and _keeps_open(call):
            content = [*content, *_KEPT_OPEN]
        own = sorted((name.title(), value) for name, value in content)
        return [*own, ("Date", DATE), *[(name.title(), value) for name, value in delimiting]]


def _keeps_open(call: Call) -> bool:
    return call.speaks("messages") or call.speaks("responses")


def _check_own_fields(request: ParsedRequest) -> None:
    options = as_map(request.body.get("options"))
    for name, kind in errors.OPTION_TYPES.items():
        if options.get(name) is not None and type(options[name]) not in (
            (list,) if kind == "array" else (int, float)
        ):
            raise invalid(f"options.{name}", f"Input should be of type {kind}")
    for message in as_maps(request.body.get("messages")):
        for call in as_maps(message.get("tool_calls")):
            if isinstance(as_map(call.get("function")).get("arguments"), str):
                raise Refusal(400, "Value looks like object, but can't find closing '}' symbol")
    is_raw = request.protocol == "ollama_generate" and request.body.get("raw")
    if is_raw and any(map(request.body.get, ("system", "template", "context"))):
        raise Refusal(400, "raw mode does not support template, system, or context")
