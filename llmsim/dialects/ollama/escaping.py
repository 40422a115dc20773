"""Go's JSON, which escapes the characters that mean something in HTML."""

from dataclasses import dataclass, replace
from functools import cache

from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.wire.framing import Framing, JsonBody, escapes_of

_ESCAPES = escapes_of("<>&\u2028\u2029")


@dataclass(frozen=True, kw_only=True)
class GoBody(JsonBody):
    escapes = _ESCAPES

    def wrap(self, payload: bytes, event: str | None = None) -> bytes:
        return self.escape(payload) + self.final


@dataclass(frozen=True, kw_only=True)
class _Escaping(Framing):
    """It only writes. The journal reads with the framing inside it."""

    escapes = _ESCAPES  # They include those of the framings inside.
    inner: Framing

    @property
    def keepalive(self) -> bytes:
        return self.inner.keepalive

    def wrap(self, payload: bytes, event: str | None = None) -> bytes:
        return self.inner.wrap(self.escape(payload), event)

    def affixes(self, event: str | None) -> tuple[bytes, bytes] | None:
        return self.inner.affixes(event)


@cache
def _escaping(framing: Framing) -> Framing:
    return framing if isinstance(framing, _Escaping) else _Escaping(inner=framing, ascii=framing.ascii)


def in_go(plan: ReplyPlan) -> ReplyPlan:
    return replace(plan, framing=_escaping(plan.framing))
