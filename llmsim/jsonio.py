"""JSON in and out, and JSON Pointers.

pydantic-core does the work. The standard library steps in for lone surrogates, which are legal in JSON
and which pydantic-core refuses.
"""

import json
from collections.abc import Callable
from typing import Any

from pydantic_core import from_json, to_json

from llmsim import limits

Json = dict[str, Any]
MISSING: Any = object()


def dumps(
    value: Any,
    *,
    indent: int | None = None,
    ascii: bool = False,
    fallback: Callable[[Any], Any] | None = None,
) -> bytes:
    try:
        return to_json(value, indent=indent, ensure_ascii=ascii, inf_nan_mode="null", fallback=fallback)
    except ValueError:
        separators = (",", ":" if indent is None else ": ")
        text = json.dumps(value, indent=indent, ensure_ascii=ascii, separators=separators, default=fallback)
        return text.encode("utf-8", "backslashreplace")


def loads(data: bytes) -> Any:
    """Parse JSON, or raise a ValueError that says why not."""
    try:
        # pydantic-core takes 201 levels if the last is empty. With one added, it takes none past the limit.
        (value,) = from_json(b"[%b]" % data, allow_inf_nan=False)
        return value
    except ValueError:
        pass
    try:
        value = json.loads(data.decode("utf-8-sig"), parse_constant=refuse_constant)
        if not too_deep(value):
            return value
    except RecursionError:
        pass
    raise ValueError(f"nested more than {limits.NESTING} levels deep")


def is_json(data: bytes) -> bool:
    try:
        loads(data)
    except ValueError:
        return False
    return True


def parsed_or_text(arguments: str) -> Any:
    """A tool call's arguments, parsed if they are JSON. None at all are an empty map."""
    try:
        return loads(arguments.encode("utf-8", "replace") or b"{}")
    except ValueError:
        return arguments


def refuse_constant(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING + 1):
        level = [item for item in level if isinstance(item, dict | list)]
        if not level:
            return False
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return True


def same(a: Any, b: Any) -> bool:
    """Equality as JSON sees it: `true` is not 1."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same(value, b[key]) for key, value in a.items())
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same, a, b))
    return bool(a == b) and isinstance(a, bool) == isinstance(b, bool)


def pointer_to(key: str) -> str:
    return "/" + key.replace("~", "~0").replace("/", "~1")


def find(document: Any, pointer: str) -> Any:
    """The value at a JSON Pointer, or MISSING."""
    for name in pointer.split("/")[1:]:
        key = _key(document, name)
        if key is None or not _has(document, key):
            return MISSING
        document = document[key]
    return document


def put(document: Any, pointer: str, value: Any) -> bool:
    """Set the value at a pointer, adding a missing last key. False if the parent is missing."""
    parent, key = _parent(document, pointer)
    if isinstance(parent, list) and key == len(parent):
        parent.append(value)
    elif isinstance(parent, dict) or _has(parent, key):
        parent[key] = value
    else:
        return False
    return True


def remove(document: Any, pointer: str) -> bool:
    """Delete the value at a pointer. False if there is none."""
    parent, key = _parent(document, pointer)
    if not _has(parent, key):
        return False
    del parent[key]
    return True


def _parent(document: Any, pointer: str) -> tuple[Any, str | int | None]:
    path, _, name = pointer.rpartition("/")
    parent = find(document, path)
    return parent, _key(parent, name)


def _key(container: Any, name: str) -> str | int | None:
    if isinstance(container, dict):
        return name.replace("~1", "/").replace("~0", "~")
    if isinstance(container, list):
        if name == "-":
            return len(container)
        if name.isdecimal() and len(name) < 10:
            return int(name)
    return None


def _has(container: Any, key: str | int | None) -> bool:
    return key < len(container) if isinstance(key, int) else key is not None and key in container


def printable(text: str) -> str:
    """Text for one line of a log: line breaks, terminal escapes and lone surrogates are spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
