"""Dialects by name. Each is the package of that name, has a `DIALECT`, and loads on first use."""

from functools import cache
from importlib import import_module

from llmsim.dialects.base import PLAIN, Dialect
from llmsim.scenario.schema import DIALECTS


@cache
def dialect_named(name: str | None) -> Dialect:
    if name is None:
        return PLAIN
    found: Dialect = import_module(f"llmsim.dialects.{name}.dialect").DIALECT
    return found


def dialects_with(path: str) -> list[str]:
    """The dialects that have a route."""
    return [name for name in DIALECTS if dialect_named(name).has_route(path)]
