"""Search for inputs that block the server, or cost more than their reply: `python -m bench.costly`."""

from collections.abc import Iterator

from bench.costly.generator import input_named, names
from bench.costly.report import figures, flags
from bench.costly.trial import idle_exit, run


def measure() -> Iterator[tuple[str, str]]:
    """The known inputs, and each ingredient alone."""
    idle = idle_exit()
    for name in names(seed=0, count=0):
        trial = run(input_named(name))
        yield f"{name} ", "; ".join([figures(trial, idle), *flags(trial, idle)])
