"""A scenario that sends a record's reply again.

It is the rule that answered, if playing that gives the same bytes. A pause, an outage or a refusal is in no
rule, so then it is the bytes themselves.
"""

from base64 import b64encode
from itertools import accumulate, islice, pairwise
from math import inf
from typing import NamedTuple, get_args

from llmsim import jsonio, limits
from llmsim.faults.base import Fault
from llmsim.faults.hold import Hold
from llmsim.journal import Headers
from llmsim.jsonio import Json
from llmsim.pipeline.cases.recipes import recipe
from llmsim.pipeline.idle_engine import IdleEngine
from llmsim.pipeline.responder import Responder
from llmsim.scenario.loading import load_scenario
from llmsim.scenario.mistakes import ScenarioError
from llmsim.scenario.schema import Method, Reply, Scenario
from llmsim.scenario.writing import to_yaml
from llmsim.server.journal.examination import Examination
from llmsim.server.journal.masked import MaskedRequest, masked_header
from llmsim.server.journal.record import Record
from llmsim.server.journal.request import headers_of
from llmsim.tokens.huggingface import find_tokenizer
from llmsim.values import keys_of
from llmsim.wire.http import JSON, HttpRequest, Refusal
from llmsim.wire.steps import End, Head, Pace, Wait, Write

_EXAMPLE_BYTES = 64 << 10
_MOST_STEPS = limits.SENT_BYTES
_UNFINISHED = ("open", "client_left")
_RULE = "The rule that answered. Ids and filler words depend on a request's number, so they may differ."
_BYTES = "The bytes that were sent, since no rule alone gives this reply."
_UNPROVED = "The rule that answered. llmsim could not confirm that it gives the same reply again."


class Origin(NamedTuple):
    """What a reply depends on, besides its rule and its request."""

    scenario: Scenario  # For its server keys. It may have been replaced since.
    space: str
    number: int  # Among the generation requests.


class _Played(NamedTuple):
    status: int | None
    body: bytes
    ended: str
    lengths: list[int]  # Of the choices.


def as_scenario(found: Examination, origin: Origin) -> str:
    record, request = found.record, MaskedRequest(found.record)
    script = _script(record, origin.scenario)
    if record.rule is not None and not record.truncated and _repeats(script, found, origin):
        note, data = _RULE, script
    elif record.truncated or _cannot_be_masked(found, request):
        note, data = _UNPROVED, script
    else:
        note, data = _BYTES, _as_sent(found)
    for reply in data.get("rules", [data]):
        if headers := reply.get("http", {}).get("headers"):
            headers |= {name: masked_header(name, value) for name, value in headers.items() if value}
    text = to_yaml({"version": 1} | request.hide(data) | _example(record, request))
    # Editors trim blank lines from the end of a file, and there they would be the end of a frame.
    return f"# {note}\n{text}" + "# Blank lines in a body are part of it.\n" * text.endswith("\n\n")


def _script(record: Record, scenario: Scenario) -> Json:
    reply = record.reply
    if record.ended not in _UNFINISHED:  # Its holds were released, and nobody would do that again.
        choices = [one.model_copy(update=_without_holds(one.faults)) for one in reply.choices]
        reply = reply.model_copy(
            update=_without_holds(reply.faults) | ({"choices": choices} if choices else {})
        )
    data = recipe(scenario, [reply])
    data = {key: value for key, value in data.items() if key not in ("api_key", "metrics")}
    if data.get("faults") == []:
        del data["faults"]
    return data if record.parsed and record.refusal is None else _on_its_route(record, data)


def _without_holds(faults: list[Fault]) -> Json:
    return {"faults": [fault for fault in faults if not isinstance(fault, Hold)]} if faults else {}


