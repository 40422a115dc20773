"""What can be worked out from a record. It is done when someone asks, so that a reply pays nothing for it."""

import zlib
from collections.abc import Iterator
from dataclasses import replace

from llmsim import limits
from llmsim.caching import cached_property
from llmsim.faults.base import Edit
from llmsim.journal import Problem
from llmsim.judging.observed import unzipped
from llmsim.judging.problems import Facts, Unedited, find_problems
from llmsim.judging.truth import ChoiceTruth, generated_truth, is_unreadable, is_visible, raw_truth
from llmsim.protocols.reading import Reading
from llmsim.protocols.registry import PROTOCOLS, read_reply
from llmsim.scenario.delivery import Usage
from llmsim.scenario.portions import is_small
from llmsim.scenario.schema import Reply
from llmsim.server.journal.endings import without_bulk
from llmsim.server.journal.record import Record, Requested
from llmsim.wire.binary import BinaryFraming

_QUICK_BYTES, _QUICK_FRAMES, _QUICK_CHOICES = 128 << 10, 1000, 32
_TRUE_USAGE = Usage.model_construct()
_MAY_SPOIL = Reply.model_fields.keys() - {
    "text",
    "tokens",
    "reasoning",
    "reasoning_tokens",
    "document",
    "timing",
    "resume",
}


def is_plainly_sound(record: Record) -> bool:
    """Whether a glance shows that it has no problems. With the log on, that saves a quarter of the CPU."""
    if len(record.choices) != 1 or record.ended != "clean" or record.asked.ignore_eos or record.failure:
        return False
    choice = record.choices[0]
    is_text = choice.reason == "stop" and choice.parts and choice.parts[-1].kind == "text"
    return (
        bool(is_text)
        and not (choice.lost_prompt or choice.restart)
        and is_visible(choice.parts[-1].pieces)
        and record.reply.model_fields_set.isdisjoint(_MAY_SPOIL)
    )


def is_quick_to_examine(record: Record) -> bool:
    """Whether its problems take a few milliseconds at most."""
    if (
        record.sent.size > _QUICK_BYTES
        or record.sent.frames > _QUICK_FRAMES
        or len(record.choices) > _QUICK_CHOICES
    ):
        return False
    if (body := record.reply.http.body) is not None:  # All of it is read, however little was sent.
        if not PROTOCOLS.is_complete:  # Each may be tried on it.
            return False
        is_text = (
            all(isinstance(chunk, str) for chunk in body[:_QUICK_FRAMES]) if isinstance(body, list) else True
        )
        return is_text and is_small(body)  # Binary chunks may be compressed.
    parts = [part for choice in record.choices for part in choice.parts]
    return len(parts) + sum([len(part.pieces.head) for part in parts]) <= _QUICK_BYTES // 8


def _as_asked(choice: ChoiceTruth, asked: Requested) -> ChoiceTruth:
    return replace(choice, max_tokens=asked.max_tokens, ignore_eos=asked.ignore_eos)


