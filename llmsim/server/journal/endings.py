"""Make a huge frame that reports the ending quick to read. Logprobs make it huge, or a fault's copies."""

import json
from typing import Any

from llmsim import jsonio, limits
from llmsim.jsonio import Json

_SWOLLEN_VALUES = 50_000


def without_bulk(frame: bytes, *, has_copies: bool) -> bytes:
    """The standard library's parser is slower than ours, but other threads run whenever it calls back."""
    start, stop = frame.find(b"{"), frame.rfind(b"}") + 1
    if stop - start <= limits.SENT_BYTES:
        return frame
    try:
        text = str(memoryview(frame)[start:stop], "utf-8")
        payload = json.loads(
            text, object_hook=_Thinner().thinned if has_copies else _pruned, parse_float=_number
        )
    except (ValueError, RecursionError):
        return frame
    return frame[:start] + jsonio.dumps(payload) + frame[stop:]


def _pruned(holder: Json) -> Json:
    return {key: value for key, value in holder.items() if not _is_logprobs(key, value)}


class _Thinner:
    """A map that holds a great many values also loses the keys that hold most of them."""

    def __init__(self) -> None:
        self._counts: dict[int, int] = {}  # By id, of the maps whose holder is still to come.

    def thinned(self, holder: Json) -> Json:
        kept, counts = _pruned(holder), {key: self._count(value) for key, value in holder.items()}
        if sum([counts[key] for key in kept]) > _SWOLLEN_VALUES:
            kept = {key: value for key, value in kept.items() if counts[key] <= _SWOLLEN_VALUES // 10}
        self._counts[id(kept)] = 1 + sum([counts[key] for key in kept])
        return kept

    def _count(self, value: Any) -> int:
        if isinstance(value, list):
            return 1 + sum([self._count(item) for item in value])
        return self._counts.pop(id(value)) if isinstance(value, dict) else 1


def _is_logprobs(key: str, value: Any) -> bool:
    return isinstance(value, dict | list) and "logprobs" in key


def _number(text: str) -> float:
    return float(text)
