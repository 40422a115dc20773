"""Converse replies. The service writes its keys in alphabetical order."""

from llmsim.generation.outcome import Outcome, Part
from llmsim.jsonio import Json
from llmsim.protocols.converse import service
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import Encoder
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.protocols.encoding.profile import Id, Profile
from llmsim.protocols.messages.blocks import tool_input
from llmsim.tokens.pieces import LongText
from llmsim.wire.aws_events import padding
from llmsim.wire.frames import Run
from llmsim.wire.http import Refusal

# The protocol has no word for an abort, and to report none is no lie.
_REASONS = {
    "stop": "end_turn",
    "length": "max_tokens",
    "tool_calls": "tool_use",
    "content_filter": "content_filtered",
    "prompt_blocked": "guardrail_intervened",
    "abort": None,
}
_OPAQUE = Id(base64=96)


class ConverseEncoder(Encoder):
    profile = Profile(reply_id=Id(uuid=True), call_id=Id("tooluse_", alnum=22), reasons=_REASONS)
    seals_reasoning = True

    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        self.choice = self.choices[0]
        self.block_index = 0
        self._opened_at = 0  # The frames that came before the open block.

    @property
    def stop_sequence(self) -> str | None:
        return self.detokenizer.stop_string(self.choice)

    def reason(self, choice: Outcome) -> str | None:
        if self.stop_sequence is not None:
            return "stop_sequence"
        return (
            _REASONS["content_filter"] if self.detokenizer.reports_refusal(choice) else super().reason(choice)
        )

    def ending(self) -> Json:
        """The stop string is named only if the request asks, by its place in the model's own reply."""
        paths = self.request.body.get("additionalModelResponseFieldPaths") or ()
        named: Json = {"stop_sequence": self.stop_sequence}
        path, fields = (
            ("/delta/stop_sequence", {"delta": named}) if self.request.stream else ("/stop_sequence", named)
        )
        return some(
            additionalModelResponseFields=fields if path in paths else None,
            stopReason=self.reason(self.choice),
        )

    def reports_cache(self, counts: Counts) -> bool:
        return bool(counts.cached or counts.cache_writes)

    def usage(self) -> Json:
        """`inputTokens` leaves out those of the cache, and the total has them."""
        counts = self.counts()
        cache = {
            f"cache{way}Input{unit}": tokens or 0
            for way, tokens in (("Read", counts.cached), ("Write", counts.cache_writes))
            for unit in ("TokenCount", "Tokens")
        }
        return (cache if self.reports_cache(counts) else {}) | {
            "inputTokens": counts.uncached,
            "outputTokens": counts.completion,
            "serverToolUsage": {},
            "totalTokens": counts.total,
        }

    def metadata(self) -> Json:
        metrics = {"latencyMs": service.milliseconds(self, self.choice.tokens)}
        return some(metrics=metrics, usage=self.usage() if self.has_usage else None)

    def opaque(self, part: Part) -> str:
        """A thought's signature, or all of one that is redacted."""
        return _OPAQUE.make(self.plan.ids, f"thought {part.index}")

    def is_redacted(self, part: Part) -> bool:
        return part.shown_as == "reasoning" and self.detokenizer.reasoning == "redacted"

    def call(self, part: Part) -> Json:
        assert part.call is not None
        return {"name": part.call.name, "toolUseId": self.call_id(self.choice, part)}

    def block(self, part: Part) -> Json:
        if part.shown_as == "text":
            return {"text": part.text()}
        if part.call is not None:
            return {"toolUse": {"input": tool_input(str(part.text())), **self.call(part)}}
        if self.is_redacted(part):
            return {"reasoningContent": {"redactedContent": self.opaque(part)}}
        thought = {"signature": self.opaque(part), "text": "" if self.is_sealed(part) else part.text()}
        return {"reasoningContent": {"reasoningText": thought}}

    def body(self) -> Json:
        parts = [
            part for part in self.detokenizer.parts(self.choice) if part.shown_as != "text" or part.text()
        ]
        output = {"message": {"content": [*map(self.block, parts)], "role": "assistant"}}
        return dict(sorted({"output": output, **self.ending(), **self.metadata()}.items()))

    def add(self, lane: Lane, event: str, payload: Json, *kinds: str, carrying: Delta | None = None) -> None:
        is_token = carrying is not None and carrying.part is not None
        pad = (
            carrying.of_text(_padding_of) if carrying and is_token else padding(f"{event} {self.block_index}")
        )
        lane.add(dict(sorted({**payload, "p": pad}.items())), *kinds, carrying=carrying, event=event)

    def add_delta(self, lane: Lane, delta: Json, *kinds: str, carrying: Delta | None = None) -> None:
        payload = {"contentBlockIndex": self.block_index, "delta": delta}
        self.add(lane, "contentBlockDelta", payload, *kinds, carrying=carrying)

    def begin(self, lane: Lane) -> None:
        self.block_index = 0
        self.add(lane, "messageStart", {"role": "assistant"}, "start")

    def open(self, lane: Lane, part: Part) -> None:
        """Only a call has a start."""
        self._opened_at = lane.frames
        if part.call is not None:
            start = {"contentBlockIndex": self.block_index, "start": {"toolUse": self.call(part)}}
            self.add(lane, "contentBlockStart", start, "tool")
            if self.style.calls != "whole":
                self.add_delta(lane, {"toolUse": {"input": ""}}, "tool")

    def write(self, lane: Lane, delta: Delta) -> None:
        part = delta.part
        assert part is not None
        if part.shown_as == "text":
            self.add_delta(lane, {"text": delta.text}, part.kind, carrying=delta)
        elif part.call is not None:
            self.add_delta(lane, {"toolUse": {"input": delta.text}}, part.kind, carrying=delta)
        elif not self.is_sealed(part):
            self.add_delta(lane, {"reasoningContent": {"text": delta.text}}, part.kind, carrying=delta)

    def close(self, lane: Lane, part: Part) -> None:
        if part.shown_as == "reasoning":
            key = "redactedContent" if self.is_redacted(part) else "signature"
            self.add_delta(lane, {"reasoningContent": {key: self.opaque(part)}})
        if lane.frames > self._opened_at:
            if part.complete or part.call is None:
                self.add(lane, "contentBlockStop", {"contentBlockIndex": self.block_index})
            self.block_index += 1

    def finish(self, lane: Lane, delta: Delta) -> None:
        self.add(lane, "messageStop", self.ending(), "finish", carrying=delta)

    def end(self, lane: Lane) -> None:
        self.add(lane, "metadata", self.metadata(), *(("usage", "done") if self.has_usage else ("done",)))

    def error(self, lane: Lane, failure: Refusal) -> None:
        service.write_exception(lane, failure, self.plan.error_body(failure), service.STREAM_EXCEPTIONS)

    def extra_frame(self, payload: Json) -> Run:
        return service.written_frame(self, payload)


def _padding_of(text: str | LongText) -> str:
    return padding(str(text))
