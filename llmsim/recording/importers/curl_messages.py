"""Take what curl says out of what it saved.

With `2>&1` its messages land wherever its buffer ended, even inside a word of the model's. They can be told
from text that looks like them: a message runs to a real line end with no quote or backslash, and the model's
text is in a JSON string, which must be closed first.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from llmsim.recording.importers.saved import has_prose

_METER_TITLE = re.compile(r"% Total +% Received % Xferd .*\n +Dload +Upload .*\n")
# The last column has a fixed width, since the body may go on with a digit. There are two layouts.
_ROW = (
    r"[ \d]{0,2}\d(?: +[\d.]+[kKMGT]?){7}"
    r"(?:(?: +[-\d]+:[-\d]{2}:[-\d]{2}){3} +?[ \d.kKMGT]{4}[\dkKMGT]|[ \d:hmsd]{24} [ \d.kKMGT]{6})"
)
_BAR = re.compile(r"\r(?:[# ]{20,}\d+\.\d%|(?=[^\n]{0,90}[#O])[-#=O ]{20,})")

_STAMP = r"(?:\d\d:\d\d:\d\d\.\d{6} )?(?:\[[\dx]+-[\dx]+\] )?"  # Of -vv and --trace-time.
_IS_VERBOSE = re.compile(
    rf"^{_STAMP}(?:> [A-Z]+ \S+ HTTP/|< HTTP/[\d.]+ \d|\* +Trying \S+\.\.\.)", re.MULTILINE
)
_LAST_WORDS = re.compile(rf"\r?\n(?={_STAMP}\* (?:Connection #|[Cc]losing|shutting)|curl: \(\d+\) )")
# How the lines of -v begin that curl may write once a body has begun.
_DURING_A_BODY = (
    r"Connection (?:#?\d|state)|[Cc]losing connection|shutting down|transfer closed|end of response"
    r"|(?:Recv|Send) failure|HTTP/[23] stream|TLSv|\w*SSL |GnuTLS|schannel:|\(\d+\) \((?:IN|OUT)\)"
    r"|Operation t|Leftovers|Excess found|Fail(?:ed|ure) (?:wri|rec)|[Ss]topped the|abort upload"
    r"|The requested URL|We are completely|upload completely|\[[A-Z][A-Z\d/-]+\] "
)
_COUNT = r"[{}] \[\d+ bytes data\]"
_COMPLAINT = r"curl: \(\d{1,3}\) "
_VERBOSE_LINE = re.compile(rf"{_STAMP}(?:(?P<side>[<>*])(?: (?P<text>.*))?|{_COUNT})")
_MESSAGE = re.compile(rf'{_COMPLAINT}[^"\\]*\Z')
_VERBOSE_MESSAGE = re.compile(rf'(?:{_COMPLAINT}|\* (?:{_DURING_A_BODY}))[^"\\]*\Z|{_COUNT}\Z')
_FIRST_WORDS = re.compile(rf"{_COMPLAINT}|(?:Note|Warning): ")
_TEXT_FRAME = re.compile(r"data: ?[^\s{\[]")  # Its text is in no JSON string.
_LONGEST = 400  # Of a message.


@dataclass
class Separated:
    output: str = ""  # What curl wrote to its standard output.
    sent: list[list[str]] = field(default_factory=list)  # The heads that -v shows, each as its lines.
    received: list[list[str]] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)  # Its complaints, and what -v says after a request.


def separate(text: str) -> Separated:
    found, kept = Separated(), list[str]()
    text = _without_meter(text)
    verbose, in_prose = bool(_IS_VERBOSE.search(text)), False
    for line, following in pairwise([*re.findall(r"[^\n]*\n|[^\n]+", text), ""]):
        bare = line.rstrip("\r\n")
        # What is left of a line that a message broke may begin with anything.
        goes_on = bool(kept) and not kept[-1].endswith("\n") and ('"' in bare or "\\" in bare or bare == line)
        if verbose and not goes_on and not in_prose and (shown := _VERBOSE_LINE.fullmatch(bare)):
            in_prose = _take_verbose_line(found, shown["side"], shown["text"] or "")
        elif not kept and _FIRST_WORDS.match(bare):
            found.messages.append(bare)
        elif (_TEXT_FRAME.match(bare) and following.isspace()) or (bare == line and _has_failed(found)):
            kept.append(line)
        elif message := _message_in(bare, _VERBOSE_MESSAGE if verbose else _MESSAGE):
            found.messages.append(message)
            before = re.sub(rf"{_STAMP}\Z", "", bare.removesuffix(message))
            kept += [before] if before else []
        else:
            kept.append(line)
    found.output = "".join(kept)
    return found


def _has_failed(found: Separated) -> bool:
    """curl complains once, so after that a last line with no end is where the model's text broke off."""
    return any(re.match(_COMPLAINT, message) for message in found.messages)


def _message_in(line: str, message: re.Pattern[str]) -> str | None:
    """Of two, the later is curl's, and the earlier is where the model's text broke off."""
    if not line.endswith("data]") and "curl: (" not in line and "* " not in line:
        return None
    starts = range(len(line) - 1, max(-1, len(line) - _LONGEST), -1)
    return next((line[start:] for start in starts if message.match(line, start)), None)


def _take_verbose_line(found: Separated, side: str | None, text: str) -> bool:
    """True if a body in prose follows, whose own lines may begin as those of -v do."""
    if side == "*":
        found.messages.append(f"* {text}")
    if side not in ("<", ">"):
        return False
    heads = found.sent if side == ">" else found.received
    if re.match(r"[A-Z]+ \S+ HTTP/" if side == ">" else r"HTTP/[\d.]+ \d", text):
        heads.append([text])
        found.messages.clear()  # They were of the connection's start, or of a redirect.
    elif heads and text.strip():
        heads[-1].append(text)
    elif heads and side == "<":
        return has_prose("\n".join(heads[-1])) and not heads[-1][0].partition(" ")[2].startswith("3")
    return False


def _without_meter(text: str) -> str:
    """The meter starts each row with a carriage return, and writes one line end when a transfer is over."""
    if _BAR.search(text):  # Of -#.
        return re.sub(r"\r?\n\Z", "", _BAR.sub("", text))
    title = _METER_TITLE.search(text)
    if title:
        text = text[: title.start()].rstrip(" ") + text[title.end() :]
    # A terminal shows only the last row, on a line of its own.
    first, *pieces = re.split(rf"(?:\r|^){_ROW}" if title else rf"\r{_ROW}", text, flags=re.MULTILINE)
    kept, in_body = [first], False
    for number, piece in enumerate(pieces, 1):
        in_body = in_body or bool(re.search(r'data:|\{\s*"', kept[-1]))
        if not in_body or number == len(pieces):
            piece, ended = re.subn(r"\A\r?\n", "", piece)
            if not ended and number == len(pieces):  # After a failure, newer versions write no last row.
                piece = _LAST_WORDS.sub("", piece, count=1)
        kept.append(piece)
    return "".join(kept)
