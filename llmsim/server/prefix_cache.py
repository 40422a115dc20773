"""The prefix cache: whole blocks of tokens, each known by all that came before it."""

from array import array
from collections import OrderedDict
from collections.abc import Sequence
from hashlib import blake2b
from itertools import islice, takewhile
from threading import Lock

from llmsim.generation.outcome import Outcome
from llmsim.generation.request import ParsedRequest
from llmsim.judging.truth import text_in
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.scenario.schema import CacheSize


class PrefixCache:
    def __init__(self, size: CacheSize) -> None:
        self.size = size
        self._blocks: OrderedDict[bytes, None] = OrderedDict()  # The next to go comes first.
        self._changing = Lock()  # Workers see to the large replies.

    def clear(self) -> None:
        with self._changing:
            self._blocks.clear()

    def read_prompts(self, plan: ReplyPlan) -> list[int]:
        """How many tokens of each prompt were there. From now on all its whole blocks are."""
        counts = []
        for prompt, request in zip(plan.request.prompts, plan.request.of_each_prompt, strict=True):
            keys = self._keys(_root(request), prompt.token_ids(plan.tokenizer))
            # The last token is always computed, since the first of the reply is predicted from it.
            usable = keys[: max(0, prompt.tokens - 1) // self.size.block]
            counts.append(self.size.block * len([*takewhile(self._blocks.__contains__, usable)]))
            for key in reversed(keys):  # A block is of no use without those before it, so it goes first.
                self._keep(key, longest=True)
        return counts

    def keep_replies(self, plan: ReplyPlan, generated: Sequence[int]) -> None:
        """They only fill spare room, so that the length of a reply never decides which prompts stay."""
        n, block = plan.request.n, self.size.block
        for number, request in enumerate(plan.request.of_each_prompt):
            if not self._room:
                return
            ids = plan.request.prompts[number].token_ids(plan.tokenizer)
            before, rest = (
                [_root(request), *self._keys(_root(request), ids)][-1],
                ids[len(ids) // block * block :],
            )
            for choice in plan.choices[number * n : (number + 1) * n]:
                reply = _as_sent_back(plan, choice, min(generated[choice.index], block * (self._room + 1)))
                for key in self._keys(before, rest + reply):
                    if self._room and key not in self._blocks:
                        self._keep(key, longest=False)

    def _keep(self, key: bytes, *, longest: bool) -> None:
        with self._changing:
            self._blocks[key] = None
            self._blocks.move_to_end(key, last=longest)
            if len(self._blocks) > self.size.blocks:
                self._blocks.popitem(last=False)

    @property
    def _room(self) -> int:
        return self.size.blocks - len(self._blocks)

    def _keys(self, before: bytes, ids: list[int]) -> list[bytes]:
        """Those of the whole blocks that follow the key `before`."""
        block, keys = self.size.block, []
        for start in range(0, min(len(ids) // block, self.size.blocks) * block, block):
            before = blake2b(
                before + array("Q", ids[start : start + block]).tobytes(), digest_size=12
            ).digest()
            keys.append(before)
        return keys


def _root(request: ParsedRequest) -> bytes:
    return ascii((request.adapter, request.cache_salt)).encode()


def _as_sent_back(plan: ReplyPlan, choice: Outcome, tokens: int) -> list[int]:
    """The ids that a choice's first `tokens` have in a later prompt. In a conversation they are a message."""
    tokenizer = plan.tokenizer
    if not plan.request.turns:
        return [*map(tokenizer.id, islice(choice.sampled(), tokens))]
    said = text_in([part.upto(tokens) for part in choice.parts if part.start < tokens])
    return [*map(tokenizer.id, tokenizer.split(said if choice.skipped else f" {said}"))]
