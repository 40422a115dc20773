"""Route and read a request, and hand back the playback of its reply."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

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
from llmsim.pipeline.other_routes import by_path_rule, usual_response
from llmsim.pipeline.replies import plain_answer
from llmsim.pipeline.request_limits import check_limits, check_vocabulary
from llmsim.pipeline.response import Response, refused
from llmsim.pipeline.routing import route_request
from llmsim.pipeline.sampling import Retry
from llmsim.pipeline.unhealthy import needs_health, unavailable
from llmsim.scenario.schema import Scenario
from llmsim.seeds import Seed
from llmsim.tokens.tokenizer import Tokenizer
from llmsim.wire.http import Answer, HttpRequest, Refusal

Read = tuple[ParsedRequest | None, Refusal | None]  # As much of a request as parsed, and why it is refused.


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
        self._storage = storage or Storage()

    def is_costly_to_read(self, http: HttpRequest) -> bool:
        return cost.is_costly_to_read(http.body) or self._storage.has_large_reply

    def read(self, http: HttpRequest) -> Read | None:
        """Parse and check a generation request ahead of `begin`. It changes nothing, so any thread may."""
        dialect, call = self._route(http, ids=Seed(self._owner))
        return self._read(dialect, call) if call.generates else None

    def respond(self, http: HttpRequest, *, ordinal: int) -> Response:
        """As `begin`, with nothing put off."""
        response = self.begin(http, ordinal=ordinal)
        while (put_off := response.put_off) is not None:
            response = put_off.finish(put_off.work())
        return response

    def begin(
        self,
        http: HttpRequest,
        *,
        ordinal: int,
        others: int = 0,
        check_origin: Callable[[], None] | None = None,
        read: Read | None = None,
    ) -> Response:
        """Route a request and build its response, as far as that is quick.

        The request takes `ordinal` if it is journaled. `others` of the earlier ones generated nothing,
        and must not change what is generated now. `check_origin` may refuse one that steers the engine.
        """
        key = f"{self.scenario.seed}/{ordinal - others}"
        dialect, call = self._route(http, ids=Seed(f"{key}/{self._owner}"))
        if call.generates:
            return self._generate(dialect, call, Seed(key), read or self._read(dialect, call))
        if self._engine.unhealthy and needs_health(dialect, call):
            return replace(refused(dialect, call, unavailable()), journaled=True)
        seed = Seed(f"{self.scenario.seed}/{ordinal}")
        scripted = by_path_rule(self.rules, dialect, call, seed, check_origin)
        return scripted or usual_response(dialect, call, check_origin)

    def refuse(self, http: HttpRequest, refusal: Refusal) -> Response:
        """Refuse a request that the server would not read, or has no space for."""
        return refused(*self._route(http, ids=Seed(self._owner)), refusal)

    def leave_unanswered(self, http: HttpRequest, read: Read | None) -> Response:
        """What stands for the response of a server that hangs. No rule is spent, and no route acts."""
        dialect, call = self._route(http, ids=Seed(self._owner))
        request = None if read is None else read[0]
        if read is None and call.generates and call.protocol is not None and call.route is not None:
            with suppress(Refusal):  # It is parsed for the journal's sake.
                request = call.protocol.parse(http, call.route.parameters)
                for one in (request, *request.batch):
                    dialect.read_options(one, call.protocol)
        return Response(playback=plain_answer(dialect, call, Answer()), journaled=True, request=request)

    def _route(self, http: HttpRequest, ids: Seed) -> tuple[Dialect, Call]:
        dialect, route, protocol = route_request(self.dialect, http.path, http.raw_path)
        if route is None and self.overlay is not None:  # A case's dialect must not take a route away.
            own = route_request(DIALECTS[self.rules.scenario.dialect], http.path, http.raw_path)
            dialect, route, protocol = own if own.route is not None else (dialect, route, protocol)
        call = Call(http, route, protocol, self.scenario, self.tokenizer, self._engine, self._storage, ids)
        return dialect, call

    def _read(self, dialect: Dialect, call: Call) -> Read:
        assert call.protocol is not None and call.route is not None
        request = None
        try:
            dialect.authorise(call)
            dialect.check_headers(call)
            request = call.protocol.parse(call.http, call.route.parameters)
            if request.generates_nothing:
                return request, None
            for one in (request, *request.batch):
                dialect.read_options(one, call.protocol)
                check_limits(one)
            if self.scenario.vocabulary is not None:
                check_vocabulary(request, self.scenario.vocabulary)
            if request.previous_id:
                recall(request, request.previous_id, call.storage)
            call.measure(request.prompts)
            if request.most_prompt_tokens is not None:
                request.trim(request.most_prompt_tokens, self.scenario.context)
            for one in request.batch or (request,):
                dialect.check(one, call)
        except Refusal as refusal:
            return request, refusal
        return request, None

    def _generate(self, dialect: Dialect, call: Call, seed: Seed, read: Read) -> Response:
        request, refusal = read
        if refusal is not None:
            return by_path_rule(self.rules, dialect, call, seed) or refused(dialect, call, refusal, request)
        assert request is not None
        if request.generates_nothing:
            return by_path_rule(self.rules, dialect, call, seed) or usual_response(dialect, call, None)
        return Inquiry(dialect, call, request, self.rules, self.overlay).response(seed, self._find_retry)
