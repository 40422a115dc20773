"""A real tokenizer, from the `tokenizer` extra."""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from llmsim.tokens.tokenizer import EOS, LONG_TEXT, MARKERS, OPENERS, WORDS, Token, Tokenizer

# For a tokenizer that comes without its settings. A chat model's own end of turn comes first.
_EOS_NAMES = [
    "<|im_end|>",
    "<|eot_id|>",
    "<end_of_turn>",
    "<|endoftext|>",
    "<|end_of_text|>",
    "</s>",
    "<eos>",
    "[SEP]",
]
_SETTINGS = "tokenizer_config.json"

_loaded: dict[str, Tokenizer] = {}


def find_tokenizer(name: str | None, vocabulary: int | None = None) -> Tokenizer:
    """The tokenizer of a Hub name or a file, loaded once, or with None a new built-in one of that vocabulary.

    Raises a ValueError that says why it cannot be loaded.
    """
    if name is None:
        return Tokenizer(vocabulary)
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
                self.eos = _eos_of(self._real, path.with_name(_SETTINGS))
            else:
                self._real = _ready(tokenizers.Tokenizer.from_pretrained(name))
                self.eos = _eos_of(self._real, _settings_from_hub(name))
        except Exception as error:  # The library raises bare Exceptions.
            reason = str(error).strip().partition("\n")[0]
            raise ValueError(
                f"cannot load {name!r} ({reason}): give a Hub name or a tokenizer.json"
            ) from None
        self.vocabulary = self._size = self._real.get_vocab_size()
        self._id_of_text = lru_cache(4096)(self._last_id)
        markers = [marker for pair in MARKERS.values() for marker in pair]
        self._own_ids = {one.name: self._real.token_to_id(one.name) for one in markers} | {
            EOS.name: self.eos.id
        }
        self._words = [word for word in WORDS if len(self.split(f"{word} {word}")) == 2]
        if not self._words:
            raise ValueError(
                f"{name!r} has no whole English words to use as filler: choose another tokenizer"
            )
        self._openers = [one for one in OPENERS if len(self.split(self._words[0] + one)) == 2]
        if len(self._openers) < len(OPENERS) // 2:  # Filler words will do, if no other begins as they do.
            words = [one for one in self._words if sum(other.startswith(one) for other in self._words) == 1]
            self._openers = [f" {word}" for word in words[::2][: len(OPENERS)]]

    def split(self, text: str) -> list[str]:
        """A character spread over several tokens shows with the last of them, as it does in an engine."""
        ids = self._ids(text, add_special_tokens=False)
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
        return self._ids(text, add_special_tokens=True)

    def _ids(self, text: str, *, add_special_tokens: bool) -> list[int]:
        if len(text) > LONG_TEXT:  # Only for a batch does the library let other threads run.
            return list(
                self._real.encode_batch([_encodable(text)], add_special_tokens=add_special_tokens)[0].ids
            )
        return list(self._real.encode(_encodable(text), add_special_tokens=add_special_tokens).ids)

    def _count(self, text: str) -> int:
        return len(self.encode(text))

    def id(self, piece: str) -> int:
        if isinstance(piece, Token):
            own = self._own_ids.get(piece.name)
            return piece.id if own is None else own
        return self._id_of_text(piece)

    def _last_id(self, piece: str) -> int:
        return next((self.id(token) for token in self.split(piece)[-1:]), 0)

    def piece(self, id: int) -> str:
        return self.decode([id])

    def decode(self, ids: Iterable[int]) -> str:
        return str(self._real.decode([id % self._size for id in ids]))

    def words(self) -> Sequence[str]:
        return self._words

    def openers(self) -> Sequence[str]:
        return self._openers


def _settings_from_hub(name: str) -> Path | None:
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(name, _SETTINGS))
    except errors.EntryNotFoundError:
        return None


def _eos_of(real: Any, settings: Path | None) -> Token:
    """The token that the settings name, or else one with a usual name."""
    named = None
    with suppress(OSError, ValueError, AttributeError):  # A tokenizer needs no settings.
        named = json.loads(settings.read_bytes()).get("eos_token") if settings else None
    for name in [named.get("content") if isinstance(named, dict) else named, *_EOS_NAMES]:
        if isinstance(name, str) and (id := real.token_to_id(name)) is not None:
            return Token("", id, name)
    return EOS


def _ready(loaded: Any) -> Any:
    if hasattr(loaded, "compile"):  # From tokenizers 1.0.
        loaded.truncation = loaded.padding = None
        return loaded.compile()
    loaded.no_truncation()
    loaded.no_padding()
    return loaded


def _encodable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()
