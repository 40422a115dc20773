"""What the messages of the comparisons share."""

from typing import Any

from llmsim import jsonio


def counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"


def quoted(value: Any) -> str:
    """As JSON, without its middle if it is long."""
    text = jsonio.dumps(value).decode("utf-8", "replace")
    return text if len(text) <= 160 else f"{text[:80]} ... {text[-75:]}"
