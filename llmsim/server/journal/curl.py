"""A command for a POSIX shell that sends a record's request again."""

import re
from shlex import quote

from llmsim.server.journal.masked import MaskedRequest
from llmsim.server.journal.record import Record

# They describe one connection, or the body before it was decompressed. The URL names the space.
_LEFT_OUT = re.compile(
    "host|connection|keep-alive|te|trailer|upgrade|http2-settings|expect|content-length|transfer-encoding"
    "|(content|accept)-encoding|x-llmsim-(space|token)|:.*",
    re.IGNORECASE,
)
_LONGEST_ARGUMENT = 100_000  # Bytes. Linux takes 128 KiB.


def as_curl(record: Record, base_url: str) -> str:
    request = MaskedRequest(record)
    headers, body = request.headers, request.body
    given = {name.lower(): value for name, value in headers}
    url = base_url.rstrip("/") + request.target
    first = ["curl", "-sS", "-N", *_options(record, url, bool(body))]
    first += ["--compressed"] * ("gzip" in given.get("accept-encoding", ""))
    lines = [" ".join([*first, quote(url)])]
    lines += [
        f"-H {quote(f'{name}: {value}' if value else f'{name};')}"
        for name, value in headers
        if not _LEFT_OUT.fullmatch(name)
    ]
    if body and "content-type" not in given:
        lines.append("-H content-type:")  # Or curl would call it a form.
    text = body.decode("utf-8", "surrogateescape")
    if len(body) > _LONGEST_ARGUMENT or not text.replace("\n", "").isprintable():
        lines = [f"printf %b {quote(_escaped(text))} |\n{lines[0]}", *lines[1:], "--data-binary @-"]
    elif body:
        lines.append(f"--data-raw {quote(text)}")
    return " \\\n  ".join(lines) + "\n"


def _options(record: Record, url: str, has_body: bool) -> list[str]:
    options = []
    if record.method == "HEAD":
        options.append("--head")
    elif record.method != ("POST" if has_body else "GET"):
        options += ["-X", quote(record.method)]
    if record.http_version == "1.0":
        options.append("--http1.0")
    elif record.http_version == "2":
        options.append("--http2" if url.startswith("https:") else "--http2-prior-knowledge")
    if re.search(r"[\[\]{}]", url):
        options.append("--globoff")
    if "/." in url:
        options.append("--path-as-is")
    return options


def _escaped(text: str) -> str:
    """For `printf %b`. A terminal acts on control characters that are pasted into it."""

    def spelled(match: re.Match[str]) -> str:
        if match[0].isprintable():
            return match[0]
        return "".join([f"\\0{byte:03o}" for byte in match[0].encode("utf-8", "surrogateescape")])

    return re.sub(r"[^\n -~]", spelled, text.replace("\\", "\\\\"))
