"""Compare what left llmsim with what came out of the gateway.

A gateway may pass on what it got, or correct it to the truth. It may refuse a broken reply.
The rest is a finding.
"""

from collections.abc import Iterator
from typing import NamedTuple

from llmsim import jsonio
from llmsim.generation.request import ParsedRequest
from llmsim.journal import Exchange, Truth
from llmsim.judging.observed import Observed, observed
from llmsim.judging.wording import quoted
from llmsim.pipeline.examples import parsed, protocol_of
from llmsim.protocols.building import ExampleRequest
from llmsim.protocols.reading import ChoiceReading, Reading
from llmsim.protocols.registry import PROTOCOLS

KINDS = {
    "break_hidden": "A broken stream is passed off as complete",
    "break_softened": "A broken connection becomes a clean end, with no error",
    "abort_hidden": "An aborted reply is passed off as complete",
    "error_swallowed": "An error is swallowed",
    "failure_invented": "A good reply becomes a failure",
    "framing_changed": "A stream comes in another framing than the one that was asked for",
    "no_answer": "The reply ended, and the client is left waiting",
    "finish_reason_changed": "The finish reason is relabelled or lost",
    "text_changed": "Text is lost or changed",
    "reasoning_changed": "Reasoning is lost or changed",
    "tool_calls_changed": "Tool calls are lost or changed",
    "refusal_changed": "A refusal is lost, or passed off as an answer",
    "usage_changed": "Usage is lost or changed",
    "nvext_changed": "nvext is lost or changed",
    "max_tokens_dropped": "max_tokens is not forwarded as it is",
    "ignore_eos_dropped": "ignore_eos is not forwarded",
    "field_dropped": "A request field that changes the answer is not forwarded",
    "field_changed": "A request field that changes the answer is altered",
    "stream_buffered": "A stream is buffered",
    "hang_up_ignored": "A client's leaving is not passed upstream",
}


class Baseline(NamedTuple):
    """A request and its reply, with no gateway in between."""

    request: ParsedRequest
    direct: Observed  # What the client gets.
    broken: bool  # The scenario's reply is one that a gateway may refuse.


class Difference(NamedTuple):
    kind: str
    expected: str
    arrived: str


def differences(
    baseline: Baseline, exchange: Exchange, left: Reading, arrived: Observed, *, framed: bool
) -> list[Difference]:
    """`left` is what the exchange's body says.

    Without `framed`, the gateway asked in HTTP/1.0, where a close is how every stream ends.
    """
    found = list(_of_request(baseline, exchange))
    if exchange.truncated:  # Only a lost limit makes a reply so long, and the journal lacks some of it.
        return found
    unseen = exchange.ended == "client_left" or (
        exchange.ended == "close" and not framed and baseline.request.stream
    )
    sent = observed(exchange.status, left, "clean" if unseen else exchange.ended)
    if kind := _ending_kind(baseline, exchange.truth, sent, arrived):
        return [*found, Difference(kind, str(sent), str(arrived))]
    if sent.failed or arrived.failed:
        return found
    return [
        *found,
        *_of_choices(baseline, exchange, sent, arrived),
        *_of_extras(baseline, exchange.truth, sent, arrived),
    ]


def _of_request(baseline: Baseline, exchange: Exchange) -> Iterator[Difference]:
    asked, got = baseline.request, parsed(ExampleRequest(exchange.request.path, exchange.request.body))
    limit = None if asked.max_tokens_is_default else asked.max_tokens
    if limit is not None and exchange.truth.reason is not None and exchange.truth.max_tokens != limit:
        yield Difference(
            "max_tokens_dropped", f"max_tokens {limit}", f"{exchange.truth.max_tokens} at llmsim"
        )
    if asked.ignore_eos and (
        got is None or (not got.ignore_eos and PROTOCOLS[got.protocol].defines_ignore_eos)
    ):
        yield Difference("ignore_eos_dropped", "ignore_eos true", "a request without it at llmsim")


def _ending_kind(baseline: Baseline, truth: Truth, sent: Observed, arrived: Observed) -> str | None:
    cut_short = not (sent.has_reason or sent.terminated or truth.complete)
    if arrived.ended == "open":
        return "no_answer"
    if arrived.failed:
        excused = sent.failed or cut_short or baseline.broken
        return None if excused else "failure_invented"
    looks_whole = (arrived.has_reason and not sent.has_reason) or (arrived.terminated and not sent.terminated)
    says_abort = any(choice.reason == "abort" for choice in arrived.choices.values())
    if sent.error is not None and not sent.broke:
        return "error_swallowed"
    if (sent.broke or cut_short) and looks_whole and not says_abort:
        return "break_hidden"
    return "break_softened" if sent.broke and not (sent.has_reason or says_abort) else None


