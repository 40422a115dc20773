"""`set`: change values in a frame's JSON."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from pydantic import Field

from llmsim import jsonio
from llmsim.faults.base import Edit, Side
from llmsim.faults.places import PlaceText
from llmsim.values import Pointer
from llmsim.wire.frames import Framing, Run


def rewritten(frame: Run, framing: Framing, change: Callable[[Any], list[bool]]) -> Run | None:
    """The frame after `change` has worked on its JSON. None if it has no JSON or nothing changed."""
    data = frame.data()
    start, stop = data.find(b"{"), data.rfind(b"}") + 1
    try:
        payload = jsonio.loads(data[start:stop])
    except ValueError:
        return None
    if not any(change(payload)):
        return None
    return frame.holding(data[:start] + framing.json(payload) + data[stop:])


def with_values(frame: Run, framing: Framing, values: dict[str, Any]) -> Run | None:
    return rewritten(
        frame, framing, lambda json: [jsonio.put(json, p, deepcopy(v)) for p, v in values.items()]
    )


class Set(Edit):
    verb = "set"

    set: dict[Pointer, Any] = Field(min_length=1, description="Values by JSON Pointer")
    at: PlaceText = Field(description="The frames to change")

    def placed(self) -> dict[Side, str]:
        return {"at": self.at}

    def edit(self, frame: Run, framing: Framing) -> list[Run] | None:
        changed = with_values(frame, framing, self.set)
        return None if changed is None else [changed]
