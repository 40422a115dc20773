"""YAML 1.2 as nodes. PyYAML only parses; scalars are resolved here, since its own rules are those of 1.1."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Any

import yaml

from llmsim import limits
from llmsim.scenario.mistakes import FENCE, SLASH_COMMENT, USE_A_HASH, Mistake
from llmsim.scenario.nodes import Node, Unreadable, check_depth

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)|[-+]?(\.[0-9]+|[0-9]+\.?[0-9]*)([eE][-+]?[0-9]+)?"
)
_CORE_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "map", "seq")}
# Line breaks in YAML 1.1, plain text in 1.2. They pass through the parser as private-use characters.
_NOT_BREAKS = "\x85\u2028\u2029"


def read_yaml(text: str, mistakes: list[Mistake]) -> Node:
    try:
        try:
            return _Reader(text, _LOADER, mistakes).document()
        except yaml.MarkedYAMLError as error:
            if "invalid Unicode character escape" not in str(error.problem):
                raise
        mistakes.clear()  # Only the slow parser takes an escaped surrogate.
        return _Reader(text, yaml.SafeLoader, mistakes).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except (yaml.YAMLError, ValueError, OverflowError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        if found is None:
            raise Unreadable(1, "an escape names no Unicode character: check each \\U") from None
        line, code = text.count("\n", 0, found.start()) + 1, ord(found[0])
        raise Unreadable(
            line, f'U+{code:04X} cannot stand in YAML: write "\\u{code:04x}" in quotes'
        ) from None


def _syntax_error(error: yaml.MarkedYAMLError, text: str) -> Unreadable:
    problem, context = error.problem or "", error.context or ""
    unclosed = "flow" in context or "quoted" in context or "simple key" in context
    mark = (error.context_mark if unclosed and "escape" not in problem else None) or error.problem_mark
    lines = text.rstrip("\n").split("\n")
    line = min(mark.line + 1 if mark else 1, len(lines))
    if "nesting depth" in problem:  # The parser looks ahead, and gives up before the reader can.
        return Unreadable(line, f"nested more than {limits.NESTING} levels deep: flatten it")
    if "\t" in re.split(r"\S", lines[line - 1], maxsplit=1)[0]:
        fix = "indent with spaces, not tabs"
    elif fence := FENCE.search(text):
        line, fix = text.count("\n", 0, fence.start()) + 1, "remove the Markdown fence around the file"
    elif comment := _line_of_comment(text, error):
        line, fix = comment, USE_A_HASH
    elif spaced := [number for number in (line - 1, line) if number and ":\xa0" in lines[number - 1]]:
        line, fix = spaced[0], "replace the no-break space behind the colon with a plain one"
    elif "escape" in problem or "hexdecimal" in problem:
        fix = "double the backslash, or use single quotes"
    elif "simple key" in context:
        fix = "write `key: value`, with a space after the colon"
    elif symbol := _stray_symbol(lines, error):
        fix = f"put quotes around the text that starts with {symbol}"
    elif unclosed and re.search(r"\s#.*[]}]", lines[line - 1]):
        fix = "# starts a comment, which hides the bracket: put quotes around the text that holds it"
    elif unclosed:
        fix = "close the quote or bracket that opens on this line, and put commas between items"
    else:
        fix = "check the indentation, and quote text that holds `: ` or starts with a symbol"
    return Unreadable(line, f"not valid YAML ({problem}): {fix}")


def _line_of_comment(text: str, error: yaml.MarkedYAMLError) -> int | None:
    """That of the last // or /* up to the error, if the text is valid without such comments."""
    last = error.problem_mark.line if error.problem_mark else 0
    comments = [*SLASH_COMMENT.finditer("\n".join(text.split("\n")[: last + 1]))]
    if not comments:
        return None
    try:
        deque(yaml.parse(SLASH_COMMENT.sub("", text), Loader=_LOADER), maxlen=0)
    except (yaml.YAMLError, ValueError, OverflowError):
        return None
    return text.count("\n", 0, comments[-1].start()) + 1


