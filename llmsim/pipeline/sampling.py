"""The choices of a reply: for each prompt, its rule's output under its own parameters."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from llmsim import limits
from llmsim.generation.outcome import Outcome
from llmsim.generation.request import ParsedRequest, Prompt
from llmsim.generation.sampler import Sampler, SamplerProfile
from llmsim.generation.script import Script
from llmsim.pipeline.answering import fitted_to, ignoring
from llmsim.pipeline.matching import Entry
from llmsim.pipeline.request_limits import check_reply_parts, check_reply_tokens
from llmsim.scenario.schema import Reply
from llmsim.seeds import Seed


class Retry(NamedTuple):
    """A request that follows up a reply which was not whole."""

    rule: Entry | None = None  # The test's rule for that reply, if a case spoiled it.
    written: str | None = None  # What the client sends back of it, to be continued.
    choices: int = 1  # How many that reply had.


# The request without what the server ignores, the reply with any output that it asked for, and the choices.
Sampled = tuple[ParsedRequest, Reply, list[Outcome]]


class Sampling:
    """Samples a request's prompts, one after the other."""

    def __init__(self, profile: SamplerProfile, context: int, seed: Seed, retry: Retry | None) -> None:
        self._profile, self._context, self._seed, self._retry = profile, context, seed, retry
        self._choices: list[Outcome] = []
        self._alike: dict[tuple[Script, int, int], Outcome] = {}

    def sample(self, entry: Entry, request: ParsedRequest) -> Sampled:
        if len(request.prompts) > 1 or request.batch:
            heeded, reply, counted = self._sample_batch(entry, request)
        else:
            heeded = self._heeded(entry, request)
            entry = self._fitted(entry, heeded)
            if heeded.n > 1:
                check_reply_parts(_parts(entry, heeded.n))
            self._add(entry, heeded, request.prompts[0], 0)
            reply, counted = entry.reply, [entry.scripts[0].prompt_tokens]
        tokens = 0
        for choice in self._choices:
            tokens += choice.tokens
        check_reply_tokens(tokens)
        if counted.count(None) < len(counted):
            heeded = replace(heeded, prompts=[*map(_as_counted, heeded.prompts, counted)])
        return heeded, reply, self._choices

    def _sample_batch(
        self, entry: Entry, request: ParsedRequest
    ) -> tuple[ParsedRequest, Reply, list[int | None]]:
        """The last is each prompt's length, if its script gives one."""
        heeded, counted = self._heeded(entry, request), []
        entries = entry.by_prompt or [entry] * len(request.prompts)
        check_reply_parts(sum([_parts(own, count * heeded.n) for own, count in Counter(entries).items()]))
        fitted: dict[tuple[Entry, int], tuple[Entry, ParsedRequest]] = {}
        turns: dict[Entry, int] = {}
        for prompt, own, asked in zip(request.prompts, entries, request.of_each_prompt, strict=True):
            if (own, id(asked)) not in fitted:
                parameters = replace(self._heeded(own, asked), n=heeded.n)
                fitted[own, id(asked)] = self._fitted(own, parameters), parameters
            answering, parameters = fitted[own, id(asked)]
            self._add(answering, parameters, prompt, turns.get(own, 0))
            counted.append(answering.scripts[0].prompt_tokens)
            turns[own] = turns.get(own, 0) + heeded.n
        return heeded, (entry if entry.by_prompt else answering).reply, counted

    def _heeded(self, entry: Entry, request: ParsedRequest) -> ParsedRequest:
        if request.stop_ids:  # Every choice searches for them.
            request.stop_ids = frozenset(request.stop_ids)
        if entry.reply.ignore or self._profile.ignores:
            return ignoring(request, [*entry.reply.ignore, *self._profile.ignores])
        return request

    def _fitted(self, entry: Entry, request: ParsedRequest) -> Entry:
        written = entry.reply
        # A single choice may resume any, so it needs all their documents.
        asking = replace(request, n=limits.CHOICES) if written.resume else request
        reply = fitted_to(
            asking, written, self._seed, writes_unwanted_calls=self._profile.writes_unwanted_calls
        )
        return entry if reply is written else entry.with_reply(reply)

    def _add(self, entry: Entry, request: ParsedRequest, prompt: Prompt, turn: int) -> None:
        """`turn` counts the earlier choices that had this rule."""
        reply, profile, retry, index = entry.reply, self._profile, self._retry, len(self._choices)
        if "max_tokens" in reply.ignore:
            profile = replace(profile, default_max_tokens=None)
        sampler = Sampler(
            request,
            prompt,
            entry.scripts,
            profile,
            self._context,
            self._seed,
            reply.count_special,
            index,
            self._alike,
        )
        if retry is not None and (retry.written is not None or reply.resume):
            # `check` wants one answer to a question, however a retry words it.
            self._choices += sampler.go_on(retry.written or prompt.text, retry.choices)
        else:
            self._choices += sampler.resume() if reply.resume else sampler.sample(turn)


def _parts(entry: Entry, choices: int) -> int:
    """Of so many choices, which have the rule's scripts in turn."""
    scripts = entry.scripts
    return sum([scripts[turn % len(scripts)].part_count for turn in range(choices)])


def _as_counted(prompt: Prompt, tokens: int | None) -> Prompt:
    return prompt if tokens is None else replace(prompt, tokens=tokens)
