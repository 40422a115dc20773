"""What llama.cpp does to the output, on every protocol."""

from dataclasses import replace

from llmsim.dialects.parsers import has_parsers
from llmsim.generation.generate import Habits
from llmsim.generation.plan import Outcome, Part
from llmsim.protocols.encoding.encoder import Encoder, Scene
from llmsim.tokens.pieces import Pieces


class LlamaOutput(Encoder):
    habits = Habits(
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

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._trims = not self.raw_text and has_parsers(scene.reply)

    def make_id(self) -> str:
        return f"chatcmpl-{self.scene.ids.alnum('id', 32)}"

    def make_call_id(self, label: str) -> str:
        return self.scene.ids.alnum(label, 32)

    def said(self, choice: Outcome) -> str:
        """It has no word for an abort: whatever is no EOS or stop string is `length`."""
        said = super().said(choice)
        return "length" if said == "abort" else said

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
