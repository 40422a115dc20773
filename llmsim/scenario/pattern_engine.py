"""pydantic-core's regular expressions. They run in linear time, but each call holds every thread."""

from collections.abc import Callable

from pydantic_core import SchemaError, SchemaValidator, core_schema


def compiled(pattern: str) -> Callable[[str], bool]:
    """A function that searches a text for the pattern. Raises a ValueError that says what is wrong."""
    try:
        validator = SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    except (SchemaError, UnicodeError) as error:
        reason = str(error).strip().rpartition("\n")[2].strip().removeprefix("error: ")
        raise ValueError(
            f"not a usable pattern ({reason}): fix it, or use `contains` for plain text"
        ) from None
    return lambda text: validator.isinstance_python(
        text if text.isascii() else text.encode("utf-8", "replace").decode()
    )


class Searches(dict[str, Callable[[str], bool]]):
    """Compiled patterns. One can take megabytes, so all are dropped once they have cost too much together."""

    def __init__(self, most: float) -> None:
        self._most, self._cost = most, 0.0

    def keep(self, pattern: str, search: Callable[[str], bool], cost: float) -> None:
        self._cost += cost
        if self._cost > self._most:
            self.clear()
            self._cost = cost
        self[pattern] = search
