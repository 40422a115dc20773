"""The lines that end a pytest run which had checks or sweeps."""

from collections import Counter
from typing import Any

_MOST_REASONS = 12


class Summary:
    """It is fed from the tests' reports, which is all that comes back from xdist's workers."""

    def __init__(self) -> None:
        self._verdicts: Counter[str] = Counter()
        self._reasons: Counter[str] = Counter()
        self._newer: set[str] = set()
        self._newest_edition = 0

    def add(self, facts: dict[str, Any]) -> None:
        self._verdicts.update(facts["verdicts"])
        self._reasons.update(facts["reasons"])
        self._newer.update(facts["newer"])
        self._newest_edition = facts["edition"]

    def lines(self) -> list[str]:
        lines = []
        if self._verdicts:
            lines.append(
                f"Checks: {', '.join(f'{count} {name}' for name, count in self._verdicts.most_common())}"
            )
        if self._reasons:
            lines.append("Skipped:")
            lines += [f"{count:>5}  {reason}" for reason, count in self._reasons.most_common(_MOST_REASONS)]
            if rest := sum([count for _, count in self._reasons.most_common()[_MOST_REASONS:]]):
                lines.append(f"{rest:>5}  for other reasons, which `pytest -rs` lists")
        if self._newer:
            count, edition = len(self._newer), self._newest_edition
            more = f"{count} more scenario{'s' * (count != 1)} ({', '.join(sorted(self._newer)[:5])})"
            lines.append(f"Edition {edition} has {more} for these sweeps: give the marker edition={edition}.")
        return lines
