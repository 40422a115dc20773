"""The static files. The journal page's hold no data, so they need no token."""

from functools import cache
from pathlib import Path

from aiohttp import web

from llmsim.jsonio import Json

_STATIC = Path(__file__).parent / "static"
FILES = {
    "/_llmsim/": ("index.html", "text/html"),
    "/_llmsim/page.css": ("page.css", "text/css"),
    "/_llmsim/page.js": ("page.js", "text/javascript"),
    "/_llmsim/exchange.js": ("exchange.js", "text/javascript"),
}
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "cache-control": "no-cache",
    "x-content-type-options": "nosniff",
}


def serve_file(path: str) -> web.Response:
    if path == "/_llmsim":
        return web.Response(status=308, headers={"location": "_llmsim/"})
    name, content_type = FILES[path]
    return web.Response(body=_read(name), content_type=content_type, charset="utf-8", headers=_HEADERS)


@cache
def description() -> Json:
    """The control routes in OpenAPI."""
    import yaml

    return dict(yaml.safe_load(_read("openapi.yaml")))


@cache
def _read(name: str) -> bytes:
    return (_STATIC / name).read_bytes()
