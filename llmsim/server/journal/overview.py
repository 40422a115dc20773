"""The journal in brief: a line for each exchange, with what is amiss in it."""

from llmsim.jsonio import Json
from llmsim.judging.truth import worst_reason
from llmsim.server.journal.examination import Examination
from llmsim.server.journal.fields import Fields

_COPIED = ("ordinal", "started", "method", "path", "rule", "status", "ended")


def in_brief(found: Examination) -> Json:
    record, fields = found.record, Fields(found)
    reported = fields.reported
    return {key: getattr(record, key) for key in _COPIED} | {
        "frames": record.sent.frames,
        "truth": {"reason": worst_reason(found.choices), "tokens": sum(one.tokens for one in found.choices)},
        "reported": reported,
        "problems": fields.problems,
        "flags": _flags(found, reported),
    }


def _flags(found: Examination, reported: Json) -> list[str]:
    """Some of the problems in coarser words, which programs that read this route may rely on."""
    record, kinds = found.record, {problem.kind for problem in found.problems}
    lacks_reason = record.ended == "clean" and found.choices and reported["finish_reason"] is None
    flags = {
        "unmatched": "unmatched" in kinds,
        "error": "error_status" in kinds,
        "broke": record.ended in ("close", "reset"),
        "aborted": worst_reason(found.choices) == "abort",
        "wrong reason": "false_reason" in kinds or lacks_reason,
        "wrong count": "false_usage" in kinds,
        "not all sent": record.ended == "clean" and ("cut" in kinds or record.dropped_tokens),
        "unfired": bool(record.unfired),
    }
    return [name for name, raised in flags.items() if raised]
