"""The output of curl: a body, with its head if it was run with `-i` or `-v`."""

import re

from llmsim.client.response import Received, ResponseEnding, ResponseReader, parse_head
from llmsim.recording.capture import Asked, Capture
from llmsim.recording.importers.bodies import read_body
from llmsim.recording.importers.curl_messages import Separated, separate
from llmsim.recording.importers.prompts import without_shell
from llmsim.recording.importers.saved import ENDINGS, Note, as_bytes, declared_length, has_prose, is_text

# It ends at a blank line, or where a body plainly begins if that was lost.
_HEAD = re.compile(r"\s*HTTP/[\d.]+ \d{3}.*?(?:\n[ \t]*\r?\n|\n(?=data:|event:|[{\[])|\Z)", re.DOTALL)
_ANOTHER_HEAD = re.compile(r'HTTP/[\d.]+ \d{3}[^\n"\\]*\n[\w-]+: ')
_SEVERAL = "this holds several responses, with no command between them: save each to a file of its own"

# By curl's exit code, or with `-sv` by its words. The first that fits counts.
_BREAKS: dict[str, ResponseEnding] = {
    r"curl: \((56\) (?!.*(eof|close))|92)|\* (Recv failure|HTTP/[23] stream \d+ (reset|.*\(err \d))": "reset",
    r"curl: \(28\)|\* Operation t": "open",
    r"curl: \((16|18|52|56|95)\)|\* (transfer closed|end of response with|Empty reply|\w+ SSL_read"
    r"|HTTP/[23] stream \d+ was not closed)": "close",
}
_HARMLESS = ("22", "3", "6")  # Of --fail, and of a stray word that curl took for a second URL.


def read_curl(text: str, prompt: str, note: Note) -> Capture:
    """`prompt` is the shell's, if the command stood behind one."""
    is_exact = _has_its_length(text)
    found = Separated(output=text) if is_exact else separate(text)
    if found.output != text:
        note("curl's own messages were left out.")
    heads, body = _split_heads(found.output)
    if max(len(heads), len(found.received)) > 1:
        note("Only the last head was kept: those before it are of a redirect, a tunnel, a retry or the like.")
    head = heads[-1] if heads else _shown_head(found)
    if is_exact:
        return Capture(None, read_body(_received(head), body, note, is_untouched=True))
    is_prose = has_prose(head) and not re.match(r'\s*(data:|event:|\{")', body)
    if not is_prose and _ANOTHER_HEAD.search(body):
        raise ValueError(_SEVERAL if head else "other text stands above the response's head: remove it")
    ended = _ending(found.messages, note)
    if is_text(as_bytes(body)):
        body, interrupted = without_shell(body, prompt, is_prose, note)
        if interrupted:
            note("curl was stopped with Ctrl-C, so the reply ends in a stall.")
            ended = "open"
    if not body.strip():
        _check_nothing_came(found, head, ended, note)
    if not head and not body.strip():
        return _capture(found, Received(ended=ended))
    received = _received(head) if head else Received(_status_in(found.messages))
    received.ended = ended
    if received.chunked and re.match(r"[0-9a-fA-F]+\r\n", body):
        received = _with_raw_chunks(received, body)
    else:
        received = read_body(received, body, note, is_untouched="\r\n" in head and text.endswith(body))
    return _capture(found, received)


def _has_its_length(text: str) -> bool:
    """Then nothing was added to the body, whatever it looks like."""
    heads, body = _split_heads(text)
    return bool(heads) and declared_length(Received(*parse_head(as_bytes(heads[-1])))) == len(as_bytes(body))


def _split_heads(text: str) -> tuple[list[str], str]:
    heads = []
    while found := _HEAD.match(text):
        heads.append(found[0])
        text = text[found.end() :]
    return heads, text


def _shown_head(found: Separated) -> str:
    """The one that counts among those of -v."""
    answers = [head for head in found.received if not re.match(r"\S+ (1|3|401|407)", head[0])]
    if len(answers) > 1 + sum(head[0].startswith("CONNECT ") for head in found.sent):
        raise ValueError(_SEVERAL)
    return "\n".join(found.received[-1]) if found.received else ""


def _received(head: str) -> Received:
    status, headers = parse_head(as_bytes(head))
    if status < 200:
        raise ValueError(f"the capture ends after the status {status}, with no response")
    return Received(status, headers, ended="clean")


def _with_raw_chunks(received: Received, body: str) -> Received:
    """Of `curl --raw`."""
    reader = ResponseReader()
    reader.feed(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n" + as_bytes(body))
    reader.close()
    ended = reader.received.ended if received.ended == "clean" else received.ended
    return Received(received.status, received.headers, reader.received.chunks, ended)


def _ending(messages: list[str], note: Note) -> ResponseEnding:
    for pattern, ending in _BREAKS.items():
        if any(re.match(pattern, message) for message in messages):
            note(f"By curl's message, the reply ends {ENDINGS[ending]}.")
            return ending
    for code in _exit_codes(messages):
        if code not in _HARMLESS:
            raise ValueError(f"curl failed with its error {code}, which tells nothing of the server's reply")
    return "clean"


def _exit_codes(messages: list[str]) -> list[str]:
    """Errors name only these, since curl's words may repeat a key from its command."""
    return re.findall(r"^curl: \((\d+)\)", "\n".join(messages), re.MULTILINE)


def _status_in(messages: list[str]) -> int | None:
    found = re.search(r"returned error: ([45]\d\d)", "\n".join(messages))
    return int(found[1]) if found else None


def _check_nothing_came(found: Separated, head: str, ended: ResponseEnding, note: Note) -> None:
    """An empty body may be one that was saved elsewhere."""
    if not head:
        codes = _exit_codes(found.messages)
        if ended == "clean" or not (found.sent or "52" in codes):
            said = f", only curl's error {codes[-1]}" if codes else ""
            raise ValueError(f"there is no event stream, JSON body or HTTP response here{said}")
    elif ended == "clean" and _received(head).header("content-length") != "0":
        if found.received and _received(head).status == 200:
            raise ValueError("the body is not in the file: run curl without -o, and save both of its outputs")
        note("The file has no body, so the reply has none.")


def _capture(found: Separated, received: Received) -> Capture:
    """The lines of -v give the route and the credentials, but not the body."""
    if not found.sent:
        return Capture(None, received)
    method, target, *_ = found.sent[-1][0].split()
    fields = [line.partition(":") for head in found.sent for line in head[1:]]
    headers = [(name.strip(), value.strip()) for name, _, value in fields]
    target = re.sub(r"^https?://[^/]*", "", target)  # As it is sent to a proxy.
    if not target.startswith("/"):
        raise ValueError("curl got no further than the proxy, so there is no response here")
    return Capture(Asked(method, target, headers), received, match="route")
