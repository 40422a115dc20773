"""The /metrics of Dynamo's frontend."""

from llmsim.dialects.series import (
    Counter,
    Gauge,
    Histogram,
    Labels,
    Page,
    Served,
    between_tokens,
    first_token,
)

_ENDPOINTS = {"chat": "chat_completions", "messages": "anthropic_messages"}
_ERRORS = {400: "validation", 404: "not_found", 429: "overload", 503: "unavailable"}


def _spaced(least: float, most: float, count: int) -> list[float]:
    """0, then bounds in a geometric series, to two significant digits."""
    return [0, *(float(f"{least * (most / least) ** (step / (count - 1)):.2g}") for step in range(1, count))]


def _outcome(served: Served) -> Labels:
    """An abort is a success here too."""
    error = _ERRORS.get(served.status, "internal") if served.status >= 400 else ""
    error = error or {"error": "internal", "client_left": "cancelled"}.get(served.stopped_by or "", "")
    return (
        ("endpoint", _ENDPOINTS.get(served.protocol, served.protocol)),
        ("error_type", error),
        *[("model", "unknown_model")] * (served.refused == "model"),
        ("request_type", "stream" if served.stream else "unary"),
        ("status", "error" if error else "success"),
    )


def page(model: str, context: int) -> Page:
    series: list[Counter | Histogram | Gauge] = [
        Gauge("active_requests", "Requests being served.", lambda load: load.running + load.waiting),
        Gauge("inflight_requests", "Requests being served.", lambda load: load.running + load.waiting),
        Gauge("queued_requests", "Requests with no token yet.", lambda load: load.waiting),
        Counter("output_tokens_total", "Tokens generated.", lambda s: sum(s.tokens)),
        Counter("requests_total", "Requests, by how they ended.", lambda _: 1, _outcome, [], "all"),
        Histogram("request_duration_seconds", "Time in all.", _spaced(1, 512, 10), lambda s: [(s.total, 1)]),
        Histogram(
            "time_to_first_token_seconds", "Time to the first token.", _spaced(1e-3, 480, 18), first_token
        ),
        Histogram(
            "inter_token_latency_seconds", "Time between tokens.", _spaced(1e-3, 80, 20), between_tokens
        ),
    ]
    return Page([one._replace(name=f"dynamo_frontend_{one.name}") for one in series], {"model": model})
