"""What takes time to work out from a scenario. It is done aside, and a space then switches at once."""

from collections.abc import Callable
from typing import Any, TypeVar

from llmsim.scenario.portions import is_small
from llmsim.server.workers import aside

T = TypeVar("T")


async def aside_if_large(function: Callable[[], T], *inputs: Any) -> T:
    """Small inputs stay on the loop, so that a test's fixture pays for no other thread."""
    return function() if is_small(*inputs) else await aside(function)
