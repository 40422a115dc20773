"""A response's status line and headers: the dialect's, with the scenario's laid over them."""

from collections.abc import Mapping

from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call
from llmsim.scenario.schema import Reply
from llmsim.wire.http import Answer, HeaderList, has_body
from llmsim.wire.steps import Head

REPLICA_HEADER = "x-llmsim-replica"


def accepts_gzip(headers: Mapping[str, str]) -> bool:
    offers = (
        offer.replace(" ", "").partition(";")
        for offer in headers.get("accept-encoding", "").lower().split(",")
    )
    return any(name in ("gzip", "*") and weight.rstrip("0.") != "q=" for name, _, weight in offers)


def build_head(dialect: Dialect, call: Call, reply: Reply, answer: Answer, length: int | None) -> Head:
    """The head for a body of this length. None: it is not known yet."""
    most = dialect.most_sized_bytes
    if (answer.chunked or (most is not None and (length or 0) > most)) and not reply.wire.missing:
        length = None
    content: HeaderList = [("content-type", answer.content_type)] if answer.content_type else []
    content += answer.headers
    if call.scenario.replica is not None:
        content.append((REPLICA_HEADER, call.scenario.replica))
    if reply.wire.gzip:
        content.append(("content-encoding", "gzip"))
    if not reply.http.headers and answer.status not in (204, 304):  # The usual cases.
        if length is not None:
            stated = length + reply.wire.missing
            headers = dialect.headers(call, answer.status, content, [("content-length", str(stated))])
            return Head(answer.status, headers, length=stated)
        if call.http.chunked_replies:
            headers = dialect.headers(call, answer.status, content, [("transfer-encoding", "chunked")])
            return Head(answer.status, headers, chunked=True)

    own = {name.lower(): value for name, value in reply.http.headers.items()}
    delimiting: HeaderList = []
    chunked = False
    declared = own.get("content-length")
    if declared is not None:
        delimiting = [("content-length", declared)]
    elif answer.status in (204, 304):
        pass
    elif length is not None and "content-length" not in own and not own.get("transfer-encoding"):
        delimiting = [("content-length", str(length + reply.wire.missing))]
    elif call.http.chunked_replies and own.get("transfer-encoding", "chunked") is not None:
        delimiting, chunked = [("transfer-encoding", "chunked")], True

    headers = dialect.headers(call, answer.status, content, delimiting)
    if own:
        if not chunked:
            own["transfer-encoding"] = None
        headers = _overlaid(
            headers, {k: v for k, v in reply.http.headers.items() if own[k.lower()] == v}, own
        )
    # Without such a header only a close ends the body. After a wrong length the connection is out of step.
    needs_close = not delimiting or declared not in (None, str(length))
    says_close = (own.get("connection") or "").lower() == "close"
    closes = says_close or (needs_close and has_body(call.http.method, answer.status))
    promised = delimiting[0][1] if delimiting and not chunked else ""
    stated = int(promised[:18]) if promised.isdecimal() else 0
    return Head(answer.status, headers, chunked=chunked, length=stated, closes=closes)


def _overlaid(headers: HeaderList, given: dict[str, str | None], own: dict[str, str | None]) -> HeaderList:
    present = {name.lower() for name, _ in headers}
    kept = [(name, own.get(name.lower(), value)) for name, value in headers]
    added = [(name, value) for name, value in given.items() if name.lower() not in present]
    return [(name, value) for name, value in kept + added if value is not None]
