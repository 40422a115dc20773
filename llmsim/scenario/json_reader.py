"""JSON as nodes. A YAML parser will not do: it trips on tabs, long keys and surrogate pairs."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from llmsim.scenario.mistakes import FENCE, Mistake
from llmsim.scenario.nodes import Node, Unreadable, check_depth

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\]\n]|[^\s,:{}\[\]]+')
# By what stands where the parser stopped.
_FIXES = {
    r"//|/\*|#": "JSON has no comments: remove this one, or name the file .yaml and write # before it",
    r"['“”‘’]": 'put keys and text in plain double quotes, as in "text"',  # noqa: RUF001
    r"\xa0": "replace the no-break space with a plain one",
    r"(True|False|None)\b": "write true, false or null",
    r"\\": "double the backslash",
    r"[\n\t]": r"close the quote, or write a line break in text as \n and a tab as \t",
    r"\w+ *:": "put the key in double quotes, or name the file .yaml",
}


def read_json(text: str, mistakes: list[Mistake]) -> Node:
    """Raises JSONDecodeError if the text is not JSON."""
    with suppress(RecursionError):  # The walk below names the line.
        json.loads(text, parse_int=str, object_hook=lambda _: None)  # Each call lets other threads run.
    tokens = _tokens(text)
    return _node(*next(tokens), 1, tokens, mistakes)


def _node(
    token: str, line: int, depth: int, tokens: Iterator[tuple[str, int]], mistakes: list[Mistake]
) -> Node:
    if token == "[":
        check_depth(depth, line)
        return Node([_node(*item, depth + 1, tokens, mistakes) for item in _until("]", tokens)], line)
    if token == "{":
        check_depth(depth, line)
        node = Node({}, line)
        for key, key_line in _until("}", tokens):
            node.add(_string(key), _node(*next(tokens), depth + 1, tokens, mistakes), key_line, mistakes)
        return node
    if token.startswith('"'):
        return Node(_string(token), line)
    return Node(json.loads(token) if len(token) < 100 else token, line, None if token == "null" else token)


def _string(token: str) -> str:
    return json.loads(token) if "\\" in token else token[1:-1]


def syntax_error(error: json.JSONDecodeError) -> Unreadable:
    text, line = error.doc, error.lineno
    before, rest = text[: error.pos].rstrip(), text[error.pos :]
    if re.match(r",\s*[]}]", rest):  # Python 3.13 stops at the comma, and earlier ones behind it.
        before, rest = f"{text[: error.pos]},", rest[1:].lstrip()
    if fence := FENCE.search(text):
        line, fix = text.count("\n", 0, fence.start()) + 1, "remove the Markdown fence around the file"
    elif before.endswith(",") and rest.startswith(("]", "}")):
        line, fix = before.count("\n") + 1, f"remove the trailing comma before {rest[0]}"
    else:
        fixes = (fix for start, fix in _FIXES.items() if re.match(start, rest))
        fix = next(fixes, "check the commas, quotes and brackets here and on the line before")
    return Unreadable(line, f"not valid JSON ({error.msg.removesuffix(' at')}): {fix}")


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    line = 1
    for match in _TOKEN.finditer(text):
        if match[0] == "\n":
            line += 1
        else:
            yield match[0], line


def _until(closer: str, tokens: Iterator[tuple[str, int]]) -> Iterator[tuple[str, int]]:
    for token in tokens:
        if token[0] == closer:
            return
        yield token
