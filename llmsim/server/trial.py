"""A trial: one call of the code that `check` judges. It keeps that call's requests, and knows the retries."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

from llmsim import jsonio
from llmsim.faults.hold import Hold
from llmsim.generation.request import ParsedRequest
from llmsim.judging.attempts import WITH_WHOLE_ANSWER, Attempt, Standing, answers_of, room_for, standing_of
from llmsim.judging.sequels import allow_scripted_rest, asks_afresh, is_passed_on
from llmsim.judging.texts import TRUTH_CHARACTERS
from llmsim.judging.tool_results import ToolUse, judge_results
from llmsim.judging.truth import calls_in
from llmsim.pipeline.cases.needs import NEEDS_REUSE
from llmsim.pipeline.sampling import Retry
from llmsim.realtime import monotonic
from llmsim.scenario.schema import Scenario
from llmsim.server.job import Job
from llmsim.server.journal.examination import Examination, is_quick_to_examine
from llmsim.server.journal.record import Record

_MOST_KEPT = 200  # Requests. Code that retries for ever makes more, and the newest tell its story.


@dataclass(eq=False, kw_only=True)
class _Kept:
    job: Job
    record: Record
    first: ParsedRequest | None  # The request that this one tries again or continues, or else its own.
    written: str | None = None  # What it adds to that.
    retried: bool = False
    standing: Standing | None = None  # Once it has ended.


class Trial:
    def __init__(self, scenario: Scenario, patience: float) -> None:
        """A reply that is scripted to take longer than `patience` seconds counts as one that never ends."""
        self.paused = False  # It has sent a pause.
        self.needs_reuse = scenario.needs.reused
        self._scenario, self._patience = scenario, patience
        self._kept: list[_Kept] = []
        # What the requests that are being answered follow, by their ids. Holding each keeps its id its own.
        self._followed: dict[int, tuple[ParsedRequest, _Kept]] = {}

    @property
    def jobs(self) -> list[Job]:
        return [kept.job for kept in self._kept]

    def unexamined(self) -> list[Callable[[], object]]:
        """What `find_retry` would otherwise have to work out about long replies that have ended."""
        ended = [kept for kept in self._kept if kept.standing is None and kept.record.ended != "open"]
        return [partial(self._standing, kept) for kept in ended if not is_quick_to_examine(kept.record)]

    def find_retry(self, request: ParsedRequest) -> Retry:
        followed = next((kept for kept in self._kept[::-1] if self._is_followed(kept, request)), None)
        if followed is None or followed.first is None:
            return Retry()
        self._followed[id(request)] = request, followed
        laid, first = followed.job.response.laid, followed.first
        return Retry(
            laid.own if laid is not None and laid.faulted else None, _written(first, request), first.n
        )

    def _is_followed(self, kept: _Kept, request: ParsedRequest) -> bool:
        first, text = kept.first, request.prompts[0].text
        if first is None or kept.retried or not text.startswith(first.prompts[0].text):
            return False
        if _results_in(first) != _results_in(request):  # The conversation has moved on.
            return False
        standing, is_same = self._standing(kept), text == first.prompts[0].text
        if standing == "left" and kept.record.ended == "open":  # The same again may be sent side by side.
            return not is_same
        if standing in ("blemished", "doubtful"):  # It may have been taken for whole, and a new question put.
            goes_on = not is_same and (not request.turns or request.turns[-1].role == "assistant")
            return goes_on or (is_same and standing == "doubtful")
        return standing not in ("whole", "refused")

    def note(self, job: Job, record: Record) -> None:
        _, followed = self._followed.pop(id(job.response.request), (None, None))
        kept = _Kept(job=job, record=record, first=job.response.request)
        if followed is not None and followed.first is not None and job.response.request is not None:
            followed.retried, kept.first = True, followed.first
            kept.written = _written(followed.first, job.response.request)
        self._kept.append(kept)
        del self._kept[:-_MOST_KEPT]

    def sends_pause(self, job: Job, hold: str) -> bool:
        """Whether nothing but a pause would end this hold."""
        laid = job.response.laid
        of_case = laid is not None and any(
            isinstance(fault, Hold) and fault.hold == hold for fault in laid.faults
        )
        return of_case or self._scenario.needs.pause

    def is_stuck(self, job: Job) -> bool:
        """Whether it is no use to wait for this one's end."""
        return (
            job.record is not None
            and job.is_open
            and (job.record.has_every_byte or self._is_endless(job, job.record))
        )

    def snapshot(self) -> "Trial":
        """One that later requests do not change, so that another thread can work out its attempts."""
        still = copy(self)
        still._kept = [
            replace(kept, job=copy(kept.job), record=kept.record.snapshot()) for kept in self._kept
        ]
        return still

    def attempts(self) -> list[Attempt]:
        attempts, call_ids, left = [], [], TRUTH_CHARACTERS
        for kept in self._kept:
            found = Examination(kept.record)
            attempts.append(self._attempt(kept, found, room_for(found.choices, left)))
            call_ids.append(found.reading.choice(0).call_ids)
            left = max(0, left - sum([len(texts[0]) for texts in attempts[-1].answers if texts]))
        requests = [kept.job.response.request for kept in self._kept]
        prompts = ["" if request is None else request.prompts[0].text for request in requests]
        uses = [ToolUse.of(() if request is None else request.turns) for request in requests]
        for index, attempt in enumerate(attempts):
            later = index + 1
            if attempt.retried:
                allow_scripted_rest(attempt, attempts[later:], [kept.written for kept in self._kept[later:]])
            elif attempt.calls:
                judge_results(attempt, call_ids[index], uses[index], uses[later:])
            elif is_passed_on(attempt, prompts[index], attempts[later:], prompts[later:]):
                attempt.mishandled = "the reply was not whole, and the code put its text into a later request"
        return attempts

    def _attempt(self, kept: _Kept, found: Examination, room: int) -> Attempt:
        record, request, standing = found.record, kept.job.response.request, self._standing(kept, found)
        sent = [found.reading.choice(index).text for index in range(len(found.choices))]
        is_whole = standing in WITH_WHOLE_ANSWER and not (record.truncated or found.facts.reasoning_in_text)
        calls = [] if found.facts.only_text or not found.choices else calls_in(found.choices[0].script)
        attempt = Attempt(
            ordinal=record.ordinal,
            standing=standing,
            answers=[
                answers_of(choice, request.stop if request else (), text if is_whole else None, room)
                for choice, text in zip(found.choices, sent, strict=True)
            ],
            calls=[[call.name, jsonio.parsed_or_text(call.arguments)] for call in calls],
            sent_text=sent[0] if sent else "",
            seconds=0 if record.waits_for else record.duration or monotonic() - record.started,
            retried=kept.retried,
            starts_over=kept.written is not None and found.facts.raw,
        )
        if (laid := kept.job.response.laid) is None:  # A case may bring about a refusal, as by its `context`.
            unmet = NEEDS_REUSE if self.needs_reuse and not record.reused else None
            return replace(attempt, met_failure=standing == "failed", unmet=unmet)
        unfired = [
            fault.summary
            for fault in laid.faults
            if fault not in record.fired and record.ended != "client_left"
        ]
        return replace(
            attempt,
            fits=laid.fits,
            met_failure=laid.faulted and (not unfired or standing == "endless"),
            answer_is_own=laid.answer_is_own,
            unmet=laid.unmet,
            unfired=unfired,
        )

    def _standing(self, kept: _Kept, found: Examination | None = None) -> Standing:
        if kept.standing is not None:
            return kept.standing
        found, laid = found or Examination(kept.record), kept.job.response.laid
        tags = self._scenario.tags if laid is None or laid.faulted else []
        is_edited = any(fault.changes_frames for fault in found.record.fired)
        standing = standing_of(
            replace(found.facts, reading=found.reading),
            found.problems,
            endless=self._is_endless(kept.job, found.record),
            suspect="valid" not in tags and (is_edited or (laid is not None and "broken" in tags)),
        )
        kept.standing = None if found.record.ended == "open" else standing
        return standing

    def _is_endless(self, job: Job, record: Record) -> bool:
        """Whether to give up loses nothing: it would take too long, or break off anyway."""
        timing = record.reply.timing
        faults = [trigger.fault for trigger in job.playback.triggers]
        tokens = max([choice.tokens for choice in job.playback.choices], default=0)
        seconds = (
            timing.ttft + timing.itl * tokens + sum(timing.gaps) + sum([fault.seconds for fault in faults])
        )
        doomed = record.ended == "client_left" and any(
            fault.ending or fault.ends_generation for fault in faults
        )
        return not record.has_every_byte and (
            record.waits_for is not None or seconds > self._patience or doomed
        )


def _results_in(request: ParsedRequest) -> int:
    return sum([turn.role == "tool" for turn in request.turns])


def _written(first: ParsedRequest, request: ParsedRequest) -> str | None:
    """What a request adds to the first: the model's own turns if it has any, as "go on" may follow."""
    if asks_afresh(first, request):
        return None
    said = "".join([turn.text for turn in request.turns[len(first.turns) :] if turn.role == "assistant"])
    added = said or request.prompts[0].text[len(first.prompts[0].text) :]
    return added if added and len(request.prompts) == 1 else None
