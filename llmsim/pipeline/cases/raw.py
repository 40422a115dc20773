"""Which cases can act on an answer that the test supplies as a raw body."""

from llmsim.scenario.delivery import Http
from llmsim.scenario.output import OUTPUT_KEYS
from llmsim.scenario.schema import Reply, Scenario

_NEEDS_OUTPUT = "this scenario needs an answer that llmsim generates, and the test supplies a raw body"
_NEEDS_PLAIN = "this scenario needs a body that is not compressed"
_NEEDS_ANY_LENGTH = "this scenario changes the body, and the test's raw body states its Content-Length"
_ANY_BODY = {"faults", "timing", "wire", "http"}  # The reply keys that act on a raw body too.
_WHILE_FRAMING = {"eol", "data_space", "event", "ascii"}  # The keys of `wire` that do not.


def unmet_by_raw_body(case: Scenario, own: Http) -> str | None:
    replies: list[Reply] = [case, *case.rules]
    keys = {key for one in replies for key in one.model_fields_set} & Reply.model_fields.keys()
    is_about_output = (keys and keys <= OUTPUT_KEYS) or any(
        one.calls or one.withholds_answer or one.wire.model_fields_set & _WHILE_FRAMING for one in replies
    )
    if is_about_output or case.needs.max_tokens or not keys <= _ANY_BODY | OUTPUT_KEYS:
        return _NEEDS_OUTPUT
    edits = any(fault.changes_frames for one in replies for fault in one.faults)
    if edits or any(one.wire.gzip for one in replies):
        if own.is_compressed:
            return _NEEDS_PLAIN
        if own.header("content-length") is not None:
            return _NEEDS_ANY_LENGTH
    return None
