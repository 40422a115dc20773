"""A `cached_property` with no lock."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property
else:

    class cached_property:
        """Python 3.11's has one lock for all instances, so the loop would wait for a worker."""

        def __init__(self, function: Callable[[Any], Any]) -> None:
            self._function = function

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self._function.__name__, self._function(instance))


__all__ = ["cached_property"]
