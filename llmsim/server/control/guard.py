"""Who may drive the server: whoever has the token, and no web page of another origin."""

from collections.abc import Mapping
from hmac import compare_digest
from ipaddress import ip_address

from llmsim.wire.http import Refusal

TOKEN_HEADER = "x-llmsim-token"
# Nobody can register these, so no page of the public web can have one of them as its own host.
_PRIVATE_SUFFIXES = (".localhost", ".local", ".internal", ".test", ".svc")


def check_token(headers: Mapping[str, str], token: str | None) -> None:
    if token and not compare_digest(_bytes(headers.get(TOKEN_HEADER, "")), _bytes(token)):
        raise Refusal(
            401, f"the control routes need the server's --control-token in the header {TOKEN_HEADER}"
        )


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def check_origin(headers: Mapping[str, str], any_host: bool) -> None:
    """A page can point a name of its own at 127.0.0.1, so the same origin counts only on a private host."""
    origin, host = headers.get("origin"), headers.get("host", "").lower()
    foreign = origin is not None and origin.lower().partition("://")[2] != host
    if foreign or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise Refusal(403, "a web page of another origin cannot drive llmsim")
    browser = headers.get("user-agent", "").startswith("Mozilla/") and "accept-language" in headers
    if (origin is not None or browser) and not any_host and not _is_private(host):
        fix = "use its IP address or localhost, or start it with --control-token"
        raise Refusal(403, f"a browser cannot drive llmsim under a public host name: {fix}")


def _is_private(host: str) -> bool:
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    try:
        ip_address(name)
    except ValueError:
        return "." not in name or name.endswith(_PRIVATE_SUFFIXES)
    return True