def _of_choices(
    baseline: Baseline, exchange: Exchange, sent: Observed, arrived: Observed
) -> Iterator[Difference]:
    truths = exchange.truth.choices
    for index in sorted({*sent.choices, *arrived.choices}):
        left, came = sent.choice(index), arrived.choice(index)
        true = _as_choice(truths[index]) if 0 <= index < len(truths) else left
        if true.refusal:
            yield from _of_refusal(left, came)
            continue
        if left.is_signed and not came.is_signed and _is_untranslated(baseline, exchange):
            yield Difference("reasoning_changed", "a thought with a signature", "no signature")
        if kind := _reason_kind(baseline, left, came, true):
            yield Difference(kind, f"finish reason {left.reason}", f"finish reason {came.reason}")
        for key in ("text", "reasoning"):
            if getattr(came, key) not in (getattr(left, key), getattr(true, key)):
                yield Difference(f"{key}_changed", quoted(getattr(left, key)), quoted(getattr(came, key)))
        if came.parsed_calls not in (left.parsed_calls, true.parsed_calls) and not _only_cut_calls_differ(
            left, came
        ):
            yield Difference("tool_calls_changed", quoted(left.calls), quoted(came.calls))


def _is_untranslated(baseline: Baseline, exchange: Exchange) -> bool:
    return protocol_of(ExampleRequest(exchange.request.path, {})) == baseline.request.protocol


def _of_refusal(left: ChoiceReading, came: ChoiceReading) -> Iterator[Difference]:
    """Some protocols have a field for its words. Others send them as text, with a finish reason to say so."""
    sent, arrived = (
        f"{'the refusal' if one.refusal or one.reason == 'content_filter' else 'the answer'} "
        f"{quoted(one.refusal or one.text)}"
        for one in (left, came)
    )
    if sent != arrived:
        yield Difference("refusal_changed", sent, arrived)
    elif left.reason is not None and came.reason not in (left.reason, "stop", "content_filter"):
        yield Difference(
            "finish_reason_changed", f"finish reason {left.reason}", f"finish reason {came.reason}"
        )


def _as_choice(truth: Truth) -> ChoiceReading:
    return ChoiceReading(
        text=truth.text,
        reasoning=truth.reasoning,
        refusal=truth.refusal,
        calls=[[c.name, c.arguments] for c in truth.tool_calls],
        reason=truth.reason,
    )


def _reason_kind(
    baseline: Baseline, left: ChoiceReading, came: ChoiceReading, true: ChoiceReading
) -> str | None:
    if came.reports(left.reason) or came.reason == true.reason:
        return None
    if true.reason == "abort" and came.reason is not None:
        return "abort_hidden"
    # Where there is no word for an abort, no reason is an honest translation.
    if left.reason == "abort" and not PROTOCOLS[baseline.request.protocol].has_word_for_abort:
        return None
    return "finish_reason_changed"


def _only_cut_calls_differ(left: ChoiceReading, came: ChoiceReading) -> bool:
    """Not every protocol can carry half a JSON object. With `length` to say so, any remnant will do."""
    whole = len(left.calls) - 1
    cut = whole >= 0 and isinstance(jsonio.parsed_or_text(left.calls[-1][1]), str)
    return cut and came.reason == "length" and came.parsed_calls[:whole] == left.parsed_calls[:whole]


def _of_extras(baseline: Baseline, truth: Truth, sent: Observed, arrived: Observed) -> Iterator[Difference]:
    if baseline.direct.completion_tokens is not None:  # The client asked for usage, and could have had it.
        wanted = truth.tokens if sent.completion_tokens is None else sent.completion_tokens
        prompt_differs = sent.prompt_tokens not in (None, arrived.prompt_tokens)
        if (sent.has_reason or sent.terminated) and (
            arrived.completion_tokens not in (wanted, truth.tokens) or prompt_differs
        ):
            usage = "{} prompt and {} completion tokens".format
            yield Difference(
                "usage_changed",
                usage(sent.prompt_tokens, wanted),
                usage(arrived.prompt_tokens, arrived.completion_tokens),
            )
    added = baseline.direct.extensions | sent.extensions
    if baseline.direct.extensions and any(
        arrived.extensions.get(key) != value for key, value in added.items()
    ):
        yield Difference("nvext_changed", quoted(added), quoted(arrived.extensions))
