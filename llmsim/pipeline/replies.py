"""Build the playback of a reply: a generated one, a rule's `http`, or a refusal."""

from functools import partial

from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call
from llmsim.faults.triggers import Trigger
from llmsim.generation.outcome import Outcome
from llmsim.generation.request import ParsedRequest
from llmsim.pipeline import cost
from llmsim.pipeline.encoded import EncodedContent
from llmsim.pipeline.fixed import Fixed
from llmsim.pipeline.matching import Entry
from llmsim.pipeline.playback import Playback
from llmsim.pipeline.sampling import Retry, Sampling
from llmsim.pipeline.streamed import Streamed
from llmsim.pipeline.unary import Unary
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.scenario.delivery import chunk_bytes
from llmsim.scenario.schema import Reply
from llmsim.seeds import Seed
from llmsim.wire.http import Answer, Refusal, phrase

NO_REPLY = Reply.model_construct()


def plain_answer(dialect: Dialect, call: Call, answer: Answer) -> Playback:
    """An answer that no rule has a say in."""
    return Fixed(dialect, call, reply=NO_REPLY, triggers=[], answer=answer, uses_engine=False)


def refusal_reply(dialect: Dialect, call: Call, refusal: Refusal, request: ParsedRequest | None) -> Playback:
    if not (refusal.in_stream and request is not None and request.stream):
        return plain_answer(dialect, call, dialect.refuse(refusal, call))
    assert call.protocol is not None
    nothing = Outcome(index=0, limit=0, parts=[], cause="abort", reason="abort")
    plan = _plan(dialect, call, request, NO_REPLY, [nothing], call.ids)
    encoded = EncodedContent(dialect.encoder(call.protocol), plan, refusal)
    return Streamed(dialect, call, NO_REPLY, [], encoded)


def scripted_reply(dialect: Dialect, call: Call, reply: Reply, request: ParsedRequest | None) -> Playback:
    """What a rule's `http` says, with the rule's timing and faults."""
    http = reply.http
    uses_engine = request is not None and http.status < 400
    if http.body is None and http.status >= 400:
        answer = dialect.refuse(Refusal(http.status, http.message or phrase(http.status), "scripted"), call)
    else:
        body = chunk_bytes(http.body) if isinstance(http.body, str) else http.body
        answer = Answer(b"" if body is None else body, http.status)
        if uses_engine and request is not None and request.stream and not isinstance(body, dict):
            assert call.protocol is not None
            answer.content_type = call.protocol.stream_framing(call.http, reply.wire).content_type
    triggers = [Trigger(fault) for fault in reply.faults]
    playback = Fixed(dialect, call, reply=reply, triggers=triggers, answer=answer, uses_engine=uses_engine)
    return playback.weigh(is_large=cost.is_large(reply))


def blocked_reply(dialect: Dialect, call: Call, reply: Reply, refusal: Refusal) -> Playback:
    """The error that stands for a rule's reply, with the rule's timing and faults."""
    triggers, answer = [Trigger(fault) for fault in reply.faults], dialect.refuse(refusal, call)
    playback = Fixed(dialect, call, reply=reply, triggers=triggers, answer=answer, uses_engine=False)
    return playback.weigh(is_large=cost.is_large(reply))


def generated_reply(
    dialect: Dialect, call: Call, entry: Entry, request: ParsedRequest, seed: Seed, retry: Retry | None = None
) -> Playback:
    """There is a `retry` only while `check` calls."""
    assert call.protocol is not None
    encoder = dialect.encoder(call.protocol)
    if entry.reply.resume or (entry.by_prompt and any(one.reply.resume for one in entry.by_prompt)):
        seed = Seed(str(call.scenario.seed))  # It must go on with the same filler, whatever its ordinal.
    sampling = Sampling(encoder.profile.sampling, call.scenario.context, seed, retry)
    request, reply, choices = sampling.sample(entry, request)
    encoded = EncodedContent(encoder, _plan(dialect, call, request, reply, choices, seed))
    triggers = encoded.parser_faults()
    if entry.has_faults:
        triggers[:0] = [
            Trigger(fault, only, choices[min(only or 0, len(choices) - 1)].skipped)
            for fault, only in entry.faults(len(choices))
        ]
    kind = Streamed if request.stream else Unary
    playback = kind(dialect, call, reply, triggers, encoded)
    return playback.weigh(is_large=entry.is_large or cost.is_long(encoded.encoder))


def _plan(
    dialect: Dialect, call: Call, request: ParsedRequest, reply: Reply, choices: list[Outcome], seed: Seed
) -> ReplyPlan:
    assert call.protocol is not None
    model, framing = dialect.reply_model(request, call), call.protocol.stream_framing(call.http, reply.wire)
    error_body = partial(dialect.error_body, call=call)
    return ReplyPlan(
        request, reply, call.scenario, call.tokenizer, model, choices, seed, call.ids, framing, error_body
    )