def _on_its_route(record: Record, data: Json) -> Json:
    """A rule that names a path answers whatever comes there, in any dialect."""
    when = {"path": record.path} | ({"method": record.method} if record.method in get_args(Method) else {})
    reply = {key: value for key, value in data.items() if key in keys_of(Reply)}
    return {key: value for key, value in data.items() if key not in reply} | {
        "rules": [{"when": when} | reply]
    }


def _example(record: Record, request: MaskedRequest) -> Json:
    """The request, for `llmsim show`."""
    if not record.parsed or len(record.body) > _EXAMPLE_BYTES:
        return {}
    example = {"example": {"path": request.target, "body": jsonio.loads(request.body)}}
    return {} if jsonio.too_deep(example) else example


def _repeats(script: Json, found: Examination, origin: Origin) -> bool:
    """Whether it gives the same bytes in the same place, and as many tokens to a server's first request."""
    record = found.record
    try:
        scenario = load_scenario(script)
        again, first = (_play(scenario, found, origin.space, number) for number in (origin.number, 1))
    except (ScenarioError, Refusal):
        return False
    if record.ended in _UNFINISHED:
        is_same = record.status in (None, again.status) and again.body.startswith(found.wire)
    else:
        is_same = (again.status, again.body, again.ended) == (record.status, found.wire, record.ended)
    return is_same and first.lengths == again.lengths


def _play(scenario: Scenario, found: Examination, space: str, number: int) -> _Played:
    record = found.record
    http = HttpRequest(
        method=record.method,
        path=record.path,
        raw_path=record.raw_path,
        query=record.query,
        headers=Headers(dict(headers_of(record))),
        body=record.body,
        chunked_replies=record.http_version != "1.0",
        version=record.http_version,
    )
    tokenizer = find_tokenizer(scenario.tokenizer, scenario.vocabulary)
    playback = Responder(scenario, IdleEngine(), tokenizer, space).respond(http, ordinal=number).playback
    head, body, ended = None, bytearray(), "open"
    for step in islice(playback, _MOST_STEPS):
        if isinstance(step, Head):
            head = step
        elif isinstance(step, Write):
            body += step.data
        elif isinstance(step, Pace):
            playback.reach(step.token)
        elif isinstance(step, End):
            is_short = head is not None and len(body) < head.length and record.http_version != "2"
            ended = "close" if step.how == "clean" and is_short else step.how
        is_over = (
            isinstance(step, Wait) and step.endless and (step.seconds == inf or len(body) >= len(found.wire))
        )
        if is_over or len(body) > limits.SENT_BYTES:
            break
    return _Played(
        None if head is None else head.status, bytes(body), ended, [one.tokens for one in playback.choices]
    )


def _cannot_be_masked(found: Examination, request: MaskedRequest) -> bool:
    """Whether the reply repeats a credential, which may be spread over frames."""
    texts = [[one.text, one.reasoning, one.refusal, one.calls] for one in found.reading.choices.values()]
    return bool(request.hide(texts) != texts)


def _as_sent(found: Examination) -> Json:
    record, body = found.record, found.plain
    edges = [0, *accumulate(size for *_, size in record.sent.labelled())][:-1] or [0]
    chunks = [_chunk(body[start:stop]) for start, stop in pairwise([*edges, len(body)]) if body[start:stop]]
    headers: Json = {"content-type": JSON if record.framing is None else record.framing.content_type}
    if record.reply.http.body is not None:
        headers = {}  # It gets the same guess again.
    headers |= {name.lower(): value for name, value in record.reply.http.headers.items()}
    data: Json = {"http": {"status": record.status or 200, "headers": headers, "body": chunks}}
    if record.ended != "clean":
        verb = {"stall": "forever"} if record.ended in _UNFINISHED else {"cut": record.ended}
        place = {"after": "frame -1" if chunks else "headers"}
        data["faults"] = [verb | ({"before": "headers"} if record.status is None else place)]
    return _on_its_route(record, data)


def _chunk(data: bytes) -> str | Json:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"base64": b64encode(data).decode()}
