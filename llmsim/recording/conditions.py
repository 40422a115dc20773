"""Which requests a recorded reply answers."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qsl

from llmsim import jsonio, limits
from llmsim.pipeline.credentials import is_credential_parameter, without_credentials
from llmsim.pipeline.masks import MASK
from llmsim.protocols.embeddings import is_embeddings_reply
from llmsim.protocols.registry import PROTOCOLS
from llmsim.recording.capture import Asked, Capture, when_keys
from llmsim.recording.secrets import Search
from llmsim.wire.routes import EMBEDDINGS, ROUTES, find_route

_DEEPEST = limits.NESTING - 10  # A request's body sits a few levels down in its rule.
_SIGNING = ("x-amz-", "x-goog-")  # The parameters of a signed URL, which hold its time.


@dataclass
class Conditions:
    when: dict[str, Any] = field(default_factory=dict)  # But for the query.
    query: dict[str, str] = field(default_factory=dict)  # Without its credentials.
    framing_parameters: tuple[str, ...] = ()
    gaps: list[str] = field(default_factory=list)  # What the user should know is not matched.
    masked_keys: list[str] = field(default_factory=list)  # Those of the body that hold a credential.

    @property
    def looseness(self) -> tuple[bool, bool, int]:
        """A looser rule must stand behind a stricter one, or it would take that one's requests."""
        takes_any_body = "exact" not in self.when and self.when.get("method") not in ("GET", "HEAD")
        return "path" not in self.when, takes_any_body, len(self.masked_keys)


def telling_parameters(alike: list[Conditions]) -> list[str]:
    """Those of the query that must be matched: they choose a framing, or tell these requests apart."""
    first = alike[0]
    differing = {name for other in alike for name, _ in other.query.items() ^ first.query.items()}
    return sorted(differing.union(first.framing_parameters))


def conditions_of(capture: Capture, search: Search) -> Conditions:
    if capture.asked is None or capture.match == "nothing":
        # With no `when` a rule answers on every route of generation, but not on those of embeddings.
        is_embeddings = is_embeddings_reply(_parsed(capture.received.body))
        return Conditions({"protocol": [EMBEDDINGS, *ROUTES]} if is_embeddings else {})
    knows_body = capture.match == "all"
    return _for_request(capture.asked if knows_body else replace(capture.asked, body=b""), knows_body, search)


def _for_request(asked: Asked, knows_body: bool, search: Search) -> Conditions:
    body, gaps = _parsed(asked.body), []
    if asked.body.strip() not in (b"", b"{}") and not body:
        gaps.append("Its request's body is not a JSON object, so any body matches")
    kept = {}
    for key, value in body.items():
        if _depth(value) < _DEEPEST and all(search.masked(name) == name for name in _keys({key: value})):
            kept[key] = value
        else:
            gaps.append(f"Its request's {search.masked(key)!r:.60} cannot be saved, so any value matches")
    masked = _masked(without_credentials(kept, []), search)
    masked_keys = [*_changed_keys(kept, masked)]
    path = search.masked(asked.path)
    when = when_keys(path, asked.method, masked, whole=knows_body and len(kept) == len(body))
    when |= {"masked": True} if masked_keys else {}
    if path != asked.path:
        gaps.append("Its path holds a credential, so no request matches until you edit it")
    query = {
        name: value
        for name, value in parse_qsl(asked.target.partition("?")[2], keep_blank_values=True)
        if not is_credential_parameter(name)
        and not name.lower().startswith(_SIGNING)
        and MASK not in search.masked(without_credentials(f"{name} {value}", []))
    }
    route = find_route(path)
    framing_parameters = PROTOCOLS[route.protocol].framing_parameters if route else ()
    return Conditions(when, query, framing_parameters, gaps, masked_keys)


def _masked(value: Any, search: Search) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item, search) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, search) for item in value]
    return search.masked(value) if isinstance(value, str) else value


def _changed_keys(before: Any, after: Any, name: str = "") -> Iterator[str]:
    if isinstance(before, dict):
        for key in before:
            yield from _changed_keys(before[key], after[key], key)
    elif isinstance(before, list):
        for pair in zip(before, after, strict=True):
            yield from _changed_keys(*pair, name=name)
    elif isinstance(after, str) and after != before:
        yield name


def _parsed(body: bytes) -> dict[str, Any]:
    try:
        value = jsonio.loads(body)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _children(value: Any) -> list[Any]:
    return [*value.values()] if isinstance(value, dict) else value if isinstance(value, list) else []


def _keys(value: Any) -> set[str]:
    return set(value if isinstance(value, dict) else ()).union(*map(_keys, _children(value)))


def _depth(value: Any) -> int:
    return isinstance(value, dict | list) + max(map(_depth, _children(value)), default=0)
