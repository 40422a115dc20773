"""A real tokenizer, from the `tokenizer` extra."""

import itertools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from llmsim.tokens.tokenizer import BUILT_IN, WORDS, Token, Tokenizer

_loaded: dict[str, Tokenizer] = {}


def find_tokenizer(name: str | None) -> Tokenizer:
    """The tokenizer of a Hub name or a file, loaded once. Raises a ValueError that says why not."""
    if name is None:
        return BUILT_IN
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
                self._real = tokenizers.Tokenizer.from_file(str(path))
            else:
                self._real = tokenizers.Tokenizer.from_pretrained(name)
        except Exception as error:  # The library raises bare Exceptions.
            reason = str(error).strip().partition("\n")[0]
            raise ValueError(
                f"cannot load {name!r} ({reason}): give a Hub name or a tokenizer.json"
            ) from None
        self._real.no_truncation()
        self._real.no_padding()
        self._size = self._real.get_vocab_size()
        self._words = [word for word in WORDS if len(self.split(f"{word} {word}")) == 2]
        if not self._words:
            raise ValueError(
                f"{name!r} has no whole English words to use as filler: choose another tokenizer"
            )

    def split(self, text: str) -> list[str]:
        encoding = self._real.encode(_encodable(text), add_special_tokens=False)
        offsets = encoding.offsets
        # A character spread over several tokens shows with the last of them, as it does in an engine.
        ends = [min(end, after) for (_, end), (after, _) in itertools.pairwise(offsets)]
        edges = [0, *ends, len(text)]
        return [Token(text[edges[i] : edges[i + 1]], id) for i, id in enumerate(encoding.ids)]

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


def _encodable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()
