"""The built-in tokenizer: a word with its leading space, or one punctuation mark, is a token.

In a script that has no spaces between its words, each character is one.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from hashlib import shake_128
from pathlib import Path

from llmsim.caching import cached_property
from llmsim.tokens.counting import LONGEST_TEXT, count_ascii
from llmsim.tokens.pieces import Ring

# Each word is one token, with or without a leading space, in the common real tokenizers.
WORDS = (Path(__file__).parent / "words.txt").read_text("ascii").split()
# A rollout's filler begins with one of these, by which it is found again in a prompt. Prompts seldom end so.
_OPENERS = (
    "Although Because Despite Unless Whereas Whenever Whether During Among Amid Unlike Within Without Upon "
    "Until Throughout Regarding Including Having Nearly Almost Several Every Another Their These Those "
    "Neither Either Since While Such"
)
OPENERS = [f" {word}" for word in _OPENERS.split()]

# Thai, Lao, Tibetan, Myanmar, Khmer, kana, and Chinese characters.
_UNSPACED = (
    r"\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u312f\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff"
    r"\uff66-\uff9f\U00020000-\U0003ffff"
)
_NO_WORD = r" ?[^\w\s]|\s+(?= \S)|\s+"
_BY_WORDS = re.compile(rf" ?\w[\w\u0300-\u036f]*|{_NO_WORD}")
_BY_WORDS_AND_CHARACTERS = rf" ?[{_UNSPACED}]| ?\w(?:[^\W{_UNSPACED}]|[\u0300-\u036f])*|{_NO_WORD}"
LONG_TEXT = 1 << 15  # Characters.
_BLOCK = LONGEST_TEXT // 2
_REMEMBERED_CHARACTERS = 1 << 22


class Token(str):
    """A token whose id or name cannot be told from the text that it shows."""

    id: int
    name: str

    def __new__(cls, text: str, id: int, name: str | None = None) -> "Token":
        token = super().__new__(cls, text)
        token.id = id
        token.name = text if name is None else name
        return token


EOS = Token("", 2, "<|im_end|>")
MARKERS = {
    "reasoning": (Token("<think>", 3), Token("</think>", 4)),
    "tool": (Token("<tool_call>", 5), Token("</tool_call>", 6)),
}
_FIXED_IDS = {
    piece: number
    for number, piece in enumerate([*map(chr, range(128)), *WORDS, *(f" {word}" for word in WORDS)], 16)
}
_FIXED_PIECES = {number: piece for piece, number in _FIXED_IDS.items()} | {
    token.id: token for token in (EOS, *MARKERS["reasoning"], *MARKERS["tool"])
}


class Tokenizer:
    """Filler and ASCII have small fixed ids. Any other token's id is a hash.

    A tokenizer remembers the hashes that it has handed out, to decode them. So each space has its own.
    """

    eos = EOS  # With the id and the name that it has here.

    def __init__(self, vocabulary: int | None = None) -> None:
        """With a `vocabulary`, all ids are below it. Two tokens may then share one, but never an opener's."""
        self.vocabulary = vocabulary
        self._opener_ids, self._opener_pieces = _openers(vocabulary)
        self._most = 2**31 if vocabulary is None else vocabulary - len(OPENERS)  # Other ids are below this.
        self._seen: dict[int, str] = {}
        self._seen_characters = 0

    def split(self, text: str) -> list[str]:
        return _find_all(_BY_WORDS if text.isascii() else re.compile(_BY_WORDS_AND_CHARACTERS), text)

    def split_to_fit(self, text: str, most: int) -> list[str]:
        """If there are more tokens than `most`, a run of characters with no space in it stays one token."""
        tokens = self.split(text)
        return tokens if len(tokens) <= most else _find_all(_BY_WORDS, text)

    def encode(self, text: str) -> list[int]:
        """The ids of a prompt."""
        return [self.id(piece) for piece in self.split(text)]

    def count(self, text: str, enough: int) -> int:
        """The length of a prompt. Past `enough` it may be an estimate, so that a huge one is refused fast."""
        if len(text) <= _BLOCK:
            return self._count(text)
        count = start = 0
        while start < len(text):
            if count > enough:
                return count * len(text) // start
            gap = _WORD_GAP.search(text, start + _BLOCK, start + 2 * _BLOCK)
            stop = gap.start() + 1 if gap else start + 2 * _BLOCK
            count += self._count(text[start:stop])
            start = stop
        return count

    def _count(self, text: str) -> int:
        return count_ascii(text) if text.isascii() else len(self.split(text))

    def id(self, piece: str) -> int:
        if isinstance(piece, Token):
            return piece.id
        if (number := _FIXED_IDS.get(piece, self._most)) < self._most:
            return number
        if piece in self._opener_ids:
            return self._opener_ids[piece]
        number = _hashed(piece, self._most)
        if number not in self._seen:
            self._seen_characters += len(piece) + 32
            if self._seen_characters > _REMEMBERED_CHARACTERS:
                self._seen, self._seen_characters = {}, 0
            self._seen[number] = piece
        return number

    def piece(self, id: int) -> str:
        """The token with this id. One that this tokenizer never handed out reads as a filler word."""
        known = self._opener_pieces.get(id) or _FIXED_PIECES.get(id, self._seen.get(id))
        return f" {WORDS[id % len(WORDS)]}" if known is None else known

    def name(self, piece: str) -> str:
        """What logprobs call a token."""
        token = self.eos if piece is EOS else piece
        return token.name if isinstance(token, Token) else token

    def decode(self, ids: Iterable[int]) -> str:
        return "".join(map(self.piece, ids))

    def words(self) -> Sequence[str]:
        """The filler words that are one token each."""
        return WORDS

    @cached_property
    def filler(self) -> Ring:
        """A ring of filler tokens. Each reply starts at its own place in it."""
        return _ring(tuple(self.words()))

    def openers(self) -> Sequence[str]:
        """The tokens with which a rollout's filler may begin."""
        return OPENERS

    @cached_property
    def rollout_words(self) -> Sequence[str]:
        """The filler words that are no openers."""
        return [word for word in self.words() if f" {word}" not in self.openers()] or self.words()

    @cached_property
    def rollout_filler(self) -> Ring:
        return _ring(tuple(self.rollout_words))


def _find_all(pattern: re.Pattern[str], text: str) -> list[str]:
    """`findall` is quicker, but no other thread runs until it returns."""
    return pattern.findall(text) if len(text) <= LONG_TEXT else [found[0] for found in pattern.finditer(text)]


def _hashed(piece: str, most: int = 2**31) -> int:
    least = 1024 if most > 2048 else 16  # Where there is room, it stays clear of the fixed ids.
    return least + zlib.crc32(piece.encode("utf-8", "surrogatepass")) % (most - least)


@lru_cache(16)  # Each test's fixture makes tokenizers.
def _openers(vocabulary: int | None) -> tuple[dict[str, int], dict[int, str]]:
    """Their ids, and the way back."""
    ids = {
        opener: _hashed(opener) if vocabulary is None else vocabulary - number
        for number, opener in enumerate(OPENERS, 1)
    }
    return ids, {number: opener for opener, number in ids.items()}


@cache
def _ring(words: tuple[str, ...]) -> Ring:
    spaced = [f" {word}" for word in words]
    return Ring(spaced[byte % len(spaced)] for byte in shake_128(b"filler").digest(4093))


_WORD_GAP = re.compile(r"\S \S")
