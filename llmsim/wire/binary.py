"""What a framing must add if its frames are not text."""

from collections.abc import Callable
from dataclasses import dataclass

from llmsim.jsonio import Json
from llmsim.wire.framing import Framing
from llmsim.wire.json_editor import JsonEditor


@dataclass(frozen=True, kw_only=True)
class BinaryFraming(Framing):
    """Nobody can read its frames as they are, and no JSON in them can be changed where it lies."""

    def edited(self, data: bytes, change: Callable[[Json], bool], editor: JsonEditor) -> bytes | None:
        """The bytes after `change` has worked on each whole frame in them. None if it changed none."""
        raise NotImplementedError

    def readable(self, body: bytes) -> str:
        """A line for each frame. Bytes that belong to none are spelled out."""
        raise NotImplementedError

    def settled(self, body: bytes) -> int:
        """How many of a body's first bytes read the same whatever follows them."""
        raise NotImplementedError
