"""What is wrong with a scenario, and where."""

import re
from typing import NamedTuple

from llmsim.jsonio import printable

FENCE = re.compile(r"^(```|~~~)", re.MULTILINE)  # Markdown's, copied with the scenario.
SLASH_COMMENT = re.compile(r"(?<!\S)(//.*|/\*[^*]*+(\*(?!/)[^*]*+)*+(\*/)?)")
USE_A_HASH = "YAML has no // or /* comments: write # before a comment"


class Mistake(NamedTuple):
    line: int  # 0 if the scenario did not come from text.
    message: str


class ScenarioError(ValueError):
    """A scenario cannot be used. The message has a line for each mistake: `file:line: what, and the fix`."""

    def __init__(self, origin: str, mistakes: list[Mistake]) -> None:
        super().__init__(origin, mistakes)
        ordered = sorted(dict.fromkeys(mistakes), key=lambda mistake: mistake.line)
        self.lines = [
            printable(f"{origin}{f':{line}' if line else ''}: {message}") for line, message in ordered
        ]

    @classmethod
    def of_lines(cls, lines: list[str]) -> "ScenarioError":
        error = cls("", [])
        error.lines = lines
        return error

    def __str__(self) -> str:
        return "\n".join(self.lines)
