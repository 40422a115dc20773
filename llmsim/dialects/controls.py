"""The engine as a dialect's routes see it: its state, and what they can have it do."""

import typing
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from typing import Literal

from llmsim import limits
from llmsim.generation.request import ParsedRequest
from llmsim.generation.versions import FIRST_VERSION
from llmsim.protocols.encoding.encoder import Encoder
from llmsim.wire.http import Refusal

# What a pause does to the requests in flight: end them, freeze them, or let them finish.
InFlight = Literal["abort", "keep", "wait"]


class EngineRequest(typing.Protocol):
    """A request that is running or waiting."""

    admitted: float | None  # None while it waits.
    late: bool  # It arrived during a pause or behind an update, so the scheduler has not seen it yet.
    aborted_ids: tuple[str, ...]  # Those of its ids that an abort has named.

    @property
    def request(self) -> ParsedRequest | None: ...

    @property
    def encoder(self) -> Encoder | None: ...

    @property
    def reply_id(self) -> str: ...

    @property
    def context_tokens(self) -> int: ...

    def abort_on_resume(self) -> None: ...

    def abort_choices(self, chosen: frozenset[int]) -> bool:
        """Let only the others go on. False, with nothing done, if there are no others."""


Chosen = Callable[[EngineRequest], bool]
Condition = Callable[[], bool]


class EngineControls(ABC):
    def __init__(self) -> None:
        self.paused: str | None = None  # The mode of the pause in force, in the words of whoever paused.
        self.frozen = False  # The pause keeps running requests from going on.
        self.retracted = False  # The frozen requests have given up their part of the cache.
        self.dead = False
        self.unhealthy = False  # The outage of that name is in force.
        self.weight_version = FIRST_VERSION
        self.model_path: str | None = None  # Of the last update from disk.
        self.load_format = "auto"
        self.updating = False  # Between the calls that begin and end an update in parts.
        self.update_groups: set[str] = set()
        self.flushed: Condition = lambda: True  # Whether the last flush that had to wait is over.
        self.offloaded: set[str] = set()  # The tags of the memory that is released.
        self.sleep_level: int | None = None  # Of vLLM's /sleep, while it lasts.
        self.adapters: dict[str, str] = {}  # The paths of the loaded LoRA adapters, by name.
        self.unloaded: dict[str, str] = {}  # The same for the latest to be unloaded.
        self.abort_calls = 0  # Those that SGLang counts.

    @property
    @abstractmethod
    def load(self) -> tuple[int, int]:
        """How many requests are running, and how many waiting."""

    @abstractmethod
    def requests(self) -> Iterator[EngineRequest]:
        """In order of arrival."""

    @abstractmethod
    def full(self) -> bool:
        """Whether the queue has no room."""

    @abstractmethod
    def pause(self, in_flight: InFlight, mode: str | None = None, aborts: Chosen | None = None) -> None:
        """If `aborts` is given, it and not `in_flight` says which requests are aborted."""

    @abstractmethod
    def unpause(self) -> None:
        """Memory that is released stays so."""

    @abstractmethod
    def die(self) -> None:
        """Fail the requests in flight, and refuse new ones until a reset."""

    @abstractmethod
    def abort(self, chosen: Chosen | None = None) -> int:
        """Abort all requests in flight, or the chosen ones. Returns how many."""

    @abstractmethod
    def when(self, ready: Condition, act: Callable[[], object], *, holds_new: bool = False) -> Condition:
        """Act as soon as the engine is ready, whether or not the caller is still there.

        Under `holds_new`, the requests that arrive meanwhile are late. The result tells whether it has acted.
        """

    @abstractmethod
    def after(self, seconds: float) -> Condition:
        """Comes true in that time, or at the next call. What waits for the engine is then looked at."""

    @abstractmethod
    def set_weight_version(self, version: str) -> None:
        """The tokens from now on are of this version, also those of the requests in flight."""

    @abstractmethod
    def flush_cache(self) -> None:
        """Empty the prefix cache, if there is one."""

    @abstractmethod
    def metrics_page(self) -> bytes: ...

    @property
    def holds_cache(self) -> bool:
        """Whether any request has blocks of the cache in use."""
        return self.load[0] > 0 and not self.retracted

    def load_adapter(self, name: str, path: str) -> None:
        check_room(self.adapters, name, "LoRA adapters")
        self.adapters[name] = kept_text(path, "path")
        self.unloaded.pop(name, None)

    def unload_adapter(self, name: str) -> None:
        self.unloaded[name] = self.adapters.pop(name)
        if len(self.unloaded) > limits.ENGINE_NAMES:
            del self.unloaded[next(iter(self.unloaded))]

    def fail_if_weights_released(self) -> None:
        """Before weights are written."""
        if "weights" in self.offloaded:
            self.die()
            message = "llmsim: the engine died, as weights were written while their memory was released."
            raise Refusal(500, message, "engine")


def kept_text(text: str, what: str) -> str:
    """A name, path or version that the engine is to keep."""
    if len(text) > limits.NAME_CHARACTERS:
        raise Refusal(
            400, f"llmsim takes a {what} of at most {limits.NAME_CHARACTERS:,} characters.", "limit"
        )
    return text


def check_room(names: Collection[str], name: str, what: str) -> None:
    if kept_text(name, "name") not in names and len(names) >= limits.ENGINE_NAMES:
        raise Refusal(400, f"llmsim keeps at most {limits.ENGINE_NAMES:,} {what} in a space.", "limit")
