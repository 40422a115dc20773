"""A generated reply that is sent frame by frame."""

from dataclasses import replace

from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call
from llmsim.faults.distort import Distorter, SendHead
from llmsim.faults.triggers import Trigger
from llmsim.pipeline.enclosing import enclosed_runs
from llmsim.pipeline.encoded import EncodedContent
from llmsim.pipeline.playback import Items, Playback
from llmsim.scenario.schema import Reply
from llmsim.wire.frames import Run
from llmsim.wire.http import Answer
from llmsim.wire.steps import End


class Streamed(Playback):
    encoded: EncodedContent

    def __init__(
        self, dialect: Dialect, call: Call, reply: Reply, triggers: list[Trigger], encoded: EncodedContent
    ) -> None:
        profile = encoded.encoder.profile
        answer = Answer(b"", reply.http.status, profile.stream_type or encoded.framing.content_type)
        # A request that is refused within a stream never reaches the engine.
        super().__init__(dialect, call, reply, triggers, answer, uses_engine=encoded.failure is None)
        self.encoded, self.framing = encoded, encoded.framing
        self._late_headers = profile.late_headers
        self.has_heavy_frames = encoded.encoder.cumulative or reply.frames.tokens_per_frame != 1

    def _items(self) -> Items:
        triggers = self._end_on_last_token() if self.reply.frames.finish == "last_token" else self.triggers
        items = self._play(self.encoded, triggers, sized=False)
        for item in items:
            if isinstance(item, SendHead):
                break
            yield item
        first: list[Run | End] = []
        if self.encoded.encoder.profile.status_waits and self.reply.wire.late_headers is not False:
            for item in items:
                if isinstance(item, Run | End):
                    first.append(item)
                    break
                yield item
        if self.uses_engine and self.failure is not None:
            # The engine failed before the headers left, so they can still say so.
            yield from self._play_failure(self.failure, [])
        else:
            yield SendHead()
            yield from first
            yield from items

    def _undistorted_runs(self) -> list[Run]:
        frames = self.encoded.frames()
        return enclosed_runs(frames.lanes[0] + frames.tail, self.encoded)

    def _end_on_last_token(self) -> list[Trigger]:
        """Fire the faults that the last token's frame reports, before it is built. Returns the others."""
        early = [one for one in self.triggers if _is_on_last_token(one)]
        if early:
            for _ in Distorter(self.encoded, early):
                pass
            self.encoded = self.encoded.following(replace(self.encoded.plan, abort_is_known=True))
        return [trigger for trigger in self.triggers if not _is_on_last_token(trigger)]


def _is_on_last_token(trigger: Trigger) -> bool:
    return trigger.fault.fits_on_last_token and not trigger.at_byte
