"""What a dialect can change. Each hook does what the plain dialect does."""

from collections.abc import Mapping
from typing import Any, ClassVar

from llmsim.dialects import routes
from llmsim.dialects.calls import Call, Endpoint, Endpoints, find_endpoint
from llmsim.dialects.vllm import metrics as vllm_metrics
from llmsim.generation.request import ParsedRequest
from llmsim.protocols.encoding.encoder import Encoder
from llmsim.protocols.errors import vllm_error
from llmsim.protocols.options import Options
from llmsim.protocols.protocol import Protocol
from llmsim.scenario.schema import Reply
from llmsim.wire.framing import Framing, JsonBody
from llmsim.wire.http import DATE, ENGINE_FAILURE, Answer, HeaderList, Refusal
from llmsim.wire.routes import AZURE, find_route, parameters_in


class Dialect:
    encoders: ClassVar[Mapping[str, type[Encoder]]] = {}  # By protocol: those that it speaks.
    # If it does not speak one of these, the plain dialect answers. Any other protocol is a 404.
    also_serves: ClassVar[tuple[str, ...]] = ("chat", "completions", "messages", "responses")
    # By protocol: the paths of the options that it honours. On a protocol that is not listed, all of them.
    honours: ClassVar[Mapping[str, str]] = {}
    routes: ClassVar[Endpoints] = routes.ENDPOINTS
    # Those that change the engine. Other origins cannot use them.
    steering_routes: ClassVar[Endpoints] = {}
    # Those that need no key.
    open_paths: ClassVar[tuple[str, ...]] = ("/", "/health", "/metrics", "/tokenize", "/detokenize")
    pause_modes: ClassVar[Mapping[str, str]] = {}  # Its own words for the control route's abort and keep.
    hosted: ClassVar[bool] = False  # An API that refuses the fields of engines.
    usual_protocol: ClassVar[str] = "chat"
    most_sized_bytes: ClassVar[int | None] = None  # A longer body is chunked, and has no Content-Length.
    metrics_page = staticmethod(vllm_metrics.page)

    def __init__(self) -> None:
        self._options: dict[Protocol, Options] = {}

    def chunks_body(self, call: Call) -> bool:
        """Whether a body of known length is chunked all the same."""
        return False

    def serves(self, protocol: str) -> bool:
        return protocol in self.encoders or protocol in self.also_serves

    def serves_path(self, path: str) -> bool:
        """Whether it has this one of a protocol's routes."""
        return not path.startswith(AZURE)

    def encoder(self, protocol: Protocol) -> type[Encoder]:
        return self.encoders.get(protocol.name, protocol.encoder)

    def has_route(self, path: str) -> bool:
        if (route := find_route(path)) is not None:
            return self.serves(route.protocol) and self.serves_path(path)
        return bool(self.methods(path))

    def methods(self, path: str) -> list[str]:
        """Those that one of its routes takes."""
        known = (*self.routes_near(path), *self.steering_routes)
        found = [method for method, route in known if parameters_in(route, path) is not None]
        return list(dict.fromkeys(["POST"] * (find_route(path) is not None) + found))

    def routes_near(self, path: str) -> Endpoints:
        """Those of its routes that generate nothing among which this path may be."""
        return self.routes

    def endpoint(self, method: str, path: str) -> Endpoint | None:
        return find_endpoint(self.routes_near(path), method, path)

    def preflight(self, call: Call) -> Answer | None:
        """Its answer to OPTIONS, if that is a browser asking whether a page of another origin may call it."""
        return None

    def credentials(self, call: Call) -> list[str]:
        """The keys that a request presents in ways that this server accepts."""
        headers = call.http.headers
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.startswith("AWS4-") and call.http.path.startswith(
            "/model/"
        ):  # The signature goes unchecked.
            return [token.partition("Credential=")[2].partition("/")[0]]
        return [token if scheme.lower() == "bearer" else "", headers.get("x-api-key", "")]

    def authorise(self, call: Call) -> None:
        key = call.scenario.api_key
        if key and call.http.path not in self.open_paths and key not in self.credentials(call):
            raise Refusal(401, "The API key is missing or wrong.", "api_key")

    def check_headers(self, call: Call) -> None:
        """Refuse a generation request before its body is read."""

    def read_options(self, request: ParsedRequest, protocol: Protocol) -> None:
        if protocol not in self._options:
            paths = self.honours[protocol.name].split() if protocol.name in self.honours else protocol.options
            self._options[protocol] = Options(
                {path: one for path, one in protocol.options.items() if path in paths}
            )
        self._options[protocol].apply(request)

    def check(self, request: ParsedRequest, call: Call) -> None:
        """Refuse a request that the server would."""
        self.check_model(request, call)
        self.check_values(request)
        self.check_context(request, call.scenario.context)

    def check_model(self, request: ParsedRequest, call: Call) -> None:
        if request.protocol != "generate":  # It serves whatever model is loaded.
            if request.model_alias not in call.scenario.models:
                routes.check_model(call, request.model)
            request.adapter = request.model if request.model in call.engine.adapters else None

    def check_values(self, request: ParsedRequest) -> None:
        if request.body.get("messages") == []:
            raise Refusal(400, "messages must not be empty.", param="messages")
        least = 0 if request.echo or request.protocol in ("messages", "generate") else 1
        if request.max_tokens is not None and request.max_tokens < least:
            raise Refusal(
                400, f"max_tokens must be at least {least}, got {request.max_tokens}.", param="max_tokens"
            )
        if request.max_tokens is not None and request.min_tokens > request.max_tokens:
            limit = f"max_tokens={request.max_tokens}"
            raise Refusal(400, f"min_tokens must be less than or equal to {limit}, got {request.min_tokens}.")

    def check_context(self, request: ParsedRequest, context: int) -> None:
        if request.longest_prompt >= context:
            message = (
                f"This model's maximum context length is {context} tokens. However, your prompt contains "
                f"{request.longest_prompt} input tokens, which leaves no room for output."
            )
            raise Refusal(400, message, "context", "input_tokens")

    def reply_model(self, request: ParsedRequest, call: Call) -> str:
        """The model that a reply names."""
        return call.models[0] if request.model is None else request.model

    def admit(self, request: ParsedRequest, call: Call) -> None:
        """Refuse a request that arrives while the engine is paused or dead. If not refused, it is held."""
        if call.engine.dead:
            raise Refusal(500, ENGINE_FAILURE, "engine")
        if call.engine.paused in ("abort", "wait"):
            raise Refusal(503, "Generation is paused.", "paused")

    def block(self, reply: Reply, request: ParsedRequest) -> Refusal | None:
        """The error that the server gives in place of a rule's reply, if that is how it reports this one."""
        return None

    def overloaded(self) -> Refusal:
        return Refusal(503, "The engine is busy and its queue is full. Please try again later.", "overloaded")

    def error_body(self, refusal: Refusal, call: Call) -> Any:
        return vllm_error(refusal) if call.protocol is None else call.protocol.error_body(refusal)

    def refuse(self, refusal: Refusal, call: Call) -> Answer:
        headers = [] if call.protocol is None else call.protocol.error_headers(refusal)
        headers = [*self.allow(refusal, call), *headers]
        return Answer(self.error_body(refusal, call), refusal.status, headers=headers)

    def allow(self, refusal: Refusal, call: Call) -> HeaderList:
        """The header that says what to use in place of a wrong method."""
        return [("allow", ", ".join(self.methods(call.http.path)))] if refusal.cause == "method" else []

    def answer_framing(self, call: Call) -> Framing:
        """How the JSON of errors and of the routes that generate nothing is written."""
        return JsonBody()

    def headers(self, call: Call, status: int, content: HeaderList, delimiting: HeaderList) -> HeaderList:
        """All of a response's headers in order, given its own and those that say where its body ends."""
        if delimiting and delimiting[0][0] == "content-length":
            return [("date", DATE), ("server", "uvicorn"), *delimiting, *content]
        return [("date", DATE), ("server", "uvicorn"), *content, *delimiting]
