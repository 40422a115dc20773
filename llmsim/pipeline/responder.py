"""Take a request through parse, match and generate, and hand back its playback."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from llmsim import limits
from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call, EngineControls
from llmsim.dialects.errors import phrase
from llmsim.dialects.registry import dialect_named, dialects_with
from llmsim.faults.triggers import Trigger
from llmsim.generation.outcome import Outcome
from llmsim.generation.request import ParsedRequest
from llmsim.generation.sampler import Sampler
from llmsim.pipeline.encoded import EncodedContent
from llmsim.pipeline.fixed import Fixed
from llmsim.pipeline.matching import Entry, Rules, Subject
from llmsim.pipeline.playback import Playback, stream_framing
from llmsim.pipeline.streamed import Streamed
from llmsim.pipeline.unary import Unary
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.protocols.registry import Protocol
from llmsim.scenario.schema import Reply, Scenario
from llmsim.seeds import Seed
from llmsim.tokens.huggingface import find_tokenizer
from llmsim.wire.http import EVENT_STREAM, JSON, Answer, HttpRequest, Refusal

_NO_REPLY = Reply.model_construct()
_UNIGNORED = {"ignore_eos": False, "max_tokens": None, "min_tokens": 0, "stop": (), "stream": False, "n": 1}


@dataclass(slots=True)
class Response:
    playback: Playback
    journaled: bool = False  # A generation request, or one that a `path` rule answered. It takes an ordinal.
    request: ParsedRequest | None = None
    rule: str | None = None
    refusal: Refusal | None = None
    seed: Seed | None = None
    steers: bool = False  # It paused, resumed or aborted other requests.
    note: str | None = None  # Something that the log should say.


class Responder:
    """A scenario in force. `full` says whether the queue has no room."""

    def __init__(
        self, scenario: Scenario, engine: EngineControls, space: str = "", full: Callable[[], bool] = bool
    ) -> None:
        self.scenario = scenario
        self.dialect = dialect_named(scenario.dialect)
        self.tokenizer = find_tokenizer(scenario.tokenizer)
        self.rules = Rules(scenario, self.tokenizer)
        self._engine, self._space, self._full = engine, space, full
        self._protocols: dict[str, Protocol] = {}

    def respond(self, http: HttpRequest, ordinal: int, guard: Callable[[], object] = bool) -> Response:
        """`ordinal` is the one that the request takes if it is journaled. `guard` may refuse to steer."""
        key = f"{self.scenario.seed}/{ordinal}"
        call = Call(http, self.scenario, self.tokenizer, self._engine, Seed(f"{key}/{self._space}"))
        dialect = self.dialect.answering(http.path)
        if http.method == "POST" and http.path in dialect.paths:
            return self._generation(dialect, call, Seed(key))
        return self._by_path(dialect, call, Seed(key)) or self._route(dialect, call, guard)

    def refuse(self, http: HttpRequest, refusal: Refusal) -> Response:
        """Refuse a request that the server would not read."""
        call = Call(http, self.scenario, self.tokenizer, self._engine, Seed(self._space))
        return self._refused(self.dialect.answering(http.path), call, refusal)

    def _refused(
        self, dialect: Dialect, call: Call, refusal: Refusal, request: ParsedRequest | None = None
    ) -> Response:
        playback: Playback
        if refusal.in_stream and request is not None and request.stream:
            empty = [Outcome(0, request.prompts[0], 0, [], "abort", "abort")]
            encoded = self._encoded(dialect, call, request, _NO_REPLY, empty, call.ids, refusal)
            playback = Streamed(dialect, call, reply=_NO_REPLY, triggers=[], encoded=encoded)
        else:
            playback = Fixed(
                dialect,
                call,
                reply=_NO_REPLY,
                triggers=[],
                answer=dialect.refuse(refusal, call),
                uses_engine=False,
            )
        return Response(
            playback, call.http.method == "POST" and call.http.path in dialect.paths, request, None, refusal
        )

    def _route(self, dialect: Dialect, call: Call, guard: Callable[[], object]) -> Response:
        http = call.http
        route = dialect.routes.get((http.method, http.path)) or dialect.steering_routes.get(
            (http.method, http.path)
        )
        try:
            if route is None:
                status, cause = (405, "method") if dialect.has_route(http.path) else (404, "path")
                raise Refusal(status, f"{phrase(status)}: {http.method} {http.path}", cause)  # type: ignore[arg-type]
            dialect.authorise(call)
            if steers := (http.method, http.path) in dialect.steering_routes:
                guard()
            return Response(
                Fixed(dialect, call, reply=_NO_REPLY, triggers=[], answer=route(call), uses_engine=False),
                steers=steers,
            )
        except Refusal as refusal:
            response = self._refused(dialect, call, refusal)
            if refusal.cause == "path":
                response.note = (
                    f"{http.method} {http.path}: no such route. {self._route_hint(http.path)}".strip()
                )
            return response

    def _route_hint(self, path: str) -> str:
        if owners := dialects_with(path):
            return f"It belongs to `dialect: {'` and `dialect: '.join(owners)}`."
        meant = next(
            (known for known in (f"/v1{path}", path.removeprefix("/v1")) if self.dialect.has_route(known)), ""
        )
        return meant and f"Did you mean {meant}? Check the client's base URL."

    def _by_path(self, dialect: Dialect, call: Call, seed: Seed) -> Response | None:
        entry = (
            self.rules.match(Subject(call.http, None), seed) if call.http.path in self.rules.paths else None
        )
        if entry is None:
            return None
        return Response(self._scripted(dialect, call, entry, None), True, None, entry.name, None, seed)

    def _generation(self, dialect: Dialect, call: Call, seed: Seed) -> Response:
        request = None
        try:
            dialect.authorise(call)
            dialect.check_headers(call)
            request = self._protocol(dialect, call).parse(call.json())
            request.headers = call.http.headers
            _check_limits(request)
            call.measure(request.prompts)
            dialect.check(request, call)
        except Refusal as refusal:
            return self._by_path(dialect, call, seed) or self._refused(dialect, call, refusal, request)
        entry = None
        try:
            dialect.admit(request, call)
            if self._full():
                raise dialect.overloaded()
            subject = Subject(call.http, request)
            entry = self.rules.match(subject, seed)
            if entry is None:
                raise self.rules.unmatched(subject)
            http = entry.reply.http
            if http.body is not None or http.status >= 400:
                playback = self._scripted(dialect, call, entry, request)
            else:
                playback = self._generated(dialect, call, entry, request, seed)
        except Refusal as refusal:
            return self._refused(dialect, call, refusal, request)
        return Response(playback, True, request, entry.name, None, seed)

    def _protocol(self, dialect: Dialect, call: Call) -> Protocol:
        path = call.http.path
        if path not in self._protocols:
            self._protocols[path] = dialect.protocol(dialect.paths[path])
        return self._protocols[path]

    def _scripted(
        self, dialect: Dialect, call: Call, entry: Entry, request: ParsedRequest | None
    ) -> Playback:
        """The playback of a rule's `http`."""
        reply, http = entry.reply, entry.reply.http
        if http.body is None and http.status >= 400:
            answer = dialect.refuse(
                Refusal(http.status, http.message or phrase(http.status), "scripted"), call
            )
        else:
            body = http.body.encode("utf-8", "surrogatepass") if isinstance(http.body, str) else http.body
            streams = (
                request is not None and request.stream and http.status < 400 and not isinstance(body, dict)
            )
            answer = Answer(b"" if body is None else body, http.status, EVENT_STREAM if streams else JSON)
        triggers = [Trigger(fault) for fault in reply.faults]
        return Fixed(
            dialect,
            call,
            reply=reply,
            triggers=triggers,
            answer=answer,
            uses_engine=request is not None and http.status < 400,
        )

    def _generated(
        self, dialect: Dialect, call: Call, entry: Entry, request: ParsedRequest, seed: Seed
    ) -> Playback:
        reply, sampling = entry.reply, self._protocol(dialect, call).encoder.profile.sampling
        if ignored := [*reply.ignore, *sampling.ignores]:
            request = replace(request, **{key: _UNIGNORED[key] for key in ignored})  # type: ignore[arg-type]
            if "max_tokens" in reply.ignore:
                sampling = replace(sampling, default_max_tokens=None)
        # A resumed reply must go on with the same filler, whatever its ordinal.
        content = Seed(str(self.scenario.seed)) if reply.resume else seed
        sampler = Sampler(
            request=request,
            profile=sampling,
            context=self.scenario.context,
            seed=content,
            count_special=reply.count_special,
            resume=reply.resume,
        )
        choices = sampler.sample(entry.scripts)
        generation = self._encoded(dialect, call, request, reply, choices, content)
        triggers = [
            Trigger(fault, only, choices[min(only or 0, len(choices) - 1)].skipped)
            for fault, only in entry.faults(len(choices))
        ]
        return (Streamed if request.stream else Unary)(
            dialect, call, reply=reply, triggers=triggers, encoded=generation
        )

    def _encoded(
        self,
        dialect: Dialect,
        call: Call,
        request: ParsedRequest,
        reply: Reply,
        choices: list[Outcome],
        seed: Seed,
        failure: Refusal | None = None,
    ) -> EncodedContent:
        model = call.models[0] if request.model is None else request.model
        framing, error_body = stream_framing(reply), partial(dialect.error_body, call=call)
        plan = ReplyPlan(
            request=request,
            reply=reply,
            scenario=self.scenario,
            tokenizer=self.tokenizer,
            model=model,
            choices=choices,
            seed=seed,
            ids=call.ids,
            framing=framing,
            error_body=error_body,
        )
        return EncodedContent(self._protocol(dialect, call).encoder, plan, failure)


def _check_limits(request: ParsedRequest) -> None:
    if not 1 <= request.n <= limits.CHOICES:
        raise Refusal(400, f"n must be between 1 and {limits.CHOICES}, got {request.n}.", "limit", "n")
    if request.n * len(request.prompts) > limits.OUTPUTS:
        raise Refusal(
            400, f"llmsim takes at most {limits.OUTPUTS:,} prompts times n: send fewer.", "limit", "prompt"
        )
    if not 0 <= (request.logprobs or 0) <= limits.TOP_LOGPROBS:
        message = (
            f"The number of top logprobs must be between 0 and {limits.TOP_LOGPROBS}, got {request.logprobs}."
        )
        raise Refusal(400, message, "limit", "logprobs")
    if len(request.stop) > limits.STOP_STRINGS:
        raise Refusal(
            400, f"llmsim takes at most {limits.STOP_STRINGS} stop strings: send fewer.", "limit", "stop"
        )