class Examination:
    def __init__(self, record: Record) -> None:
        self.record = record.snapshot()
        self._protocol = PROTOCOLS.get(record.protocol or "")

    @cached_property
    def wire(self) -> bytes:
        """The body as it was sent."""
        return self.record.sent.data()

    @cached_property
    def plain(self) -> bytes:
        """The body before gzip."""
        reply = self.record.reply
        if not reply.wire.gzip:
            return self.wire if reply.http.body is None else unzipped(self.wire)[: limits.SENT_BYTES]
        try:
            return zlib.decompressobj(31).decompress(self.wire, limits.SENT_BYTES)
        except zlib.error:  # A fault put raw bytes into the gzip stream.
            return b""

    @cached_property
    def decoded(self) -> str | None:
        """The frames of a binary body, made readable. None for any other."""
        framing = self.record.framing
        if framing is None and self._protocol is not None:
            framing = self._protocol.guess_framing(self.plain)
        # Without a zero byte it has no frame. It may be an error page that a scenario wrote.
        return (
            framing.readable(self.plain) if isinstance(framing, BinaryFraming) and 0 in self.plain else None
        )

    @cached_property
    def reading(self) -> Reading:
        """What a careful client makes of the reply. Of one that is too long to keep, only the ending."""
        record, reply = self.record, self.record.reply
        if not record.truncated:
            body = self.plain if reply.wire.gzip else self.wire
        elif reply.http.body is not None and record.sent_all and not self._is_edited:
            body = reply.http.raw_body()
        else:
            return self._ending
        return read_reply(unzipped(body), self._protocol, record.framing)

    @property
    def _is_edited(self) -> bool:
        return any(fault.changes_frames for fault in self.record.fired)

    @cached_property
    def _ending(self) -> Reading:
        frames, framing = self.record.sent.ending_frames, self.record.framing
        if not isinstance(framing, BinaryFraming):
            has_copies = any(isinstance(one, Edit) and one.borrowed_values for one in self.record.fired)
            frames = [without_bulk(frame, has_copies=has_copies) for frame in frames]
        return read_reply(b"".join(frames), self._protocol, framing)

    @cached_property
    def choices(self) -> list[ChoiceTruth]:
        record = self.record
        if self._protocol is not None and record.reply.http.body is not None:
            found = raw_truth(record.reply.http, self._protocol)
            return [_as_asked(choice, record.asked) for choice in found]
        reached = record.reached or [choice.tokens for choice in record.choices]
        found = [*map(generated_truth, record.choices, reached)]
        return [_as_asked(choice, record.asked_of(index)) for index, choice in enumerate(found)]

    @cached_property
    def problems(self) -> list[Problem]:
        return find_problems(self.facts)

    @cached_property
    def facts(self) -> Facts:
        record, protocol, asked, reply = self.record, self._protocol, self.record.asked, self.record.reply
        raw = reply.http.body is not None
        # The log asks for every reply's problems, and to parse all its frames costs more than to send them.
        has_calls = any(part.call for choice in record.choices for part in choice.parts)
        may_be_unsound = raw or has_calls or bool(record.fired or reply.wire.model_fields_set)
        # The ending alone does not show whether some of the answer came before it.
        may_be_unsound = may_be_unsound or any(one.withheld for one in self._ending.choices.values())
        is_edited = record.unedited is not None
        usage = reply.usage if isinstance(reply.usage, Usage) else _TRUE_USAGE
        unedited = record.unedited
        if raw and self._is_edited and not record.truncated:
            unedited = [Unedited("", choice.parts) for choice in self.choices]
        raw_text = protocol is not None and protocol.encoder.raw_text
        return Facts(
            generates=protocol is not None and record.method == "POST" and not is_unreadable(reply.http),
            max_tokens=asked.max_tokens,
            ignore_eos=asked.ignore_eos,
            wants_usage=protocol is not None
            and protocol.owes_usage(stream=asked.stream, asked=asked.include_usage),
            names_tool=asked.names_tool,
            total_tokens=None
            if usage.total_tokens is None or record.prompt_tokens is None
            else record.prompt_tokens + sum([one.tokens for one in self.choices]),
            prompt_tokens=record.prompt_tokens if is_edited or usage.prompt_tokens is not None else None,
            reasoning_tokens=None
            if usage.reasoning_tokens is None
            else sum([one.reasoning_tokens for one in self.choices]),
            refusal=record.refusal,
            failure=record.failure,
            choices=self.choices,
            reasoning_in_text=record.leaks_reasoning
            or reply.frames.reasoning == "closing_tag"
            or (reply.frames.reasoning == "tags" and not raw_text),
            unedited=unedited,
            status=record.status,
            ended=record.ended,
            cut=record.cut,
            never_ends=record.waits_for == "ever" and not record.has_every_byte,
            omitted_frames=any(fault.omits_frames for fault in record.fired),
            flaws=[] if raw else [*self._scripted_flaws()],
            reading=self.reading if may_be_unsound else self._ending,
            read_all=may_be_unsound and not record.truncated,
            only_text=raw_text,
            raw=raw,
            is_unary=not (raw or asked.stream or record.truncated),
        )

    def _scripted_flaws(self) -> Iterator[str]:
        """The ways to break a protocol that its reader cannot see."""
        record, reply = self.record, self.record.reply
        if self._protocol is None or record.framing is None:
            return
        if record.asked.stream and "stream" in reply.ignore:
            yield "the request was for a stream, and got one body"
        elif record.asked.stream and reply.frames.cumulative and not self._protocol.encoder.cumulative_frames:
            yield "each frame repeats the text so far"
        usual = record.framing.content_type.partition(";")[0]
        for name, value in reply.http.headers.items():
            if name.lower() == "content-type" and not (value or "").lower().startswith(usual):
                yield f"its Content-Type is not {usual}"
