"""Act as an engine does: spend the budget on the script, and find out how each choice ends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

from llmsim.generation.drafts import Drafter
from llmsim.generation.logprobs import context_of
from llmsim.generation.outcome import Cause, Outcome, Part, number_parts
from llmsim.generation.repeats import without_excess_repeats
from llmsim.generation.request import ParsedRequest, Prompt
from llmsim.generation.resume import Position, skip_to, spellings
from llmsim.generation.rollouts import Rollouts
from llmsim.generation.script import ENDLESS, Draw, Script
from llmsim.generation.stops import find_stop
from llmsim.generation.thinking import opening_thoughts
from llmsim.journal import Reason
from llmsim.seeds import Seed

_Drafting = Callable[[int], tuple[list[Part], int]]  # Gives a choice's draft of at least so many tokens.


@dataclass(frozen=True, slots=True, kw_only=True)
class SamplerProfile:
    """Where engines differ in generating. A dialect has one of these for each protocol."""

    default_max_tokens: int | None = None
    reserved_context: int = 0  # Context that output can never use.
    unspent_by_thought: int = 0  # A thought that outlasts the budget ends this many tokens short of it.
    stops_in: tuple[str, ...] = ("text",)  # The kinds of part in which stop strings are looked for.
    samples_ignored_eos: bool = True  # Under `ignore_eos` the EOS is still generated, and spends a token.
    ignores: tuple[str, ...] = ()  # Request fields that it disregards, as the scenario's `ignore` does.
    writes_unwanted_calls: bool = False  # Under `tool_choice: none`, only its parser is turned off.
    continues_messages: bool = True  # Unasked, it goes on with a last message of the model's.
    budget: Callable[[int], int | None] = int  # What it makes of the request's `max_tokens`.
    most_repeats: int | None = None  # If one token comes more often in a row, it aborts the request.


@dataclass(slots=True)
class Sampler:
    """Produces the tokens of one prompt's choices."""

    request: ParsedRequest
    prompt: Prompt
    scripts: Sequence[Script]  # They take turns.
    profile: SamplerProfile
    context: int
    seed: Seed
    count_special: bool
    index: int  # That of its first choice in the reply.
    alike: dict[tuple[Script, int, int], Outcome]  # For choices to share: by script, request and limit.

    def sample(self, turn: int) -> list[Outcome]:
        """`turn` counts the earlier choices of the reply that had these scripts."""
        drafter, outcomes = self._drafter(), []
        for choice in range(self.request.n):
            script, drafting = self._drafting(drafter, turn + choice)
            is_shared = (self.index or self.request.n > 1) and self._is_alike_for_all(script)
            outcomes.append((self._shared_outcome if is_shared else self._outcome)(choice, script, drafting))
        return outcomes

    def _is_alike_for_all(self, script: Script) -> bool:
        return script.is_spelled_out and not (self.request.ignore_eos or self.request.min_tokens)

    def _shared_outcome(self, choice: int, script: Script, drafting: _Drafting) -> Outcome:
        """Thousands of choices of thousands of parts would take gigabytes, however few are sent."""
        key = script, id(self.request), self._limit(script)
        if key not in self.alike:
            self.alike[key] = self._outcome(choice, script, drafting)
        return replace(self.alike[key], index=self.index + choice, lost_prompt=self.prompt.lost)

    def resume(self) -> list[Outcome]:
        """Each choice is a rollout. A single one may go on with any choice of an earlier request."""
        request, seed = self.request, Seed(self.seed.hex(f"rollouts {self.request.seed}", 32))
        rollouts = Rollouts(self.prompt, self.scripts, self._drafter(), seed, is_message=bool(request.turns))
        asked = self.profile.continues_messages if request.continues is None else request.continues
        outcomes = []
        contexts: dict[tuple[Seed, tuple[int, ...]], int] = {}  # Choices that have one past share it.
        for choice in range(request.n):
            found = rollouts.find(choice if request.n > 1 else None) if asked or not request.turns else None
            rollout, position = found or (rollouts.begin(choice), Position())
            script, drafting = (
                self.scripts[rollout.choice % len(self.scripts)],
                partial(rollouts.draft, rollout),
            )
            outcomes.append(outcome := self._outcome(choice, script, drafting, position))
            if found and request.logprobs is not None:  # Sent back as text, it may have other tokens.
                sampled = chain.from_iterable([part.sampled() for part in drafting(ENDLESS)[0]])
                written = tuple(map(script.tokenizer.id, islice(sampled, outcome.skipped["token"])))
                if (rollout.seed, written) not in contexts:
                    contexts[rollout.seed, written] = context_of(chain(rollout.prompt_ids, written))
                outcome.context = contexts[rollout.seed, written]
        return outcomes

    def go_on(self, written: str, choices: int) -> list[Outcome]:
        """As `sample`, behind what a client has of the answer. That was one of so many `choices`."""
        drafter, n = self._drafter(), self.request.n
        outcomes = []
        for choice in range(n):
            found = [
                (*self._written_of(*self._drafting(drafter, turn), written), turn)
                for turn in ([choice] if n > 1 else range(choices))
            ]
            _, position, turn = max(found, key=lambda one: one[0])
            outcomes.append(self._outcome(choice, *self._drafting(drafter, turn), position))
        return outcomes

    def _written_of(self, script: Script, drafting: _Drafting, written: str) -> tuple[int, Position]:
        """The client may have left out the reasoning, or added white space."""
        parts, _ = drafting(ENDLESS)
        ways = spellings(parts, script.tokenizer, as_ids=False, in_message=True, may_lack_thoughts=True)
        found = [way.overlap(text, parts) for text in {written: 0, written.rstrip(): 0} for way in ways]
        return max(found, key=lambda one: one[0])

    def _drafter(self) -> Drafter:
        request = self.request
        thinking_budget = request.thinking_budget if request.thinks else 0
        ignores_eos = request.ignore_eos and self.count_special and self.profile.samples_ignored_eos
        return Drafter(self.count_special, thinking_budget, ignores_eos)

    def _drafting(self, drafter: Drafter, turn: int) -> tuple[Script, _Drafting]:
        repeat, index = divmod(turn, len(self.scripts))
        script = self.scripts[index]
        return script, partial(drafter.draft, script, Draw(self.seed, index, repeat))

    def _limit(self, script: Script) -> int:
        asked, limit = self.request.max_tokens, self.request.room
        if limit is None:
            limit = self.context - self.prompt.tokens - self.profile.reserved_context
        budget = self.profile.default_max_tokens if asked is None else self.profile.budget(asked)
        for bound in (budget, script.cap):
            if bound is not None and bound < limit:
                limit = bound
        return limit if limit > 0 else 0

    def _outcome(
        self, choice: int, script: Script, drafting: _Drafting, position: Position | None = None
    ) -> Outcome:
        limit = self._limit(script)
        wanted = limit if self.request.ignore_eos else min(limit, self.request.min_tokens)
        parts, tokens = drafting(0)
        whole = tuple(parts)
        skipped: dict[str, int] = {}
        if position is not None and any(position):
            skipped = skip_to(position, drafting(ENDLESS)[0])[1]
            parts = skip_to(position, drafting(skipped["token"] + wanted)[0])[0]
            parts = [part for part in parts if not part.resumed or part.pieces.length or part.kind != "text"]
            tokens = number_parts(parts)
        elif wanted > tokens:
            parts, tokens = drafting(wanted)[0], wanted
        last_call = None
        for part in parts:
            if part.call is not None:
                last_call = part
        restart = _end_of_thoughts(parts, limit) if self.request.answer_restarts else 0
        limit += restart

        cause: Cause = "limit" if tokens >= limit else "eos"
        if tokens > limit:
            margin = self.profile.unspent_by_thought
            only_thinks = parts[0].kind == "reasoning" and parts[0].end >= limit > margin
            end = limit - margin if only_thinks else limit
            parts = [part.upto(end) for part in parts if part.start < end]
        stop = unstopped = None
        if self.request.stop or self.request.stop_ids or self.request.stop_patterns:
            found = find_stop(parts, self.request, self.profile.stops_in, script.tokenizer)
            if found is not None:
                parts, stop, unstopped = found
                cause = "stop_string" if isinstance(stop, str) else "stop_id"
        most = self.profile.most_repeats
        if most is not None and (kept := without_excess_repeats(parts, most)) is not None:
            parts, cause, stop, unstopped = kept, "repetition", None, None

        reason: Reason = "length" if cause == "limit" else "stop"
        if cause == "repetition":
            reason = "abort"
        elif last_call is not None and last_call.index < len(parts) and parts[last_call.index].complete:
            reason = "tool_calls"
        elif cause == "eos" and parts and (tool := parts[-1].server_tool) is not None and tool.result is None:
            reason = "pause_turn"
        eos = self.count_special and cause == "eos"
        outcome = Outcome(self.index + choice, limit, parts, cause, reason, script.finish_reason, eos)
        outcome.stop, outcome.unstopped, outcome.skipped, outcome.script = stop, unstopped, skipped, whole
        outcome.lost_prompt, outcome.restart = self.prompt.lost, restart
        return outcome


def _end_of_thoughts(parts: list[Part], limit: int) -> int:
    """The tokens before a text that follows the opening thoughts. 0 unless the budget reaches that text."""
    rest = parts[opening_thoughts(parts) :]
    return rest[0].start if rest and rest[0].kind == "text" and rest[0].start < limit else 0
