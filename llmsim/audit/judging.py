"""Compare what left llmsim with what came out of the gateway.

A gateway may pass on what it got, or correct it to the truth. It may refuse a broken reply.
The rest is a finding.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from llmsim import jsonio
from llmsim.audit.cases import AuditCase
from llmsim.audit.observed import Choice, Reading, read
from llmsim.journal import Exchange, Truth

KINDS = {
    "break_hidden": "A broken stream is passed off as complete",
    "break_softened": "A broken connection becomes a clean end, with no error",
    "abort_hidden": "An aborted reply is passed off as complete",
    "error_swallowed": "An error is swallowed",
    "failure_invented": "A good reply becomes a failure",
    "no_answer": "The reply ended, and the client is left waiting",
    "finish_reason_changed": "The finish reason is relabelled or lost",
    "text_changed": "Text is lost or changed",
    "reasoning_changed": "Reasoning is lost or changed",
    "tool_calls_changed": "Tool calls are lost or changed",
    "usage_changed": "Usage is lost or changed",
    "nvext_changed": "nvext is lost or changed",
    "max_tokens_dropped": "max_tokens is not forwarded as it is",
    "ignore_eos_dropped": "ignore_eos is not forwarded",
    "stream_buffered": "A stream is buffered",
    "hang_up_ignored": "A client's leaving is not passed upstream",
}
_BUDGET_KEYS = ("/max_tokens", "/max_output_tokens", "/sampling_params/max_new_tokens")


class Difference(NamedTuple):
    kind: str
    expected: str
    arrived: str


def differences(case: AuditCase, exchange: Exchange, arrived: Reading, framed: bool) -> list[Difference]:
    """Without `framed`, the gateway asked in HTTP/1.0, where a close is how every stream ends."""
    found = list(_of_request(case, exchange))
    if (
        exchange.truncated
    ):  # Only a lost limit makes a reply so long, and the journal does not have all of it.
        return found
    unseen = exchange.ended == "client_left" or (exchange.ended == "close" and not framed and case.stream)
    sent = read(
        exchange.status, exchange.sent.encode("utf-8", "replace"), "clean" if unseen else exchange.ended
    )
    if kind := _ending_kind(case, exchange.truth, sent, arrived):
        return [*found, Difference(kind, str(sent), str(arrived))]
    if sent.failed or arrived.failed:
        return found
    return [
        *found,
        *_of_choices(case, exchange, sent, arrived),
        *_of_extras(case, exchange.truth, sent, arrived),
    ]


def _of_request(case: AuditCase, exchange: Exchange) -> Iterator[Difference]:
    asked, got = case.request.body, exchange.request.body
    limit = next(
        (found for key in _BUDGET_KEYS if (found := jsonio.find(asked, key)) is not jsonio.MISSING), None
    )
    if limit is not None and exchange.truth.reason is not None and exchange.truth.max_tokens != limit:
        yield Difference(
            "max_tokens_dropped", f"max_tokens {limit}", f"{exchange.truth.max_tokens} at llmsim"
        )
    if _ignores_eos(asked) and not _ignores_eos(got):
        yield Difference("ignore_eos_dropped", "ignore_eos true", "a request without it at llmsim")


def _ignores_eos(body: Any) -> bool:
    return any(jsonio.find(body, key) is True for key in ("/ignore_eos", "/sampling_params/ignore_eos"))


def _ending_kind(case: AuditCase, truth: Truth, sent: Reading, arrived: Reading) -> str | None:
    cut_short = not (sent.has_reason or sent.terminated or truth.complete)
    if arrived.ended == "open":
        return "no_answer"
    if arrived.failed:
        excused = sent.failed or cut_short or "broken" in case.scenario.tags
        return None if excused else "failure_invented"
    looks_whole = (arrived.has_reason and not sent.has_reason) or (arrived.terminated and not sent.terminated)
    says_abort = any(choice.reason == "abort" for choice in arrived.choices.values())
    if sent.error is not None and not sent.broke:
        return "error_swallowed"
    if (sent.broke or cut_short) and looks_whole and not says_abort:
        return "break_hidden"
    return "break_softened" if sent.broke and not (sent.has_reason or says_abort) else None


def _of_choices(case: AuditCase, exchange: Exchange, sent: Reading, arrived: Reading) -> Iterator[Difference]:
    truths = exchange.truth.choices
    for index in sorted({*sent.choices, *arrived.choices}):
        left, came = sent.choices.get(index, Choice()), arrived.choices.get(index, Choice())
        true = _as_choice(truths[index]) if 0 <= index < len(truths) else left
        if kind := _reason_kind(case, left, came, true):
            yield Difference(kind, f"finish reason {left.reason}", f"finish reason {came.reason}")
        for key in ("text", "reasoning"):
            if getattr(came, key) not in (getattr(left, key), getattr(true, key)):
                yield Difference(f"{key}_changed", _quoted(getattr(left, key)), _quoted(getattr(came, key)))
        if _calls(came) not in (_calls(left), _calls(true)) and not _only_cut_calls_differ(left, came):
            yield Difference("tool_calls_changed", _quoted(left.calls), _quoted(came.calls))


def _as_choice(truth: Truth) -> Choice:
    return Choice(
        truth.text, truth.reasoning, [[c.name, c.arguments] for c in truth.tool_calls], truth.reason
    )


def _reason_kind(case: AuditCase, left: Choice, came: Choice, true: Choice) -> str | None:
    if came.reason in (left.reason, true.reason) or (
        came.completed and left.reason in ("stop", "tool_calls")
    ):
        return None
    if true.reason == "abort" and came.reason is not None:
        return "abort_hidden"
    # Messages has no word for an abort, so no reason is an honest translation.
    return None if left.reason == "abort" and case.protocol == "messages" else "finish_reason_changed"


def _calls(choice: Choice) -> list[tuple[str, Any]]:
    return [(name, _parsed(arguments)) for name, arguments in choice.calls]


def _parsed(arguments: str) -> Any:
    with suppress(ValueError):
        return jsonio.loads(arguments.encode("utf-8", "replace") or b"{}")
    return arguments


def _only_cut_calls_differ(left: Choice, came: Choice) -> bool:
    """Not every protocol can carry half a JSON object. With `length` to say so, any remnant will do."""
    whole = len(left.calls) - 1
    cut = whole >= 0 and isinstance(_parsed(left.calls[-1][1]), str)
    return cut and came.reason == "length" and _calls(came)[:whole] == _calls(left)[:whole]


def _of_extras(case: AuditCase, truth: Truth, sent: Reading, arrived: Reading) -> Iterator[Difference]:
    if case.direct.completion_tokens is not None:  # The client asked for usage, and could have had it.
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
    wanted_nvext = case.direct.nvext | sent.nvext
    if case.direct.nvext and any(arrived.nvext.get(key) != value for key, value in wanted_nvext.items()):
        yield Difference("nvext_changed", _quoted(wanted_nvext), _quoted(arrived.nvext))


def _quoted(value: Any) -> str:
    text = jsonio.dumps(value).decode("utf-8", "replace")
    return text if len(text) <= 160 else f"{text[:80]} ... {text[-75:]}"
