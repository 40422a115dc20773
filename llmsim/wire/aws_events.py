"""AWS's event stream as a framing.

A scenario sees a message as one map: its JSON, and its headers as keys that start with a colon. So it can
insert, set or unset either. Two more such keys stand for checksums, which are right unless they are set.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from string import ascii_letters, digits
from typing import Any
from zlib import crc32

from llmsim import jsonio
from llmsim.jsonio import Json
from llmsim.wire.aws_messages import (
    PRELUDE,
    AwsMessage,
    StrayBytes,
    packed_headers,
    packed_message,
    pieces_of,
)
from llmsim.wire.binary import BinaryFraming
from llmsim.wire.framing import Event
from llmsim.wire.http import JSON
from llmsim.wire.json_editor import PLAIN_EDITOR, JsonEditor, editor_for

# In place of a payload at which a client must give up. It is told by identity.
UNREADABLE = Event(None, b"")

_EVENT_TYPE, _EXCEPTION_TYPE, _MESSAGE_TYPE = ":event-type", ":exception-type", ":message-type"
_CHECKSUMS = {":prelude-checksum": "prelude_checksum", ":checksum": "checksum"}
_CHUNK = "chunk"
_REMEMBERED_BYTES = 256
_PADDING = ascii_letters + digits


class ExceptionType(str):
    """The name of an event that is sent as an exception."""


def padding(content: str | bytes) -> str:
    """The key `p`, with which the service hides a token's length."""
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    return _PADDING[: 2 + crc32(data) % 60]


def _usual_headers(name: str, is_exception: bool) -> dict[str, str]:
    key, kind = (_EXCEPTION_TYPE, "exception") if is_exception else (_EVENT_TYPE, "event")
    return {key: name, ":content-type": JSON, _MESSAGE_TYPE: kind}


@lru_cache(64)
def _packed_usual_headers(name: str, is_exception: bool) -> bytes:
    return packed_headers(_usual_headers(name, is_exception))


def _frame(payload: bytes, event: str, is_exception: bool, in_chunks: bool) -> bytes:
    if in_chunks and not is_exception:
        event, payload = _CHUNK, _in_chunk(payload)
    return packed_message(_packed_usual_headers(event, is_exception), payload)


# A token's frame has no id in it, so the same few come in every reply.
_remembered_frame = lru_cache(2048)(_frame)


