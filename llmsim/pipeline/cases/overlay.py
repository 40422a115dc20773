"""Which requests meet a case's failure, and whose rule supplies their answer."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from llmsim.faults.base import Fault
from llmsim.generation.request import ParsedRequest
from llmsim.journal import Tool
from llmsim.pipeline.answering import asked_answer, callable_tools, fitted_to, ignoring
from llmsim.pipeline.cases.calls import offered_call
from llmsim.pipeline.cases.composing import Composer
from llmsim.pipeline.cases.needs import NEEDS_TOOLS, unmet_need, wrong_connection
from llmsim.pipeline.cases.raw import unmet_by_raw_body
from llmsim.pipeline.matching import Entry, Rules, Subject
from llmsim.scenario.defaults import choice_of
from llmsim.scenario.failures import failure_keys
from llmsim.scenario.output import ToolCall
from llmsim.scenario.schema import Reply, Rule, Scenario
from llmsim.seeds import Seed
from llmsim.tokens.tokenizer import Tokenizer
from llmsim.values import as_data
from llmsim.wire.http import HttpRequest

# Which of the requests that fit the case get its failure. A number is the one request that does.
Schedule = Literal["as_written", "always", "never"] | int

_LAST_WORD = Reply.model_construct(text="The quick brown fox jumps over the lazy dog.")
_NEEDS_CALL = (
    "this scenario needs a call of one of the request's tools: give one to llmsim.reply(tool_calls=...)"
)


@dataclass(kw_only=True)
class Laid:
    """What came of laying the case over one request."""

    entry: Entry  # The reply to send.
    own: Entry | None = None  # The test's rule for this request.
    answer_is_own: bool = False
    fits: bool = False  # The request is one that the case's failure is for.
    faulted: bool = False
    faults: list[Fault] = field(default_factory=list)
    unmet: str | None = None
    misfit: str | None = None  # What is unmet, if that is down to the connection or the server.


class _Turn(NamedTuple):
    answer: Entry | None  # None: the conversation needs a last word that neither scenario has.
    unmet: str | None
    fits: bool
    as_written: bool  # The case's own reply goes out whether it fits or not, as the test may count on it.


class Overlay:
    def __init__(
        self,
        case: Scenario,
        own: Rules,
        tokenizer: Tokenizer,
        schedule: Schedule,
        *,
        judged: bool,
        obstacle: str | None = None,
    ) -> None:
        """With `judged`, `check` is calling. Otherwise a test may count on the case's answer as written.

        An `obstacle` is why this server can play the case for no request.
        """
        rules = [rule for rule in case.rules if not _is_sequel(rule, case)]
        self.case, self.rules = case, Rules(case.model_copy(update={"rules": rules}), tokenizer)
        self._own, self._tokenizer, self._schedule, self._judged = own, tokenizer, schedule, judged
        keys = case.model_fields_set & Reply.model_fields.keys()
        self._only_faults = keys == {"faults"}  # So it can cut an error's body as well.
        self._obstacle, self._fitting = obstacle, 0
        self._connections: set[int] = set()  # Those that this test has used.
        self._has_called = False
        # A retry may raise the limit, and the answer must stay the same.
        self._first_limit: int | None = None

    def lay(
        self,
        subject: Subject,
        own: Entry,
        seed: Seed,
        content_seed: Seed,
        *,
        limit: int | None,
        retried: Entry | None,
    ) -> Laid:
        """`retried` is the test's rule for a request that the case spoiled, if this one tries that again."""
        request, usual = subject.request, self._usual_answer(subject)
        assert request is not None
        misfit = self._obstacle or self._wrong_connection(subject.http)
        heeded = ignoring(request, [*own.reply.ignore, *self.case.ignore])
        if self._judged and not (
            own.reply.scripts_output or own.reply.http.model_fields_set & {"body", "status"}
        ):
            own = own.with_reply(fitted_to(heeded, own.reply, content_seed))  # It may ask for JSON or a call.
        ours = own.reply
        if ours.http.status >= 400 and (self._judged or not self._only_faults):
            return Laid(entry=own)
        has_answer = ours.scripts_output or ours.http.body is not None or ours.http.status >= 400
        tools = callable_tools(heeded)
        turn = self._plan(request, own if has_answer else None, usual, tools, misfit)
        failing = self._failing_rule(subject, seed) if turn.fits or turn.as_written else None
        answer = turn.answer
        if answer is usual and failing is not None and failing.reply.scripts_output:
            answer = failing

        self._first_limit = self._first_limit or limit
        reply, faults = Composer(
            own=ours,
            answer=_last_word(heeded, content_seed) if answer is None else answer.reply,
            case=None if failing is None else failing.reply,
            answer_is_own=answer is own,
            tokenizer=self._tokenizer,
            seed=content_seed,
            written_for=self.case.needs.max_tokens,
            limit=limit,
            room=self._first_limit - 1 if self._judged and self._first_limit else None,
            tools=[] if turn.as_written else tools,
        ).compose()
        if self._judged and reply.resume and not ours.resume:  # `check` tells a continuation by the retry.
            reply = reply.model_copy(update={"resume": False})
        self._has_called |= _has_calls(reply)

        is_given = (
            answer is own and reply.http.status == ours.http.status and reply.http.body == ours.http.body
        )
        if has_answer and not is_given and answer is not None and retried is None:
            for one in set(own.by_prompt) or [own]:
                (one.origin or one).answered -= 1  # Its turn is still to come.
        return Laid(
            entry=Entry((own if is_given else failing or usual).name, reply, reply, self._tokenizer),
            own=own if is_given else retried,
            answer_is_own=answer is own,
            fits=turn.fits,
            faulted=failing is not None,
            faults=faults,
            unmet=turn.unmet,
            misfit=misfit,
        )

    def _wrong_connection(self, http: HttpRequest) -> str | None:
        """`check` sees to a used connection itself. Otherwise one from an earlier test must not count."""
        reused = http.reused if self._judged else http.connection in self._connections
        if self.case.needs.reused:
            self._connections.add(http.connection)
        return wrong_connection(self.case, http.version, reused=reused)

    def answers_unmatched(self, subject: Subject) -> bool:
        """Past the rules that were added, the case has an answer. A scenario's rules must match."""
        return _has_calls(self._usual_answer(subject).reply) or not any(
            rule.when.sees_generation for rule in self._own.scenario.rules
        )

    def _plan(
        self,
        request: ParsedRequest,
        supplied: Entry | None,
        usual: Entry,
        tools: list[Tool],
        misfit: str | None,
    ) -> _Turn:
        """A case about tools has the turn in which they are called. The next ends the conversation."""
        as_written = not self._judged and supplied is None and misfit is None
        unmet = misfit or unmet_need(self.case, request, has_own_answer=supplied is not None)
        if supplied is not None and supplied.reply.http.body is not None:
            unmet = unmet_by_raw_body(self.case, supplied.reply.http) or unmet
        if self.case.needs.tools and not tools and not as_written:
            unmet = unmet or NEEDS_TOOLS
        answer: Entry | None = supplied or usual
        has_results = bool(request.tool_results) and self._has_called
        if answer is not None and has_results and _has_calls(answer.reply) and _repeats(answer):
            answer = None
        calls_itself = answer is not None and answer is supplied and _has_calls(answer.reply)
        if not _has_calls(usual.reply) or calls_itself:
            return _Turn(answer, unmet, fits=unmet is None, as_written=as_written)
        last_word = answer if answer is supplied else None
        if answer is None or (has_results and _repeats(usual)):
            return _Turn(last_word, None, fits=False, as_written=False)
        if not as_written:
            can_call = all(offered_call(call, 0, tools) for call in _calls(usual.reply))
            unmet = unmet or (None if can_call else _NEEDS_CALL if tools else NEEDS_TOOLS)
        return _Turn(
            usual if as_written or unmet is None else last_word,
            unmet,
            fits=unmet is None,
            as_written=as_written,
        )

    def _usual_answer(self, subject: Subject) -> Entry:
        """The case's first rule that has an answer for this request, whatever its counters say."""
        matching = (
            one for one in self.rules.entries if one.reply.scripts_output and one.matches(subject, {})
        )
        usual = next(matching, self.rules.top)
        return usual.with_reply(_LAST_WORD) if usual.reply.withholds_answer else usual

    def _failing_rule(self, subject: Subject, seed: Seed) -> Entry | None:
        self._fitting += 1
        if self._schedule not in ("as_written", "always", self._fitting):
            return None
        if self._schedule == "always" and all(one.spent for one in self.rules.entries if one.times):
            for entry in self.rules.entries:
                entry.answered = 0
        return self.rules.match(subject, seed) or self.rules.top


def _calls(reply: Reply) -> list[ToolCall]:
    return choice_of(reply, 0).calls


def _has_calls(reply: Reply) -> bool:
    return bool(_calls(reply))


def _repeats(entry: Entry) -> bool:
    """Whether a rule that answers one turn of a tool loop answers the next one too."""
    when = entry.when
    return {entry.origin, entry.times, when.tool_result, when.tool_result_contains, when.turn, when.nth} == {
        None
    }


def _is_sequel(rule: Rule, case: Scenario) -> bool:
    """Whether it only ends the conversation behind the case's own turn, which a sweep does by itself."""
    follows = {"tool_result": True} if case.calls else {"turn": 2} if case.withholds_answer else None
    return as_data(rule.when) == follows and not (rule.calls or failure_keys(rule))


def _last_word(request: ParsedRequest, seed: Seed) -> Reply:
    answer = asked_answer(request, seed)
    return _LAST_WORD if answer is None else Reply.model_construct(parts=[answer])
