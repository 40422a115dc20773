"""Gemini replies. Every frame is a whole response with only the new parts.

The path decides between the Developer API's shapes and Vertex's, and the model's name between those of
Gemini 2.5 and Gemini 3.
"""

from functools import partial
from typing import Any

from llmsim import jsonio
from llmsim.generation.outcome import Outcome, Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import SEALED, Encoder
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.protocols.encoding.profile import Id, Profile
from llmsim.protocols.gemini import reasons
from llmsim.protocols.gemini.framing import BARE_ERROR, BODY
from llmsim.protocols.gemini.request import GeminiRequest, is_gemini_3
from llmsim.scenario.delivery import Usage
from llmsim.wire.http import Refusal
from llmsim.wire.json_array import CLOSING, JsonArray

_CREATE_TIME = "2026-01-01T00:00:00.000000Z"
_SIGNATURE = Id(base64=96)
_HARMS = ("HATE_SPEECH", "DANGEROUS_CONTENT", "HARASSMENT", "SEXUALLY_EXPLICIT")
_RATINGS = [
    {"category": f"HARM_CATEGORY_{harm}"}
    | ({"probability": "HIGH", "blocked": True} if harm == _HARMS[1] else {"probability": "NEGLIGIBLE"})
    for harm in _HARMS
]
_RUNNING_COUNTS = ("candidatesTokenCount", "totalTokenCount", "thoughtsTokenCount")


def text_tokens(count: int) -> list[Json] | None:
    return [{"modality": "TEXT", "tokenCount": count}] if count else None


def _arguments(part: Part) -> Json | None:
    """None unless the call is whole, and they are an object. Gemini sends no other call."""
    parsed = jsonio.parsed_or_text(str(part.text())) if part.complete else None
    return parsed if isinstance(parsed, dict) else None


