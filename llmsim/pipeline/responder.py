"""Route and read a request, and hand back the playback of its reply."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call
from llmsim.dialects.controls import EngineControls
from llmsim.dialects.registry import DIALECTS
from llmsim.dialects.storage import Storage
from llmsim.generation.request import ParsedRequest
from llmsim.pipeline import cost
from llmsim.pipeline.cases.overlay import Overlay
from llmsim.pipeline.conversations import recall
from llmsim.pipeline.inquiry import Inquiry
from llmsim.pipeline.matching import Rules
from llmsim.pipeline.other_routes import OriginCheck, by_path_rule, usual_response
from llmsim.pipeline.replies import plain_answer
from llmsim.pipeline.request_limits import check_limits, check_vocabulary
from llmsim.pipeline.response import Response, refused
from llmsim.pipeline.routing import is_unknown, route_hint, route_request
from llmsim.pipeline.sampling import Retry
from llmsim.pipeline.unhealthy import needs_health, unavailable
from llmsim.scenario.schema import Scenario
from llmsim.seeds import Seed
from llmsim.tokens.tokenizer import Tokenizer
from llmsim.wire.http import Answer, HttpRequest, Refusal


@dataclass(slots=True)
class Read:
    """A request that has been routed. If it generates, as much of it as parsed, and why it is refused."""

    dialect: Dialect
    call: Call
    request: ParsedRequest | None = None
    refusal: Refusal | None = None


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
        storage: Storage | None = None,
        overlay: Overlay | None = None,
        find_retry: Callable[[ParsedRequest], Retry] | None = None,
    ) -> None:
        """`overlay` is a sweep's case. With `find_retry`, an answer stays the same and can be continued."""
        self.scenario, self.tokenizer = scenario, tokenizer
        self.dialect = DIALECTS[scenario.dialect]
        self.rules, self.overlay = rules or Rules(scenario, tokenizer), overlay
        self._engine, self._find_retry = engine, find_retry
        self._owner = space if scenario.replica is None else f"{space}/{scenario.replica}"  # Of the ids.
        self._ids = Seed(self._owner)  # For a request that has no ordinal.
        self._storage = storage or Storage()

    def is_costly_to_read(self, http: HttpRequest) -> bool:
        if cost.is_costly_to_read(http.body) or self._storage.has_large_reply:
            return True
        return is_unknown(self.dialect, http.path)

    def read(self, http: HttpRequest) -> Read:
        """Route, parse and check a request. That spends no rule and no ordinal, so any thread may."""
        read = self._route(http)
        if read.call.generates:
            try:
                self._parse(read)
            except Refusal as refusal:
                read.refusal = refusal.with_traceback(None)
        elif is_unknown(self.dialect, http.path):
            route_hint(self.dialect, http.path)  # So that `begin` finds it ready.
        return read

    def respond(self, http: HttpRequest, *, ordinal: int) -> Response:
        """`read` and `begin`, with nothing put off."""
        response = self.begin(self.read(http), ordinal=ordinal)
        while (put_off := response.put_off) is not None:
            response = put_off.finish(put_off.work())
        return response

    def begin(
        self, read: Read, *, ordinal: int, others: int = 0, check_origin: OriginCheck | None = None
    ) -> Response:
        """Build a request's response, as far as that is quick.

        The request takes `ordinal` if it is journaled. `others` of the earlier ones generated nothing,
        and must not change what is generated now. `check_origin` may refuse one that steers the engine.
        """
        dialect, call, request = read.dialect, read.call, read.request
        key = f"{self.scenario.seed}/{ordinal - others}"
        call.ids = Seed(f"{key}/{self._owner}")
        if read.refusal is not None:
            scripted = by_path_rule(self.rules, dialect, call, Seed(key))
            return scripted or refused(dialect, call, read.refusal, request)
        if request is not None and not request.generates_nothing:
            inquiry = Inquiry(dialect, call, request, self.rules, self.overlay)
            return inquiry.response(Seed(key), self._find_retry)
        if request is not None:
            return by_path_rule(self.rules, dialect, call, Seed(key)) or usual_response(dialect, call, None)
        if self._engine.unhealthy and needs_health(dialect, call):
            return replace(refused(dialect, call, unavailable()), journaled=True)
        seed = Seed(f"{self.scenario.seed}/{ordinal}")
        scripted = by_path_rule(self.rules, dialect, call, seed, check_origin)
        return scripted or usual_response(dialect, call, check_origin)

    def refuse(self, http: HttpRequest, refusal: Refusal) -> Response:
        """Refuse a request that the server would not read, or has no space for."""
        read = self._route(http)
        return refused(read.dialect, read.call, refusal)

    def leave_unanswered(self, read: Read) -> Response:
        """What stands for the response of a server that hangs. No rule is spent, and no route acts."""
        playback = plain_answer(read.dialect, read.call, Answer())
        return Response(playback=playback, journaled=True, request=read.request)

    def _route(self, http: HttpRequest) -> Read:
        dialect, route, protocol = route_request(self.dialect, http.path, http.raw_path)
        if route is None and self.overlay is not None:  # A case's dialect must not take a route away.
            own = route_request(DIALECTS[self.rules.scenario.dialect], http.path, http.raw_path)
            dialect, route, protocol = own if own.route is not None else (dialect, route, protocol)
        scenario, engine, storage = self.scenario, self._engine, self._storage
        return Read(
            dialect, Call(http, route, protocol, scenario, self.tokenizer, engine, storage, self._ids)
        )

    def _parse(self, read: Read) -> None:
        dialect, call = read.dialect, read.call
        assert call.protocol is not None and call.route is not None
        dialect.authorise(call)
        dialect.check_headers(call)
        request = read.request = call.protocol.parse(call.http, call.route.parameters)
        if request.generates_nothing:
            return
        for one in (request, *request.batch):
            dialect.read_options(one, call.protocol)
            check_limits(one)
        if (vocabulary := self.scenario.vocabulary) is not None:
            check_vocabulary(request, vocabulary)
        if request.previous_id:
            recall(request, request.previous_id, call.storage)
        call.measure(request.prompts)
        if request.most_prompt_tokens is not None:
            request.trim(request.most_prompt_tokens, self.scenario.context)
        for one in request.batch or (request,):
            dialect.check(one, call)
