"""Helpers for building a payload, whose keys must come in the real server's order."""

from typing import Any

from llmsim.jsonio import Json


def some(**values: Any) -> Json:
    """The keys whose values are not None, for splicing into a payload."""
    return {key: value for key, value in values.items() if value is not None}


def with_last(payload: Json, key: str) -> Json:
    """The payload with one of its keys moved to the end."""
    payload[key] = payload.pop(key)
    return payload
