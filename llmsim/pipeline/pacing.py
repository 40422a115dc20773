"""When each token is due."""

from collections.abc import Callable
from math import inf

from llmsim.scenario.delivery import Timing
from llmsim.seeds import Seed

# The most tokens that one catch-up adds up one by one, so that it cannot stall the other streams.
_CATCH_UP = 2048


class Pacer:
    """One reply's deadlines. They are absolute, so lateness never adds up, unless `catch_up` is off."""

    __slots__ = ("_at", "_next", "_others", "_seed", "_steady", "_timing", "_token", "_ttft")

    def __init__(
        self, timing: Timing, prompt_tokens: int, seed: Seed, others: Callable[[], int], start: float
    ) -> None:
        """`others` counts the other running requests."""
        self._timing, self._seed, self._others = timing, seed, others
        self._ttft = timing.ttft + timing.prefill * prompt_tokens
        self._steady = not (timing.jitter or timing.slowdown)
        self._token, self._at = 0, start  # The last token that was reached, and when it was due.
        self._next = start + self._delay(1)

    def shift(self, seconds: float) -> None:
        self._at += seconds
        self._next += seconds

    def count_from(self, now: float) -> None:
        """The last token that was reached has left only now, and the next gap is to be whole."""
        if self._token:
            self.shift(max(0, now - self._at))

    def deadline(self, token: int) -> float:
        if self._is_even() and token > self._token:
            return self._next + (token - self._token - 1) * self._timing.itl
        if token - self._token > _CATCH_UP:
            self._leap_to(token - 1)
        while self._token + 1 < token:
            self._advance()
        return self._next if token > self._token else self._at

    def reached(self, token: int, now: float) -> float:
        """The last token that is due by now, given that `token` is."""
        if not self._timing.catch_up:
            now = self.deadline(token)
        for _ in range(_CATCH_UP):
            if self._is_even() or (self._next > now and self._token >= token):
                break
            self._advance()
        itl = self._timing.itl
        if self._is_even():
            if not itl:
                return inf
            count = max(token - self._token, int((now - self._at) / itl))
            self._token += count
            self._at += count * itl
            self._next = self._at + itl
        return max(token, self._token)

    def _is_even(self) -> bool:
        """Whether all the tokens to come are `itl` apart."""
        timing = self._timing
        return self._token >= max(1, len(timing.gaps)) and (self._steady or not timing.itl)

    def _leap_to(self, token: int) -> None:
        """Over so many tokens the jitter evens out, so each that has no gap of its own takes the mean."""
        self._advance()
        timing = self._timing
        gaps = timing.gaps[self._token : token]
        mean = timing.itl * (1 + timing.slowdown * self._others())
        self._at += sum(gaps) + (token - self._token - len(gaps)) * mean
        self._token, self._next = token, self._at + self._delay(token + 1)

    def _advance(self) -> None:
        self._token += 1
        self._at = self._next
        self._next += self._delay(self._token + 1)

    def _delay(self, token: int) -> float:
        timing = self._timing
        if token <= len(timing.gaps):
            return timing.gaps[token - 1]
        delay = timing.itl if token > 1 else self._ttft
        if timing.jitter:
            delay *= 1 + timing.jitter * (2 * self._seed.fraction(f"jitter {token}") - 1)
        return delay * (1 + timing.slowdown * self._others()) if timing.slowdown else delay
