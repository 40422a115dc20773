"""Decide what a result says of the gateway: findings, a note, or nothing at all, which leaves it untested."""

from collections.abc import Iterator

from llmsim.audit.cases import HANG_UP, PLAIN
from llmsim.audit.results import Result
from llmsim.journal import Exchange
from llmsim.judging.fields import field_difference, has_place, is_excused
from llmsim.judging.gateway import Difference, differences
from llmsim.judging.observed import unzipped
from llmsim.pipeline.cases.needs import wrong_connection
from llmsim.pipeline.examples import fully_parsed
from llmsim.protocols.building import ExampleRequest
from llmsim.protocols.fields import RequestField
from llmsim.protocols.options import value_at
from llmsim.protocols.registry import PROTOCOLS
from llmsim.server.journal.examination import Examination
from llmsim.server.journal.fields import Fields

_BAD_REQUEST = (400, 422)
# No finding: HTTP forbids a proxy to repeat a POST, and one that drops idle connections in time is safe.
_NOT_SENT_AGAIN = (
    "a request fails if its pooled connection is stale, so the gateway must drop idle connections sooner "
    "than the engine does (vLLM: after 5 s)"
)


def judge_reached(result: Result, journal: list[Examination], *, framed: bool) -> None:
    case, arrived = result.case, result.arrived
    answered = [found for found in journal if found.record.rule is not None]
    misfits = [
        wrong_connection(case.scenario, one.http_version, reused=one.reused) for one in result.exchanges
    ]
    if all(misfits):
        result.skipped = misfits[0]
    elif case.field is not None and (
        passed_on := fully_parsed(_request_of(journal[-1], result.exchanges[-1]))
    ):
        sent = fully_parsed(result.request)
        assert sent is not None
        if difference := field_difference(case.field, sent, passed_on):
            if is_excused(difference, case.field, case.protocol, passed_on.protocol):
                result.note = f"a field is left out in the translation to {passed_on.protocol}"
            else:
                result.differences.append(difference)
    elif answered:
        # After retries, the reply may come from any of them.
        judged = [
            differences(case.baseline, Exchange(Fields(found)), found.reading, arrived, framed=framed)
            for found in reversed(answered)
        ]
        result.differences.extend(sorted(judged, key=len)[0])
        if case.name == PLAIN and case.stream and not arrived.failed:
            result.differences.extend(_of_framing(result))
        if case.scenario.needs.reused and arrived.failed and len(answered) == 1:
            result.note = _NOT_SENT_AGAIN
        if case.name == HANG_UP and not result.differences:
            result.untested = f"the reply ended before the client could hang up: {arrived}"
    elif case.scenario.dialect is not None:
        result.untested = f"the {case.scenario.dialect} dialect refuses the gateway's request: {arrived}"
    else:
        _judge_unanswered(result)


def _of_framing(result: Result) -> Iterator[Difference]:
    """llmsim reads whichever framing arrives, and a client reads only the one that it asked for."""
    protocol = PROTOCOLS[result.case.protocol]
    if protocol.asked_framing is not None:
        asked = protocol.stream_framing(result.request.as_http(), result.case.scenario.wire)
        came = protocol.guess_framing(unzipped(result.received.body))
        if asked.content_type != came.content_type:
            yield Difference("framing_changed", f"a request for {asked.content_type}", came.content_type)


def judge_refused(result: Result, upstream_protocol: str) -> None:
    """The gateway keeps this request from llmsim, though it passes on a plain one in `upstream_protocol`."""
    case, is_bad_request = result.case, result.received.status in _BAD_REQUEST
    fields = _fields_set(result) if case.field is None else [case.field]
    optional = [field.path for field in fields if not has_place(field, upstream_protocol)]
    if result.was_put_off:
        result.untested = f"the gateway did not pass it on: {result.arrived}"
    elif is_bad_request and optional and case.field is not None:
        result.note = "a field that only some servers take is refused"
    elif is_bad_request and optional:
        result.untested = f"the gateway refuses a request with {optional[0]}: {result.arrived}"
    else:
        _judge_unanswered(result)


def _judge_unanswered(result: Result) -> None:
    if result.case.may_fail:
        result.untested = f"it never reached the scenario: {result.arrived}"
    else:
        arrived = f"no call that llmsim could answer, and {result.arrived}"
        result.differences.append(Difference("failure_invented", "a good request", arrived))


def _fields_set(result: Result) -> list[RequestField]:
    """Those that a scenario's request has for its own sake. A path with several samples is left out."""
    return [
        field
        for field in PROTOCOLS[result.case.protocol].fields
        if not field.label and value_at(result.request.body, field.path) is not None
    ]


def _request_of(found: Examination, exchange: Exchange) -> ExampleRequest:
    record = found.record
    return ExampleRequest(f"{record.raw_path or record.path}?{record.query}", exchange.request.body)
