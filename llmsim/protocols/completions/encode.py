"""Completions replies, in the least shapes that the servers have in common."""

from array import array
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate
from operator import attrgetter
from typing import Any

from llmsim.generation.logprobs import Score
from llmsim.generation.outcome import Outcome
from llmsim.generation.sampler import SamplerProfile
from llmsim.jsonio import Json
from llmsim.protocols.encoding.chunks import ChunkEncoder
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.payloads import without_first
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.protocols.encoding.profile import Id, Profile
from llmsim.tokens.pieces import join
from llmsim.wire.long_values import LongList, chained, derived, mapped

_LOGPROB = attrgetter("chosen.logprob")


def _offsets(offset: int, names: Iterable[str]) -> Iterator[int]:
    for name in names:
        yield offset
        offset += len(name)


class CompletionsEncoder(ChunkEncoder):
    profile = Profile(reply_id=Id("cmpl-", hex=16), sampling=SamplerProfile(default_max_tokens=16))
    chunk_object = body_object = "text_completion"
    raw_text = True

    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        self.echoes = self.request.echo and self.chunk_profile.echoes
        self._openers: dict[int, Delta] = {}
        self._offsets: dict[int, array[int]] = {}

    def first_alone(self) -> bool:
        return self.echoes

    def prompt_logprobs_in(self, choice: Outcome) -> int:
        echoes = self.request.echo and self.chunk_profile.echoes
        return self.count_prompt_scores(choice, self.request.logprobs if echoes else None)

    def opens(self, delta: Delta) -> bool:
        """Whether this is its choice's first frame, which has the prompt if that is echoed."""
        return self._openers.get(delta.choice.index) is delta

    def write(self, lane: Lane, delta: Delta) -> None:
        if self.first_alone() and all(run.source is None or run.kinds == ("start",) for run in lane.runs):
            self._openers[lane.choice.index] = delta
            if self.echoes:
                delta.text = join([self.request.prompt_of(lane.choice.index).text, delta.text])
        super().write(lane, delta)

    def choice_entry(self, choice: Outcome, text: Any, logprobs: Any, final: bool) -> Json:
        """An entry of `choices`, which has one shape in a frame and in a unary reply."""
        reason = self.reason(choice) if final else None
        return {"text": text, "index": choice.index, "logprobs": logprobs, "finish_reason": reason}

    def entry(self, delta: Delta) -> Json:
        return self.choice_entry(delta.choice, delta.text, self.logprobs_in(delta), delta.final)

    def body_entry(self, choice: Outcome) -> Json:
        text = join(
            [
                self.request.prompt_of(choice.index).text if self.echoes else "",
                self.detokenizer.text(choice) or "",
            ]
        )
        return self.choice_entry(choice, text, self.logprobs_of(choice), True)

    def logprobs_in(self, delta: Delta) -> Any:
        if self.request.logprobs is None:
            return None
        return delta.each(lambda one: self.logprobs(one.choice, one.tokens, one.first, self.opens(one)))

    def logprobs_of(self, choice: Outcome) -> Json | None:
        return None if self.request.logprobs is None else self.logprobs(choice, None, 0, True)

    def logprobs(self, choice: Outcome, tokens: Iterable[str] | None, position: int, opens: bool) -> Json:
        """Of these tokens, or else of all."""
        echoes = opens and self.echoes
        echoed = self.prompt_scores(choice, self.request.logprobs or 0) if echoes else []
        scores = bare = chained(echoed, self.scores(choice, tokens, position))
        if isinstance(scores, LongList):  # It is scored again for each key, and only one needs candidates.
            echoed = self.prompt_scores(choice, 0) if echoes else []
            bare = chained(echoed, self.scores(choice, tokens, position, top=0))
        names = mapped(self._name, bare)
        chosen: Iterable[float | None] = mapped(_LOGPROB, bare)
        top: Iterable[Json | None] = mapped(self._top, scores)
        if any(echoed):
            chosen, top = without_first(chosen), without_first(top)
        offsets = derived(partial(_offsets, 0 if opens else self._offset(choice, position)), names)
        return {"text_offset": offsets, "token_logprobs": chosen, "tokens": names, "top_logprobs": top}

    def _name(self, score: Score) -> str:
        return self.token_name(score.chosen)

    def _top(self, score: Score) -> Json:
        return {self.token_name(one): one.logprob for one in score.top or [score.chosen]}

    def _offset(self, choice: Outcome, position: int) -> int:
        if choice.index not in self._offsets:
            echoed = len(self.request.prompt_of(choice.index).text) if self.echoes else 0
            self._offsets[choice.index] = array("Q", accumulate(map(len, choice.sampled()), initial=echoed))
        return self._offsets[choice.index][position]
