"""Take a request through route, parse and match, and hand back the playback of its reply."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call
from llmsim.dialects.controls import EngineControls
from llmsim.dialects.registry import DIALECTS
from llmsim.dialects.storage import Storage
from llmsim.generation.request import ParsedRequest
from llmsim.pipeline.batches import for_batch
from llmsim.pipeline.cases.overlay import Overlay
from llmsim.pipeline.conversations import recall, store
from llmsim.pipeline.matching import Entry, Rules, Subject
from llmsim.pipeline.other_routes import by_path_rule, usual_response
from llmsim.pipeline.replies import blocked_reply, generated_reply, plain_answer, scripted_reply
from llmsim.pipeline.request_limits import check_limits, check_vocabulary
from llmsim.pipeline.response import Response, awaiting, refused
from llmsim.pipeline.routing import route_request
from llmsim.pipeline.sampling import Retry
from llmsim.pipeline.unhealthy import needs_health, unavailable
from llmsim.scenario.schema import Scenario
from llmsim.seeds import Seed
from llmsim.tokens.tokenizer import Tokenizer
from llmsim.wire.http import Answer, HttpRequest, Refusal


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
        dialect, call = self._route(http, ids=Seed(f"{key}/{self._owner}"))
        if call.generates:
            return self._generate(dialect, call, Seed(key))
        if self._engine.unhealthy and needs_health(dialect, call):
            return replace(refused(dialect, call, unavailable()), journaled=True)
        seed = Seed(f"{self.scenario.seed}/{ordinal}")
        scripted = by_path_rule(self.rules, dialect, call, seed, check_origin)
        return scripted or usual_response(dialect, call, check_origin)

    def refuse(self, http: HttpRequest, refusal: Refusal) -> Response:
        """Refuse a request that the server would not read, or has no space for."""
        return refused(*self._route(http, ids=Seed(self._owner)), refusal)

    def leave_unanswered(self, http: HttpRequest) -> Response:
        """What stands for the response of a server that hangs. No rule is spent, and no route acts."""
        dialect, call = self._route(http, ids=Seed(self._owner))
        request = None
        if call.generates and call.protocol is not None and call.route is not None:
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
        return dialect, Call(
            http=http,
            route=route,
            protocol=protocol,
            scenario=self.scenario,
            tokenizer=self.tokenizer,
            engine=self._engine,
            storage=self._storage,
            ids=ids,
        )

    def _generate(self, dialect: Dialect, call: Call, seed: Seed) -> Response:
        assert call.protocol is not None and call.route is not None
        request = None
        try:
            dialect.authorise(call)
            dialect.check_headers(call)
            request = call.protocol.parse(call.http, call.route.parameters)
            if request.generates_nothing:
                return by_path_rule(self.rules, dialect, call, seed) or usual_response(dialect, call, None)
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
            return by_path_rule(self.rules, dialect, call, seed) or refused(dialect, call, refusal, request)
        try:
            self._admit(dialect, call, request)
            return self._match(dialect, call, request, seed)
        except Refusal as refusal:
            return refused(dialect, call, refusal, request)

    def _admit(self, dialect: Dialect, call: Call, request: ParsedRequest) -> None:
        if self._engine.unhealthy:
            raise unavailable()
        dialect.admit(request, call)
        if self._engine.full():
            raise dialect.overloaded()

    def _match(self, dialect: Dialect, call: Call, request: ParsedRequest, seed: Seed) -> Response:
        subject = Subject(call.http, request)
        retry = None if self._find_retry is None else self._find_retry(request)

        def answer(entries: list[Entry]) -> Response:
            waiting = next((entry for entry in entries if entry.callback is not None), None)
            if waiting is None:
                entry = (
                    entries[0] if len(entries) == 1 else for_batch(entries, request.n, self.rules.scenario)
                )
                return self._answer(dialect, call, subject, entry, seed, retry)

            def go_on(called: Entry) -> Response:
                self._admit(dialect, call, request)  # The engine may have been paused meanwhile.
                return answer([called if entry is waiting else entry for entry in entries])

            return awaiting(dialect, call, waiting, request, go_on)

        return answer([retry.rule] if retry and retry.rule else self._rules_for(subject, seed))

    def _rules_for(self, subject: Subject, seed: Seed) -> list[Entry]:
        """One for the whole request, or one for each of its prompts."""
        assert subject.request is not None
        if (count := len(subject.request.prompts)) == 1 or not self.rules.reads_prompts:
            return [self.rules.match(subject, seed) or self._for_unmatched(subject)]
        subjects = [Subject(subject.http, subject.request, index) for index in range(count)]
        found = zip(subjects, self.rules.match_each(subjects, seed), strict=True)
        return [entry or self._for_unmatched(one) for one, entry in found]

    def _for_unmatched(self, subject: Subject) -> Entry:
        if self.overlay is None or not self.overlay.answers_unmatched(subject):
            raise self.rules.unmatched(subject)
        return self.rules.top

    def _answer(
        self, dialect: Dialect, call: Call, subject: Subject, entry: Entry, seed: Seed, retry: Retry | None
    ) -> Response:
        request, laid = subject.request, None
        assert request is not None
        content_seed = seed if retry is None else Seed(str(self.scenario.seed))
        if self.overlay is not None:
            limit = min(request.max_tokens or 0, self.scenario.context) or _default_limit(dialect, call)
            retried = None if retry is None else retry.rule
            laid = self.overlay.lay(subject, entry, seed, content_seed, limit=limit, retried=retried)
            entry = laid.entry
        if entry.reply.http.body is not None or entry.reply.http.status >= 400:
            playback = scripted_reply(dialect, call, entry.reply, request)
        elif (refusal := dialect.block(entry.reply, request)) is not None:
            playback = blocked_reply(dialect, call, entry.reply, refusal)
        else:
            playback = generated_reply(dialect, call, entry, request, content_seed, retry)
            if request.stores:
                store(playback, request)
        return Response(
            playback=playback, journaled=True, request=request, rule=entry.name, seed=seed, laid=laid
        )


def _default_limit(dialect: Dialect, call: Call) -> int | None:
    assert call.protocol is not None
    return dialect.encoder(call.protocol).profile.sampling.default_max_tokens
