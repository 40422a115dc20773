"""Text from a terminal: responses, each perhaps under the command that asked for it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from textwrap import dedent

from llmsim.recording.capture import Capture
from llmsim.recording.importers.command import Command, read_command
from llmsim.recording.importers.curl import read_curl
from llmsim.recording.importers.prompts import OUTSIDE_STRINGS, PROMPT, RESPONSE
from llmsim.recording.importers.reprs import without_reprs
from llmsim.recording.importers.saved import Note, as_bytes, is_json, is_text

# Colours, titles and links, the carriage returns that bash and zsh write around them, and backspaces.
_CODES = re.compile(
    r"\x1b\[\?2004l\r*\n?|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b\n]*(?:\a|\x1b\\)|\x1b[=>]|\x1b\(B"
    r"|.\x08"
)
_ZSH_MARK = re.compile(r"[%#] {20,}\r \r+")
_FENCE = re.compile(r"^```\w*[ \t]*\r?(?:\n|\Z)", re.MULTILINE)
_CURL = re.compile(r"""(?<![\w-])curl(?:\.exe)? +(?=-|[\\`^]\s|['"]?(?:\$|[\w.-]+[:/]))""")


def read_terminal(text: str, note: Note) -> list[Capture]:
    text = without_reprs(_as_shown(text, note), note)
    response = RESPONSE.search(text)
    commands = _commands(text)
    start, command = next(commands, (len(text), None))
    if command is None or (response and response.start() < text.rfind("\n", 0, start) + 1):
        above = text[: response.start()] if response else ""
        if re.search(rf"^{PROMPT}", above, re.MULTILINE):
            note("The lines above the response were left out.")
            text = text[len(above) :]
        return [read_curl(text, "", note)]
    note("The prompt and the command were left out.")
    prompt = re.match(PROMPT, text[text.rfind("\n", 0, start) + 1 : start])
    captures = []
    while command is not None:
        stop, following = next(commands, (len(text), None))
        capture = read_curl(text[command.stop : stop], prompt[0].strip() if prompt else "", note)
        captures.append(_asked_by(command, text[:start], capture))
        start, command = stop, following
    return [*map(_told_apart, captures)] if captures[1:] else captures


def _told_apart(capture: Capture) -> Capture:
    """Among several commands, each reply is for the body that its own command sent."""
    is_known = capture.asked is not None and capture.match == "route" and is_json(capture.asked.body)
    return replace(capture, match="all") if is_known else capture


def _as_shown(text: str, note: Note) -> str:
    """Without what a terminal or a web page adds. A binary body could hold any of that by chance."""
    if not is_text(as_bytes(text)):
        return text
    shown = _ZSH_MARK.sub("", _CODES.sub("", text))
    if shown != text:
        note("Colour codes were left out.")
    if re.search(r"HTTP/[\d.]+.*\r\r\n", shown):
        note("The carriage return that was added to each line was left out.")
        shown = shown.replace("\r\n", "\n")
    fence, response = _FENCE.search(shown), RESPONSE.search(shown)
    if fence and response and fence.start() < response.start():
        note("The Markdown fences were left out.")
        shown = _FENCE.sub("", shown)
    if not re.search(r"^\S", shown, re.MULTILINE) and "\n" in shown.strip():
        note("The indentation of all lines was left out.")
        shown = dedent(shown)
    return shown


def _commands(text: str) -> Iterator[tuple[int, Command]]:
    """Each with where it starts. One that stands in a JSON string is the model's."""
    at = 0
    while found := _CURL.search(text, at):
        at = found.end()
        if re.fullmatch(f"{OUTSIDE_STRINGS}*+", text[text.rfind("\n", 0, found.start()) + 1 : found.start()]):
            command = read_command(text, found.start())
            yield found.start(), command
            at = command.stop


def _asked_by(command: Command, above: str, capture: Capture) -> Capture:
    """A variable that was set above counts as a header, so that a key in it is known for one."""
    asked = capture.asked or command.asked
    headers = [*asked.headers, *command.asked.headers, *_variables(above)]
    asked = replace(asked, headers=headers, body=command.asked.body)
    return Capture(
        asked, capture.received, match="route" if capture.asked or command.has_route else "nothing"
    )


def _variables(text: str) -> list[tuple[str, str]]:
    settings = re.findall(r"""\b([A-Z][A-Z\d_]{2,})(?: ?= ?| )['"]?([^\s'"]+)""", text)
    return [(name.lower().replace("_", "-"), value) for name, value in settings]
