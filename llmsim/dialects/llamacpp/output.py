"""What llama.cpp does to the output, on every protocol."""

from dataclasses import replace

from llmsim.dialects.parsers import has_parsers
from llmsim.generation.outcome import Outcome, Part
from llmsim.generation.sampler import SamplerProfile
from llmsim.protocols.encoding.encoder import Encoder, ReplyPlan
from llmsim.tokens.pieces import Pieces


class LlamaOutput(Encoder):
    sampling = SamplerProfile(
        stops_in=("text", "reasoning"),
        samples_ignored_eos=False,
        ignores=("min_tokens",),
        budget=lambda asked: None if asked < 0 else max(1, asked),
    )
    stream_type = "text/event-stream"
    late_headers = start_waits = True
    shows_blanks = False
    dies_with_engine = True  # The engine and the server are one process.
    reasoning_as = "reasoning_content"

    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        self._trims = not self.raw_text and has_parsers(plan.reply)

    def make_id(self) -> str:
        return f"chatcmpl-{self.plan.ids.alnum('id', 32)}"

    def make_call_id(self, label: str) -> str:
        return self.plan.ids.alnum(label, 32)

    def reported_reason(self, choice: Outcome) -> str:
        """It has no word for an abort: whatever is no EOS or stop string is `length`."""
        word = super().reported_reason(choice)
        return "length" if word == "abort" else word

    def shown(self, part: Part) -> Part | None:
        """The parser drops the white space that opens a thought or an answer."""
        given = part.pieces
        if self._trims and part.call is None and given.head:
            head = [*given.head]
            for index, token in enumerate(head):
                if token != token.lstrip():
                    head[index] = token.lstrip()
                if head[index]:
                    break
            part = replace(part, pieces=Pieces(head, given.length, given.ring, given.offset, given.widest))
        return super().shown(part)
