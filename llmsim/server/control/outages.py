"""The controls that take a server down, and bring it up again."""

from collections.abc import Collection
from typing import get_args

from llmsim import jsonio
from llmsim.jsonio import Json
from llmsim.server.control.order import Order
from llmsim.values import seconds, suggest
from llmsim.wire.http import Refusal
from llmsim.wire.outage import Outage, OutageMode

_MODES = get_args(OutageMode)
_ENDLESS = Outage("refuse")
_NO_WAY_BACK = "no control route can be reached while the port refuses"


async def down(order: Order) -> Json:
    hub, space, outage = order.hub, order.space, _asked(order)
    if hub.owns_port and hub.gate is None:
        raise Refusal(400, "the server is not running: start it first")
    if outage.mode == "refuse" and (why := hub.why_not_refuse(space.name)):
        raise Refusal(400, f"`refuse` closes the whole port, and {why}")
    if outage == _ENDLESS and order.channel is not None:
        raise Refusal(400, f'{_NO_WAY_BACK}: give a duration, as in {{"mode": "refuse", "for": "2s"}}')
    space.outages.begin(outage, order.channel, is_ordered=True)
    await space.settle()
    return {"down": outage.mode}


async def up(order: Order) -> Json:
    space = order.space
    space.up()
    order.hub.listen()  # This says so if the port is lost.
    await space.settle()
    return {"down": None}


def check_way_back(order: Order, outages: Collection[Outage]) -> None:
    """Raise a Refusal for a scenario or rule that comes over HTTP, and would shut its sender out for good."""
    order.hub.check_outages(order.space_name, outages)  # In a space, a duration would not help.
    if order.channel is not None and _ENDLESS in outages:
        raise Refusal(400, f"{_NO_WAY_BACK}: add a duration to `down: refuse`, as in `for: 2s`")


def _asked(order: Order) -> Outage:
    try:
        given = jsonio.loads(order.body) if isinstance(order.body, bytes) else order.body
    except ValueError:
        given = None
    if not isinstance(given, dict) or "mode" not in given or given.keys() - {"mode", "for"}:
        raise Refusal(400, 'an outage takes a mode, and may take a duration: {"mode": "hang", "for": "2s"}')
    mode, duration = given["mode"], given.get("for")
    if mode not in _MODES:
        raise Refusal(400, f"{mode!r:.60} is no mode of an outage: {suggest(mode, _MODES)}")
    try:
        return Outage(mode, None if duration is None else seconds(duration))
    except ValueError as error:
        raise Refusal(400, str(error)) from None
