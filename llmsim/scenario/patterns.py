"""Regular expressions that run in linear time, so that no rule and no prompt can hang the server."""

from collections.abc import Callable
from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator, core_schema


@lru_cache(maxsize=4096)
def compile_pattern(pattern: str) -> Callable[[str], bool]:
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