class GeminiEncoder(Encoder):
    profile = Profile(
        reply_id=Id(alnum=22),
        reasons=reasons.WORDS,
        reasoning_as="hidden",
        body_framing=BODY,
        shows_blanks=False,
    )

    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        assert isinstance(plan.request, GeminiRequest)
        self.on_vertex, self._numbers_enums = plan.request.on_vertex, plan.request.numbers_enums
        self.is_gemini_3 = is_gemini_3(plan.model)
        self._is_array = isinstance(plan.framing, JsonArray)
        self._is_blocked = any(choice.lie == reasons.PROMPT_BLOCKED for choice in self.choices)
        self._last_to_end = max(reversed(self.choices), key=lambda choice: choice.tokens)
        self._reasons: dict[int, str | None] = {}  # By choice.
        self._has_spoken = False  # The lane that is being written has had a part.

    # How a choice ends.

    def reason(self, choice: Outcome) -> str | None:
        if choice.index not in self._reasons:
            own = (
                self.reason_for_calls(choice) if (choice.reason, choice.lie) == ("tool_calls", None) else None
            )
            self._reasons[choice.index] = own or super().reason(choice)
        return self._reasons[choice.index]

    def reason_for_calls(self, choice: Outcome) -> str | None:
        """The word for what is wrong with a choice's calls, if anything is."""
        is_malformed = any(part.call and _arguments(part) is None for part in choice.parts)
        return reasons.MALFORMED_CALL if is_malformed else None

    def _finish_message(self, choice: Outcome) -> str | None:
        reason, calls = self.reason(choice), [part for part in choice.parts if part.call]
        if reason in (reasons.MALFORMED_CALL, reasons.UNEXPECTED_CALL):
            opening = "Malformed function" if reason == reasons.MALFORMED_CALL else "Unexpected tool"
            written = [f"{part.call.name}({part.text()})" for part in calls if part.call]
            return f"{opening} call: {', '.join(written)}"
        has_calls = any(self._part_of(choice, part) for part in calls)
        is_named = reason == "STOP" and has_calls and not self.on_vertex
        return "Model generated function call(s)." if is_named else None

    def _ending(self, choice: Outcome) -> Json:
        reason: str | int | None = self.reason(choice)
        is_continued, ratings = reason == "CONTINUATION", _RATINGS if reason == "SAFETY" else None
        if self._numbers_enums and reason in reasons.NUMBERED:
            reason = reasons.NUMBERED.index(reason) + 1
        return some(
            finishReason=reason,
            index=self._index(choice),
            safetyRatings=ratings,
            finishMessage=self._finish_message(choice),
            continuationToken=self._signature(choice, "continuation") if is_continued else None,
        )

    def _index(self, choice: Outcome) -> int | None:
        return None if self.on_vertex and not choice.index else choice.index

    # Parts.

    def _signature(self, choice: Outcome, label: str = "signature") -> str:
        return _SIGNATURE.make(self.plan.ids, f"{label} {choice.index}")

    def _signs_text(self, choice: Outcome) -> bool:
        """The signature of a reply with calls is on the first of them."""
        is_sealed = self.style.reasoning in SEALED and bool(choice.reasoning_tokens)
        return (self.is_gemini_3 or is_sealed) and not any(part.call for part in choice.parts)

    def _part_of(self, choice: Outcome, part: Part, text: Any = None) -> Json | None:
        """With `text`, only that piece of it. None for a call that is not sent."""
        if part.call is None:
            thought = part.shown_as == "reasoning" or None
            return some(text=part.text() if text is None else text, thought=thought)
        if (arguments := _arguments(part)) is None or self.reason(choice) in reasons.WITHOUT_CONTENT:
            return None
        id = part.call.id
        if id is None and self.is_gemini_3:
            id = f"call_{self.plan.ids.between(f'call {choice.index} {part.call_index}', 10**6, 10**7 - 1)}"
        is_signed = part.call_index == 0 and (
            self.is_gemini_3 or any(one.kind == "reasoning" for one in choice.parts[: part.index])
        )
        return some(
            functionCall=some(name=part.call.name, args=arguments, id=id or None),
            thoughtSignature=self._signature(choice) if is_signed else None,
        )

    def _content(self, parts: list[Json]) -> Json:
        given = {"parts": parts} if parts else {}
        return {"role": "model"} | given if self.on_vertex else given | {"role": "model"}

    def _last_candidate(self, choice: Outcome, parts: list[Json]) -> Json:
        reason = self.reason(choice)
        if reason in ("SAFETY", reasons.MALFORMED_CALL):
            return {"content": {}} | self._ending(choice)
        content = {} if reason in reasons.FILTERED else {"content": self._content(parts)}
        return content | self._ending(choice)

    # Usage.

    def _usage(self, counts: Counts) -> Json:
        answer = max(0, counts.completion - counts.reasoning)
        usage = some(
            promptTokenCount=counts.prompt or None,
            candidatesTokenCount=answer or None,
            totalTokenCount=counts.total or None,
            cachedContentTokenCount=counts.cached or None,
            trafficType="ON_DEMAND" if self.on_vertex else None,
            promptTokensDetails=text_tokens(counts.prompt),
            candidatesTokensDetails=text_tokens(answer) if self.on_vertex else None,
            thoughtsTokenCount=counts.reasoning or None,
        )
        return usage if self.on_vertex else usage | {"serviceTier": "standard"}

    def _final_usage(self) -> Json:
        counts, lie = self.counts(), self.plan.reply.usage
        if self._is_blocked:
            counts = counts._replace(completion=0, reasoning=0)
        elif isinstance(lie, Usage) and lie.reasoning_tokens is None:  # The two counts must add up to a lie.
            counts = counts._replace(reasoning=min(counts.reasoning, counts.completion))
        return self._usage(counts)

    def _running_usage(self, delta: Delta) -> Json | None:
        if self.style.usage in ("own", "finish") or (self.on_vertex and self.style.usage is None):
            return {"trafficType": "ON_DEMAND"} if self.on_vertex else None
        usage = self._usage(self.counts_at(delta.choice, delta.last))
        if delta.frames > 1:
            first = self._usage(self.counts_at(delta.choice, delta.first + 1))
            for key in [key for key in _RUNNING_COUNTS if usage.get(key) != first.get(key)]:
                if delta.frames == delta.last - delta.first:
                    usage[key] = delta.counting(first[key])
                else:
                    usage[key] = delta.each(partial(self._running_count, key))
            usage.pop("candidatesTokensDetails", None)
        return usage

    def _running_count(self, key: str, delta: Delta) -> Any:
        return self._usage(self.counts_at(delta.choice, delta.last)).get(key, 0)

    # Responses.

    def _response(self, candidates: list[Json], usage: Json | None) -> Json:
        feedback = {"blockReason": "SAFETY", "safetyRatings": _RATINGS}
        return some(
            candidates=candidates or None,
            promptFeedback=feedback if self._is_blocked else None,
            usageMetadata=usage if self.has_usage else None,
            modelVersion=self.plan.model,
            createTime=_CREATE_TIME if self.on_vertex else None,
            responseId=self.id,
        )

    def body(self) -> Json:
        candidates = [] if self._is_blocked else [*map(self._whole_candidate, self.choices)]
        return self._response(candidates, self._final_usage())

    def _whole_candidate(self, choice: Outcome) -> Json:
        shown = [self._part_of(choice, part) for part in self.detokenizer.parts(choice)]
        parts = [part for part in shown if part is not None and part.get("text") != ""]
        if parts and self._signs_text(choice):
            parts[-1]["thoughtSignature"] = self._signature(choice)
        candidate = self._last_candidate(choice, parts)
        if self.on_vertex and candidate.get("content", {}).get("parts"):
            candidate["avgLogprobs"] = -self.plan.seed.fraction(f"logprobs {choice.index}")
        return candidate

    # The order of the frames.

    def finishes_on_last_token(self, choice: Outcome) -> bool:
        if self.reason(choice) in reasons.WITHOUT_CONTENT:
            return False
        if choice.cause == "abort":
            return self.plan.abort_is_known
        if self.style.finish is not None:
            return self.style.finish == "last_token"
        return not (self.is_gemini_3 or self._signs_text(choice))

    def begin(self, lane: Lane) -> None:
        self._has_spoken = False

    def open(self, lane: Lane, part: Part) -> None:
        if part.call is not None and not part.pieces.length:
            self._write_part(lane, part, Delta(lane.choice, part, lane.tokens, lane.tokens, ""))

    def write(self, lane: Lane, delta: Delta) -> None:
        part = delta.part
        assert part is not None
        if part.call is None:
            self._write_part(lane, part, delta)
        elif delta.last >= (end := part.end - part.trail):  # A call comes whole, with its last token.
            lane.silent(end - 1)
            last = Delta(delta.choice, part, end - 1, delta.last, "")
            last.final = delta.final
            self._write_part(lane, part, last)

    def _write_part(self, lane: Lane, part: Part, delta: Delta) -> None:
        shown = None if self._is_blocked else self._part_of(lane.choice, part, delta.text)
        if shown is None:
            return
        self._has_spoken = True
        if delta.final:
            self._write_last(lane, delta, [shown], part.kind)
        else:
            candidate = some(content=self._content([shown]), index=self._index(lane.choice))
            lane.add(self._response([candidate], self._running_usage(delta)), part.kind, carrying=delta)

    def finish(self, lane: Lane, delta: Delta) -> None:
        choice = lane.choice
        if self._is_blocked and choice is not self._last_to_end:
            return
        text = lane.text_so_far.get("text", "")
        part = some(text=text, thoughtSignature=self._signature(choice) if self._signs_text(choice) else None)
        self._write_last(lane, delta, [part] if self._has_spoken else [])

    def _write_last(self, lane: Lane, delta: Delta, parts: list[Json], *kinds: str) -> None:
        kinds += ("finish", "usage") if self.has_usage else ("finish",)
        if lane.choice is self._last_to_end and not self._is_array:
            kinds += ("done",)
        candidates = [] if self._is_blocked else [self._last_candidate(lane.choice, parts)]
        lane.add(self._response(candidates, self._final_usage()), *kinds, carrying=delta)

    def end(self, lane: Lane) -> None:
        if self._is_array:
            lane.add(CLOSING, "done")

    def error(self, lane: Lane, failure: Refusal) -> None:
        lane.add(self.plan.error_body(failure), "error", event=None if self._is_array else BARE_ERROR)
        self.end(lane)
