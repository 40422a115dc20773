"""A generated reply, as the fault stage sees it: frames that can be encoded again with another ending."""

from dataclasses import replace

from llmsim.faults.content import Content
from llmsim.faults.cursor import Progress
from llmsim.faults.error import Error
from llmsim.faults.triggers import Trigger
from llmsim.jsonio import Json
from llmsim.protocols.encoding.encoder import Encoder
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.wire.frames import Frames, Run
from llmsim.wire.http import Refusal
from llmsim.wire.sources import OneFrame

# A reply that is not large, and has no more tokens than these, is built in one go.
_SHORT_TOKENS = 512
_SHORT_TOKENS_IN_HEAVY_FRAMES = 32


class EncodedContent(Content):
    def __init__(self, encoder: type[Encoder], plan: ReplyPlan, failure: Refusal | None = None) -> None:
        """With a `failure`, the reply is that error and nothing else."""
        super().__init__(plan.framing)
        self.encoder = encoder(plan)
        self.failure = failure

    @property
    def plan(self) -> ReplyPlan:
        return self.encoder.plan

    @property
    def is_stream(self) -> bool:
        return self.encoder.request.stream

    @property
    def is_short(self) -> bool:
        encoder, choice = self.encoder, self.encoder.choices[0]
        heavy = encoder.request.stream and (encoder.cumulative or encoder.request.logprobs is not None)
        most_tokens = _SHORT_TOKENS_IN_HEAVY_FRAMES if heavy else _SHORT_TOKENS
        return len(encoder.choices) == 1 and choice.tokens <= most_tokens

    def parser_faults(self) -> list[Trigger]:
        """The error of a parser that cannot read the output. It counts as fired: no scenario asked for it."""
        if (failure := self.encoder.detokenizer.failure()) is None:
            return []
        error = {"message": failure.message, "status": failure.status}
        place = "finish" if self.encoder.detokenizer.parts(self.plan.choices[0]) else "frame 1"
        trigger = Trigger(Error.model_validate({"error": error, "before": place}))
        trigger.fired = True
        return [trigger]

    def frames(self) -> Frames:
        return self.encoder.stream() if self.failure is None else self.encoder.failure(self.failure, 0)

    def copy(self) -> "EncodedContent":
        return self.following(self.plan)

    def following(self, plan: ReplyPlan) -> "EncodedContent":
        """The same protocol's encoding of another plan."""
        return EncodedContent(type(self.encoder), plan, self.failure)

    def afresh(self) -> Frames | None:
        if self.failure is not None:
            return None
        self.encoder = type(self.encoder)(self.plan)
        return self.encoder.stream()

    def aborted(self, progress: dict[int, Progress]) -> Frames | None:
        return self.encoder.stream() if self.failure is None and self._cut_short(progress) else None

    def failed(self, progress: list[Progress], failure: Refusal) -> Frames | None:
        if self.failure is not None:
            return None
        self.failure = failure
        self._cut_short({index: sent for index, sent in enumerate(progress) if not sent.finished})
        return self.encoder.failure(failure, progress[0].shown)

    def _cut_short(self, progress: dict[int, Progress]) -> bool:
        choices = list(self.plan.choices)
        running = {
            index: sent for index, sent in progress.items() if not choices[index].has_ended(sent.tokens)
        }
        for index, sent in running.items():
            choices[index] = choices[index].aborted(sent.tokens, sent.part)
        if running:
            self.encoder = type(self.encoder)(replace(self.plan, choices=choices))
        return bool(running)

    def ping(self) -> Run:
        if self.is_stream:
            return self.encoder.ping()
        return Run(source=OneFrame(self.encoder.profile.body_framing.keepalive), kinds=("ping",))

    def frame(self, payload: Json) -> Run:
        return self.encoder.extra_frame(payload)
