"""A generation request that has been read and accepted, on its way to a rule and to that rule's reply."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call
from llmsim.generation.request import ParsedRequest
from llmsim.pipeline import cost
from llmsim.pipeline.batches import for_batch
from llmsim.pipeline.cases.overlay import Overlay
from llmsim.pipeline.conversations import store
from llmsim.pipeline.matching import Entry, Rules, Subject
from llmsim.pipeline.replies import blocked_reply, generated_reply, plain_answer, scripted_reply
from llmsim.pipeline.response import PutOff, Response, awaiting, refused
from llmsim.pipeline.sampling import Retry
from llmsim.pipeline.unhealthy import unavailable
from llmsim.seeds import Seed
from llmsim.wire.http import Answer, Refusal


class Inquiry:
    def __init__(
        self, dialect: Dialect, call: Call, request: ParsedRequest, rules: Rules, overlay: Overlay | None
    ) -> None:
        self._dialect, self._call, self._request = dialect, call, request
        self._rules, self._overlay = rules, overlay
        self._subject = Subject(call.http, request)
        self._retry: Retry | None = None
        self._called: str | None = None  # The rule whose callback has returned.

    def response(self, seed: Seed, find_retry: Callable[[ParsedRequest], Retry] | None) -> Response:
        self._seed = seed
        try:
            self._admit()
            if find_retry is not None:
                self._retry = find_retry(self._request)
            if (self._rules.entries or self._overlay) and self._is_costly_to_match():
                return self._put_off(self._match)
            return self._stored(self._match())
        except Refusal as refusal:
            return self._refused(refusal)

    def _admit(self) -> None:
        engine = self._call.engine
        if engine.unhealthy:
            raise unavailable()
        self._dialect.admit(self._request, self._call)
        if engine.full():
            raise self._dialect.overloaded()

    def _refused(self, refusal: Refusal) -> Response:
        return replace(refused(self._dialect, self._call, refusal, self._request), rule=self._called)

    def _stored(self, response: Response) -> Response:
        if self._request.stores and response.playback.encoded is not None and response.refusal is None:
            store(response.playback, self._request)
        return response

    # Work that is put off.

    def _is_costly_to_match(self) -> bool:
        rules, weight = len(self._rules.entries), self._rules.pattern_weight
        if self._overlay is not None:
            rules += len(self._overlay.rules.entries)
            weight += self._overlay.rules.pattern_weight
        if weight and cost.is_costly_to_search(weight, self._request):
            return True
        return cost.is_costly_to_match(rules, len(self._request.prompts), len(self._call.http.body))

    def _is_costly_to_answer(self, entry: Entry) -> bool:
        if entry.is_large or entry.reply.resume or cost.asks_much(self._request):
            return True
        if self._overlay is None and self._retry is None:
            return False
        case = () if self._overlay is None else (self._overlay.rules.top, *self._overlay.rules.entries)
        return len(self._call.http.body) > cost.QUICK_BODY_BYTES or any(one.is_large for one in case)

    def _put_off(self, respond: Callable[[], Response]) -> Response:
        def work() -> Response:
            try:
                return respond()
            except Refusal as refusal:
                return self._refused(refusal)

        def finish(response: Response) -> Response:
            try:
                self._admit()  # The engine may have been paused meanwhile.
            except Refusal as refusal:
                return self._refused(refusal)
            return self._stored(response)

        playback = plain_answer(self._dialect, self._call, Answer())
        return Response(
            playback=playback, journaled=True, request=self._request, put_off=PutOff(work, finish)
        )

    # Matching.

    def _match(self) -> Response:
        rules, subject = self._rules, self._subject
        if self._retry is not None and self._retry.rule is not None:
            return self._answer([self._retry.rule])
        if (count := len(self._request.prompts)) == 1 or not rules.reads_prompts:
            return self._answer([rules.match(subject, self._seed) or self._for_unmatched(subject)])
        subjects = [Subject(subject.http, subject.request, index) for index in range(count)]
        found = zip(subjects, rules.match_each(subjects, self._seed), strict=True)
        return self._answer([entry or self._for_unmatched(one) for one, entry in found])

    def _for_unmatched(self, subject: Subject) -> Entry:
        if self._overlay is None or not self._overlay.answers_unmatched(subject):
            raise self._rules.unmatched(subject)
        return self._rules.top

    # Answering.

    def _answer(self, entries: list[Entry]) -> Response:
        """There is one rule for the whole request, or one for each of its prompts."""
        for entry in entries:
            if entry.callback is not None:
                go_on = partial(self._after_callback, entries, entry)
                return awaiting(self._dialect, self._call, entry, self._request, go_on)
        if len(entries) > 1:
            return self._put_off(
                lambda: self._reply(for_batch(entries, self._request.n, self._rules.scenario))
            )
        if self._is_costly_to_answer(entries[0]):
            return self._put_off(partial(self._reply, entries[0]))
        return self._reply(entries[0])

    def _after_callback(self, entries: list[Entry], waiting: Entry, called: Entry) -> Response:
        self._called = called.name
        self._admit()  # The engine may have been paused meanwhile.
        return self._stored(self._answer([called if entry is waiting else entry for entry in entries]))

    def _reply(self, entry: Entry) -> Response:
        dialect, call, request, retry, laid = self._dialect, self._call, self._request, self._retry, None
        content_seed = self._seed if retry is None else Seed(str(call.scenario.seed))
        if self._overlay is not None:
            limit = min(request.max_tokens or 0, call.scenario.context) or self._default_limit()
            retried = None if retry is None else retry.rule
            laid = self._overlay.lay(
                self._subject, entry, self._seed, content_seed, limit=limit, retried=retried
            )
            entry = laid.entry
        reply = entry.reply
        if reply.http.body is not None or reply.http.status >= 400:
            playback = scripted_reply(dialect, call, reply, request)
        elif (refusal := dialect.block(reply, request)) is not None:
            playback = blocked_reply(dialect, call, reply, refusal)
        else:
            playback = generated_reply(dialect, call, entry, request, content_seed, retry)
        response = Response(playback)
        response.journaled, response.request, response.rule = True, request, entry.name
        response.seed, response.laid = self._seed, laid
        return response

    def _default_limit(self) -> int | None:
        assert self._call.protocol is not None
        return self._dialect.encoder(self._call.protocol).profile.sampling.default_max_tokens
