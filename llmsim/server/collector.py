"""A large scenario or reply is millions of objects. To walk them all, or free them, stops every thread."""

import gc
from collections.abc import Callable
from traceback import clear_frames
from typing import TypeVar

from llmsim.server.workers import Work

T = TypeVar("T")

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_MANY = 2_000  # Rules.

_collections = 0  # So far.
_loads: list[int] = []  # For each that is running, how many collections there had been when it began.


def take_over() -> None:
    """For a process that only serves. Collections then pass over what exists now, and over large loads."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.callbacks.append(_freeze_large_load)


def _freeze_large_load(phase: str, _: object) -> None:
    """What is frozen is still freed with its last reference. Only cycles stay, so this must be rare."""
    global _collections
    if phase == "stop":
        _collections += 1
        if _collections - min(_loads, default=_collections) > 2:
            gc.freeze()


def has_met_much() -> bool:
    """Whether the process may hold a great many objects. Usual traffic leaves few for a collection."""
    return _collections > 2


def as_load(function: Callable[..., T], *arguments: object) -> T:
    """Call a function that may make a great many objects."""
    _loads.append(began := _collections)
    try:
        return function(*arguments)
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None:  # A traceback is often part of a cycle.
            clear_frames(cause.__traceback__)
            cause = cause.__context__
        raise
    finally:
        _loads.remove(began)


def let_go(held: list[object]) -> None:
    """Free these one by one and from the end, if they are many. The list must be their last holder."""

    def free() -> None:
        while held:
            held.pop()

    if len(held) > _MANY:
        Work(free)
