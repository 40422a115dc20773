"""Pass one frame through its edits. Each repeat doubles the copies, so they are made as they are sent."""

from collections.abc import Iterator
from typing import cast

from llmsim.faults.base import Edit
from llmsim.faults.triggers import Trigger
from llmsim.limits import EDITED_BYTES
from llmsim.wire.frames import Run
from llmsim.wire.framing import Framing
from llmsim.wire.steps import Fired, LetOthersRun

_COPIES_AT_ONCE = 64


class TooManyCopies(Exception):
    """A frame was doubled more often than the caller allows."""


def edited(
    frame: Run, triggers: list[Trigger], framing: Framing, most_doublings: int | None = None
) -> Iterator[Run | Fired | LetOthersRun]:
    """The frames that go out in its place, behind the news of the edits that made them."""
    fired: set[int] = set()
    put_off = [([frame], 0)]  # Copies, with the first edit that they have yet to meet.
    doublings = 0  # Of the first copy.
    while put_off:
        copies, first = put_off.pop()
        for index in range(first, len(triggers)):
            trigger = triggers[index]
            fault = cast(Edit, trigger.fault)
            met, copies, applies = copies, [], False
            for copy in met:
                edit = (
                    None if copy is not frame and _swells(frame, copy, fault) else fault.edit(copy, framing)
                )
                copies += [copy] if edit is None else edit
                applies |= edit is not None
            if applies and index not in fired:
                fired.add(index)
                trigger.fired = True
                yield Fired(fault.summary)
            elif len(met) > _COPIES_AT_ONCE // 8:
                yield LetOthersRun()
            if not copies:  # What drops one copy drops them all.
                return
            doublings += not first and len(copies) > len(met)
            if most_doublings is not None and doublings > most_doublings:
                raise TooManyCopies
            if len(copies) > _COPIES_AT_ONCE:
                put_off.append((copies[len(copies) // 2 :], index + 1))
                del copies[len(copies) // 2 :]
        yield from copies


def _swells(frame: Run, copy: Run, fault: Edit) -> bool:
    """Edits that copy what the ones before them copied would soon fill any memory."""
    return bool(fault.borrowed_values) and (copy.size() - frame.size()) * fault.borrowed_values > EDITED_BYTES
