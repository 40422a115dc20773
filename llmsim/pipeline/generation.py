"""A generated reply, as the fault stage sees it: frames that can be encoded again with another ending."""

from dataclasses import replace

from llmsim.faults.cursor import Progress
from llmsim.faults.distort import Script
from llmsim.jsonio import Json
from llmsim.protocols.encoding.encoder import Encoder
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.wire.frames import Frames, Run
from llmsim.wire.http import Refusal
from llmsim.wire.sources import OneFrame, serialise


class Generation(Script):
    def __init__(self, encoder: type[Encoder], plan: ReplyPlan) -> None:
        super().__init__(plan.framing)
        self.encoder = encoder(plan)
        self.failure: Refusal | None = None

    @property
    def plan(self) -> ReplyPlan:
        return self.encoder.plan

    def copy(self, **changes: object) -> "Generation":
        return Generation(type(self.encoder), replace(self.plan, **changes))  # type: ignore[arg-type]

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
        return (
            self.encoder.ping()
            if self.plan.request.stream
            else Run(source=OneFrame(self.encoder.profile.body_framing.keepalive), kinds=("ping",))
        )

    def frame(self, payload: Json) -> Run:
        name = payload.get("type") if self.encoder.named_events else None
        event = name if isinstance(name, str) and name.isprintable() else None
        return Run(source=serialise(payload, self.framing, event), event=event)
