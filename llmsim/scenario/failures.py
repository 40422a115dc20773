"""Whether a reply scripts a failure."""

from llmsim.faults.base import Fault
from llmsim.scenario.schema import Choice, Reply, Scenario
from llmsim.wire.outage import Outage


def failure_keys(reply: Reply) -> list[str]:
    """The keys by which a reply is more than a plain one."""
    found = {
        "http.status": reply.http.status >= 400,
        "usage": reply.usage == "none",
        "ignore": reply.ignore,
        "wire.missing": reply.wire.missing,
        "faults": any(choice.faults for choice in (reply, *reply.choices)),
        "cap": any(choice.cap is not None for choice in (reply, *reply.choices)),
        "refusal": any(part.refusal for choice in (reply, *reply.choices) for part in choice.all_parts),
        "finish_reason": any(map(_may_lie, (reply, *reply.choices))),
    }
    return [key for key, is_there in found.items() if is_there]


def faults_in(reply: Reply) -> list[Fault]:
    """Those of its choices too, and of a scenario's rules."""
    replies = [reply, *reply.rules] if isinstance(reply, Scenario) else [reply]
    return [fault for one in replies for choice in (one, *one.choices) for fault in choice.faults]


def outages(reply: Reply) -> set[Outage]:
    """Those that its faults can begin."""
    return {fault.outage for fault in faults_in(reply) if fault.outage is not None}


def refuses_port(reply: Reply) -> bool:
    """Whether it can make the port refuse connections, so that it needs a server of its own."""
    return any(outage.mode == "refuse" for outage in outages(reply))


def _may_lie(choice: Choice) -> bool:
    """To spell out the reason that a plain reply has anyway is no lie."""
    natural = "tool_calls" if choice.calls else "stop"
    thinks_long = any(part.reasoning_tokens for part in choice.all_parts)
    return choice.finish_reason is not None and (choice.finish_reason != natural or thinks_long)
