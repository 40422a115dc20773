"""An input to try, and the draft on which ingredients work."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import yaml

from llmsim import limits
from llmsim.journal import Tool
from llmsim.jsonio import Json
from llmsim.protocols.building import Changes
from llmsim.protocols.fields import holding, overlaid
from llmsim.protocols.registry import PROTOCOLS

HOLD = "middle"
_CONTEXT = 12_000_000  # Room for the longest prompt and the longest reply.
_USUAL_TOKENS, _USUAL_TOTAL = 8_000, 250_000  # Of one choice, and of all together.


class Post(NamedTuple):
    path: str
    body: bytes = b"{}"


@dataclass(frozen=True)
class Input:
    name: str
    scenario: bytes
    request: Post
    status: int = 200
    waits: bool = False  # The scenario asks for a wait that outlasts the trial.
    interruptions: tuple[Post, ...] = ()  # Sent once the reply has reached HOLD.


class Target(NamedTuple):
    dialect: str  # Or "plain".
    protocol: str
    mode: str  # "streamed" or "unary".


@dataclass
class Draft:
    target: Target
    scenario: Json = field(default_factory=dict)
    output: Json | None = None  # The scenario's output keys. By default, filler.
    length: int | None = None  # Tokens that the output has at least.
    as_yaml: bool = False
    prompt: str = "Hello"
    tools: list[Tool] | None = None
    keys: Json = field(default_factory=dict)  # Laid over the request's body.
    outputs: int = 1  # Prompts times choices.
    other_request: Post | None = None  # In place of one that generates.
    status: int = 200
    waits: bool = False
    interruptions: tuple[Post, ...] = ()

    @property
    def tokens(self) -> int:
        """Of each choice."""
        usual = min(_USUAL_TOKENS, _USUAL_TOTAL // self.outputs)
        return min(self.length or usual, limits.REPLY_TOKENS // self.outputs)

    def add(self, key: str, items: list[Any]) -> None:
        self.scenario.setdefault(key, []).extend(items)

    def script(self, **keys: Any) -> None:
        self.scenario = overlaid(self.scenario, keys)

    def ask(self, path: str, value: Any) -> None:
        """Set a field of the request, by its dotted path."""
        self.keys = overlaid(self.keys, holding(path, value))

    def finished(self, name: str) -> Input:
        request = self.other_request or self._request()
        return Input(name, self._scenario(), request, self.status, self.waits, self.interruptions)

    def _scenario(self) -> bytes:
        dialect = {} if self.target.dialect == "plain" else {"dialect": self.target.dialect}
        output = {"tokens": self.tokens} if self.output is None else self.output
        whole = {"context": _CONTEXT, **dialect, **output, **self.scenario}
        if "rules" in whole and self.status == 200:
            whole["rules"] = [*whole["rules"], {}]  # Without output keys, the top level would not answer.
        if not self.as_yaml:
            return compact(whole)
        style = {"default_flow_style": True, "explicit_start": True, "allow_unicode": True, "width": 1 << 30}
        return yaml.dump(whole, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), **style).encode()

    def _request(self) -> Post:
        protocol = PROTOCOLS[self.target.protocol]
        changes = Changes(
            prompt=self.prompt,
            tools=self.tools,
            stream=self.target.mode == "streamed",
            max_tokens=min(max(self.tokens, limits.MIB), limits.REPLY_TOKENS // self.outputs),
        )
        path, body = protocol.amend(protocol.build(), changes)
        if self.target.dialect == "vertex":
            path = path.replace("/v1beta/", "/v1/publishers/google/")
        if self.target.dialect == "azure":
            path = f"/openai{path}"
        body = {key: value for key, value in overlaid(body, self.keys).items() if value is not None}
        return Post(path, compact(body))


def compact(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def fill(room: int, make: Callable[[int], Any]) -> list[Any]:
    """As many items as fit into so many bytes of JSON. Each is made from its number."""
    items = []
    for item in map(make, count()):
        if (room := room - len(compact(item)) - 1) < 0:
            break
        items.append(item)
    return items


def word(number: int) -> str:
    """Another one for each number, and one token."""
    return "w" + "".join([chr(ord("a") + int(digit)) for digit in str(number)])


def words(size: int) -> str:
    """So many bytes at most, of words that all differ."""
    return " ".join(map(word, range(size // 3)))[:size]
