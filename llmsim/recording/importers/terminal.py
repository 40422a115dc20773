"""Text from a terminal: responses, each perhaps under the command that asked for it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from llmsim.recording.capture import Capture
from llmsim.recording.importers.command import Command, read_command
from llmsim.recording.importers.copies import as_first_written
from llmsim.recording.importers.curl import read_curl
from llmsim.recording.importers.prompts import OUTSIDE_STRINGS, PROMPT, RESPONSE
from llmsim.recording.importers.saved import Note, is_json

_CURL = re.compile(r"""(?<![\w-])curl(?:\.exe)? +(?=-|[\\`^]\s|['"]?(?:\$|[\w.-]+[:/]))""")


def read_terminal(text: str, note: Note) -> list[Capture]:
    text = as_first_written(text, note)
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
    before = text[text.rfind("\n", 0, start) + 1 : start]
    prompt = (found[0] if (found := re.match(PROMPT, before)) else before).strip()
    captures = []
    while command is not None:
        stop, following = next(commands, (len(text), None))
        capture = read_curl(text[command.stop : stop], prompt, note)
        captures.append(_asked_by(command, text[:start], capture))
        start, command = stop, following
    return [*map(_told_apart, captures)] if captures[1:] else captures


def _told_apart(capture: Capture) -> Capture:
    """Among several commands, each reply is for the body that its own command sent."""
    is_known = capture.asked is not None and capture.match == "route" and is_json(capture.asked.body)
    return replace(capture, match="all") if is_known else capture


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
