"""Steps: all that the pure stages can ask of the server."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from llmsim.wire.frames import Ending
from llmsim.wire.http import HeaderList
from llmsim.wire.sources import Batch

GRACE = 0.05
Naming = tuple[tuple[str, ...], str | None]  # The kinds and the event of some frames.


@dataclass(slots=True)
class Head:
    status: int
    headers: HeaderList
    _: KW_ONLY
    chunked: bool = False
    length: int = 0  # The Content-Length that it declares.
    closes: bool = False  # The connection cannot serve another request afterwards.


@dataclass(slots=True)
class Label:
    """Frames in a write. Of each, it has `shared` bytes and its entry of `sizes`."""

    kinds: tuple[str, ...]
    event: str | None
    sizes: list[int]
    shared: int = 0
    # A frame that reports the ending, for a journal that is too full to keep the body.
    ending_frame: bytes = b""
    _: KW_ONLY
    continues: int | None = None  # The number of a frame from an earlier write, if this is more of that.


@dataclass(slots=True)
class Write:
    chunks: Batch  # With gzip, if the reply has it.
    plain_size: int  # Their size before gzip.
    labels: list[Label]

    @property
    def data(self) -> bytes:
        return self.chunks.joined()


@dataclass(slots=True)
class Pace:
    """Wait until `token` is due, and then tell the playback which tokens are."""

    token: int


@dataclass(slots=True)
class Wait:
    seconds: float
    endless: bool = False  # Nothing but waits and keep-alives follow.


@dataclass(slots=True)
class AwaitRelease:
    name: str


@dataclass(slots=True)
class AwaitEngine:
    ready: Callable[[], bool]


@dataclass(slots=True)
class Fired:
    """A fault fired here."""

    fault: str


@dataclass(slots=True)
class LetOthersRun:
    """Much work was done without a write: let other requests run."""


@dataclass(slots=True)
class End:
    how: Ending = "clean"
    grace: float = GRACE
    http2: str = "internal_error"  # What a reset is there: an error code, or `goaway` with or without one.


Step = Head | Write | Pace | Wait | AwaitRelease | AwaitEngine | Fired | LetOthersRun | End