def _stray_symbol(lines: list[str], error: yaml.MarkedYAMLError) -> str | None:
    """One that has a meaning in YAML, where a value should start."""
    mark = error.context_mark
    if mark and mark.line < len(lines) and re.search("node|next token|alias|anchor|tag", error.context or ""):
        symbol = lines[mark.line][mark.column : mark.column + 1]
        return symbol if symbol in [*":,@`%*&!|>"] else None
    return None


class _Reader:
    def __init__(self, text: str, loader: Any, mistakes: list[Mistake]) -> None:
        self._restore: dict[str, str] = {}
        if any(character in text for character in _NOT_BREAKS):
            used = {match[0] for match in re.finditer("[\U0010f000-\U0010ffff]", text)}
            spare = (one for one in map(chr, range(0x10F000, 0x110000)) if one not in used)
            self._restore = dict(zip(spare, _NOT_BREAKS, strict=False))
            for stand_in, character in self._restore.items():
                text = text.replace(character, stand_in)
        self._events: Iterator[Any] = yaml.parse(text, Loader=loader)
        self._mistakes = mistakes
        self._anchors: dict[str, tuple[Node, int, int]] = {}
        self._size = 0  # As if every alias were written out.
        self._deepest = 0

    def document(self) -> Node:
        found = []
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._node(next(self._events), 1)
                if node.typed != "":
                    found.append(node)
        if len(found) > 1:
            raise Unreadable(found[1].line, "a second document starts here: give each scenario its own file")
        return found[0] if found else Node(None, 1)

    def _node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line, depth)
        if event.tag not in (None, "!", *_CORE_TAGS):
            raise Unreadable(
                line, f"the tag {event.tag:.60} is unknown: remove it, or quote text that starts with !"
            )
        size, deepest = self._size, self._deepest
        self._deepest = depth - 1
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, line)
        else:
            self._grow(2, depth, line)
            node = (
                self._map(line, depth)
                if isinstance(event, yaml.MappingStartEvent)
                else self._list(line, depth)
            )
        if event.anchor:
            self._anchors[event.anchor] = (node, self._size - size, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return node

    def _alias(self, name: str, line: int, depth: int) -> Node:
        if name not in self._anchors:
            raise Unreadable(
                line, f"*{name:.60} names no finished anchor above it: quote text that starts with *"
            )
        node, size, height = self._anchors[name]
        self._grow(size, depth + height, line)
        return Node(node.value, line, node.typed)

    def _grow(self, size: int, depth: int, line: int) -> None:
        check_depth(depth, line)
        self._deepest = max(self._deepest, depth)
        self._size += size
        if self._size > limits.SCENARIO_BYTES:
            most = limits.SCENARIO_BYTES // limits.MIB
            raise Unreadable(line, f"with its aliases expanded the scenario is over {most} MiB: repeat less")

    def _scalar(self, event: Any, line: int) -> Node:
        text: str = event.value
        self._size += len(text) + 2
        if not text.isascii():
            for stand_in, character in self._restore.items():
                text = text.replace(stand_in, character)
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        if (event.style and not event.tag) or event.tag in ("!", "tag:yaml.org,2002:str"):
            return Node(text, line)
        if text in _WORDS:
            return Node(_WORDS[text], line, text)
        number = _NUMBER.fullmatch(text) if len(text) < 100 else None
        if number is None:
            return Node(text, line)
        return Node(
            int(text) if number["decimal"] else int(text, 0) if number["based"] else float(text), line, text
        )

    def _list(self, line: int, depth: int) -> Node:
        items = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.append(self._node(event, depth + 1))
        return Node(items, line)

    def _map(self, line: int, depth: int) -> Node:
        node = Node({}, line)
        merged: list[Node] = []
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key, value = self._node(event, depth + 1), self._node(next(self._events), depth + 1)
            if isinstance(key.value, dict | list):
                raise Unreadable(key.line, "a key must be plain text: quote text that starts with { or [")
            if key.value == "<<" and not getattr(event, "style", None):
                merged += value.value if isinstance(value.value, list) else [value]
            else:
                node.add(key.value if key.typed is None else key.typed, value, key.line, self._mistakes)
        for other in merged:
            if not isinstance(other.value, dict):
                raise Unreadable(other.line, "`<<` merges maps: give it an alias of one")
        if merged:
            node.value = {key: item for one in (*merged[::-1], node) for key, item in one.value.items()}
        return node
