"""Chunks that a Python program printed: dicts, an SDK's objects, or the bytes of a stream."""

import ast
import re
from typing import Any

from llmsim import jsonio
from llmsim.recording.importers.prompts import RESPONSE
from llmsim.recording.importers.saved import Note

# One value. `pprint` indents the lines that it goes on in.
_PRINTED = re.compile(r"""^(?:\[?\{ *'|b['"]|[A-Z]\w+\(\s*\w+=).*(?:\n[ \t)\]}].*)*\n?""", re.MULTILINE)


def without_reprs(text: str, note: Note) -> str:
    """With JSON in place of each object, and with their content in place of bytes."""
    first, response = _PRINTED.search(text), RESPONSE.search(text)
    if first is None or (response and response.start() < first.start()):
        return text
    values = [_parsed(found) for found in _PRINTED.finditer(text)]
    if all(isinstance(value, bytes) for value in values):
        note("Python's bytes were unquoted.")
        # They are the network's pieces, or else lines of text without their ends.
        end = b"" if any(b"\n" in value or b"\0" in value for value in values) else b"\n"
        pieces = (value + end for value in values)
    elif any(isinstance(value, bytes) for value in values):
        raise ValueError("this log has both bytes and objects of Python: keep one kind")
    else:
        note("Python's objects were written as JSON. An SDK's may have nulls that the server did not send.")
        pieces = (jsonio.dumps(value) + b"\n" for value in values)
    return _PRINTED.sub(lambda _: next(pieces).decode("utf-8", "surrogateescape"), text)


def _parsed(found: re.Match[str]) -> Any:
    """Nothing is run."""
    try:
        node = ast.parse(found[0].strip(), mode="eval").body
        return node.value if isinstance(node, ast.Constant) else _as_json(node)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        line = found.string.count("\n", 0, found.start()) + 1
        raise ValueError(
            f"line {line} starts as Python's repr, and is cut short or has a value that JSON lacks."
            " Log each chunk as JSON"
        ) from None


def _as_json(node: ast.expr | None) -> Any:
    match node:
        case ast.Call(args=[], keywords=fields):
            return {field.arg: _as_json(field.value) for field in fields}
        case ast.Dict(keys=keys, values=values):
            return {str(_as_json(key)): _as_json(value) for key, value in zip(keys, values, strict=True)}
        case ast.List(elts=items):
            return [*map(_as_json, items)]
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.Constant(value=str() | int() | float() | None as value):
            return value
    raise ValueError("JSON has no such value")
