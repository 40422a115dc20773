"""`set`: change values in a frame's JSON."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from pydantic import Field

from llmsim import jsonio
from llmsim.faults.base import Edit, Side
from llmsim.faults.places import PlaceText
from llmsim.values import Pointer
from llmsim.wire.frames import Run
from llmsim.wire.framing import Framing


def rewritten(frame: Run, framing: Framing, change: Callable[[Any], list[bool]]) -> Run | None:
    """The frame after `change` has worked on its JSON. None if it has no JSON or nothing changed."""
    payload = frame.payload()
    if payload is not None and payload.startswith(b"{"):
        changed = _changed(payload, framing, change)
        return None if changed is None else frame.holding(framing.wrap(changed, frame.event), payload=changed)
    # A raw or recorded frame has no known framing, so the object in it is changed where it lies.
    data = frame.data()
    start, stop = data.find(b"{"), data.rfind(b"}") + 1
    changed = _changed(data[start:stop], framing, change)
    return None if changed is None else frame.holding(data[:start] + changed + data[stop:])


def _changed(payload: bytes, framing: Framing, change: Callable[[Any], list[bool]]) -> bytes | None:
    try:
        value = jsonio.loads(payload)
    except ValueError:
        return None
    return framing.json(value) if any(change(value)) else None


def with_values(frame: Run, framing: Framing, values: dict[str, Any]) -> Run | None:
    return rewritten(
        frame, framing, lambda json: [jsonio.put(json, p, deepcopy(v)) for p, v in values.items()]
    )


class Set(Edit):
    verb = "set"

    set: dict[Pointer, Any] = Field(min_length=1, description="Values by JSON Pointer")
    at: PlaceText = Field(description="The frames to change")

    @property
    def writes_json(self) -> bool:
        return True

    def placed(self) -> dict[Side, str]:
        return {"at": self.at}

    def edit(self, frame: Run, framing: Framing) -> list[Run] | None:
        changed = with_values(frame, framing, self.set)
        return None if changed is None else [changed]
