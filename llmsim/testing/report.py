"""A test's exchanges as text, for the report of its failure."""

import json

from llmsim.journal import Exchange, Truth
from llmsim.jsonio import printable

_SHOWN = 20


def describe(exchanges: list[Exchange]) -> str:
    if not exchanges:
        return "No request arrived. Does the client use llmsim.base_url?"
    lines = [f"({len(exchanges) - _SHOWN} earlier exchanges are left out)"] if len(exchanges) > _SHOWN else []
    for exchange in exchanges[-_SHOWN:]:
        lines += _lines(exchange)
    return "\n".join(map(printable, lines))


def _lines(exchange: Exchange) -> list[str]:
    request, reported = exchange.request, exchange.reported
    facts = {
        "request": _brief(request.body, 400),
        "rule": "none matched" if exchange.unmatched else exchange.rule or "none: the request was refused",
        "truth": _truth(exchange.truth),
        "reported": (
            f"finish_reason {reported.finish_reason!r}, completion_tokens {reported.completion_tokens}"
        ),
        "error": exchange.sent[:600] if (exchange.status or 0) >= 400 else "",
        "events": "; ".join(mark.what for mark in exchange.marks[:10]),
        "unfired": "; ".join(exchange.unfired),
        "ended": exchange.ended,
    }
    title = f"#{exchange.ordinal} {request.method} {request.path} -> {exchange.status or 'no status'}"
    rows = [*facts.items(), *(("problem", problem) for problem in exchange.problems[:10])]
    return [title, *(f"  {name:<9}{fact}" for name, fact in rows if fact)]


def _truth(truth: Truth) -> str:
    if truth.reason is None:
        return "nothing was generated"
    reasons = "/".join(str(choice.reason) for choice in truth.choices[:8])
    thinking = f" ({truth.reasoning_tokens} of reasoning)" if truth.reasoning_tokens else ""
    state = "complete" if truth.complete else "incomplete"
    facts = f"{truth.tokens} tokens{thinking}, max_tokens {truth.max_tokens}"
    return f"{reasons}, {facts}, {state}, text {_brief(truth.text, 120)}"


def _brief(value: object, width: int) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= width else f"{text[: width // 2]} ... {text[-width // 2 :]}"
