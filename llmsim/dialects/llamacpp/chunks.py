"""llama.cpp's chat and completions. Usage is that of one choice, and the last frame has `timings`."""

from llmsim.dialects.llamacpp.output import LlamaOutput
from llmsim.generation.logprobs import Candidate
from llmsim.generation.outcome import Outcome, Part
from llmsim.jsonio import Json
from llmsim.protocols.chat import Chat
from llmsim.protocols.completions import Completions
from llmsim.protocols.encoding.chunks import DONE, OpenAiStyle
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import Counts, Encoder, some, with_last
from llmsim.protocols.encoding.lane import Lane
from llmsim.wire.http import CREATED, Refusal


class _LlamaChunks(LlamaOutput, OpenAiStyle):
    on_last_token = ()
    continuous_usage = False
    fingerprint = "b1-3c585b3"

    def envelope(self, object: str, choices: list[Json]) -> Json:
        head = {"choices": choices, "created": CREATED, "id": self.id, "model": self.plan.model}
        return head | {"system_fingerprint": self.fingerprint, "object": object}

    def usage(self, counts: Counts) -> Json:
        usage = {"completion_tokens": counts.completion, "prompt_tokens": counts.prompt}
        return usage | {
            "total_tokens": counts.total,
            "prompt_tokens_details": {"cached_tokens": counts.cached or 0},
        }

    def usage_of(self, choice: Outcome) -> Json:
        return (
            {"usage": self.usage(self.counts_at(choice, choice.tokens, final=True))} if self.has_usage else {}
        )

    def timings(self, choice: Outcome) -> Json:
        """From the scenario's `timing`, not from the clock, so that the bytes are the same on every run."""
        counts, timing = self.counts_at(choice, choice.tokens, final=True), self.plan.reply.timing
        timings: Json = {"cache_n": counts.cached or 0}
        prefill = timing.ttft + timing.prefill * counts.prompt
        phases = (
            ("prompt", counts.prompt, prefill),
            ("predicted", counts.completion, timing.itl * counts.completion),
        )
        for name, count, seconds in phases:
            ms = round(max(seconds * 1000, 0.001), 3)
            timings |= {f"{name}_n": count, f"{name}_ms": ms, f"{name}_per_token_ms": ms / max(1, count)}
            timings[f"{name}_per_second"] = 1000 * count / ms
        return {"timings": timings}

    def summary(self, object: str, entries: list[Json], choice: Outcome) -> Json:
        body = self.envelope(object, entries) | self.usage_of(choice)
        return with_last(body, "id") | self.timings(choice)

    def end(self, lane: Lane) -> None:
        lane.add(DONE, "done")

    def error(self, lane: Lane, failure: Refusal) -> None:
        lane.add(self.plan.error_body(failure), "error")


class LlamaChat(_LlamaChunks, Chat):
    def first_alone(self) -> bool:
        return True

    def role_chunk(self, delta: Delta) -> Json:
        entry = self.entry(delta) | {"delta": {"role": "assistant", "content": None}}
        return self.envelope(self.chunk_object, [entry])

    write_call = Encoder.write_call  # Its own frames join a name and arguments already.

    def open(self, lane: Lane, part: Part) -> None:
        """A call's first frame has its name and the start of its arguments."""
        self._unnamed = part if part.shown_as == "tool" else None

    def close(self, lane: Lane, part: Part) -> None:
        if self._unnamed is part and part.complete:
            self.write(lane, Delta(lane.choice, part, lane.tokens, lane.tokens, "{}"))

    def delta(self, delta: Delta) -> Json:
        part = delta.part
        if part is None or part.call is None or part.shown_as != "tool":
            return {} if delta.text == "" else super().delta(delta)
        call: Json = {"index": part.call_index, "function": {"arguments": delta.text}}
        if self._unnamed is part:
            self._unnamed = None
            call = {"index": part.call_index, "id": self.call_id(delta.choice, part), "type": "function"}
            call["function"] = {"name": part.call.name, "arguments": delta.text}
        return {"tool_calls": [call]}

    def entry(self, delta: Delta) -> Json:
        reason = self.reason(delta.choice) if delta.final else None
        entry = {"finish_reason": reason, "index": delta.choice.index, "delta": self.delta(delta)}
        return entry if delta.part is None else entry | some(logprobs=self.logprobs_in(delta))

    def chunk(self, delta: Delta) -> Json:
        chunk = self.envelope(self.chunk_object, [self.entry(delta)]) | self.usage_in(delta)
        return (
            chunk | self.timings(delta.choice) if delta.final and self.usage_on in (None, "finish") else chunk
        )

    def write(self, lane: Lane, delta: Delta) -> None:
        super().write(lane, delta)
        if delta.final and self.usage_on in ("own", "every"):
            choice = delta.choice
            lane.add(
                self.envelope(self.chunk_object, []) | self.usage_of(choice) | self.timings(choice), "usage"
            )

    def candidate(self, candidate: Candidate) -> Json:
        return {
            "id": candidate.id,
            "token": candidate.token,
            "bytes": candidate.utf8,
            "logprob": candidate.logprob,
        }

    def call(self, choice: Outcome, part: Part) -> Json:
        call = super().call(choice, part)
        return with_last(call, "id")

    def body_entry(self, choice: Outcome) -> Json:
        message = {"role": "assistant", "content": self.text(choice) or ""}
        message |= some(**self.thought(self.text(choice, "reasoning")), tool_calls=self.calls(choice) or None)
        entry = {"finish_reason": self.reason(choice), "index": choice.index, "message": message}
        return entry | some(logprobs=self.logprobs_of(choice))

    def body(self) -> Json:
        return self.summary("chat.completion", [*map(self.body_entry, self.choices)], self.choices[0])


class LlamaCompletions(_LlamaChunks, Completions):
    @property
    def echoes(self) -> bool:
        return False

    def entry(self, delta: Delta) -> Json:
        entry = {"text": delta.text, "index": delta.choice.index, "logprobs": self.logprobs_in(delta)}
        return entry | {"finish_reason": self.reason(delta.choice) if delta.final else None}

    def chunk(self, delta: Delta) -> Json:
        if delta.final:
            return self.summary(self.chunk_object, [self.entry(delta)], delta.choice)
        chunk = self.envelope(self.chunk_object, [self.entry(delta)])
        return with_last(chunk, "id")

    def kinds(self, delta: Delta) -> tuple[str, ...]:
        return (*super().kinds(delta), "usage") if delta.final and self.has_usage else super().kinds(delta)

    def finish(self, lane: Lane, delta: Delta) -> None:
        if lane.choice.cause == "eos":  # The EOS is a token, with no text.
            lane.add(self.chunk(Delta(lane.choice, None, lane.tokens, lane.tokens, "")))
        super().finish(lane, delta)

    def body_entry(self, choice: Outcome) -> Json:
        entry = {"text": self.whole_text(choice), "index": choice.index, "logprobs": self.logprobs_of(choice)}
        return entry | {"finish_reason": self.reason(choice)}

    def body(self) -> Json:
        return self.summary("text_completion", [*map(self.body_entry, self.choices)], self.choices[0])
