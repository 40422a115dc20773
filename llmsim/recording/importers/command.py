"""A pasted `curl` command, as bash, zsh, fish, PowerShell and cmd show it."""

import re
import shlex
from typing import NamedTuple

from llmsim.recording.capture import Asked
from llmsim.recording.importers.saved import as_bytes
from llmsim.wire.http import HeaderList

_GOES_ON = r"[\\`^][ \t]*\r?\n"
_ANSI_QUOTED = r"\$'((?:[^'\\]|\\.)*+)'"
_QUOTED = rf"""{_ANSI_QUOTED}|'[^']*'|"(?:[^"\\`]|[\\`].)*+\""""
_COMMAND = re.compile(rf"""(?:{_QUOTED}|{_GOES_ON}|\|[ \t]*\r?\n|\\.|[^\n'"])*+""", re.DOTALL)
_HERE_DOCUMENT = re.compile(r"""<<-? *['"]?(\w+)['"]?(?=\s|\Z)""")
_MORE_PROMPT = r"(?:\w*>>?|More\?|\u2219) ?"  # What a shell shows while it waits for the rest.
_URL = re.compile(
    r"(?:https?://[^/?]*|\$\{?\w+\}?|(?:localhost|[\w-]+(?:\.[\w-]+)*[.:][\w-]+)(?::\d+)?)(/.*)"
)
_SHOWS_ALL = re.compile(r"(?:jq(?: -[cCMS])*(?: \.)?|python3? -m json\.tool|cat|tee(?: .*)?|json_pp)")
_CREDENTIALS = {"-u": "authorization", "--user": "authorization", "--oauth2-bearer": "authorization"}
_CREDENTIALS |= {"-b": "cookie", "--cookie": "cookie"}
_SHORT_WITH_VALUE = re.compile(r"-[sSivNkLfg#]*([HdXubw])(.*)", re.DOTALL)


class Command(NamedTuple):
    asked: Asked
    has_route: bool  # Not if a variable stands for some of the URL.
    start: int
    stop: int  # Where its output begins.


def read_command(text: str, start: int) -> Command:
    """The command whose word `curl` is at `start`."""
    found = _COMMAND.match(text, start)
    assert found is not None
    source, stop, body = found[0], found.end(), ""
    if text[stop : stop + 1] not in ("", "\n"):
        raise ValueError("a quote in the curl command is never closed")
    if here := _HERE_DOCUMENT.search(re.sub(r"(?<![<\s])\s*'[^']*'|'[^']{40,}'", "", source)):
        end = re.compile(rf"^(?:{_MORE_PROMPT})?\s*{here[1]}\s*?$", re.MULTILINE).search(text, stop)
        if end is None:
            raise ValueError(f"the curl command's `<<{here[1]}` is never closed")
        body, stop = re.sub(rf"(?m)^{_MORE_PROMPT}", "", text[stop : end.start()]), end.end()
    words = _words(source)
    _check_shows_all(words)
    method, target, headers = None, None, HeaderList()
    for option, value in _options(words):
        if option in ("-H", "--header"):
            name, _, value = value.partition(":")
            headers.append((name.strip(), value.strip()))
        elif option in _CREDENTIALS:
            headers += [(_CREDENTIALS[option], part) for part in value.split(":")]
        elif option in ("-X", "--request"):
            method = value.upper()
        elif option in ("-d", "--json") or option.startswith("--data"):
            body, method = body or value, method or "POST"
        elif option in ("-w", "--write-out") and value.replace("\\n", "").strip():
            raise ValueError("the command adds text of its own to the body: run it without -w")
        elif value.startswith(("data:", "event:", "HTTP/", "{")):
            raise ValueError("the response begins inside the curl command: start it on a line of its own")
        elif target is None and (url := _URL.fullmatch(value)):
            target = value, url[1]
            headers += [("authorization", password) for password in re.findall(r"//[^/:]*:([^/]*)@", value)]
    whole, path = target or ("$", "/")
    has_route = not re.search(r"^\$|[$%]\{?[A-Za-z_]{3}", whole.partition("?")[0].replace("%3A", ":"))
    return Command(Asked(method or "GET", path, headers, as_bytes(body)), has_route, start, stop + 1)


def _words(source: str) -> list[str]:
    source = re.sub(rf"{_GOES_ON}(?:{_MORE_PROMPT})?", " ", source)
    source = re.sub(rf"\n{_MORE_PROMPT}", "\n", source).replace('`"', '\\"')
    source = re.sub(_QUOTED, lambda found: found[0] if found[1] is None else shlex.quote(found[1]), source)
    lexer = shlex.shlex(source, posix=True, punctuation_chars="|")
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return [*lexer]
    except ValueError as error:
        raise ValueError(f"the curl command cannot be read: {error}") from None


def _check_shows_all(words: list[str]) -> None:
    for stage in " ".join("\0" if word == "|" else word for word in words).split("\0")[1:]:
        if not _SHOWS_ALL.fullmatch(stage.strip()):
            program = stage.strip().partition(" ")[0]
            raise ValueError(
                f"the response went through `{program}`, which may have changed it: save curl's own output"
            )


def _options(words: list[str]) -> list[tuple[str, str]]:
    """Each word with the option before it, if that is one."""
    pairs, option = [], ""
    for word in words[1:]:
        if short := _SHORT_WITH_VALUE.fullmatch(word):
            option, word = f"-{short[1]}", short[2]
        elif word.startswith("-"):
            option, word = word, ""
        if word:
            pairs.append((option, word))
            option = ""
    return pairs
