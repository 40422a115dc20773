"""The static files. The journal page's hold no data, so they need no token."""

from functools import cache
from pathlib import Path

from llmsim.jsonio import Json
from llmsim.server.transport.channel import Channel

_STATIC = Path(__file__).parent / "static"
_SCRIPTS = "page server dom status controls list row detail exchange timeline copying"
FILES = {
    "/_llmsim/": ("index.html", "text/html"),
    "/_llmsim/page.css": ("page.css", "text/css"),
} | {f"/_llmsim/{name}.js": (f"{name}.js", "text/javascript") for name in _SCRIPTS.split()}
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "cache-control": "no-cache",
    "x-content-type-options": "nosniff",
}


def serve_file(path: str, channel: Channel) -> None:
    if path == "/_llmsim":
        channel.answer(308, [("location", "_llmsim/")])
    else:
        name, content_type = FILES[path]
        channel.answer(
            200, [("content-type", f"{content_type}; charset=utf-8"), *_HEADERS.items()], _read(name)
        )


@cache
def description() -> Json:
    """The control routes in OpenAPI."""
    import yaml

    return dict(yaml.safe_load(_read("openapi.yaml")))


@cache
def _read(name: str) -> bytes:
    return (_STATIC / name).read_bytes()
