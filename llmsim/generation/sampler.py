"""Act as an engine does: spend the budget on the script, and find out how each choice ends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from llmsim import limits
from llmsim.generation.outcome import Cause, Outcome, Part
from llmsim.generation.request import ParsedRequest, Prompt
from llmsim.generation.resume import continued, resumed
from llmsim.generation.script import Script
from llmsim.generation.stops import find_stop
from llmsim.generation.thinking import within_budget
from llmsim.journal import Reason
from llmsim.seeds import Seed
from llmsim.tokens.pieces import Pieces
from llmsim.tokens.tokenizer import EOS
from llmsim.wire.http import Refusal


@dataclass(frozen=True, slots=True, kw_only=True)
class SamplerProfile:
    """Where engines differ in generating. A dialect has one of these for each protocol."""

    default_max_tokens: int | None = None
    reserved_context: int = 0  # Context that output can never use.
    stops_in: tuple[str, ...] = ("text",)  # The kinds of part in which stop strings are looked for.
    samples_ignored_eos: bool = True  # Under `ignore_eos` the EOS is still generated, and spends a token.
    ignores: tuple[str, ...] = ()  # Request fields that it disregards, as the scenario's `ignore` does.
    writes_unwanted_calls: bool = False  # Under `tool_choice: none`, only its parser is turned off.
    budget: Callable[[int], int | None] = int  # What it makes of the request's `max_tokens`.


@dataclass(slots=True, kw_only=True)
class Sampler:
    """Produces the tokens of one request."""

    request: ParsedRequest
    profile: SamplerProfile
    context: int
    seed: Seed
    count_special: bool = False
    resume: bool = False
    written: str | None = None  # What to go on from, in place of the prompt.

    def sample(self, scripts: Sequence[Script]) -> list[Outcome]:
        """An outcome for each of `n` choices of each prompt. The scripts take turns."""
        outcomes: list[Outcome] = []
        tokens = 0
        for prompt in self.request.prompts:
            for _ in range(self.request.n):
                index = len(outcomes)
                outcomes.append(
                    self._choice(index, prompt, scripts[index % len(scripts)], index % len(scripts))
                )
                tokens += outcomes[-1].tokens
        if tokens > limits.REPLY_TOKENS:
            most = f"{limits.REPLY_TOKENS:,}"
            raise Refusal(
                400, f"llmsim sends at most {most} tokens in one reply: lower max_tokens or n.", "limit"
            )
        return outcomes

    def _limit(self, prompt: Prompt, script: Script) -> int:
        asked = self.request.max_tokens
        bounds = (
            self.profile.default_max_tokens if asked is None else self.profile.budget(asked),
            script.cap,
            self.context - prompt.tokens - self.profile.reserved_context,
        )
        return max(0, min([bound for bound in bounds if bound is not None]))

    def _choice(self, index: int, prompt: Prompt, script: Script, label: int) -> Outcome:
        limit = self._limit(prompt, script)
        parts = script.parts(self.seed, label, self.count_special)
        if (thinking_budget := self.request.thinking_budget if self.request.thinks else 0) is not None:
            parts = within_budget(parts, thinking_budget)
        whole = tuple(parts)
        skipped: dict[str, int] = {}
        if self.written is not None:
            parts, skipped = continued(parts, self.written, script.tokenizer)
        elif self.resume:
            parts, skipped = resumed(parts, prompt, script.tokenizer)
        scripted = _number(parts)
        last_call = next((part for part in reversed(parts) if part.call), None)
        wanted = limit if self.request.ignore_eos else min(limit, self.request.min_tokens)
        if wanted > scripted:
            parts.append(self._overrun(parts, wanted - scripted, script, label, bool(skipped)))
            scripted = _number(parts)

        cause: Cause = "limit" if scripted >= limit else "eos"
        if scripted > limit:
            parts = [part.upto(limit) for part in parts if part.start < limit]
        stop = unstopped = None
        if self.request.stop or self.request.stop_ids or self.request.stop_patterns:
            found = find_stop(parts, self.request, self.profile.stops_in, script.tokenizer)
            if found is not None:
                parts, stop, unstopped = found
                cause = "stop_string" if isinstance(stop, str) else "stop_id"

        reason: Reason = "length" if cause == "limit" else "stop"
        if last_call is not None and last_call.index < len(parts) and parts[last_call.index].complete:
            reason = "tool_calls"
        elif cause == "eos" and parts and (tool := parts[-1].server_tool) is not None and tool.result is None:
            reason = "pause_turn"
        eos = self.count_special and cause == "eos"
        return Outcome(
            index=index,
            limit=limit,
            parts=parts,
            cause=cause,
            reason=reason,
            lie=script.finish_reason,
            eos=eos,
            stop=stop,
            unstopped=unstopped,
            skipped=skipped,
            script=whole,
        )

    def _overrun(self, parts: list[Part], extra: int, script: Script, label: int, continued: bool) -> Part:
        """The filler that follows when the model may not stop. It takes over a last part that is text."""
        eos = (
            [EOS]
            if self.request.ignore_eos and self.count_special and self.profile.samples_ignored_eos
            else []
        )
        if parts and parts[-1].kind == "text":
            last = parts.pop()
            given = last.pieces
            if given.ring and not (eos and given.length <= 1 << 16):
                pieces = Pieces(given.head, given.length + extra, given.ring, given.offset, given.widest)
                return replace(last, pieces=pieces)
            head = Pieces.of([*given, *eos])
            return replace(last, pieces=script.filled(head, given.length + extra, self.seed, label, False))
        opens = not continued and all(part.kind != "text" for part in parts)
        return Part("text", script.filled(Pieces.of(eos), extra, self.seed, label, opens))


def _number(parts: list[Part]) -> int:
    """Give each part its position, and return the tokens of them all."""
    tokens = calls = 0
    for index, part in enumerate(parts):
        part.start, part.index, part.call_index = tokens, index, calls
        tokens = part.end
        calls += part.kind == "tool"
    return tokens
