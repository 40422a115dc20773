"""Take off what a terminal, a logger or a web page put around some text."""

import re
from textwrap import dedent

from llmsim.recording.importers.prompts import RESPONSE
from llmsim.recording.importers.reprs import without_reprs
from llmsim.recording.importers.saved import Note, as_bytes, is_text

# Colours, titles and links, the carriage returns that bash and zsh write around them, and backspaces.
_CODES = re.compile(
    r"\x1b\[\?2004l\r*|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b\n]*(?:\a|\x1b\\)|\x1b[=>]|\x1b\(B|.\x08"
)
_ZSH_MARK = re.compile(r"[%#\u23ce] {20,}\r\u23ce? \r+")  # For a missing line end. Fish has one too.
_FENCED = re.compile(r"^```\w*[ \t]*\r?\n(.*?)(?:^```[ \t]*\r?$|\Z)", re.MULTILINE | re.DOTALL)
# A no-break space or a curly quote, where HTTP or JSON has a plain one.
_RETYPED = re.compile(
    r"^(?:data: ?|event:|(?:< )?HTTP/[\d.]+(?: \d+)?|[<>])?(?:\xa0[\w{\[]|\{(?:[\u201c\u201d]|&quot;))",
    re.MULTILINE,
)
_BEFORE_A_CHUNK = re.compile(r"""[^{}"\n]*?(?=data:|event:|\{["']|\bb'|HTTP/\d|\b[A-Z]\w+\(\w+=)""")


def within_fences(text: str, note: Note) -> str:
    fence, response = _FENCED.search(text), RESPONSE.search(text)
    if fence is None or (response and response.start() < fence.start()):
        return text
    blocks = _FENCED.findall(text)
    if sum(bool(RESPONSE.match(block)) for block in blocks) > 1:
        raise ValueError("several Markdown blocks hold output: keep one")
    note("Only the text within the Markdown fences was read.")
    return "".join(blocks)


def as_first_written(text: str, note: Note) -> str:
    if not is_text(as_bytes(text)):  # A binary body could hold any of this by chance.
        return text
    for undo, told in [
        (_without_codes, "A terminal's control codes were left out."),
        (_without_added_returns, "The carriage return that was added to each line was left out."),
        (_with_line_feeds, "Each carriage return was read as a line end."),
        (_without_indentation, "The indentation of all lines was left out."),
        (_without_prefixes, "The prefix that every line has was left out."),
    ]:
        if (undone := undo(text)) != text:
            note(told)
        text = undone
    if _RETYPED.search(text):
        raise ValueError("an editor or a web page has replaced its quotes or spaces: copy it as plain text")
    return without_reprs(text, note)


def _without_codes(text: str) -> str:
    return _ZSH_MARK.sub("", _CODES.sub("", text))


def _without_added_returns(text: str) -> str:
    """A head's lines had one already."""
    return text.replace("\r\n", "\n") if re.search(r"HTTP/[\d.]+.{0,80}\r\r\n", text) else text


def _with_line_feeds(text: str) -> str:
    """An event stream may have such line ends of its own."""
    return text if "\n" in text or text.startswith(("data:", "event:")) else text.replace("\r", "\n")


def _without_indentation(text: str) -> str:
    return dedent(text) if "\n" in text.strip() and not re.search(r"^\S", text, re.MULTILINE) else text


def _without_prefixes(text: str) -> str:
    """Such as a logger's time and level, or the marks of a quotation. Only their numbers may differ."""
    first = _BEFORE_A_CHUNK.match(text.lstrip("\r\n"))
    if first is None or not re.search(r"\S[ \t]+\Z", first[0]):
        return text
    words = [re.sub(r"\d+", r"\\d++", re.escape(word)) for word in first[0].split()]
    prefix = "[ \t]*+" + "[ \t]++".join(words) + "[ \t]?"
    bare, count = re.subn(f"(?m)^{prefix}", "", text)
    return bare if 1 < count == len(re.findall(r"(?m)^[ \t]*\S", text)) else text
