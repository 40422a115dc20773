"""JSON values as YAML that llmsim reads back unchanged, laid out for people."""

import json
import re
from collections.abc import Iterator
from typing import Any

_PLAIN = re.compile(r"[A-Za-z_/][\w./-]*( [\w./-]+)*", re.ASCII)
_KEYWORDS = frozenset(["true", "false", "null", "yes", "no", "on", "off", "y", "n"])
_WIDTH = 100
_LONGEST_KEY = 1000  # YAML wants a longer one announced with `?`.


def to_yaml(value: dict[str, Any] | list[Any], indent: str = "") -> str:
    return "".join(f"{indent}{line}\n" if line else "\n" for line in _block(value)) or f"{indent}{{}}\n"


def _block(value: dict[str, Any] | list[Any]) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _entry("-", item)
        return
    for key, item in value.items():
        name = _scalar(key)
        if len(name) > _LONGEST_KEY:
            yield f"? {name}"
            name = ""
        yield from _entry(f"{name}:", item)


def _entry(lead: str, value: Any) -> Iterator[str]:
    if isinstance(value, str) and _suits_a_literal(value):
        first, rest = "|+" if value.endswith("\n\n") else "|", value[:-1].split("\n")
    elif not isinstance(value, dict | list) or (_is_small(value) and len(_flow(value)) < _WIDTH):
        first, rest = _flow(value), []
    else:
        rest = list(_block(value))
        first = rest.pop(0) if lead == "-" else ""
    yield f"{lead} {first}".rstrip(" ")
    yield from (line and f"  {line}" for line in rest)


def _suits_a_literal(text: str) -> bool:
    return text.endswith("\n") and not text[0].isspace() and text.replace("\n", "").isprintable()


def _is_small(value: Any, depth: int = 2) -> bool:
    if not isinstance(value, dict | list):
        return not (isinstance(value, str) and _suits_a_literal(value))
    items = value.values() if isinstance(value, dict) else value
    return depth > 0 and len(value) < _WIDTH and all(_is_small(item, depth - 1) for item in items)


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_scalar(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(_flow, value))}]" if isinstance(value, list) else _scalar(value)


def _scalar(value: Any) -> str:
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else "".join(map(_escaped, text))


def _escaped(character: str) -> str:
    code = ord(character)
    return character if character.isprintable() else f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"
