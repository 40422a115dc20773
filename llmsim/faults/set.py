"""`set`: change values in a frame's JSON."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from pydantic import Field

from llmsim import jsonio
from llmsim.faults.base import Edit, Side
from llmsim.faults.places import PlaceText
from llmsim.limits import WHOLE_TEXT
from llmsim.values import Pointer
from llmsim.wire.binary import BinaryFraming
from llmsim.wire.frames import Run
from llmsim.wire.framing import Framing, JsonBody
from llmsim.wire.json_editor import JsonEditor, editor_for
from llmsim.wire.sources import check_held_frame

_Change = Callable[[Any], list[bool]]  # Says of each of its steps whether that changed the value.

_FROM = "$from"
_EVENT_NAME = re.compile(rb"(?<=^event: )[^\r\n]*|(?<=^event:)[^ \r\n][^\r\n]*", re.MULTILINE)


def rewritten(frame: Run, framing: Framing, change: _Change, borrowed: int = 0) -> Run | None:
    """The frame after `change` has worked on its JSON. None if it has no JSON or nothing changed.

    `change` may copy so many of the frame's own values.
    """
    with editor_for(frame.size() * (1 + borrowed)) as editor:
        if isinstance(framing, BinaryFraming):
            return _framed_again(frame, framing, change, editor)
        return _written_again(frame, framing, change, editor)


def _written_again(frame: Run, framing: Framing, change: _Change, editor: JsonEditor) -> Run | None:
    """An event that was named for the payload's `type` is named for the new one."""
    payload = frame.payload()
    is_framed = payload is not None and payload.startswith(b"{")
    data = payload if payload is not None and is_framed else frame.data()
    # A raw or recorded frame has no known framing, so the object in it is changed where it lies.
    start, stop = data.find(b"{"), data.rfind(b"}") + 1
    try:
        value = editor.loads(data[start:stop])
    except ValueError:
        return None
    event, old_type = frame.event, value.get("type")
    if not any(change(value)):
        return None
    before, new_type = data[:start], value.get("type")
    changed = editor.dumps(value, framing)
    if event and event == old_type and isinstance(new_type, str) and new_type and new_type.isprintable():
        before, event = _EVENT_NAME.sub(lambda _: new_type.encode(), before), new_type
    if is_framed:
        return frame.holding(framing.wrap(changed, event), payload=changed, event=event)
    return frame.holding(before + changed + data[stop:], event=event)


def _framed_again(frame: Run, framing: BinaryFraming, change: _Change, editor: JsonEditor) -> Run | None:
    if (data := framing.edited(frame.data(), lambda value: any(change(value)), editor)) is None:
        return None
    return frame.holding(data, event=next((event.name for event in framing.split(data)), None))


def with_values(frame: Run, framing: Framing, values: dict[str, Any], borrowed: int) -> Run | None:
    """`borrowed` counts the `$from` among the values. Raises a Refusal if their copies are too much."""

    def put_all(payload: Any) -> list[bool]:
        try:
            if borrowed and borrowed * frame.size() > WHOLE_TEXT:
                check_held_frame(_borrowed_size([*values.values()], payload, {}), "copy less with `$from`")
            filled = {pointer: _filled(value, payload) for pointer, value in values.items()}
        except LookupError:
            return []
        return [jsonio.put(payload, pointer, value) for pointer, value in filled.items()]

    return rewritten(frame, framing, put_all, borrowed)


def _filled(value: Any, payload: Any) -> Any:
    """A copy of a value, with the payload's own for each `{$from: POINTER}`. Raises if it has none."""
    if isinstance(value, list):
        return [_filled(item, payload) for item in value]
    if not isinstance(value, dict):
        return value
    if len(value) > 1 or not isinstance(pointer := value.get(_FROM), str):
        return {key: _filled(item, payload) for key, item in value.items()}
    return _copied(_found(payload, pointer))


def _found(payload: Any, pointer: str) -> Any:
    if not pointer.startswith("/") or (found := jsonio.find(payload, pointer)) is jsonio.MISSING:
        raise LookupError(pointer)
    return found


def _copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return [_copied(item) for item in value] if isinstance(value, list) else value


def _borrowed_size(value: Any, payload: Any, known: dict[str, int]) -> int:
    """The bytes that `_filled` would copy from the payload. `known` keeps them by pointer."""
    if isinstance(value, dict) and len(value) == 1 and isinstance(pointer := value.get(_FROM), str):
        if pointer not in known:
            with editor_for(WHOLE_TEXT) as editor:
                known[pointer] = len(editor.dumps([_copied(_found(payload, pointer))], JsonBody())) - 2
        return known[pointer]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return sum([_borrowed_size(item, payload, known) for item in items])


def count_borrowed(value: Any) -> int:
    if isinstance(value, dict):
        return (_FROM in value) + sum(map(count_borrowed, value.values()))
    return sum(map(count_borrowed, value)) if isinstance(value, list) else 0


class Set(Edit):
    verb = "set"

    set: dict[Pointer, Any] = Field(min_length=1, description="Values by JSON Pointer")
    at: PlaceText = Field(description="The frames to change")

    @property
    def writes_json(self) -> bool:
        return True

    @cached_property
    def borrowed_values(self) -> int:
        return count_borrowed(self.set)

    def placed(self) -> dict[Side, str]:
        return {"at": self.at}

    def edit(self, frame: Run, framing: Framing) -> list[Run] | None:
        changed = with_values(frame, framing, self.set, self.borrowed_values)
        return None if changed is None else [changed]
