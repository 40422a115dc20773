"""Take a request through route, parse and match, and hand back the playback of its reply."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call, EngineControls
from llmsim.dialects.registry import DIALECTS
from llmsim.generation.request import ParsedRequest
from llmsim.pipeline.cases.overlay import Laid, Overlay
from llmsim.pipeline.matching import Entry, Rules, Subject
from llmsim.pipeline.playback import Playback
from llmsim.pipeline.replies import generated_reply, plain_answer, refusal_reply, scripted_reply
from llmsim.pipeline.request_limits import check_limits
from llmsim.pipeline.routing import route_hint, route_request
from llmsim.scenario.schema import Scenario
from llmsim.seeds import Seed
from llmsim.tokens.tokenizer import Tokenizer
from llmsim.wire.http import HttpRequest, Refusal, phrase


class Retry(NamedTuple):
    """A request that follows up a reply which was not whole."""

    rule: Entry | None  # The test's rule for that reply, if a case spoiled it.
    written: str | None  # What the client sends back of it, to be continued.


_NO_RETRY = Retry(None, None)


@dataclass(slots=True, kw_only=True)
class Response:
    playback: Playback
    journaled: bool = False  # A generation request, or one that a `path` rule answered. It takes an ordinal.
    request: ParsedRequest | None = None
    rule: str | None = None
    refusal: Refusal | None = None
    seed: Seed | None = None
    steers: bool = False  # It paused, resumed or aborted other requests.
    note: str | None = None  # Something that the log should say.
    laid: Laid | None = None  # In a sweep.


class Responder:
    """A scenario in force."""

    def __init__(
        self,
        scenario: Scenario,
        engine: EngineControls,
        tokenizer: Tokenizer,
        space: str = "",
        *,
        rules: Rules | None = None,
        overlay: Overlay | None = None,
        find_retry: Callable[[ParsedRequest], Retry] | None = None,
    ) -> None:
        """`overlay` is a sweep's case. With `find_retry`, an answer stays the same and can be continued."""
        self.scenario, self.tokenizer = scenario, tokenizer
        self.dialect = DIALECTS[scenario.dialect]
        self.rules, self.overlay = rules or Rules(scenario, tokenizer), overlay
        self._engine, self._space, self._find_retry = engine, space, find_retry

    def respond(
        self,
        http: HttpRequest,
        *,
        ordinal: int,
        others: int = 0,
        check_origin: Callable[[], None] | None = None,
    ) -> Response:
        """Route a request and build its response.

        The request takes `ordinal` if it is journaled. `others` of the earlier ones generated nothing,
        and must not change what is generated now. `check_origin` may refuse one that steers the engine.
        """
        key = f"{self.scenario.seed}/{ordinal - others}"
        dialect, call = self._route(http, ids=Seed(f"{key}/{self._space}"))
        if call.generates:
            return self._generate(dialect, call, Seed(key))
        seed = Seed(f"{self.scenario.seed}/{ordinal}")
        return self._by_path_rule(dialect, call, seed) or self._endpoint(dialect, call, check_origin)

    def refuse(self, http: HttpRequest, refusal: Refusal) -> Response:
        """Refuse a request that the server would not read, or has no space for."""
        return _refused(*self._route(http, ids=Seed(self._space)), refusal)

    def _route(self, http: HttpRequest, ids: Seed) -> tuple[Dialect, Call]:
        dialect, route, protocol = route_request(self.dialect, http.path, http.raw_path)
        if route is None and self.overlay is not None:  # A case's dialect must not take a route away.
            own = route_request(DIALECTS[self.rules.scenario.dialect], http.path, http.raw_path)
            dialect, route, protocol = own if own.route is not None else (dialect, route, protocol)
        return dialect, Call(
            http=http,
            route=route,
            protocol=protocol,
            scenario=self.scenario,
            tokenizer=self.tokenizer,
            engine=self._engine,
            ids=ids,
        )

    def _generate(self, dialect: Dialect, call: Call, seed: Seed) -> Response:
        assert call.protocol is not None and call.route is not None
        request = None
        try:
            dialect.authorise(call)
            dialect.check_headers(call)
            request = call.protocol.parse(call.http, call.route.parameters)
            check_limits(request)
            call.measure(request.prompts)
            dialect.check(request, call)
        except Refusal as refusal:
            return self._by_path_rule(dialect, call, seed) or _refused(dialect, call, refusal, request)
        try:
            dialect.admit(request, call)
            if self._engine.full():
                raise dialect.overloaded()
            return self._answer(dialect, call, request, seed)
        except Refusal as refusal:
            return _refused(dialect, call, refusal, request)

    def _answer(self, dialect: Dialect, call: Call, request: ParsedRequest, seed: Seed) -> Response:
        subject, retry, content_seed, laid = Subject(call.http, request), _NO_RETRY, seed, None
        if self._find_retry is not None:
            retry, content_seed = self._find_retry(request), Seed(str(self.scenario.seed))
        if self.overlay is not None:
            limit = min(request.max_tokens or 0, self.scenario.context) or _default_limit(dialect, call)
            laid = self.overlay.lay(subject, seed, content_seed, limit=limit, retried=retry.rule)
        entry = self.rules.match(subject, seed) if laid is None else laid.entry
        if entry is None:
            raise self.rules.unmatched(subject)
        if entry.reply.http.body is not None or entry.reply.http.status >= 400:
            playback = scripted_reply(dialect, call, entry.reply, request)
        else:
            playback = generated_reply(dialect, call, entry, request, content_seed, retry.written)
        return Response(
            playback=playback, journaled=True, request=request, rule=entry.name, seed=seed, laid=laid
        )

    def _by_path_rule(self, dialect: Dialect, call: Call, seed: Seed) -> Response | None:
        if call.http.path not in self.rules.paths:
            return None
        entry = self.rules.match(Subject(call.http, None), seed)
        if entry is None:
            return None
        usual, endpoint = None, dialect.routes.get((call.http.method, call.http.path))
        if endpoint is not None and entry.reply.http.body is None and entry.reply.http.status == 200:
            try:
                usual = endpoint(call)
            except Refusal as refusal:
                usual = dialect.refuse(refusal, call)
        playback = scripted_reply(dialect, call, entry.reply, None, usual)
        return Response(playback=playback, journaled=True, rule=entry.name, seed=seed)

    def _endpoint(self, dialect: Dialect, call: Call, check_origin: Callable[[], None] | None) -> Response:
        """Answer on a route that generates nothing."""
        method, path = key = call.http.method, call.http.path
        steers = key in dialect.steering_routes
        endpoint = dialect.steering_routes[key] if steers else dialect.routes.get(key)
        if endpoint is None and dialect.has_route(path):
            return _refused(dialect, call, Refusal(405, f"{phrase(405)}: {method} {path}", "method"))
        if endpoint is None:
            response = _refused(dialect, call, Refusal(404, f"{phrase(404)}: {method} {path}", "path"))
            return replace(
                response, note=f"{method} {path}: no such route. {route_hint(self.dialect, path)}".strip()
            )
        try:
            dialect.authorise(call)
            if steers and check_origin is not None:
                check_origin()
            return Response(playback=plain_answer(dialect, call, endpoint(call)), steers=steers)
        except Refusal as refusal:
            return _refused(dialect, call, refusal)


def _default_limit(dialect: Dialect, call: Call) -> int | None:
    assert call.protocol is not None
    return dialect.encoder(call.protocol).profile.sampling.default_max_tokens


def _refused(
    dialect: Dialect, call: Call, refusal: Refusal, request: ParsedRequest | None = None
) -> Response:
    playback = refusal_reply(dialect, call, refusal, request)
    return Response(playback=playback, journaled=call.generates, request=request, refusal=refusal)
