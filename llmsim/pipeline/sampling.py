"""The choices of a reply: for each prompt, its rule's output under its own parameters."""

from dataclasses import replace
from typing import NamedTuple

from llmsim import limits
from llmsim.generation.outcome import Outcome
from llmsim.generation.request import ParsedRequest
from llmsim.generation.sampler import Sampler, SamplerProfile
from llmsim.pipeline.answering import fitted_to, ignoring
from llmsim.pipeline.matching import Entry
from llmsim.pipeline.request_limits import check_reply_tokens
from llmsim.scenario.schema import Reply, Scenario
from llmsim.seeds import Seed


class Retry(NamedTuple):
    """A request that follows up a reply which was not whole."""

    rule: Entry | None = None  # The test's rule for that reply, if a case spoiled it.
    written: str | None = None  # What the client sends back of it, to be continued.
    choices: int = 1  # How many that reply had.


class Sampled(NamedTuple):
    request: ParsedRequest  # Without what the server ignores.
    reply: Reply  # With any output that the request asked for.
    choices: list[Outcome]


def sample_reply(
    entry: Entry,
    request: ParsedRequest,
    profile: SamplerProfile,
    scenario: Scenario,
    seed: Seed,
    retry: Retry | None,
) -> Sampled:
    heeded = ignoring(request, [*entry.reply.ignore, *profile.ignores])
    entries = entry.by_prompt or [entry] * len(request.prompts)
    choices: list[Outcome] = []
    fitted: dict[tuple[Entry, int], tuple[Entry, ParsedRequest]] = {}
    turns: dict[Entry, int] = {}
    counted: dict[int, int] = {}  # The prompts whose length a script gives, by their place.
    for prompt, own, asked in zip(request.prompts, entries, request.of_each_prompt, strict=True):
        if (own, id(asked)) not in fitted:
            fitted[own, id(asked)] = _fitted(own, asked, heeded.n, profile, seed)
        answering, parameters = fitted[own, id(asked)]
        reply = answering.reply
        if (tokens := answering.scripts[0].prompt_tokens) is not None:
            counted[len(choices) // heeded.n] = tokens
        sampler = Sampler(
            request=parameters,
            prompt=prompt,
            scripts=answering.scripts,
            profile=replace(profile, default_max_tokens=None) if "max_tokens" in reply.ignore else profile,
            context=scenario.context,
            seed=seed,
            count_special=reply.count_special,
            index=len(choices),
        )
        if retry is not None and (retry.written is not None or reply.resume):
            # `check` wants one answer to a question, however a retry words it.
            choices += sampler.go_on(retry.written or prompt.text, retry.choices)
        else:
            choices += sampler.resume() if reply.resume else sampler.sample(turns.get(own, 0))
        turns[own] = turns.get(own, 0) + heeded.n
    check_reply_tokens(sum([choice.tokens for choice in choices]))
    if counted:
        prompts = [replace(one, tokens=counted.get(at, one.tokens)) for at, one in enumerate(heeded.prompts)]
        heeded = replace(heeded, prompts=prompts)
    return Sampled(heeded, entry.reply if entry.by_prompt else reply, choices)


def _fitted(
    entry: Entry, request: ParsedRequest, n: int, profile: SamplerProfile, seed: Seed
) -> tuple[Entry, ParsedRequest]:
    request = ignoring(request, [*entry.reply.ignore, *profile.ignores])
    if request.n != n:
        request = replace(request, n=n)
    # A single choice may resume any, so it needs all their documents.
    asking = replace(request, n=limits.CHOICES) if entry.reply.resume else request
    reply = fitted_to(asking, entry.reply, seed, writes_unwanted_calls=profile.writes_unwanted_calls)
    return entry if reply is entry.reply else entry.with_reply(reply), request
