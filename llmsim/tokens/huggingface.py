"""A real tokenizer, from the `tokenizer` extra."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from llmsim.tokens.tokenizer import WORDS, Token, Tokenizer

_loaded: dict[str, Tokenizer] = {}


def find_tokenizer(name: str | None) -> Tokenizer:
    """The tokenizer of a Hub name or a file, loaded once, or with None a new built-in one.

    Raises a ValueError that says why it cannot be loaded.
    """
    if name is None:
        return Tokenizer()
    if name not in _loaded:
        _loaded[name] = _HuggingFace(name)
    return _loaded[name]


class _HuggingFace(Tokenizer):
    def __init__(self, name: str) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        try:
            import tokenizers
        except ImportError:
            raise ValueError("a tokenizer needs the `tokenizer` extra: pip install '.[tokenizer]'") from None
        try:
            path = Path(name, "tokenizer.json") if Path(name).is_dir() else Path(name)
            if path.suffix == ".json":
                self._real = _ready(tokenizers.Tokenizer.from_file(str(path)))
            else:
                self._real = _ready(tokenizers.Tokenizer.from_pretrained(name))
        except Exception as error:  # The library raises bare Exceptions.
            reason = str(error).strip().partition("\n")[0]
            raise ValueError(
                f"cannot load {name!r} ({reason}): give a Hub name or a tokenizer.json"
            ) from None
        self._size = self._real.get_vocab_size()
        self._words = [word for word in WORDS if len(self.split(f"{word} {word}")) == 2]
        if not self._words:
            raise ValueError(
                f"{name!r} has no whole English words to use as filler: choose another tokenizer"
            )

    def split(self, text: str) -> list[str]:
        """A character spread over several tokens shows with the last of them, as it does in an engine."""
        ids = list(self._real.encode(_encodable(text), add_special_tokens=False).ids)
        edges, start, read = [0], 0, 0
        for stop in range(1, len(ids)):
            before, after = self._spelled(ids[start:read]), self._spelled(ids[start:stop])
            if after.endswith("\ufffd") and stop - read < 4:
                edges.append(edges[-1])
            else:
                edges.append(edges[-1] + max(0, len(after) - len(before)))
                start, read = read, stop
        # The pieces are cut from the text itself, which a tokenizer that normalises would not give back.
        edges.append(len(text))
        return [Token(text[edges[i] : edges[i + 1]], id) for i, id in enumerate(ids)]

    def split_to_fit(self, text: str, most: int) -> list[str]:
        return self.split(text)

    def _spelled(self, ids: list[int]) -> str:
        return str(self._real.decode(ids, skip_special_tokens=False))

    def encode(self, text: str) -> list[int]:
        return list(self._real.encode(_encodable(text)).ids)

    def _count(self, text: str) -> int:
        return len(self.encode(text))

    def id(self, piece: str) -> int:
        if isinstance(piece, Token):
            return piece.id
        return next((self.id(token) for token in self.split(piece)[-1:]), 0)

    def piece(self, id: int) -> str:
        return self.decode([id])

    def decode(self, ids: Iterable[int]) -> str:
        return str(self._real.decode([id % self._size for id in ids]))

    def words(self) -> Sequence[str]:
        return self._words


def _ready(loaded: Any) -> Any:
    if hasattr(loaded, "compile"):  # From tokenizers 1.0.
        loaded.truncation = loaded.padding = None
        return loaded.compile()
    loaded.no_truncation()
    loaded.no_padding()
    return loaded


def _encodable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()
