"""Candidates for a number: as near to the small positive ones as the bounds allow."""

import sys
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import chain, islice
from math import gcd, inf, lcm

from llmsim import limits
from llmsim.documents.effort import Effort
from llmsim.documents.errors import DeadEnd, short
from llmsim.documents.subschemas import Subschema

_SMALL = 50
_FAR = 10**700  # More steps from zero than any double is.


def numbers(schemas: list[Subschema], effort: Effort, *, whole: bool) -> Iterator[float]:
    """Raises a DeadEnd once it has given every number that the bounds allow."""
    low, low_open = max(max((s.minimum, False), (s.above, True)) for s in schemas)
    high, high_closed = min(min((s.maximum, True), (s.below, False)) for s in schemas)
    steps = [s.multiple_of for s in schemas if s.multiple_of]
    place = schemas[0].place

    def multiples(step: Fraction) -> tuple[int, int]:
        """The first and last whole numbers that, times the step, are within the bounds."""
        effort.spend(4 + (step.numerator.bit_length() + step.denominator.bit_length()) // 32)
        first, last = -_FAR, _FAR
        if low > -inf:
            count, rest = _divided(low, step)
            first = count + 1 if rest or low_open else count
        if high < inf:
            count, rest = _divided(high, step)
            last = count if rest or high_closed else count - 1
        return first, last

    taken = sum(len(s.taken) for s in schemas)
    endless = not whole and not steps and low < high
    if steps or whole:
        step = _common_multiple([*steps, 1] if whole else steps, effort)
    else:
        step = Fraction(1, 10) if low != high else abs(Fraction(*_ratio(low))) or Fraction(1)
    first, last = multiples(step)
    while endless and last - first < 10 + taken and step > sys.float_info.min:
        step /= 10
        first, last = multiples(step)

    tries = limits.DOCUMENT_TRIES + taken
    for count in islice(_counts(first, last, max(_divided(_SMALL, step)[0], 5) + taken, effort), tries):
        effort.spend(6)
        top, bottom = count * step.numerator, step.denominator
        if abs(top // bottom) < sys.float_info.max:
            yield top / bottom if top % bottom else top // bottom
    if first <= 0 <= last:
        yield 0
    # Beyond 15 digits, what is written and what a double holds may differ.
    exact = max(abs(first), abs(last)) * step.numerator < 10**15
    if not endless and last - first < tries and (exact or first > last):
        demands = [f"{'above' if low_open else 'at least'} {short(str(low))}"] if low > -inf else []
        demands += [f"{'at most' if high_closed else 'below'} {short(str(high))}"] if high < inf else []
        demands += [f"a multiple of {short(str(step))}" for step in steps[:3]]
        demands += ["as the rest of the schema demands"] if first <= last or steps[3:] else []
        raise DeadEnd(place, f"no {'integer' if whole else 'number'} is {' and '.join(demands)}")


def _counts(first: int, last: int, span: int, effort: Effort) -> Iterator[int]:
    """Each whole number from first to last: upwards from a drawn small one, and then downwards."""
    if first > last:
        return iter(())
    if last >= 1:
        least = max(first, 1)
        # Far from zero, a double cannot tell a bound from its neighbour.
        least = min(least + (least >> 50), last)
        start = effort.between(least, min(least + span - 1, last))
    else:
        most = max(last - (-last >> 50), first)
        start = effort.between(max(most - span + 1, first), most)
    return chain(range(start, last + 1), range(start - 1, first - 1, -1))


def _ratio(number: float) -> tuple[int, int]:
    """The number as it was written, and not as a double holds it."""
    return (int(number), 1) if number == int(number) else Decimal(str(number)).as_integer_ratio()


def _divided(number: float, step: Fraction) -> tuple[int, int]:
    top, bottom = _ratio(number)
    return divmod(top * step.denominator, bottom * step.numerator)


def _common_multiple(steps: list[float], effort: Effort) -> Fraction:
    top, bottom = 1, 0
    for numerator, denominator in map(_ratio, steps):
        effort.spend(2 + top.bit_length() // 32)
        top, bottom = lcm(top, numerator), gcd(bottom, denominator)
    return Fraction(top, bottom)
