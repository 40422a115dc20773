"""Make a huge frame that reports the ending quick to read. It is its logprobs that make it huge."""

import json
from typing import Any

from llmsim import jsonio, limits
from llmsim.jsonio import Json


def without_logprobs(frame: bytes) -> bytes:
    """The standard library's parser is slower than ours, but other threads run whenever it calls back."""
    start, stop = frame.find(b"{"), frame.rfind(b"}") + 1
    if stop - start <= limits.SENT_BYTES:
        return frame
    try:
        text = str(memoryview(frame)[start:stop], "utf-8")
        payload = json.loads(text, object_hook=_pruned, parse_float=_number)
    except (ValueError, RecursionError):
        return frame
    return frame[:start] + jsonio.dumps(payload) + frame[stop:]


def _pruned(holder: Json) -> Json:
    return {key: value for key, value in holder.items() if not _is_logprobs(key, value)}


def _is_logprobs(key: str, value: Any) -> bool:
    return isinstance(value, dict | list) and "logprobs" in key


def _number(text: str) -> float:
    return float(text)
