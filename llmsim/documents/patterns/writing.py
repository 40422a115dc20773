"""Writes a text that is likely to match a pattern. Only matching can tell whether it does."""

from llmsim.documents.effort import Effort
from llmsim.documents.patterns.parts import EitherOf, InARow, LookAround, OneCharacter, PatternPart, Repeated


def write(pattern: PatternPart, length: int, effort: Effort, *, wanted: str = "") -> str:
    """A text of about this length, which uses the wanted characters in order where it can."""
    writer = _Writer(effort, wanted)
    writer.write(pattern, length)
    return "".join(writer.written)


class _Writer:
    def __init__(self, effort: Effort, wanted: str) -> None:
        self.effort = effort
        self.wanted = wanted
        self.written: list[str] = []
        self.seen: set[PatternPart] = set()

    def write(self, part: PatternPart, length: int) -> None:
        effort = self.effort
        effort.spend(2)
        length = min(max(length, part.least), part.most)
        if isinstance(part, OneCharacter):
            self.character(part)
        elif isinstance(part, InARow):
            self.row(part.parts, length)
        elif isinstance(part, EitherOf):
            effort.spend(len(part.parts) // 2)
            fitting = [inner for inner in part.parts if inner.least <= length <= inner.most]
            shorter = [inner for inner in part.parts if inner.least <= length]
            self.write(effort.pick(fitting if fitting and effort.between(0, 3) else shorter), length)
        elif isinstance(part, Repeated):
            fewest = max(part.fewest, -(-length // max(part.part.most, 1)))
            oftenest = min(part.oftenest, length // max(part.part.least, 1))
            count = effort.between(fewest, min(oftenest, fewest + 3))
            effort.spend(count)
            self.row([part.part] * count, length)
        elif isinstance(part, LookAround) and part.ahead and not part.negated:
            self.wanted += write(part.part, 0, effort)

    def row(self, parts: list[PatternPart], length: int) -> None:
        """Share the length out, so that each part leaves the later ones what they can take."""
        end = len(self.written) + length
        least, most = sum(part.least for part in parts), sum(part.most for part in parts)
        for part in parts:
            least, most = least - part.least, most - part.most
            left = end - len(self.written)
            self.write(part, self.effort.between(max(part.least, left - most), min(part.most, left - least)))

    def character(self, part: OneCharacter) -> None:
        if part not in self.seen:
            self.seen.add(part)
            self.effort.spend(10 * part.weight)
        self.effort.spend(part.weight // 4)
        if self.wanted and part.surely_has(self.wanted[0]):
            self.written.append(self.wanted[0])
            self.wanted = self.wanted[1:]
        elif part.usual:
            self.written.append(self.effort.pick(part.usual))
