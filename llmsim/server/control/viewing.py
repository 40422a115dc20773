"""The controls that read the journal: as it is, and as the page shows it."""

import re
from itertools import islice
from secrets import token_hex
from urllib.parse import quote
from weakref import WeakKeyDictionary

from llmsim.jsonio import Json
from llmsim.realtime import monotonic
from llmsim.server.clock import let_others_run
from llmsim.server.control.order import Order
from llmsim.server.journal.examination import Examination
from llmsim.server.journal.fields import Fields
from llmsim.server.journal.overview import in_brief
from llmsim.server.journal.record import Record
from llmsim.server.journal.search import has_text
from llmsim.server.journal.topic import Topic, topic_of
from llmsim.server.workers import aside
from llmsim.wire.http import Refusal

_FRAMES_IN_A_TURN = 50_000
_IDS: WeakKeyDictionary[object, str] = WeakKeyDictionary()
_TOPICS: WeakKeyDictionary[Record, Topic] = WeakKeyDictionary()  # An open exchange is in every overview.


def _id_of(thing: object) -> str:
    """A server's or a journal's. A clock cannot tell a restart, as it may have started over."""
    return _IDS.setdefault(thing, token_hex(8))


async def examined(records: list[Record]) -> list[Examination]:
    """Each as it is now. One that is open has to be copied, so others get a turn between long ones."""
    found, copied = [], 0
    for record in records:
        found.append(Examination(record))
        if record.duration is None and (copied := copied + record.sent.frames + 50) > _FRAMES_IN_A_TURN:
            copied = 0
            await let_others_run()
    return found


async def overview(order: Order) -> Json:
    space, since, now = order.space, order.seconds("since", 0), monotonic()
    records, wanted = [*space.journal.records], order.query.get("search")
    state = {
        "now": now,
        "server": _id_of(order.hub),
        "journal": _id_of(space.journal),
        "oldest": min([record.started for record in records], default=None),
        "dropped": space.journal.dropped,
        "paused": space.engine.paused,
        "down": space.outages.mode,
        "holds": {name: len(jobs) for name, jobs in space.engine.held.items() if jobs},
        "strays": [*space.traffic.strays],
    }
    holds = {job.record: name for name, jobs in space.engine.held.items() for job in jobs}
    records = [one for one in records if one.duration is None or one.started + one.duration >= since]
    pending = [*zip(records, await examined(records), strict=True)][::-1]

    def briefs() -> list[Json]:
        listed = []
        while pending:  # An examination keeps the body that it has read, so each is let go in turn.
            record, found = pending.pop()
            if not wanted or has_text(found, wanted):
                topic = _TOPICS[record] = _TOPICS.get(record) or topic_of(record)
                listed.append(in_brief(found) | topic._asdict() | {"hold": holds.get(record)})
        return listed

    return state | {"exchanges": await aside(briefs)}


def _chosen(order: Order) -> Examination:
    journal = order.space.journal
    if order.query.get("journal", _id_of(journal)) != _id_of(journal):
        raise Refusal(404, "that journal is gone: the space has been reset or made anew")
    for record in reversed(journal.records):
        if str(record.ordinal) == order.name:
            return Examination(record)
    raise Refusal(404, f"the journal has no exchange {order.name!r:.60}")


async def get_exchange(order: Order) -> Fields:
    return Fields(_chosen(order))


async def get_detail(order: Order) -> Json:
    from llmsim.server.journal.detail import in_detail  # Only the page needs these three.

    found, given = _chosen(order), order.query.get("pages", "")
    pages = [re.fullmatch(r"([\w.]+):([0-9]{1,15})", one) for one in given.split(",") if one]
    if None in pages:
        raise Refusal(400, f"`pages` is a list such as sent:2,request:3, not {given!r:.60}")
    return await aside(lambda: in_detail(found, {page[1]: int(page[2]) for page in pages if page}))


async def get_curl(order: Order) -> Json:
    from llmsim.server.journal.curl import as_curl

    record, base_url = _chosen(order).record, order.query.get("base_url") or _own_url(order)
    if not (re.fullmatch(r"https?://[^\s?#]+", base_url) and base_url.isprintable()):
        raise Refusal(400, f"`base_url` is a URL such as http://127.0.0.1:8000, not {base_url!r:.60}")
    return {"text": await aside(lambda: as_curl(record, base_url))}


def _own_url(order: Order) -> str:
    """The space's, as this call has reached it."""
    if order.channel is None:
        return ""
    request, name = order.channel.request, order.space_name
    origin = f"{'https' if request.tls else 'http'}://{request.headers.get('host', '')}"
    return f"{origin}/s/{quote(name, '')}" if name else origin


async def get_replay(order: Order) -> Json:
    from llmsim.server.journal.replay import Origin, as_scenario

    found, space = _chosen(order), order.space
    later = islice(reversed(space.journal.records), space.journal.arrived - found.record.ordinal + 1)
    others = space.others - sum([record.protocol is None for record in later])
    origin = Origin(space.responder.scenario, space.name, found.record.ordinal - others)
    return {"text": await aside(lambda: as_scenario(found, origin))}
