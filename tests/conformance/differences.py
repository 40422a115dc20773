"""Every difference between two comparable responses, a line each. None means that they are equal."""

import json
from difflib import SequenceMatcher
from itertools import zip_longest

_NOTHING = object()


def differences(recorded, ours):
    found = [line for key in recorded if key != "frames" for line in _values(key, recorded[key], ours[key])]
    return found + list(_frames(recorded["frames"], ours["frames"]))


def _frames(recorded, ours):
    """A frame's number is its place in the recording, or for an extra one in llmsim's reply."""
    texts = [[_text(frame) for frame in side] for side in (recorded, ours)]
    for kind, start, stop, our_start, our_stop in SequenceMatcher(None, *texts, autojunk=False).get_opcodes():
        for theirs, own in (
            zip_longest(range(start, stop), range(our_start, our_stop)) if kind != "equal" else ()
        ):
            if own is None:
                yield f"frame {theirs + 1}: only recorded: {_text(recorded[theirs])}"
            elif theirs is None:
                yield f"frame {own + 1}: only llmsim's: {_text(ours[own])}"
            else:
                yield from _values(f"frame {theirs + 1} event", recorded[theirs][0], ours[own][0])
                yield from _values(f"frame {theirs + 1} ", recorded[theirs][1], ours[own][1])


def _values(where, recorded, ours):
    if isinstance(recorded, dict) and isinstance(ours, dict):
        for key in recorded | ours:
            yield from _values(f"{where}/{key}", recorded.get(key, _NOTHING), ours.get(key, _NOTHING))
        orders = [key for key in recorded if key in ours], [key for key in ours if key in recorded]
        yield from _values(f"{where.strip()} key order", *map(" ".join, orders))
    elif isinstance(recorded, list) and isinstance(ours, list) and len(recorded) == len(ours):
        for index, pair in enumerate(zip(recorded, ours, strict=True)):
            yield from _values(f"{where}/{index}", *pair)
    elif _text(recorded) != _text(ours):
        yield f"{where.strip()}: recorded {_text(recorded)}, llmsim {_text(ours)}"


def _text(value):
    return "nothing" if value is _NOTHING else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
