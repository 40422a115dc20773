"""The journal in brief: a line for each exchange, with what is amiss in it."""

from llmsim.jsonio import Json
from llmsim.server.journal.fields import Fields, worst_reason
from llmsim.server.journal.record import Record


def in_brief(record: Record) -> Json:
    fields = Fields(record)
    truth = {"reason": worst_reason(record.choices), "tokens": sum(one.tokens for one in record.choices)}
    facts = {
        key: getattr(record, key)
        for key in ("ordinal", "started", "method", "path", "rule", "status", "ended")
    }
    return facts | {
        "frames": record.sent.frames,
        "truth": truth,
        "reported": fields.reported,
        "flags": _flags(fields, truth),
    }


def _flags(fields: Fields, truth: Json) -> list[str]:
    record, tokens = fields.record, fields.reading.completion_tokens
    judged = record.ended == "clean" and truth["reason"] is not None
    flags = {
        "unmatched": record.unmatched,
        "error": (record.status or 0) >= 400 and not record.unmatched,
        "broke": record.ended in ("close", "reset"),
        "aborted": truth["reason"] == "abort",
        "wrong reason": judged and not fields.reported_choice.reports(truth["reason"]),
        "wrong count": judged and tokens not in (None, truth["tokens"]),
        "not all sent": judged and not record.sent_all and truth["reason"] != "abort",
        "unfired": bool(record.unfired),
    }
    return [name for name, raised in flags.items() if raised]
