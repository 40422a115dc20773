"""SGLang lets a web page of any origin call it."""

from collections.abc import Mapping

from llmsim.wire.http import Answer, HeaderList

_METHODS = ("DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "QUERY")
_METHOD, _HEADERS = "Access-Control-Request-Method", "Access-Control-Request-Headers"
_PRIVATE_NETWORK = "Access-Control-Request-Private-Network"


def grant(headers: Mapping[str, str]) -> HeaderList:
    return [("access-control-allow-origin", headers["origin"]), ("access-control-allow-credentials", "true")]


def preflight(headers: Mapping[str, str]) -> Answer | None:
    if "origin" not in headers or _METHOD.lower() not in headers:
        return None
    own = [
        ("vary", f"Origin, {_METHOD}, {_HEADERS}, {_PRIVATE_NETWORK}"),
        ("access-control-allow-methods", ", ".join(_METHODS)),
        ("access-control-max-age", "600"),
        *grant(headers)[::-1],
    ]
    if _HEADERS.lower() in headers:
        own.append(("access-control-allow-headers", headers[_HEADERS.lower()]))
    faults = ["method"] * (headers[_METHOD.lower()] not in _METHODS)
    faults += ["private-network"] * (_PRIVATE_NETWORK.lower() in headers)
    status, text = (400, f"Disallowed CORS {', '.join(faults)}") if faults else (200, "OK")
    return Answer(text.encode(), status, "text/plain; charset=utf-8", own)
