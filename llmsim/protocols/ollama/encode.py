"""Replies of Ollama's own routes: a frame for each piece, and a last one with the reason and counts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from llmsim import jsonio
from llmsim.generation.logprobs import Candidate, Score
from llmsim.generation.outcome import Outcome, Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import Encoder
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.encoding.profile import Id, Profile
from llmsim.protocols.ollama.calls import WholeCalls
from llmsim.seeds import Seed
from llmsim.wire.frames import Run
from llmsim.wire.http import Refusal
from llmsim.wire.long_values import mapped
from llmsim.wire.sources import serialise

CREATED_AT = "2026-01-01T00:00:00Z"
LEAST_DURATION = 1000  # Nanoseconds. Clients divide by durations.


@dataclass(frozen=True)
class LowerCaseId(Id):
    def make(self, seed: Seed, label: str) -> str:
        return super().make(seed, label).lower()


NATIVE = Profile(
    reply_id=Id(hex=16),  # No frame has it.
    call_id=LowerCaseId("call_", alnum=8),
    detokenizer=WholeCalls,
    reasons={"tool_calls": "stop", "abort": None},
    shows_blanks=False,
)


def error_body(refusal: Refusal) -> Json:
    return {"error": refusal.message}


def gives_up(encoder: Encoder) -> bool:
    """Ollama has no word for an abort. The reply then lacks its last frame, and so its reason and counts."""
    return encoder.detokenizer.reason(encoder.choices[0]) == "abort"


class NativeEncoder(Encoder):
    """What the two routes share."""

    profile = NATIVE

    def content(self, text: Any, thought: Any = None, calls: list[Json] | None = None) -> Json:
        """The keys of a frame that have what the model wrote."""
        raise NotImplementedError

    def frame(self, content: Json, *, done: bool = False) -> Json:
        head = {"model": self.plan.model, "created_at": CREATED_AT, **content, "done": done}
        return head | self.ending() if done else head

    def ending(self) -> Json:
        return some(done_reason=self.reason(self.choices[0])) | self.context() | self.metrics()

    def context(self) -> Json:
        return {}

    def metrics(self) -> Json:
        """The durations come from the scenario's `timing`, not from the clock. Zeros are left out."""
        if not self.has_usage:
            return {}
        counts, timing = self.counts(), self.plan.reply.timing
        reading = max(LEAST_DURATION, round(1e9 * (timing.ttft + timing.prefill * counts.prompt)))
        writing = counts.completion * max(LEAST_DURATION, round(1e9 * timing.itl))
        metrics = {
            "total_duration": LEAST_DURATION + reading + writing,
            "load_duration": LEAST_DURATION,
            "prompt_eval_count": counts.prompt,
            "prompt_eval_duration": reading,
            "eval_count": counts.completion,
            "eval_duration": writing,
        }
        return {key: value for key, value in metrics.items() if value}

    def call(self, part: Part) -> Json:
        assert part.call is not None
        choice = self.choices[0]
        arguments = jsonio.parsed_or_text(str(part.text()))
        function = {
            "index": self.detokenizer.calls_before(choice, part),
            "name": part.call.name,
            "arguments": arguments,
        }
        return some(id=self.call_id(choice, part) or None, function=function)

    def logprobs(self, tokens: Iterable[str] | None = None, position: int = 0) -> Iterable[Json]:
        return mapped(_score, self.scores(self.choices[0], tokens, position))

    def finishes_on_last_token(self, choice: Outcome) -> bool:
        return self.style.finish == "last_token" and choice.reason != "abort" and not gives_up(self)

    def write(self, lane: Lane, delta: Delta) -> None:
        part = delta.part
        if part is None or part.shown_as == "text":
            content = self.content(delta.text)
        elif part.shown_as == "reasoning":
            content = self.content("", delta.text)
        else:
            content = self.content("", calls=[self.call(part)])
        frame = self.frame(content, done=delta.final)
        if self.request.logprobs is not None and part is not None:
            frame["logprobs"] = delta.each(lambda one: self.logprobs(one.tokens, one.first))
        kinds: list[str] = [] if part is None else [part.kind]
        if delta.final:
            kinds += ["finish", "usage", "done"] if self.has_usage else ["finish", "done"]
        lane.add(frame, *kinds, carrying=delta)

    def finish(self, lane: Lane, delta: Delta) -> None:
        if not gives_up(self):
            self.write(lane, delta)

    def error(self, lane: Lane, failure: Refusal) -> None:
        lane.add(self.plan.error_body(failure), "error")

    def ping(self) -> Run:
        """Clients pass over nothing but a frame with no text."""
        return Run(source=serialise(self.frame(self.content("")), self.plan.framing), kinds=("ping",))

    def body(self) -> Json:
        choice, shown = self.choices[0], self.detokenizer
        calls = [self.call(part) for part in shown.parts(choice) if part.shown_as == "tool"]
        content = self.content(
            shown.text(choice) or "", shown.text(choice, "reasoning") or None, calls or None
        )
        body = self.frame(content, done=not gives_up(self))
        if self.request.logprobs is not None:
            body["logprobs"] = self.logprobs()
        return body


class NativeChatEncoder(NativeEncoder):
    def content(self, text: Any, thought: Any = None, calls: list[Json] | None = None) -> Json:
        return {"message": {"role": "assistant", "content": text} | some(thinking=thought, tool_calls=calls)}


def _score(score: Score) -> Json:
    return _candidate(score.chosen) | some(top_logprobs=[*map(_candidate, score.top)] or None)


def _candidate(candidate: Candidate) -> Json:
    return {"token": candidate.token, "logprob": candidate.logprob, "bytes": candidate.utf8}
