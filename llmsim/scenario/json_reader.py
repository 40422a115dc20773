"""JSON as nodes. A YAML parser will not do: it trips on tabs, long keys and surrogate pairs."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from llmsim.scenario.mistakes import Mistake
from llmsim.scenario.nodes import Node, check_depth

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\]\n]|[^\s,:{}\[\]]+')


def read_json(text: str, mistakes: list[Mistake]) -> Node:
    """Raises JSONDecodeError if the text is not JSON."""
    with suppress(RecursionError):  # The walk below names the line.
        json.loads(text, parse_int=str)
    tokens = _tokens(text)

    def read(token: str, line: int, depth: int) -> Node:
        if token == "[":
            check_depth(depth, line)
            return Node([read(*item, depth + 1) for item in _until("]", tokens)], line)
        if token == "{":
            check_depth(depth, line)
            node = Node({}, line)
            for key, key_line in _until("}", tokens):
                node.add(json.loads(key), read(*next(tokens), depth + 1), key_line, mistakes)
            return node
        if token.startswith('"'):
            return Node(json.loads(token), line)
        return Node(
            json.loads(token) if len(token) < 100 else token, line, None if token == "null" else token
        )

    return read(*next(tokens), 1)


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
