"""Text from a terminal: responses, each perhaps under the command that asked for it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from llmsim import jsonio
from llmsim.recording.capture import Capture
from llmsim.recording.importers.command import Command, read_command
from llmsim.recording.importers.copies import as_first_written
from llmsim.recording.importers.curl import read_curl
from llmsim.recording.importers.prompts import OUTSIDE_STRINGS, PROMPT, RESPONSE
from llmsim.recording.importers.saved import Note, as_bytes, is_text

_CURL = r"""(?<![\w-])curl(?:\.exe)? +(?=-|[\\`^]\s|['"]?(?:\$|[\w.-]+[:/]))"""
# A command that stands in a JSON string is the model's.
_BEFORE_CURL = re.compile(rf"^{OUTSIDE_STRINGS}*?(?={_CURL})", re.MULTILINE)


def read_terminal(text: str, note: Note) -> list[Capture]:
    text = as_first_written(text, note)
    if not is_text(as_bytes(text)):
        return [read_curl(text, "", note)]
    commands = [*_commands(text)]
    if not commands:
        return [read_curl(_below_prompt(text, note), "", note)]
    note("The prompt and the command were left out.")
    before = text[: commands[0].start].rpartition("\n")[2]
    prompt = (found[0] if (found := re.match(PROMPT, before)) else before).strip()
    captures = []
    for command, stop in zip(commands, [*(one.start for one in commands[1:]), len(text)], strict=True):
        capture = read_curl(text[command.stop : stop], prompt, note)
        captures.append(_asked_by(command, text[: command.start], capture))
    return [*map(_told_apart, captures)] if captures[1:] else captures


def _commands(text: str) -> Iterator[Command]:
    """There are none if a response comes first."""
    found, response = _BEFORE_CURL.search(text), RESPONSE.search(text)
    if found and response and response.start() <= found.start():
        return
    while found:
        command = read_command(text, found.end())
        yield command
        found = _BEFORE_CURL.search(text, min(command.stop, len(text)))


def _below_prompt(text: str, note: Note) -> str:
    """The output of a command that is not curl."""
    response = RESPONSE.search(text)
    if response is None or not re.search(rf"^{PROMPT}", text[: response.start()], re.MULTILINE):
        return text
    note("The lines above the response were left out.")
    return text[response.start() :]


def _told_apart(capture: Capture) -> Capture:
    """Among several commands, each reply is for the body that its own command sent."""
    is_known = capture.asked is not None and capture.match == "route" and jsonio.is_json(capture.asked.body)
    return replace(capture, match="all") if is_known else capture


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