@dataclass(frozen=True, kw_only=True)
class AwsEventStream(BinaryFraming):
    content_type = "application/vnd.amazon.eventstream"
    # Each event is a `chunk` that holds a model's own event in base64, and goes by the `type` of that.
    in_chunks: bool = False

    @property
    def keepalive(self) -> bytes:
        """The format has none, but the SDKs pass over an event that they do not know."""
        return packed_message(_packed_usual_headers("keepalive", False), b"{}")

    def wrap(self, payload: bytes, event: str | None = None) -> bytes:
        """A payload with no event is a map that a scenario wrote."""
        if event is None and (written := _map_in(payload)) is not None:
            return self._packed(self._with_headers(written))
        pack = _remembered_frame if len(payload) <= _REMEMBERED_BYTES else _frame
        return pack(payload, event or "", isinstance(event, ExceptionType), self.in_chunks)

    def split(self, body: bytes) -> Iterator[Event]:
        for piece in pieces_of(body):
            if isinstance(piece, StrayBytes) or not piece.is_sound:
                if not _may_go_on(piece, body):
                    yield UNREADABLE
                return
            event = self._event(piece)
            # Among chunks, a name is that of a model's event, and SDKs pass over any other event.
            if (
                not self.in_chunks
                or piece.header(_EVENT_TYPE) == _CHUNK
                or isinstance(event.name, ExceptionType)
            ):
                yield event

    def edited(
        self, data: bytes, change: Callable[[Json], bool], editor: JsonEditor = PLAIN_EDITOR
    ) -> bytes | None:
        pieces = [*pieces_of(data)]
        edits = [
            self._edited(piece, change, editor) if isinstance(piece, AwsMessage) else None for piece in pieces
        ]
        if not any(edits):
            return None
        return b"".join([edit or piece.data for edit, piece in zip(edits, pieces, strict=True)])

    def readable(self, body: bytes) -> str:
        return "".join(map(self._line, pieces_of(body)))

    def settled(self, body: bytes) -> int:
        *_, last = None, *pieces_of(body)
        return len(body) - (len(last.data) if isinstance(last, StrayBytes) else 0)

    def _content(self, message: AwsMessage) -> bytes | None:
        """What a chunk holds. None if the message is no chunk."""
        if not self.in_chunks or message.header(_EVENT_TYPE) != _CHUNK:
            return None
        try:
            return b64decode((_map_in(message.payload) or {})["bytes"], validate=True)
        except (KeyError, TypeError, ValueError):
            return None

    def _event(self, message: AwsMessage) -> Event:
        kind = message.header(_MESSAGE_TYPE)
        if kind == "exception":
            return Event(ExceptionType(message.header(_EXCEPTION_TYPE) or ""), message.payload)
        if kind == "error":  # One that the service's model does not list has all in its headers.
            told = jsonio.dumps({"message": message.header(":error-message")})
            return Event(ExceptionType(message.header(":error-code") or ""), told)
        if (content := self._content(message)) is None:
            return Event(message.header(_EVENT_TYPE) or "", message.payload)
        with editor_for(len(content)) as editor:
            name = (_map_in(content, editor) or {}).get("type")
        return Event(name if isinstance(name, str) else _CHUNK, content)

    def _with_headers(self, written: Json) -> Json:
        """`{NAME: PAYLOAD}`, the form in which SDKs give an event, names it. Headers can be given as well."""
        given = {key: value for key, value in written.items() if key.startswith(":")}
        payload = {key: value for key, value in written.items() if key not in given}
        name, inner = next(iter(payload.items()), ("", None))
        if (
            len(payload) == 1
            and isinstance(inner, dict)
            and (name.endswith("Exception") or not self.in_chunks)
        ):
            payload = inner
        else:
            name = _CHUNK if self.in_chunks else "unknown"
        kind = given.get(_MESSAGE_TYPE, "exception" if name.endswith("Exception") else "event")
        return payload | _usual_headers(name, kind != "event" or _EXCEPTION_TYPE in given) | given

    def _packed(
        self,
        view: Json,
        others: dict[str, bytes] | None = None,
        as_chunk: bool = False,
        editor: JsonEditor = PLAIN_EDITOR,
    ) -> bytes:
        """`others` are headers that a scenario does not see."""
        sums = {name: _number(view[key]) for key, name in _CHECKSUMS.items() if key in view}
        headers = {
            key: value if isinstance(value, str) else jsonio.dumps(value).decode()
            for key, value in view.items()
            if key.startswith(":") and key not in _CHECKSUMS and value is not None
        }
        payload = editor.dumps({key: value for key, value in view.items() if not key.startswith(":")}, self)
        if self.in_chunks and (as_chunk or headers.get(_EVENT_TYPE) == _CHUNK):
            payload = _in_chunk(payload)
        return packed_message(packed_headers({**headers, **(others or {})}), payload, **sums)

    def _edited(
        self, message: AwsMessage, change: Callable[[Json], bool], editor: JsonEditor
    ) -> bytes | None:
        content = self._content(message)
        if (view := _map_in(message.payload if content is None else content, editor)) is None:
            return None
        others = {}
        for name, value in message.headers.items():
            if isinstance(value, str) and name.startswith(":"):
                view[name] = value
            else:
                others[name] = packed_headers({"": value})[1:]
        if not message.is_sound:  # An earlier fault made it so.
            view[":checksum"] = int.from_bytes(message.data[-4:])
        return (
            self._packed(view, others, as_chunk=content is not None, editor=editor) if change(view) else None
        )

    def _line(self, piece: AwsMessage | StrayBytes) -> str:
        if isinstance(piece, StrayBytes):
            if piece.promised:
                return f"({len(piece.data)} of the {piece.promised} bytes of a message)\n"
            lines = piece.data.decode("utf-8", "backslashreplace").removesuffix("\n").split("\n")
            return "".join([f"{jsonio.printable(line)}\n" for line in lines])
        event = self._event(piece)
        if isinstance(event.name, ExceptionType):
            name = f"{piece.header(_MESSAGE_TYPE)} {event.name}"
        else:
            name = piece.header(_EVENT_TYPE) or "(no event type)"
        line = f"{name} {event.data.decode('utf-8', 'backslashreplace')}"
        return f"{jsonio.printable(line)}{'' if piece.is_sound else ' (wrong checksum)'}\n"


def _may_go_on(piece: AwsMessage | StrayBytes, body: bytes) -> bool:
    """Whether a client would be waiting for the rest of it."""
    if isinstance(piece, AwsMessage):
        return False
    return bool(piece.promised) or (len(piece.data) < PRELUDE and body.endswith(piece.data))


def _in_chunk(content: bytes) -> bytes:
    return b'{"bytes":"%b","p":"%b"}' % (b64encode(content), padding(content).encode())


def _map_in(data: bytes, editor: JsonEditor = PLAIN_EDITOR) -> Json | None:
    try:
        value = editor.loads(data)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _number(value: Any) -> int:
    """Any other value, such as `wrong`, stands for 0."""
    return value if type(value) is int else 0
