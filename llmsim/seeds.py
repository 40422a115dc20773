"""Everything that looks random, derived from a seed. Hashes give the same values on every Python."""

from hashlib import blake2b, shake_128

_ALNUM = (b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789" * 5)[:256]


class Seed:
    """A source of values. The same label always gives the same value, in whatever order they are asked."""

    __slots__ = ("_key",)

    def __init__(self, key: str) -> None:
        self._key = key

    def bytes(self, label: object, length: int) -> bytes:
        return shake_128(f"{self._key}/{label}".encode()).digest(length)

    def number(self, label: object) -> int:
        """A whole number below 2**64."""
        return int.from_bytes(blake2b(f"{self._key}/{label}".encode(), digest_size=8).digest())

    def fraction(self, label: object) -> float:
        """A number in [0, 1)."""
        return (self.number(label) >> 11) / (1 << 53)

    def between(self, label: object, least: int, most: int) -> int:
        return least + self.number(label) % (most - least + 1)

    def hex(self, label: object, length: int) -> str:
        return self.bytes(label, (length + 1) // 2).hex()[:length]

    def alnum(self, label: object, length: int) -> str:
        return self.bytes(label, length).translate(_ALNUM).decode()

    def uuid(self, label: object) -> str:
        h = self.hex(label, 32)
        return f"{h[:8]}-{h[8:12]}-4{h[13:16]}-{'89ab'[int(h[16], 16) % 4]}{h[17:20]}-{h[20:]}"
