"""Mend an event stream that was copied by hand, and say what was mended."""

import re
from itertools import groupby

from llmsim import jsonio
from llmsim.protocols.encoding.chunks import DONE
from llmsim.recording.importers.saved import Note, as_bytes

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_FIELD = re.compile(r"(data|event|id|retry|):")
# Some servers end a stream with one.
_BARE_ERROR = re.compile(r'^\{\s*"error"(?:.*\}[ \t\r]*$|.*\n(?:[ \t].*\n)*\})', re.MULTILINE)
# A string, to pass over, or the place where a field follows another on its line.
_RUN_ON = re.compile(
    r'"(?:[^"\\\n]|\\.)*+"?|(?P<end>[}\]]|\bevent: ?[\w.]+(?= ))[ \t]*(?=(?:data|event): ?\S)'
)

_Lines = list[str]  # A frame's lines, and the blank ones after them.


def mended_stream(text: str, note: Note, *, broke: bool, is_untouched: bool) -> str:
    """With `broke` the connection is known to have broken, so the stream may stop anywhere."""
    eol = found[0] if (found := re.search(r"\r\n|\r|\n", text)) else "\n"
    mended = _RUN_ON.sub(lambda found: found["end"] + eol if found["end"] else found[0], text)
    if mended != text:
        note("Line ends were added between fields that stood on one line.")
    mended, blanks = re.subn(r"(?m)^[ \t]+(?=\r?$|(?:data|event):)", "", mended)
    if blanks:
        note("Spaces on blank lines and before fields were left out.")
    mended, parted = re.subn(r"(?m)(?<![^\n]\n)^(event:.*\n)(?:\r?\n)+(?=data:)", r"\1", mended)
    if parted:
        note("Blank lines between an event's name and its data were left out.")
    _check_lines(mended, note, is_untouched)
    blocks = _blocks(mended)
    frames = [frame for block in blocks for frame in _parted(block, eol)]
    if len(frames) > len(blocks):
        note("Blank lines were added between the frames.")
        frames = _with_names(frames, eol, note)
    _check_payloads(frames, note, is_untouched)
    if frames and not frames[-1][-1].isspace() and (data := _data(frames[-1])):
        if not _is_payload("\n".join(data)):
            note("The last frame is cut short, and replays as it is.")
        elif broke and is_untouched:
            note("The break came before the last frame's blank line, so clients will not get that frame.")
        else:
            note("The last frame is whole, and the line ends after it were added.")
            frames[-1].append(eol if frames[-1][-1].endswith(("\r", "\n")) else eol * 2)
    return "".join([line for frame in frames for line in frame])


def _blocks(text: str) -> list[_Lines]:
    blocks: list[_Lines] = []
    for is_blank, lines in groupby(_LINE.findall(text), lambda line: not line.strip("\r\n")):
        if is_blank and blocks:
            blocks[-1] += lines
        else:
            blocks.append([*lines])
    return blocks


def _data(frame: _Lines) -> list[str]:
    return [line[5:].strip() for line in frame if line.startswith("data:")]


def _is_payload(data: str) -> bool:
    return as_bytes(data) == DONE or (data.startswith("{") and jsonio.is_json(as_bytes(data)))


def _parted(block: _Lines, eol: str) -> list[_Lines]:
    """One frame may have several `data:` lines, but then they are not each a payload."""
    data = _data(block)
    if len(data) < 2 or not any(map(_is_payload, data)) or _is_payload("\n".join(data)):
        return [block]
    if not all(map(_is_payload, data[:-1])):
        raise ValueError(
            "some `data:` lines are whole and some are not, with no blank line to tell the frames apart"
        )
    fields = [line for line in block if not line.isspace()]
    names_follow = (
        fields[0].startswith("data:") and fields[-1].startswith("event:") and len(fields) == 2 * len(data)
    )
    places = [at for at, line in enumerate(block) if line.startswith("data:")]
    edges = places[1:] if names_follow else [at + 1 for at in places[:-1]]
    frames = [block[start:stop] for start, stop in zip([0, *edges], [*edges, len(block)], strict=True)]
    return [[*frame, eol] for frame in frames[:-1]] + frames[-1:]


def _with_names(frames: list[_Lines], eol: str, note: Note) -> list[_Lines]:
    """`grep data:` drops the events' names too, and some SDKs pass over a frame that has none."""
    if any(line.startswith("event:") for frame in frames for line in frame):
        return frames
    names = [event_name(jsonio.parsed_or_text("".join(_data(frame)))) for frame in frames]
    if not names[0]:
        return frames
    note("Each frame got its `type` as the event's name.")
    return [
        [f"event: {name}{eol}", *frame] if name else frame for name, frame in zip(names, frames, strict=True)
    ]


def event_name(payload: object) -> str | None:
    name = payload.get("type") if isinstance(payload, dict) else None
    return name if isinstance(name, str) and re.fullmatch(r"[\w.]+", name, re.ASCII) else None


def _check_lines(text: str, note: Note, is_untouched: bool) -> None:
    """A client passes over a line that is no field, so nothing else would tell of it."""
    lines = _LINE.findall(_BARE_ERROR.sub(lambda found: "\n" * found[0].count("\n"), text))
    for number, line in enumerate(lines, 1):
        is_cut_name = number == len(lines) and (
            "data".startswith(line.strip()) or "event".startswith(line.strip())
        )
        if line.strip() and not _FIELD.match(line) and not is_cut_name:
            if not is_untouched:
                raise ValueError(
                    f"line {number} of the stream is no field such as `data:`. If a terminal wrapped the line"
                    " before, join the two. If it was added, remove it"
                )
            note(f"Line {number} of the stream is no field such as `data:`, and replays as it is.")
            return


def _check_payloads(frames: list[_Lines], note: Note, is_untouched: bool) -> None:
    payloads = ["\n".join(data) for data in map(_data, frames) if data]
    if not is_untouched and [*map(as_bytes, payloads)].count(DONE) > 1 and as_bytes(payloads[-2]) != DONE:
        raise ValueError("this holds several streams: save each to a file of its own")
    ended = payloads if frames and frames[-1][-1].isspace() else payloads[:-1]
    for number, payload in enumerate(ended, 1):
        if not _is_payload(payload):
            note(f"Frame {number} is no JSON object, and replays as it is.")
            return
