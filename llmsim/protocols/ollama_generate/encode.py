"""Replies of Ollama's /api/generate. It has a field for thoughts, and shows calls as markup."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.ollama.calls import WholeCalls
from llmsim.protocols.ollama.encode import NATIVE, NativeEncoder
from llmsim.protocols.parsing import flag
from llmsim.wire.long_values import listed


class ThoughtsApart(WholeCalls):
    def shown(self, part: Part) -> Part | None:
        is_parsed = part.kind == "reasoning" and self.reasoning not in ("hidden", "tags", "closing_tag")
        return part if is_parsed else super().shown(part)


class NativeGenerateEncoder(NativeEncoder):
    profile = replace(NATIVE, detokenizer=ThoughtsApart)
    raw_text = True

    def content(self, text: Any, thought: Any = None, calls: list[Json] | None = None) -> Json:
        return {"response": text} | some(thinking=thought)

    def context(self) -> Json:
        """The ids of the prompt and the reply, without the EOS. A later request may send them back."""
        if flag(self.request.body, "raw"):
            return {}
        tokenizer, choice = self.plan.tokenizer, self.choices[0]
        prompt, written = self.request.prompts[0], choice.tokens - choice.eos

        def ids() -> Iterable[int]:
            return chain(prompt.token_ids(tokenizer), map(tokenizer.id, islice(choice.sampled(), written)))

        return {"context": listed(ids, prompt.tokens + written)}
